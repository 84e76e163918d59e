/* Cuts a plan into tiles, and appends the CUDA launches. */
#include "jpeg/arithmetic.h"
#include "jpeg/cuda/layout.h"
#include "jpeg/plan.h"
#include "runtime/array.h"
#include "runtime/builtin.h"
#include "runtime/error.h"

#include <math.h>
#include <stdlib.h>

extern const unsigned char insitu_jpeg_cuda_code[];
extern const size_t insitu_jpeg_cuda_code_size;

typedef struct tiling {
    INSITU_ARRAY(insitu_jpeg_tile) tiles;
    uint64_t segment_count;
    uint64_t bits_size;
} tiling;

static u32 smaller(u32 a, u32 b)
{
    return a < b ? a : b;
}

/* The tile that begins at `first`: whole intervals if they fit one, else a part of an interval. */
static insitu_jpeg_tile cut_tile(const insitu_jpeg_item *item, u32 restart_interval, u32 first)
{
    u32 room = INSITU_JPEG_TILE_BLOCKS / insitu_jpeg_mcu_blocks(item->mcu);
    u32 interval = restart_interval ? restart_interval : item->mcu_count;
    u32 into = first % interval;
    insitu_jpeg_tile tile = {.first_mcu = first, .interval = first / interval, .lead = into != 0};
    u32 count =
        interval <= room ? room / interval * interval : smaller(room - tile.lead, interval - into);
    tile.mcu_count = smaller(count, item->mcu_count - first);
    u32 end = first + tile.mcu_count;
    tile.ends_interval = end % interval == 0 || end == item->mcu_count;
    return tile;
}

static insitu_status cut_item(tiling *cut, insitu_jpeg_plan *plan, u32 index)
{
    insitu_jpeg_item *item = &plan->items[index];
    u32 blocks = insitu_jpeg_mcu_blocks(item->mcu);
    item->first_tile = (u32)cut->tiles.count;
    for (u32 first = 0; first < item->mcu_count;) {
        if (!INSITU_RESERVE(cut->tiles, 1))
            return INSITU_OUT_OF_MEMORY();
        insitu_jpeg_tile tile = cut_tile(item, plan->restart_interval, first);
        tile.item = index;
        tile.first_segment = (u32)cut->segment_count;
        tile.bits_offset = cut->bits_size;
        cut->tiles.items[cut->tiles.count++] = tile;
        first += tile.mcu_count;

        u32 each = plan->restart_interval ? smaller(plan->restart_interval, tile.mcu_count)
                                          : tile.mcu_count;
        u32 rest = tile.mcu_count % each;
        cut->segment_count += tile.mcu_count / each + (rest != 0);
        cut->bits_size += tile.mcu_count / each * INSITU_JPEG_SEGMENT_BYTES(each * blocks) +
                          INSITU_JPEG_SEGMENT_BYTES(rest * blocks);
        if (cut->segment_count > INT32_MAX)
            return INSITU_FAIL(INSITU_E_LIMIT, "jpeg: the batch is too large for one launch, which "
                                               "joins up to 2^31 runs of MCUs; split it");
    }
    item->tile_count = (u32)cut->tiles.count - item->first_tile;
    return INSITU_OK;
}

static void make_tables(insitu_jpeg_cuda_tables *ours, const insitu_jpeg_tables *tables)
{
    for (u32 chroma = 0; chroma < 2; chroma++) {
        for (u32 i = 0; i < 64; i++)
            ours->reciprocal[chroma][i % 8 * 8 + i / 8] =
                nextafterf(0.125F / (f32)tables->quant[chroma][i], 1);
        const u32 *dc = tables->code[chroma ? INSITU_JPEG_DC_CHROMA : INSITU_JPEG_DC_LUMA];
        const u32 *ac = tables->code[chroma ? INSITU_JPEG_AC_CHROMA : INSITU_JPEG_AC_LUMA];
        for (u32 entry = 0; entry < INSITU_JPEG_ENTRIES; entry++)
            ours->standard.code[chroma][entry] =
                (entry >= INSITU_JPEG_ENTRY_DC ? dc : ac)[INSITU_JPEG_ENTRY_SYMBOL(entry)];
    }
}

typedef struct launches {
    insitu_sequence *sequence;
    insitu_jpeg_constants constants;
    insitu_range ranges[INSITU_JPEG_BINDING_COUNT];
} launches;

static insitu_status make_memory(launches *all, const insitu_jpeg_plan *plan, const tiling *cut)
{
    insitu_jpeg_cuda_tables tables;
    make_tables(&tables, &plan->tables);
    uint64_t items = plan->item_count;
    uint64_t scans = INSITU_JPEG_ITEM_STARTS((uint64_t)all->constants.join_groups) + items;
    const insitu_piece constant[] = {
        {&all->ranges[INSITU_JPEG_BIND_ITEMS], items * sizeof *plan->items, plan->items},
        {&all->ranges[INSITU_JPEG_BIND_TILES], cut->tiles.count * sizeof *cut->tiles.items,
         cut->tiles.items},
        {&all->ranges[INSITU_JPEG_BIND_TABLES], sizeof tables, &tables},
        {&all->ranges[INSITU_JPEG_BIND_HEADERS], plan->header_bytes, plan->headers},
    };
    const insitu_piece scratch[] = {
        {&all->ranges[INSITU_JPEG_BIND_BITS], cut->bits_size},
        {&all->ranges[INSITU_JPEG_BIND_SEGMENTS], cut->segment_count * sizeof(insitu_jpeg_segment)},
        {&all->ranges[INSITU_JPEG_BIND_SCANS], scans * sizeof(uint64_t)},
        {&all->ranges[INSITU_JPEG_BIND_OWN_CODES], items * sizeof(insitu_jpeg_own_codes)},
    };
    INSITU_TRY(insitu_builtin_tables(all->sequence, constant, 4));
    return insitu_builtin_scratch(all->sequence, scratch, plan->optimize ? 4 : 3);
}

#define BIT(name) (1U << INSITU_JPEG_BIND_##name)

typedef struct stage {
    const char *name;
    uint32_t group_size;
    uint32_t shared_bytes;
    uint32_t reads;
    uint32_t writes;
} stage;

static const stage count_stage = {
    "insitu_jpeg_count", INSITU_JPEG_TILE_BLOCKS, sizeof(insitu_jpeg_tile_memory),
    BIT(ITEMS) | BIT(TILES) | BIT(TABLES) | BIT(OWN_CODES), BIT(OWN_CODES)};
static const stage tables_stage = {"insitu_jpeg_build_tables", INSITU_JPEG_TABLE_THREADS, 0,
                                   BIT(ITEMS) | BIT(OWN_CODES), BIT(OWN_CODES)};
static const stage code_stage = {
    "insitu_jpeg_code", INSITU_JPEG_TILE_BLOCKS, sizeof(insitu_jpeg_tile_memory),
    BIT(ITEMS) | BIT(TILES) | BIT(TABLES) | BIT(OWN_CODES), BIT(BITS) | BIT(SEGMENTS) | BIT(SCANS)};
static const stage join_stage = {"insitu_jpeg_join", INSITU_JPEG_JOIN_THREADS, 0,
                                 BIT(ITEMS) | BIT(HEADERS) | BIT(OWN_CODES) | BIT(BITS) |
                                     BIT(SEGMENTS) | BIT(SCANS),
                                 BIT(SCANS) | BIT(DATA) | BIT(RESULTS) | BIT(ALARM)};

/* `batch` is NULL for a stage that reads no pixels. */
static insitu_status launch(const launches *all, const stage *which, uint32_t group_count,
                            const insitu_batch *batch)
{
    insitu_kernel *kernel;
    INSITU_TRY(insitu_builtin_kernel(
        all->sequence,
        INSITU_KERNEL(.name = which->name, .code = insitu_jpeg_cuda_code,
                      .code_size = insitu_jpeg_cuda_code_size, .group_size = which->group_size,
                      .shared_bytes = which->shared_bytes),
        &kernel));
    insitu_binding bindings[INSITU_JPEG_BINDING_COUNT] = {0};
    for (uint32_t i = 0; i < INSITU_JPEG_BINDING_COUNT; i++) {
        bindings[i].access =
            (which->reads >> i & 1 ? INSITU_READ : 0) | (which->writes >> i & 1 ? INSITU_WRITE : 0);
        if (bindings[i].access)
            bindings[i].range = all->ranges[i];
    }
    return insitu_record_launch(
        all->sequence,
        INSITU_LAUNCH(.kernel = kernel, .group_count = group_count, .bindings = bindings,
                      .binding_count = INSITU_JPEG_BINDING_COUNT,
                      .slots = batch ? batch->slots : NULL,
                      .slot_count = batch ? batch->slot_count : 0, .constants = &all->constants,
                      .constant_bytes = sizeof all->constants));
}

static insitu_status record(insitu_sequence *sequence, insitu_jpeg_plan *plan,
                            const insitu_batch *batch, const insitu_sink *sink, tiling *cut)
{
    for (u32 i = 0; i < plan->item_count; i++)
        INSITU_TRY(cut_item(cut, plan, i));
    u32 tile_count = (u32)cut->tiles.count;
    u32 segment_count = (u32)cut->segment_count;
    launches all = {
        .sequence = sequence,
        .constants = {.capacity = sink->data.range.size,
                      .restart_interval = plan->restart_interval,
                      .segment_count = segment_count,
                      .join_groups = (segment_count - 1) / INSITU_JPEG_JOIN_WARPS + 1},
        .ranges = {[INSITU_JPEG_BIND_DATA] = sink->data.range,
                   [INSITU_JPEG_BIND_RESULTS] = sink->results.range,
                   [INSITU_JPEG_BIND_ALARM] = sink->alarm.range},
    };
    INSITU_TRY(make_memory(&all, plan, cut));
    if (plan->optimize) {
        INSITU_TRY(insitu_record_fill(sequence, all.ranges[INSITU_JPEG_BIND_OWN_CODES], 0));
        INSITU_TRY(launch(&all, &count_stage, tile_count, batch));
        INSITU_TRY(launch(&all, &tables_stage, plan->item_count, NULL));
    }
    INSITU_TRY(launch(&all, &code_stage, tile_count, batch));
    return launch(&all, &join_stage, all.constants.join_groups, NULL);
}

insitu_status insitu_jpeg_record_cuda(insitu_sequence *sequence, insitu_jpeg_plan *plan,
                                      const insitu_batch *batch, const insitu_sink *sink)
{
    tiling cut = {0};
    insitu_status status = record(sequence, plan, batch, sink, &cut);
    free(cut.tiles.items);
    return status;
}
