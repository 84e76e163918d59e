#include "j2k/classic/gpu/record.h"

#include "j2k/classic/gpu/layout.h"
#include "runtime/builtin.h"
#include "runtime/error.h"

typedef struct kernel_source {
    const char *name;
    u32 group_size;
    const unsigned char *spirv;
    const size_t *spirv_size;
} kernel_source;

#if INSITU_HAVE_CUDA
extern const unsigned char insitu_j2k_classic_cuda_code[];
extern const size_t insitu_j2k_classic_cuda_code_size;
#endif

#if INSITU_HAVE_VULKAN
#define KERNEL(name, threads)                                                                      \
    extern const unsigned char insitu_j2k_##name##_code[];                                         \
    extern const size_t insitu_j2k_##name##_code_size;                                             \
    static const kernel_source name = {"insitu_j2k_" #name, threads, insitu_j2k_##name##_code,     \
                                       &insitu_j2k_##name##_code_size}
#else
#define KERNEL(name, threads) static const kernel_source name = {"insitu_j2k_" #name, threads}
#endif

KERNEL(contexts_32, 32);
KERNEL(contexts_128, 128);
KERNEL(contexts_256, 256); /* only blocks over 512 high need this */
KERNEL(mq, INSITU_J2K_MQ_THREADS);

static insitu_status launch(const insitu_j2k_stage *stage, const kernel_source *source,
                            u32 group_count)
{
    insitu_sequence *sequence = stage->sequence;
    insitu_kernel_params params =
        *INSITU_KERNEL(.name = source->name, .code = source->spirv,
                       .code_size = source->spirv ? *source->spirv_size : 0,
                       .group_size = source->group_size);
#if INSITU_HAVE_CUDA
    if (insitu_sequence_traits(sequence)->kind == INSITU_DEVICE_CUDA) {
        params.code = insitu_j2k_classic_cuda_code;
        params.code_size = insitu_j2k_classic_cuda_code_size;
    }
#endif
    insitu_kernel *kernel;
    INSITU_TRY(insitu_builtin_kernel(sequence, &params, &kernel));
    const insitu_range *ranges = stage->ranges;
    const insitu_binding bindings[] = {
        [INSITU_J2K_BIND_TABLES] = {ranges[INSITU_J2K_BIND_TABLES], INSITU_READ},
        [INSITU_J2K_BIND_COEFFICIENTS] = {ranges[INSITU_J2K_BIND_COEFFICIENTS], INSITU_READ},
        [INSITU_J2K_BIND_SLOTS] = {ranges[INSITU_J2K_BIND_SLOTS], INSITU_READ | INSITU_WRITE},
        [INSITU_J2K_BIND_CODED] = {ranges[INSITU_J2K_BIND_CODED], INSITU_READ | INSITU_WRITE},
    };
    return insitu_record_launch(
        sequence,
        INSITU_LAUNCH(.kernel = kernel, .group_count = group_count, .bindings = bindings,
                      .binding_count = sizeof bindings / sizeof *bindings,
                      .constants = &stage->constants, .constant_bytes = sizeof stage->constants));
}

/* The smallest group that holds every block of the wave. */
static const kernel_source *pick_contexts(const insitu_j2k_stage *stage)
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
    return most <= 32 ? &contexts_32 : most <= 128 ? &contexts_128 : &contexts_256;
}

insitu_status insitu_j2k_record_classic_gpu(const insitu_j2k_stage *stage)
{
    u32 blocks = stage->constants.block_count;
    INSITU_TRY(launch(stage, pick_contexts(stage), blocks));
    return launch(stage, &mq, (blocks + INSITU_J2K_MQ_BLOCKS - 1) / INSITU_J2K_MQ_BLOCKS);
}
