/* The inner loops of the CPU encoder. Plain C fills the table and defines what each one does; an
 * instruction set then overwrites it.
 *
 * Pixels become strips of 8-bit samples, strips become blocks of terms, terms become a flat list of
 * tokens, and tokens become bits. No step branches on the data within a block. */
#ifndef INSITU_JPEG_CPU_DSP_H
#define INSITU_JPEG_CPU_DSP_H

#include "jpeg/arithmetic.h"
#include "jpeg/huffman.h"
#include "runtime/builtin.h"

#include <stdalign.h>
#include <stddef.h>

enum {
    /* The widest vector, in bytes. Functions that read the caller's samples need at least this
     * many, so that they can end on an overlapping vector and never read past the last. */
    INSITU_JPEG_SPAN = 64,

    /* A chunk is the MCUs that are in flight at once, laid side by side. */
    INSITU_JPEG_CHUNK_WIDTH = 256,
    INSITU_JPEG_CHUNK_BLOCKS = 3 * INSITU_JPEG_CHUNK_WIDTH / 8,
    INSITU_JPEG_STRIP_STRIDE = INSITU_JPEG_CHUNK_WIDTH + INSITU_JPEG_SPAN,

    INSITU_JPEG_TRANSFORM_BLOCKS = 16,

    /* The table of the tokens that pad a list. They code to nothing. */
    INSITU_JPEG_NO_TABLE = 4,
};

/* Rows of 8-bit colour. If they are packed, channel[0] is the first byte of a pixel. */
typedef struct insitu_jpeg_pixels {
    const uint8_t *channel[3];
    ptrdiff_t y_stride;
    uint32_t width;
    uint32_t height;
    bool blue_first;
} insitu_jpeg_pixels;

/* In zigzag order. */
typedef struct insitu_jpeg_block {
    alignas(INSITU_JPEG_SPAN) int16_t term[64];
} insitu_jpeg_block;

/* In zigzag order. With 16-bit lanes, a term's magnitude is the top half of the top half of
 * (|value| + bias) * multiplier, times shifter. */
typedef struct insitu_jpeg_quantiser {
    uint16_t bias[64];
    uint16_t multiplier[64];
    uint16_t shifter[64];
} insitu_jpeg_quantiser;

/* One block of the scan. */
typedef struct insitu_jpeg_turn {
    uint8_t block;
    uint8_t component;
} insitu_jpeg_turn;

/* A token is one Huffman symbol and its extra bits: 16 * value + (zigzag position mod 16). The
 * zeros before it follow from the token before, because "sixteen zeros" and "end of block" are
 * tokens too, with the value 0. A DC token holds the difference, and its run means nothing. */
typedef struct insitu_jpeg_tokens {
    uint32_t count; /* vector code loads this as the token before the first, which is a DC */
    int16_t token[64 * INSITU_JPEG_CHUNK_BLOCKS + INSITU_JPEG_SPAN];
    uint8_t table[64 * INSITU_JPEG_CHUNK_BLOCKS + INSITU_JPEG_SPAN];
} insitu_jpeg_tokens;

/* A token's index is table << 8 | run << 4 | size. */
#define INSITU_JPEG_INDICES ((INSITU_JPEG_NO_TABLE + 1) * 256)

/* By index: the code with room for the extra bits, << 5 | the length of both. */
typedef struct insitu_jpeg_code_book {
    uint32_t entry[INSITU_JPEG_INDICES];
} insitu_jpeg_code_book;

/* Neighbours count in different halves, so that equal ones do not wait for each other. */
typedef struct insitu_jpeg_histogram {
    uint32_t count[2][INSITU_JPEG_INDICES];
} insitu_jpeg_histogram;

/* Bits with no stuffing. Writing may spoil the 8 bytes from `next` on. */
typedef struct insitu_jpeg_bits {
    uint8_t *next;
    uint64_t recent;  /* the latest bit is the lowest */
    uint32_t pending; /* how many of those, under 8, belong to `next` */
} insitu_jpeg_bits;

typedef struct insitu_jpeg_dsp insitu_jpeg_dsp;
typedef void (*insitu_jpeg_colour_fn)(uint8_t *const strip[3], const insitu_jpeg_pixels *pixels);

struct insitu_jpeg_dsp {
    /* Contiguous samples to 8 bits. Only `stretch` works in place. */
    void (*scale)(uint8_t *to, const uint8_t *from, uint32_t count, uint32_t type, float range_min,
                  float range_scale);
    void (*stretch)(uint8_t *to, const uint8_t *from, uint32_t count, bool is_chroma);
    /* Reads 2 * count - 1 bytes. */
    void (*every_other)(uint8_t *to, const uint8_t *from, uint32_t count);

    /* To Y, Cb and Cr. */
    insitu_jpeg_colour_fn from_planar;
    insitu_jpeg_colour_fn from_packed3;
    insitu_jpeg_colour_fn from_packed4;

    /* Reduces chroma in place, to 8 rows of `width` samples, a multiple of the span. */
    void (*reduce)(uint8_t *strip, uint32_t width, bool rows_too);

    /* `count` blocks of a strip. Those up to a multiple of TRANSFORM_BLOCKS may be done too. */
    void (*transform)(insitu_jpeg_block *blocks, const uint8_t *strip, uint32_t count,
                      const insitu_jpeg_quantiser *quantiser);

    /* Replaces the list. Pad it before the next two. */
    void (*tokenise)(const insitu_jpeg_dsp *dsp, insitu_jpeg_tokens *tokens,
                     const insitu_jpeg_block *blocks, const insitu_jpeg_turn *turns, uint32_t count,
                     int32_t previous_dc[3]);
    void (*tally)(insitu_jpeg_histogram *histogram, const insitu_jpeg_tokens *tokens);
    void (*pack)(insitu_jpeg_bits *bits, const insitu_jpeg_tokens *tokens,
                 const insitu_jpeg_code_book *book);

    /* These two see `count` bytes that start `lead` bits, 0..7, before `from`. They may read a span
     * further. `stuff` writes them with a zero after each FF, and nothing past where it stops. */
    uint32_t (*count_ff)(const uint8_t *from, uint32_t count, uint32_t lead);
    uint8_t *(*stuff)(uint8_t *to, const uint8_t *from, uint32_t count, uint32_t lead);

    /* By mask: the byte shuffle that moves the chosen ones of 8 tokens to the front. */
    alignas(16) uint8_t compaction[256][16];
};

void insitu_jpeg_dsp_init(insitu_jpeg_dsp *dsp, insitu_cpu_level level);
void insitu_jpeg_dsp_init_avx2(insitu_jpeg_dsp *dsp);
void insitu_jpeg_dsp_init_avx512(insitu_jpeg_dsp *dsp);

/* `steps` are in row order. */
void insitu_jpeg_quantiser_init(insitu_jpeg_quantiser *quantiser, const uint32_t steps[64]);

/* The book starts as zeros. */
void insitu_jpeg_code_book_set(insitu_jpeg_code_book *book, uint32_t table,
                               const insitu_jpeg_huffman *huffman);

static inline void insitu_jpeg_tokens_pad(insitu_jpeg_tokens *tokens)
{
    memset(tokens->token + tokens->count, 0, INSITU_JPEG_SPAN);
    memset(tokens->table + tokens->count, INSITU_JPEG_NO_TABLE, INSITU_JPEG_SPAN / 2);
}

#endif
