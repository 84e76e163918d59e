#include "j2k/classic/gpu/record.h"

#include "j2k/classic/gpu/layout.h"
#include "j2k/gpu/kernels.h"
#include "runtime/error.h"

/* The smallest group that holds every block of the wave. */
static insitu_j2k_kernel pick_contexts(const insitu_j2k_stage *stage)
{
    const insitu_j2k_plan *plan = stage->plan;
    const insitu_j2k_tile *tiles = &plan->tiles.items[stage->constants.first_tile];
    u32 most = 0;
    for (u32 tile = 0; tile < stage->constants.tile_count; tile++) {
        if (tile > 0 && tiles[tile].shape == tiles[tile - 1].shape)
            continue;
        const insitu_j2k_shape *shape = &plan->shapes.items[tiles[tile].shape];
        for (u32 i = 0; i < shape->block_count; i++) {
            const insitu_j2k_block *block = &plan->blocks.items[shape->first_block + i];
            u32 patches = insitu_j2k_patch_count(block->width, block->height);
            most = patches > most ? patches : most;
        }
    }
    return most <= 32    ? INSITU_J2K_CONTEXTS_32
           : most <= 128 ? INSITU_J2K_CONTEXTS_128
                         : INSITU_J2K_CONTEXTS_256;
}

insitu_status insitu_j2k_record_classic_gpu(const insitu_j2k_stage *stage)
{
    u32 blocks = stage->constants.block_count;
    INSITU_TRY(insitu_j2k_launch_kernel(stage, pick_contexts(stage), blocks, NULL));
    return insitu_j2k_launch_kernel(
        stage, INSITU_J2K_MQ, (blocks + INSITU_J2K_MQ_BLOCKS - 1) / INSITU_J2K_MQ_BLOCKS, NULL);
}
