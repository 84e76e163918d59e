#version 450
#extension GL_GOOGLE_include_directive : require
/* Scales a tile of raw frames, and notes its extremes. */
#define GROUP_SIZE 128
#include "mel/vulkan/cells.glsl"

void run()
{
    tile_job job = open_tile(group_index());
    strip from = own_strip(job, job.item.source);
    strip to = own_strip(job, job.item.features);
    forget_extremes();
    barrier();
    u32 peak = 0U;
    for (u32 band = first_band(); band < constants.bands && to.count > 0U; band += BAND_STEP)
        write_quad(to, band, scale_logs(read_quad(from, band), to.count, band, peak));
    note_extremes(job, peak);
}
