#include "mel/cuda/layout.h"
#include "mel/plan.h"

extern const unsigned char insitu_mel_cuda_code[];
extern const size_t insitu_mel_cuda_code_size;

static insitu_kernel_params entry(const char *name, uint32_t group_size, uint32_t shared_bytes)
{
    return *INSITU_KERNEL(.name = name, .code = insitu_mel_cuda_code,
                          .code_size = insitu_mel_cuda_code_size, .group_size = group_size,
                          .shared_bytes = shared_bytes);
}

insitu_mel_kernels insitu_mel_cuda_kernels(void)
{
    return (insitu_mel_kernels){
        .tile_frames = INSITU_MEL_TILE_FRAMES,
        .cell_bands = INSITU_MEL_CELL_BANDS,
        .low_bytes = sizeof(uint16_t),
        .transform = entry("insitu_mel_transform", INSITU_MEL_TRANSFORM_THREADS,
                           INSITU_MEL_TRANSFORM_SHARED),
        .scale = entry("insitu_mel_scale", INSITU_MEL_CELL_THREADS, 0),
        .raise = entry("insitu_mel_raise", INSITU_MEL_CELL_THREADS, 0),
        .carry = entry("insitu_mel_carry", INSITU_MEL_CARRY_THREADS, 0),
    };
}
