/* The log-mel kernels. plan.h says how they fit together. */
#include "mel/cuda/spectrum.cuh"

using namespace mel;

constexpr u32 CELL_WARPS = INSITU_MEL_CELL_THREADS / WARP;

INSITU_FN f32 log_of(f32 energy)
{
    f32 binary;
#ifdef __CUDA_ARCH__
    asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(binary) : "f"(energy));
#else
    binary = log2f(energy);
#endif
    return energy <= INSITU_MEL_LEAST_ENERGY ? INSITU_MEL_LEAST_LOG
                                             : binary * INSITU_MEL_LOG10_OF_2;
}

INSITU_FN quad filter_band(const insitu_kernel_args &args, const tile_memory &memory, u32 band)
{
    uint4 run = __ldg((const uint4 *)args.binding[INSITU_MEL_BIND_BANDS] + band);
    const float4 *power = (const float4 *)memory.power[run.x] + lane_index() % QUADS;
    const float2 *weights = (const float2 *)args.binding[INSITU_MEL_BIND_WEIGHTS] + run.z;
    const float4 *end = power + 2 * QUADS * run.y;
    float4 sum = {};
#pragma unroll 1
    do {
        float2 weight = __ldg(weights++);
        float4 low = power[0];
        float4 high = power[QUADS];
        sum.x = __fmaf_rn(high.x, weight.y, __fmaf_rn(low.x, weight.x, sum.x));
        sum.y = __fmaf_rn(high.y, weight.y, __fmaf_rn(low.y, weight.x, sum.y));
        sum.z = __fmaf_rn(high.z, weight.y, __fmaf_rn(low.z, weight.x, sum.z));
        sum.w = __fmaf_rn(high.w, weight.y, __fmaf_rn(low.w, weight.x, sum.w));
        power += 2 * QUADS;
    } while (power != end);
    return {{log_of(sum.x), log_of(sum.y), log_of(sum.z), log_of(sum.w)}};
}

INSITU_FN void filter_tile(const tile_job &job, const tile_memory &memory, u32 warp)
{
    constexpr u32 warps = THREADS / WARP;
    strip to = open_strip(job, job.item->features);
    extremes seen;
    /* There and back, since the filters widen. */
    for (u32 cell = warp, skip = 2 * (warps - warp) - 1; cell < job.constants.cells_per_tile;
         cell += skip, skip = 2 * warps - skip) {
        u32 band = band_of(cell);
        quad logs = filter_band(job.args, memory, min(band, job.constants.bands - 1));
        if (!job.constants.raw)
            write_scaled(job, to, cell, logs, seen);
        else if (band < job.constants.bands)
            write_quad(to, band, logs);
    }
    if (!job.constants.raw)
        note_peak(job, seen);
}

INSITU_FN void transform_tile(const insitu_kernel_args &args)
{
    tile_job job = open_tile(args, blockIdx.x);
    if (job.first >= job.span.live_count) {
        if (job.constants.raw)
            fill_tile(job, INSITU_MEL_LEAST_LOG);
        return;
    }
    tile_memory &memory = dynamic_shared<tile_memory>();
    u32 warp = warp_index();
    load_samples(job, memory);
    __syncthreads();
    transform_columns(memory, warp);
    __syncthreads();
    transform_rows(memory, warp);
    __syncthreads();
    filter_tile(job, memory, warp);
}

extern "C" __global__ void __launch_bounds__(THREADS, 3) insitu_mel_transform(INSITU_KERNEL_ARGS)
{
    transform_tile(args);
}

extern "C" __global__ void __launch_bounds__(INSITU_MEL_CELL_THREADS)
    insitu_mel_scale(INSITU_KERNEL_ARGS)
{
    tile_job job = open_tile(args, blockIdx.x);
    strip from = open_strip(job, job.item->input);
    strip to = open_strip(job, job.item->features);
    extremes seen;
    for (u32 cell = threadIdx.x / WARP; cell < job.constants.cells_per_tile; cell += CELL_WARPS) {
        u32 band = band_of(cell);
        write_scaled(job, to, cell, band < job.constants.bands ? read_quad(from, band) : quad{},
                     seen);
    }
    note_peak(job, seen);
}

extern "C" __global__ void __launch_bounds__(INSITU_MEL_CELL_THREADS)
    insitu_mel_raise(INSITU_KERNEL_ARGS)
{
    /* The last tiles are the likeliest to be in the cache. */
    tile_job job = open_tile(args, args.group_count - 1 - blockIdx.x);
    f32 floor = insitu_mel_floor(*peak_of(job));
    if (job.first >= job.span.live_count) {
        fill_tile(job, floor < INSITU_MEL_SILENCE ? INSITU_MEL_SILENCE : floor);
        return;
    }
    u32 warp = threadIdx.x / WARP;
    u32 cell = lane_index() * CELL_WARPS + warp;
    bool below = cell < job.constants.cells_per_tile &&
                 U32(lows_of(job)[cell]) << 16 < insitu_mel_rank(__float_as_uint(floor));
    strip features = open_strip(job, job.item->features);
    for (u32 cells = __ballot_sync(ALL_LANES, below); cells != 0; cells &= cells - 1) {
        u32 band = band_of(U32(__ffs(I32(cells)) - 1) * CELL_WARPS + warp);
        if (band >= job.constants.bands)
            continue;
        quad values = read_quad(features, band);
        bool raised = false;
#pragma unroll
        for (f32 &value : values.at) {
            raised |= !(value > floor);
            value = value > floor ? value : floor;
        }
        if (raised)
            write_quad(features, band, values);
    }
}

extern "C" __global__ void __launch_bounds__(INSITU_MEL_CARRY_THREADS)
    insitu_mel_carry(INSITU_KERNEL_ARGS)
{
    tile_job job = open_item(args, blockIdx.x);
    u32 spent = insitu_mel_spent_samples(job.span.length);
    f32 sample = sample_at(job, spent + threadIdx.x);
    __syncthreads();
    if (threadIdx.x < INSITU_MEL_MOST_HELD)
        job.state->samples[threadIdx.x] = sample;
    if (threadIdx.x == 0) {
        job.state->held = job.span.length - spent;
        job.state->dropped += spent;
    }
}
