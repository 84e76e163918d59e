/* What the host and the CUDA kernels share.
 *
 * A tile is a run of MCUs that one group codes, one thread for each block. Its bits go to scratch
 * as segments: one for the tile, or one for each restart interval in it. A second launch joins the
 * segments, stuffs their FF bytes and adds headers and markers. */
#ifndef INSITU_JPEG_CUDA_LAYOUT_H
#define INSITU_JPEG_CUDA_LAYOUT_H

#include "jpeg/item.h"

/* A multiple of the blocks in every kind of MCU, and of a warp. */
#define INSITU_JPEG_TILE_BLOCKS 192
/* The segments that one group joins, a warp for each. */
#define INSITU_JPEG_JOIN_WARPS 8
#define INSITU_JPEG_JOIN_THREADS (32 * INSITU_JPEG_JOIN_WARPS)
/* One for each Huffman table. */
#define INSITU_JPEG_TABLE_WARPS 4
#define INSITU_JPEG_TABLE_THREADS (32 * INSITU_JPEG_TABLE_WARPS)

enum {
    INSITU_JPEG_BIND_ITEMS,
    INSITU_JPEG_BIND_TILES,
    INSITU_JPEG_BIND_TABLES,
    INSITU_JPEG_BIND_HEADERS,
    INSITU_JPEG_BIND_OWN_CODES, /* only with optimised tables */
    INSITU_JPEG_BIND_BITS,
    INSITU_JPEG_BIND_SEGMENTS,
    INSITU_JPEG_BIND_SCANS,
    INSITU_JPEG_BIND_DATA,
    INSITU_JPEG_BIND_RESULTS,
    INSITU_JPEG_BIND_ALARM,
    INSITU_JPEG_BINDING_COUNT,
};

typedef struct insitu_jpeg_constants {
    uint64_t capacity;
    u32 restart_interval;
    u32 segment_count;
    u32 join_groups;
    u32 reserved;
} insitu_jpeg_constants;

/* The scans binding is 64-bit words, which the coding launch zeroes for the joining one: a ticket
 * counter, each joining group's state for bits and then for bytes, and each item's start. */
#define INSITU_JPEG_BIT_SCAN 1U
#define INSITU_JPEG_BYTE_SCAN(groups) (1U + (groups))
#define INSITU_JPEG_ITEM_STARTS(groups) (1U + 2U * (groups))

typedef struct insitu_jpeg_tile {
    u32 item;
    u32 first_mcu;
    u32 mcu_count;
    u32 first_segment;
    uint64_t bits_offset; /* of its first segment, in scratch */
    u32 interval;         /* the restart interval that it begins in */
    /* 1 if it begins inside that interval. It then transforms the MCU before its own too, for the
     * DC terms, so that no tile waits for another. */
    uint16_t lead;
    uint16_t ends_interval;
} insitu_jpeg_tile;

/* Its bits fill 32-bit words from the top, and ones pad them to a multiple of 16 bytes. */
typedef struct insitu_jpeg_segment {
    uint64_t bits_offset;
    u32 bit_count;
    u32 item;
    uint8_t starts_item;
    uint8_t starts_interval;
    uint8_t marker; /* the one that follows it, or 0 */
} insitu_jpeg_segment;

#define INSITU_JPEG_RESTART_MARKER 0xD0U
#define INSITU_JPEG_END_MARKER 0xD9U

/* The room for a segment of this many blocks. */
#define INSITU_JPEG_SEGMENT_BYTES(blocks) (((blocks)*INSITU_JPEG_BLOCK_BITS + 127U) / 128U * 16U)

/* A component's symbols, numbered closely: 10 * zeros + size - 1 for a value, and then these. */
#define INSITU_JPEG_ENTRY_END_OF_BLOCK 160U
#define INSITU_JPEG_ENTRY_SIXTEEN_ZEROS 161U
#define INSITU_JPEG_ENTRY_DC 162U /* plus the size */
#define INSITU_JPEG_ENTRIES 174U

/* An entry's symbol in its DC or AC table. */
#define INSITU_JPEG_ENTRY_SYMBOL(entry)                                                            \
    ((entry) >= INSITU_JPEG_ENTRY_DC              ? (entry)-INSITU_JPEG_ENTRY_DC                   \
     : (entry) == INSITU_JPEG_ENTRY_SIXTEEN_ZEROS ? INSITU_JPEG_SIXTEEN_ZEROS                      \
     : (entry) == INSITU_JPEG_ENTRY_END_OF_BLOCK  ? INSITU_JPEG_END_OF_BLOCK                       \
                                                  : (entry) / 10U * 16U + (entry) % 10U + 1U)

/* Luma and chroma, by entry: code << 8 | length. */
typedef struct insitu_jpeg_codes {
    u32 code[2][INSITU_JPEG_ENTRIES];
} insitu_jpeg_codes;

typedef struct insitu_jpeg_cuda_tables {
    /* In column order, just above 1 / (8 * step), so that rounding to nearest takes halves away
     * from zero. */
    f32 reciprocal[2][64];
    insitu_jpeg_codes standard;
} insitu_jpeg_cuda_tables;

/* A DHT segment, less its symbols. */
#define INSITU_JPEG_DHT_BYTES 21U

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
