#version 450
#extension GL_GOOGLE_include_directive : require
/* Raises a tile's low cells to the floor, or fills a tile of padding. */
#define GROUP_SIZE 128
#include "mel/vulkan/cells.glsl"

void run()
{
    /* The last tiles come first, as the likeliest to be in the cache. */
    tile_job job = open_tile(group_count() - 1U - group_index());
    u32 turn = PEAK_WORDS[INSITU_MEL_RAISE_TURN];
    u32 peak = PEAK_WORDS[INSITU_MEL_PEAK_WORD(job.item_index, turn)];
    if (job.first == 0U && thread_index() == 0U) {
        PEAK_WORDS[INSITU_MEL_FIRST_STAGE_TURN] = turn ^ 1U;
        PEAK_WORDS[INSITU_MEL_PEAK_WORD(job.item_index, turn ^ 1U)] = 0U;
    }
    bool poisoned = peak == INSITU_MEL_POISONED;
    f32 least = poisoned ? uintBitsToFloat(0x7FFFFFFFU) : insitu_mel_floor(peak);
    if (poisoned || job.first >= job.span.live_count) {
        fill_tile(job, poisoned ? least : max(least, INSITU_MEL_SILENCE));
        return;
    }
    strip features = own_strip(job, job.item.features);
    u32 rank = insitu_mel_rank(floatBitsToUint(least));
    for (u32 band = first_band(); band < constants.bands; band += BAND_STEP) {
        if (read_u16(low_address(job, band / INSITU_MEL_CELL_BANDS)) << 16 >= rank)
            continue;
        vec4 values = read_quad(features, band);
        if (any(lessThan(values, vec4(least))))
            write_quad(features, band, max(values, least));
    }
}
