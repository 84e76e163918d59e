/* What the host and the kernels of both GPUs share.
 *
 * A tile is a run of MCUs that one group codes, one thread for each block. Its bits go to scratch
 * as segments: one for the tile, or one for each restart interval in it. Joining the segments then
 * stuffs their FF bytes and adds headers and markers. */
#ifndef INSITU_JPEG_GPU_LAYOUT_H
#define INSITU_JPEG_GPU_LAYOUT_H

#include "jpeg/item.h"

#define INSITU_JPEG_BIND_ITEMS 0
#define INSITU_JPEG_BIND_TILES 1
#define INSITU_JPEG_BIND_TABLES 2
#define INSITU_JPEG_BIND_HEADERS 3
#define INSITU_JPEG_BIND_OWN_CODES 4 /* only with optimised tables */
#define INSITU_JPEG_BIND_BITS 5
#define INSITU_JPEG_BIND_SEGMENTS 6
#define INSITU_JPEG_BIND_SCANS 7
#define INSITU_JPEG_BIND_DATA 8
#define INSITU_JPEG_BIND_RESULTS 9
#define INSITU_JPEG_BIND_ALARM 10
#define INSITU_JPEG_BIND_BIT_SUMS 11 /* only on Vulkan */
#define INSITU_JPEG_BINDING_COUNT 12

INSITU_STRUCT(insitu_jpeg_constants)
{
    uint64_t capacity;
    u32 restart_interval;
    u32 segment_count;
    u32 join_groups; /* CUDA's */
    u32 is_counting; /* Vulkan's: the tiles' symbols are counted, not coded */
};

INSITU_STRUCT(insitu_jpeg_tile)
{
    u32 item;
    u32 first_mcu;
    u32 mcu_count;
    u32 first_segment;
    uint64_t bits_offset; /* of its first segment, in scratch */
    u32 interval;         /* the restart interval that it begins in */
    u32 interval_segment; /* the first of that interval */
    /* 1 if it begins inside that interval. It then transforms the MCU before its own too, for the
     * DC terms, so that no tile waits for another. */
    u32 lead;
    u32 ends_interval;
};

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
INSITU_STRUCT(insitu_jpeg_codes)
{
    u32 code[2][INSITU_JPEG_ENTRIES];
};

INSITU_STRUCT(insitu_jpeg_gpu_tables)
{
    /* In column order, just above 1 / (8 * step), so that rounding to nearest takes halves away
     * from zero, whether or not the product is rounded first. */
    f32 reciprocal[2][64];
    insitu_jpeg_codes standard;
};

/* A DHT segment, less its symbols. */
#define INSITU_JPEG_DHT_BYTES 21U

#endif
