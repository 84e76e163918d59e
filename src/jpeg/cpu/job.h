/* What the CPU's launches share.
 *
 * A tile is a run of an item's MCUs: either whole restart intervals, or a part of one. Tiles are
 * coded side by side, each into its own slot, as segments of bits with no stuffing. A tile cannot
 * know how many bits of a byte the ones before it leave over, so it works out its size in the file
 * for all eight cases. One quick pass then places every tile, and they are written side by side. */
#ifndef INSITU_JPEG_CPU_JOB_H
#define INSITU_JPEG_CPU_JOB_H

#include "jpeg/cpu/dsp.h"
#include "jpeg/huffman.h"

#include <insitu/kernel_args.h>
#include <insitu/output.h>

typedef struct insitu_jpeg_shared {
    insitu_jpeg_dsp dsp;
    insitu_jpeg_quantiser quantiser[2];
    insitu_jpeg_code_book standard;
    uint64_t capacity;
    uint32_t item_count;
    uint32_t restart_interval;
    bool optimize;
} insitu_jpeg_shared;

/* A part of an interval has at least 8 bits, so no byte spans three tiles. */
typedef struct insitu_jpeg_tile {
    uint64_t slot; /* its offset among the slots */
    uint32_t item;
    uint32_t first_mcu;
    uint32_t mcu_count;
} insitu_jpeg_tile;

/* The bits that a tile leaves for the next one's first byte. */
typedef struct insitu_jpeg_lead {
    uint8_t count;
    uint8_t bits; /* the low `count` of them */
} insitu_jpeg_lead;

typedef struct insitu_jpeg_placement {
    /* From coding the tile. */
    uint32_t size[8]; /* by the count of its lead, if that makes no FF */
    uint8_t first_byte;
    uint8_t last_bits; /* its last 8 */
    uint8_t odd_bits;  /* how many it has, mod 8 */

    /* From placing it. */
    insitu_jpeg_lead lead;
    uint64_t offset;
} insitu_jpeg_placement;

enum {
    INSITU_JPEG_BIND_DATA,
    INSITU_JPEG_BIND_RESULTS,
    INSITU_JPEG_BIND_ALARM,
    INSITU_JPEG_BIND_SHARED,
    INSITU_JPEG_BIND_ITEMS,
    INSITU_JPEG_BIND_HEADERS,
    INSITU_JPEG_BIND_TILES,
    INSITU_JPEG_BIND_PLACEMENTS,
    INSITU_JPEG_BIND_SLOTS,
    INSITU_JPEG_BIND_HUFFMAN, /* four for each item, with optimised tables */
    INSITU_JPEG_BINDINGS,
};

/* The bindings, with their types. */
typedef struct insitu_jpeg_job {
    uint8_t *data;
    insitu_result *results;
    uint32_t *alarm;
    const insitu_jpeg_shared *shared;
    const insitu_jpeg_item *items;
    const uint8_t *headers;
    const insitu_jpeg_tile *tiles;
    insitu_jpeg_placement *placements;
    uint8_t *slots;
    insitu_jpeg_huffman (*huffman)[4];
    const insitu_kernel_args *args;
} insitu_jpeg_job;

/* A segment is its count of bits, a byte for the lead, and the bits. */
#define INSITU_JPEG_SEGMENT_HEADER 5U

/* The bytes that a tile's slot needs. */
uint64_t insitu_jpeg_slot_size(uint32_t blocks, bool optimize);

/* Whether an interval, or the scan, starts or ends just before this MCU. */
static inline bool insitu_jpeg_is_boundary(const insitu_jpeg_job *job, const insitu_jpeg_item *item,
                                           uint32_t mcu)
{
    uint32_t interval = job->shared->restart_interval;
    return mcu == 0 || mcu == item->mcu_count || (interval > 0 && mcu % interval == 0);
}

/* With the standard tables, the first launch. */
void insitu_jpeg_code_tile(const insitu_jpeg_job *job, uint32_t tile);

/* With optimised tables, the first three. `table` is 4 * the item + which of its four. */
void insitu_jpeg_tally_tile(const insitu_jpeg_job *job, uint32_t tile);
void insitu_jpeg_build_table(const insitu_jpeg_job *job, uint32_t table);
void insitu_jpeg_pack_tile(const insitu_jpeg_job *job, uint32_t tile);

/* Ends the coding of a tile, while its segments are still in the cache. */
void insitu_jpeg_measure_tile(const insitu_jpeg_job *job, uint32_t tile);

/* The last two launches. */
void insitu_jpeg_place_tiles(const insitu_jpeg_job *job);
void insitu_jpeg_write_tile(const insitu_jpeg_job *job, uint32_t tile);

#endif
