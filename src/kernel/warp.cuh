/* Sums, scans and minima across a whole warp. */
#ifndef INSITU_KERNEL_WARP_CUH
#define INSITU_KERNEL_WARP_CUH

#include "kernel/intrinsics.cuh"

#define WARP 32
#define ALL_LANES 0xFFFFFFFFU

INSITU_FN u32 lane_index()
{
    return threadIdx.x % WARP;
}

INSITU_FN u32 warp_sum(u32 value)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    return __reduce_add_sync(ALL_LANES, value);
#else
    for (int step = WARP / 2; step > 0; step /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, step);
    return value;
#endif
}

INSITU_FN u64 warp_sum(u64 value)
{
    /* In pieces whose sums cannot overflow. */
    const u32 piece = (1U << 24) - 1;
    return warp_sum(U32(value) & piece) + ((u64)warp_sum(U32(value >> 24) & piece) << 24) +
           ((u64)warp_sum(U32(value >> 48)) << 48);
}

INSITU_FN u32 warp_min(u32 value)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    return __reduce_min_sync(ALL_LANES, value);
#else
    for (int step = WARP / 2; step > 0; step /= 2)
        value = min(value, __shfl_xor_sync(ALL_LANES, value, step));
    return value;
#endif
}

INSITU_FN u64 warp_min(u64 value)
{
    u32 high = warp_min(U32(value >> 32));
    return (u64)high << 32 | warp_min(U32(value >> 32) == high ? U32(value) : ~0U);
}

/* The sum over this lane and those before it. */
INSITU_FN u32 warp_scan(u32 value)
{
#pragma unroll
    for (u32 step = 1; step < WARP; step *= 2) {
        u32 earlier = __shfl_up_sync(ALL_LANES, value, step);
        if (lane_index() >= step)
            value += earlier;
    }
    return value;
}

#endif
