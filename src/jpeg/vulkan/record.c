/* Appends the Vulkan launches. */
#include "jpeg/gpu/record.h"

#include "jpeg/vulkan/layout.h"
#include "runtime/builtin.h"
#include "runtime/error.h"

#define HUFFMAN_TABLES 4

extern const unsigned char insitu_jpeg_code_spirv[], insitu_jpeg_tables_spirv[],
    insitu_jpeg_measure_spirv[], insitu_jpeg_write_spirv[];
extern const size_t insitu_jpeg_code_spirv_size, insitu_jpeg_tables_spirv_size,
    insitu_jpeg_measure_spirv_size, insitu_jpeg_write_spirv_size;
#define KERNEL(name)                                                                               \
    "insitu_jpeg_" #name, insitu_jpeg_##name##_spirv, &insitu_jpeg_##name##_spirv_size

/* One kernel both counts and codes, since it is the one that takes long to compile. */
static const insitu_jpeg_stage count_stage = {
    KERNEL(code), BIT(ITEMS) | BIT(TILES) | BIT(TABLES) | BIT(OWN_CODES), BIT(OWN_CODES)};
static const insitu_jpeg_stage tables_stage = {KERNEL(tables), BIT(ITEMS) | BIT(OWN_CODES),
                                               BIT(OWN_CODES)};
static const insitu_jpeg_stage code_stage = {
    KERNEL(code), BIT(ITEMS) | BIT(TILES) | BIT(TABLES) | BIT(OWN_CODES) | BIT(BIT_SUMS),
    BIT(BITS) | BIT(SEGMENTS) | BIT(BIT_SUMS) | BIT(SCANS)};
static const insitu_jpeg_stage measure_stage = {KERNEL(measure),
                                                BIT(ITEMS) | BIT(OWN_CODES) | BIT(BITS) |
                                                    BIT(SEGMENTS) | BIT(BIT_SUMS) | BIT(SCANS),
                                                BIT(SEGMENTS) | BIT(SCANS)};
static const insitu_jpeg_stage write_stage = {
    KERNEL(write),
    BIT(ITEMS) | BIT(TILES) | BIT(HEADERS) | BIT(OWN_CODES) | BIT(BITS) | BIT(SEGMENTS) |
        BIT(SCANS),
    BIT(BIT_SUMS) | BIT(DATA) | BIT(RESULTS) | BIT(ALARM)};

static uint64_t tree_bytes(uint32_t count)
{
    uint64_t sums = insitu_jpeg_first_level(count);
    while ((count = insitu_jpeg_level_above(count)) != 0)
        sums += count;
    return sums * sizeof(uint64_t);
}

insitu_status insitu_jpeg_record_vulkan(insitu_sequence *sequence, insitu_jpeg_plan *plan,
                                        const insitu_batch *batch, const insitu_sink *sink)
{
    insitu_jpeg_launches all;
    INSITU_TRY(insitu_jpeg_begin_launches(&all, sequence, plan, sink, INSITU_JPEG_TILE_BLOCKS));
    uint32_t segments = all.constants.segment_count;
    const insitu_piece scratch[] = {
        {&all.ranges[INSITU_JPEG_BIND_BITS], all.bits_size},
        {&all.ranges[INSITU_JPEG_BIND_SEGMENTS],
         (uint64_t)segments * INSITU_JPEG_PACKED_SEGMENT_BYTES},
        {&all.ranges[INSITU_JPEG_BIND_SCANS], tree_bytes(segments)},
        {&all.ranges[INSITU_JPEG_BIND_OWN_CODES],
         (uint64_t)plan->item_count * INSITU_JPEG_OWN_BYTES},
    };
    INSITU_TRY(insitu_builtin_scratch(sequence, scratch, plan->optimize ? 4 : 3));
    /* The first launch adds to these, so they start as zeros and the last launch clears them. */
    INSITU_TRY(insitu_sequence_table(sequence, NULL, tree_bytes(segments),
                                     &all.ranges[INSITU_JPEG_BIND_BIT_SUMS]));
    if (plan->optimize) {
        INSITU_TRY(insitu_record_fill(sequence, all.ranges[INSITU_JPEG_BIND_OWN_CODES], 0));
        all.constants.is_counting = 1;
        INSITU_TRY(insitu_jpeg_launch(&all, &count_stage, all.tile_count, batch));
        all.constants.is_counting = 0;
        INSITU_TRY(
            insitu_jpeg_launch(&all, &tables_stage, HUFFMAN_TABLES * plan->item_count, NULL));
    }
    INSITU_TRY(insitu_jpeg_launch(&all, &code_stage, all.tile_count, batch));
    INSITU_TRY(insitu_jpeg_launch(&all, &measure_stage, segments, NULL));
    return insitu_jpeg_launch(&all, &write_stage, segments, NULL);
}
