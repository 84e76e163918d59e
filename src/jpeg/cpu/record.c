/* Cuts a batch into tiles, and appends the CPU's launches. job.h says what they do. */
#include "jpeg/cpu/job.h"
#include "jpeg/plan.h"
#include "runtime/array.h"
#include "runtime/error.h"

#include <stdlib.h>

enum {
    /* Threads finish together if each gets many tiles, but every tile has a cost of its own. */
    TILES_PER_THREAD = 32,
    FEWEST_TILE_BLOCKS = 384,
    MOST_TILE_BLOCKS = 3072,

    /* Writing is so quick that it takes this much to repay another thread. */
    BLOCKS_PER_WRITE = 8192,
    WRITES_PER_THREAD = 4,
};

typedef struct tiling {
    INSITU_ARRAY(insitu_jpeg_tile) tiles;
    uint64_t slot_bytes;
    uint64_t block_count;
} tiling;

static uint64_t clamp(uint64_t value, uint64_t lowest, uint64_t highest)
{
    return value < lowest ? lowest : value > highest ? highest : value;
}

/* Cuts `count` MCUs into tiles of `size`. A short remainder joins the last of them. */
static bool add_tiles(tiling *cut, const insitu_jpeg_plan *plan, uint32_t item, uint32_t first,
                      uint32_t count, uint32_t size)
{
    uint32_t mcu_blocks = insitu_jpeg_mcu_blocks(plan->items[item].mcu);
    while (count > 0) {
        uint32_t taken = count < size + size / 2 ? count : size;
        if (!INSITU_RESERVE(cut->tiles, 1))
            return false;
        cut->tiles.items[cut->tiles.count++] =
            (insitu_jpeg_tile){cut->slot_bytes, item, first, taken};
        cut->slot_bytes += insitu_jpeg_slot_size(taken * mcu_blocks, plan->optimize);
        first += taken;
        count -= taken;
    }
    return true;
}

static bool cut_item(tiling *cut, const insitu_jpeg_plan *plan, uint32_t index,
                     uint32_t tile_blocks)
{
    const insitu_jpeg_item *item = &plan->items[index];
    uint32_t chunk = INSITU_JPEG_CHUNK_WIDTH / 8 >> insitu_jpeg_x_shift(item->mcu);
    uint32_t size = tile_blocks / insitu_jpeg_mcu_blocks(item->mcu) / chunk * chunk;
    uint32_t interval = plan->restart_interval ? plan->restart_interval : item->mcu_count;
    if (interval <= size)
        return add_tiles(cut, plan, index, 0, item->mcu_count, size / interval * interval);
    for (uint32_t first = 0; first < item->mcu_count; first += interval) {
        uint32_t count = (uint32_t)clamp(item->mcu_count - first, 0, interval);
        if (!add_tiles(cut, plan, index, first, count, size))
            return false;
    }
    return true;
}

static insitu_status cut_batch(tiling *cut, insitu_jpeg_plan *plan, uint32_t threads)
{
    for (const insitu_jpeg_item *item = plan->items; item < plan->items + plan->item_count; item++)
        cut->block_count += (uint64_t)item->mcu_count * insitu_jpeg_mcu_blocks(item->mcu);
    uint64_t share = threads > 1 ? cut->block_count / threads / TILES_PER_THREAD : UINT64_MAX;
    uint32_t tile_blocks = (uint32_t)clamp(share, FEWEST_TILE_BLOCKS, MOST_TILE_BLOCKS);
    for (uint32_t index = 0; index < plan->item_count; index++) {
        insitu_jpeg_item *item = &plan->items[index];
        item->first_tile = (uint32_t)cut->tiles.count;
        if (!cut_item(cut, plan, index, tile_blocks))
            return INSITU_OUT_OF_MEMORY();
        if (cut->tiles.count > INT32_MAX)
            return INSITU_FAIL(INSITU_E_LIMIT, "jpeg: the batch has too many pixels; split it");
        item->tile_count = (uint32_t)cut->tiles.count - item->first_tile;
    }
    return INSITU_OK;
}

static insitu_jpeg_job job_of(const insitu_kernel_args *args)
{
    return (insitu_jpeg_job){
        .data = args->binding[INSITU_JPEG_BIND_DATA],
        .results = args->binding[INSITU_JPEG_BIND_RESULTS],
        .alarm = args->binding[INSITU_JPEG_BIND_ALARM],
        .shared = args->binding[INSITU_JPEG_BIND_SHARED],
        .items = args->binding[INSITU_JPEG_BIND_ITEMS],
        .headers = args->binding[INSITU_JPEG_BIND_HEADERS],
        .tiles = args->binding[INSITU_JPEG_BIND_TILES],
        .placements = args->binding[INSITU_JPEG_BIND_PLACEMENTS],
        .slots = args->binding[INSITU_JPEG_BIND_SLOTS],
        .huffman = args->binding[INSITU_JPEG_BIND_HUFFMAN],
        .args = args,
    };
}

/* A launch's constants: its groups share `count` calls of `function` evenly. */
typedef struct work {
    void (*function)(const insitu_jpeg_job *job, uint32_t index);
    uint64_t count;
} work;

static void do_share(const insitu_kernel_args *args, uint32_t group, uint32_t worker)
{
    (void)worker;
    work all;
    memcpy(&all, args->constants, sizeof all);
    insitu_jpeg_job job = job_of(args);
    uint64_t end = all.count * (group + 1) / args->group_count;
    for (uint64_t index = all.count * group / args->group_count; index < end; index++)
        all.function(&job, (uint32_t)index);
}

static void place_tiles(const insitu_jpeg_job *job, uint32_t index)
{
    (void)index;
    insitu_jpeg_place_tiles(job);
}

typedef struct recorder {
    insitu_sequence *sequence;
    const insitu_batch *batch;
    insitu_binding bindings[INSITU_JPEG_BINDINGS];
} recorder;

static insitu_status launch(const recorder *r, const insitu_kernel_params *params, work all,
                            uint64_t groups, bool reads_images)
{
    insitu_kernel *kernel;
    INSITU_TRY(insitu_builtin_kernel(r->sequence, params, &kernel));
    return insitu_record_launch(
        r->sequence,
        INSITU_LAUNCH(.kernel = kernel, .group_count = (uint32_t)clamp(groups, 1, all.count),
                      .bindings = r->bindings, .binding_count = INSITU_JPEG_BINDINGS,
                      .slots = r->batch->slots,
                      .slot_count = reads_images ? r->batch->slot_count : 0, .constants = &all,
                      .constant_bytes = sizeof all));
}
#define KERNEL(label) INSITU_KERNEL(.name = (label), .function = do_share)

static insitu_range *range_of(recorder *r, size_t binding, uint64_t access)
{
    r->bindings[binding].access = access;
    return &r->bindings[binding].range;
}

static insitu_status add_memory(recorder *r, const insitu_jpeg_plan *plan, const tiling *cut)
{
    insitu_jpeg_shared shared = {
        .capacity = r->bindings[INSITU_JPEG_BIND_DATA].range.size,
        .item_count = plan->item_count,
        .restart_interval = plan->restart_interval,
        .optimize = plan->optimize,
    };
    insitu_jpeg_dsp_init(&shared.dsp, insitu_sequence_traits(r->sequence)->cpu_level);
    for (uint32_t table = 0; table < 2; table++)
        insitu_jpeg_quantiser_init(&shared.quantiser[table], plan->tables.quant[table]);
    for (uint32_t table = 0; table < 4; table++) {
        insitu_jpeg_huffman standard;
        insitu_jpeg_huffman_standard(&standard, table);
        insitu_jpeg_code_book_set(&shared.standard, table, &standard);
    }

    size_t items = plan->item_count;
    size_t tiles = cut->tiles.count;
    const insitu_piece tables[] = {
        {range_of(r, INSITU_JPEG_BIND_SHARED, INSITU_READ), sizeof shared, &shared},
        {range_of(r, INSITU_JPEG_BIND_ITEMS, INSITU_READ), items * sizeof *plan->items,
         plan->items},
        {range_of(r, INSITU_JPEG_BIND_HEADERS, INSITU_READ), plan->header_bytes, plan->headers},
        {range_of(r, INSITU_JPEG_BIND_TILES, INSITU_READ), tiles * sizeof(insitu_jpeg_tile),
         cut->tiles.items},
    };
    INSITU_TRY(insitu_builtin_tables(r->sequence, tables, sizeof tables / sizeof *tables));

    uint64_t both = INSITU_READ | INSITU_WRITE;
    const insitu_piece scratch[] = {
        {range_of(r, INSITU_JPEG_BIND_PLACEMENTS, both), tiles * sizeof(insitu_jpeg_placement)},
        {range_of(r, INSITU_JPEG_BIND_HUFFMAN, both),
         plan->optimize ? items * sizeof(insitu_jpeg_huffman[4]) : 0},
        {range_of(r, INSITU_JPEG_BIND_SLOTS, both), cut->slot_bytes},
    };
    return insitu_builtin_scratch(r->sequence, scratch, sizeof scratch / sizeof *scratch);
}

static insitu_status add_launches(const recorder *r, const insitu_jpeg_plan *plan,
                                  const tiling *cut, uint32_t threads)
{
    uint64_t tiles = cut->tiles.count;
    uint64_t groups = cut->block_count / (FEWEST_TILE_BLOCKS / 2); /* gathers tiny items */
    uint64_t writes = clamp(cut->block_count / BLOCKS_PER_WRITE, 1, threads * WRITES_PER_THREAD);
    if (plan->optimize) {
        work tables = {insitu_jpeg_build_table, 4 * (uint64_t)plan->item_count};
        INSITU_TRY(
            launch(r, KERNEL("jpeg_tally"), (work){insitu_jpeg_tally_tile, tiles}, groups, true));
        INSITU_TRY(launch(r, KERNEL("jpeg_tables"), tables, groups, false));
        INSITU_TRY(
            launch(r, KERNEL("jpeg_pack"), (work){insitu_jpeg_pack_tile, tiles}, groups, false));
    } else {
        INSITU_TRY(
            launch(r, KERNEL("jpeg_code"), (work){insitu_jpeg_code_tile, tiles}, groups, true));
    }
    INSITU_TRY(launch(r, KERNEL("jpeg_place"), (work){place_tiles, 1}, 1, false));
    return launch(r, KERNEL("jpeg_write"), (work){insitu_jpeg_write_tile, tiles}, writes, false);
}

insitu_status insitu_jpeg_record_cpu(insitu_sequence *sequence, insitu_jpeg_plan *plan,
                                     const insitu_batch *batch, const insitu_sink *sink)
{
    uint32_t threads = insitu_sequence_traits(sequence)->processors;
    recorder r = {sequence,
                  batch,
                  {[INSITU_JPEG_BIND_DATA] = sink->data,
                   [INSITU_JPEG_BIND_RESULTS] = sink->results,
                   [INSITU_JPEG_BIND_ALARM] = sink->alarm}};
    tiling cut = {0};
    insitu_status status = cut_batch(&cut, plan, threads);
    if (status == INSITU_OK)
        status = add_memory(&r, plan, &cut);
    if (status == INSITU_OK)
        status = add_launches(&r, plan, &cut, threads);
    free(cut.tiles.items);
    return status;
}
