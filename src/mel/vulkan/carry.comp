#version 450
#extension GL_GOOGLE_include_directive : require
/* Keeps the samples that a stream's later frames need. */
#define GROUP_SIZE 128
#include "mel/vulkan/tile.glsl"

shared f32 kept[INSITU_MEL_MOST_HELD];

void run()
{
    tile_job job = open_item(group_index());
    u32 spent = insitu_mel_spent_samples(job.span.extent);
    u32 held = job.span.extent - spent;
    for (u32 i = thread_index(); i < held; i += GROUP_SIZE)
        kept[i] = sample_at(job, spent + i);
    memoryBarrierBuffer();
    barrier();
    for (u32 i = thread_index(); i < held; i += GROUP_SIZE)
        store_f32(job.state + STATE_SAMPLES + 4U * i, kept[i]);
    if (thread_index() == 0U) {
        store_u32(job.state, held);
        store_u32(job.state + 4U, job.dropped + spent);
    }
}
