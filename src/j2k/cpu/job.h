/* What the CPU's launches share. A wave of tiles goes through these:
 *
 * 1. A launch for each level of the wavelet, cut into regions. The finest levels hold nearly all
 *    the coefficients, so their regions code their blocks at once, from the cache.
 * 2. The other blocks are coded from the planes in scratch.
 * 3. Packet headers are written, one packet to a thread.
 * 4. One thread places the packets in the output, and writes all but the blocks.
 * 5. The blocks are copied there.
 *
 * Coded bytes wait in one heap, in whatever order they were made, so they touch few pages. */
#ifndef INSITU_J2K_CPU_JOB_H
#define INSITU_J2K_CPU_JOB_H

#include "j2k/cpu/dsp.h"

#include <insitu/kernel_args.h>
#include <insitu/output.h>

#include <stdatomic.h>

/* Where a thread's own memory holds what, in bytes. */
typedef struct insitu_j2k_desk_layout {
    size_t row_pitch;
    size_t band_pitch;
    size_t band_bytes;
    size_t bands; /* after the rows: three bands for each of up to three components */
    size_t work;
    size_t bytes;
    size_t size;
} insitu_j2k_desk_layout;

/* The rows that the wavelet keeps for each component. */
#define INSITU_J2K_DESK_ROWS 9U

/* The tables and the scratch are each one binding, in these pieces. */
enum {
    INSITU_J2K_CPU_ITEMS,
    INSITU_J2K_CPU_TILES,
    INSITU_J2K_CPU_SHAPES,
    INSITU_J2K_CPU_BANDS,
    INSITU_J2K_CPU_PARTS,
    INSITU_J2K_CPU_PACKETS,
    INSITU_J2K_CPU_BLOCKS,
    INSITU_J2K_CPU_CELLS,
    INSITU_J2K_CPU_HEADERS,
    INSITU_J2K_CPU_TASKS,
    INSITU_J2K_CPU_TABLES,
};

enum {
    INSITU_J2K_CPU_PROGRESS,
    INSITU_J2K_CPU_BLOCK_STATES,
    INSITU_J2K_CPU_PACKET_STATES,
    INSITU_J2K_CPU_NODES,
    INSITU_J2K_CPU_DESKS,
    INSITU_J2K_CPU_COEFFICIENTS,
    INSITU_J2K_CPU_HEAP,
    INSITU_J2K_CPU_SCRATCHES,
};

typedef struct insitu_j2k_shared {
    insitu_j2k_dsp dsp;
    insitu_j2k_coder_fn code;
    insitu_j2k_code_tables code_tables;
    insitu_j2k_desk_layout desk;
    uint64_t table_offset[INSITU_J2K_CPU_TABLES];
    uint64_t scratch_offset[INSITU_J2K_CPU_SCRATCHES];
    uint64_t capacity;
    uint32_t coefficient_size;
    uint32_t region_width; /* on the bands' grid: powers of two that no block passes */
    uint32_t region_height;
    bool plt;
} insitu_j2k_shared;

/* Part of a launch. A region is that of resolution `first` whose corner is (x, y) on its bands'
 * grid. Other tasks are `count` cells, packets or blocks of the tile, from `first`. */
typedef struct insitu_j2k_task {
    uint32_t tile;
    uint32_t first;
    uint32_t count;
    uint32_t component;
    uint32_t x;
    uint32_t y;
} insitu_j2k_task;

typedef struct insitu_j2k_block_state {
    insitu_j2k_coded coded;
    uint64_t heap_offset;
    uint64_t packet_offset; /* among its packet's blocks */
} insitu_j2k_block_state;

typedef struct insitu_j2k_packet_state {
    uint64_t heap_offset; /* of its header */
    uint64_t body_offset; /* in the output */
    uint32_t header_size;
    uint32_t size;
} insitu_j2k_packet_state;

typedef struct insitu_j2k_node {
    uint8_t planes; /* the most of any block under it */
    bool inclusion_sent;
    bool planes_sent;
} insitu_j2k_node;

/* Zeros when a run starts. */
typedef struct insitu_j2k_progress {
    atomic_uint_least64_t heap_size;
    uint64_t position; /* in the output */
    uint64_t item_start;
    uint32_t item_used_bits;
    atomic_uint used_bits[]; /* of each tile in the wave */
} insitu_j2k_progress;

/* A task's view of the launch. Lists that belong to a tile start at that tile's first. */
typedef struct insitu_j2k_job {
    const insitu_kernel_args *args;
    const insitu_j2k_shared *shared;
    uint32_t wave_start; /* its first tile */
    uint8_t *desk;
    insitu_j2k_progress *progress;
    uint8_t *heap;

    uint8_t *data;
    insitu_result *results;
    uint32_t *alarm;

    uint32_t tile_index;
    const insitu_j2k_tile *tile;
    const insitu_j2k_item *item;
    const uint8_t *header;
    const insitu_j2k_shape *shape;
    const insitu_j2k_band *bands;
    const insitu_j2k_part *parts;
    const insitu_j2k_packet *packets;
    const insitu_j2k_block *blocks;
    const uint32_t *cells;
    uint8_t *coefficients;
    insitu_j2k_block_state *block_states;
    insitu_j2k_packet_state *packet_states;
    insitu_j2k_node *nodes;
} insitu_j2k_job;

static inline uint64_t insitu_j2k_take_heap(const insitu_j2k_job *job, uint32_t size)
{
    return atomic_fetch_add_explicit(&job->progress->heap_size, size, memory_order_relaxed);
}

/* A region's rows are too short for the processor to see what comes next. */
#define INSITU_J2K_ROWS_AHEAD 2

static inline void insitu_j2k_prefetch(const uint8_t *first, size_t size)
{
#pragma GCC unroll 4
    for (size_t at = 0; at < size + 63; at += 64)
        __builtin_prefetch(first + at);
}

/* A region does this many components at once. */
static inline uint32_t insitu_j2k_region_components(const insitu_j2k_shape *shape,
                                                    uint32_t resolution, uint32_t component)
{
    return resolution == shape->levels && component == 0 && shape->components >= 3 ? 3 : 1;
}

/* Reads a run of the tile's pixels, as coefficients, into `rows` from element `start` on. Widens
 * `seen` if the item is checked; insitu_j2k_note_extremes then reports it. */
void insitu_j2k_load_pixels(const insitu_j2k_job *job, void *const rows[3], uint32_t component,
                            uint32_t components, uint32_t start, uint32_t x, uint32_t y,
                            uint32_t count, insitu_j2k_extremes *seen);
void insitu_j2k_note_extremes(const insitu_j2k_job *job, insitu_j2k_extremes seen);

/* Codes block `index` of the tile, whose rows are `pitch` bytes apart. */
void insitu_j2k_code_block(const insitu_j2k_job *job, uint32_t index, const uint8_t *first,
                           size_t pitch);

/* The tasks. */
typedef void (*insitu_j2k_task_fn)(const insitu_j2k_job *job, const insitu_j2k_task *task);
void insitu_j2k_transform_region(const insitu_j2k_job *job, const insitu_j2k_task *task);
void insitu_j2k_code_region(const insitu_j2k_job *job, const insitu_j2k_task *task);
void insitu_j2k_code_cells(const insitu_j2k_job *job, const insitu_j2k_task *task);
void insitu_j2k_write_packets(const insitu_j2k_job *job, const insitu_j2k_task *task);
void insitu_j2k_place_tile(const insitu_j2k_job *job, const insitu_j2k_task *task);
void insitu_j2k_copy_blocks(const insitu_j2k_job *job, const insitu_j2k_task *task);

#endif
