/* What the host and the CUDA kernels share, beyond gpu/layout.h. One launch joins the segments. */
#ifndef INSITU_JPEG_CUDA_LAYOUT_H
#define INSITU_JPEG_CUDA_LAYOUT_H

#include "jpeg/gpu/layout.h"

/* A multiple of the blocks in every kind of MCU, and of a warp. */
#define INSITU_JPEG_TILE_BLOCKS 192
/* The segments that one group joins, a warp for each. */
#define INSITU_JPEG_JOIN_WARPS 8
#define INSITU_JPEG_JOIN_THREADS (32 * INSITU_JPEG_JOIN_WARPS)
/* One for each Huffman table. */
#define INSITU_JPEG_TABLE_WARPS 4
#define INSITU_JPEG_TABLE_THREADS (32 * INSITU_JPEG_TABLE_WARPS)

/* The scans binding is 64-bit words, which the coding launch zeroes for the joining one: a ticket
 * counter, each joining group's state for bits and then for bytes, and each item's start. */
#define INSITU_JPEG_BIT_SCAN 1U
#define INSITU_JPEG_BYTE_SCAN(groups) (1U + (groups))
#define INSITU_JPEG_ITEM_STARTS(groups) (1U + 2U * (groups))

/* Its bits fill 32-bit words from the top, and ones pad them to a multiple of 16 bytes. */
typedef struct insitu_jpeg_segment {
    uint64_t bits_offset;
    u32 bit_count;
    u32 item;
    uint8_t starts_item;
    uint8_t starts_interval;
    uint8_t marker; /* the one that follows it, or 0 */
} insitu_jpeg_segment;

/* An item's optimised tables take the place of the counts that they are built from. */
typedef union insitu_jpeg_own_codes {
    unsigned long long count[2][INSITU_JPEG_ENTRIES];
    struct {
        insitu_jpeg_codes codes;
        u32 segments_size;
        uint8_t segments[4 * INSITU_JPEG_DHT_BYTES + 2 * INSITU_JPEG_ENTRIES];
    } built;
} insitu_jpeg_own_codes;

/* A thread's private words: its block's samples, then its terms, then its bits. Terms begin at
 * INSITU_JPEG_TERMS_WORD, far enough on that the bits never overtake the terms still to code. */
#define INSITU_JPEG_TERMS_WORD 26
#define INSITU_JPEG_BLOCK_WORDS (INSITU_JPEG_TERMS_WORD + 33)
#define INSITU_JPEG_LOOKUP_WORDS 544

/* A coding group's shared memory. */
typedef struct insitu_jpeg_tile_memory {
    u32 word[INSITU_JPEG_BLOCK_WORDS][INSITU_JPEG_TILE_BLOCKS]; /* a thread stays in one bank */
    f32 reciprocal[2][64];
    u32 lookup[2][INSITU_JPEG_LOOKUP_WORDS];
    /* By the blocks' order in the file. */
    i32 dc[INSITU_JPEG_TILE_BLOCKS];
    u32 bit_count[INSITU_JPEG_TILE_BLOCKS];
    u32 first_word[INSITU_JPEG_TILE_BLOCKS];
} insitu_jpeg_tile_memory;

#endif
