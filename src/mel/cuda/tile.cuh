/* Finding a group's tile, and reading its item's samples. */
#ifndef INSITU_MEL_CUDA_TILE_CUH
#define INSITU_MEL_CUDA_TILE_CUH

#include "kernel/source.cuh"
#include "kernel/warp.cuh"
#include "mel/cuda/layout.h"
#include "mel/item.h"

namespace mel {

/* Lets the compiler use the instructions for global memory. */
template <typename T>
INSITU_FN T *in_global(T *pointer)
{
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(pointer));
#endif
    return pointer;
}

INSITU_FN void prefetch_to_l2(const u8 *address)
{
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
#else
    (void)address;
#endif
}

struct tile_job {
    const insitu_kernel_args &args;
    insitu_mel_constants constants;
    const insitu_mel_item *item;
    u32 item_index;
    u32 index;
    u32 first; /* frame of the span */
    insitu_mel_state *state;
    insitu_mel_span span;
};

INSITU_FN tile_job open_item(const insitu_kernel_args &args, u32 index)
{
    const auto *item = (const insitu_mel_item *)args.binding[INSITU_MEL_BIND_ITEMS] + index;
    tile_job job = {args, constants_of<insitu_mel_constants>(args), item, index};
    u32 slot = __ldg(&item->state_slot);
    job.state =
        slot == INSITU_MEL_NO_STATE ? nullptr : (insitu_mel_state *)INSITU_SLOT(&args, slot);
    job.span = insitu_mel_span_of(job.constants.style, job.state ? job.state->held : 0,
                                  job.state ? job.state->dropped : 0, __ldg(&item->extent),
                                  __ldg(&item->finishes), __ldg(&item->frames));
    if (job.constants.scales_only)
        job.span = insitu_mel_span_of_raw(__ldg(&item->frames));
    return job;
}

INSITU_FN u32 item_of(const insitu_kernel_args &args, u32 tile)
{
    u32 each = constants_of<insitu_mel_constants>(args).tiles_each;
    return each ? tile / each : __ldg((const u32 *)args.binding[INSITU_MEL_BIND_TILES] + tile);
}

INSITU_FN tile_job open_tile(const insitu_kernel_args &args, u32 index)
{
    tile_job job = open_item(args, item_of(args, index));
    job.index = index;
    job.first = (index - __ldg(&job.item->first_tile)) * INSITU_MEL_TILE_FRAMES;
    return job;
}

/* Sample `index` of what is held followed by the input, or a zero past them. */
INSITU_FN f32 sample_at(const tile_job &job, u32 index)
{
    if (index >= job.span.extent)
        return 0;
    if (index < job.span.held)
        return job.state->samples[index];
    const insitu_source &input = job.item->source;
    const u8 *address =
        source_start(job.args, input) + (index - job.span.held) * insitu_wide_value(input.x_stride);
    if (input.type == INSITU_SAMPLE_F32)
        return __uint_as_float(read_sample(address, 4));
    return F32((int16_t)read_sample(address, 2)) * INSITU_MEL_I16_SCALE;
}

} // namespace mel

#endif
