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

INSITU_FN quad sum_pairs(const float4 *power, const float2 *weights, u32 count)
{
    const float4 *end = power + 2 * QUADS * count;
    float4 sum = {};
#pragma unroll 1
    do {
        float2 weight = *weights++;
        float4 low = power[0];
        float4 high = power[QUADS];
        sum.x = __fmaf_rn(high.x, weight.y, __fmaf_rn(low.x, weight.x, sum.x));
        sum.y = __fmaf_rn(high.y, weight.y, __fmaf_rn(low.y, weight.x, sum.y));
        sum.z = __fmaf_rn(high.z, weight.y, __fmaf_rn(low.z, weight.x, sum.z));
        sum.w = __fmaf_rn(high.w, weight.y, __fmaf_rn(low.w, weight.x, sum.w));
        power += 2 * QUADS;
    } while (power != end);
    return {{sum.x, sum.y, sum.z, sum.w}};
}

INSITU_FN const float2 *weights_of(const insitu_kernel_args &args)
{
    return in_global((const float2 *)args.binding[INSITU_MEL_BIND_WEIGHTS]);
}

INSITU_FN void copy_filters(const insitu_kernel_args &args, tile_memory &memory)
{
    auto constants = constants_of<insitu_mel_constants>(args);
    if (threadIdx.x < constants.bands)
        memory.bands[threadIdx.x] =
            __ldg((const uint4 *)args.binding[INSITU_MEL_BIND_BANDS] + threadIdx.x);
#pragma unroll 1
    for (u32 i = threadIdx.x; i < min(constants.pair_count, SHARED_PAIRS); i += THREADS)
        memory.weights[i] = weights_of(args)[i];
}

/* `Usual` is for a note that says so, and spares most tests. */
template <bool Usual>
INSITU_FN void filter_tile(const insitu_kernel_args &args, tile_memory &memory,
                           const tile_note &note, extremes &seen)
{
    constexpr u32 warps = THREADS / WARP;
    auto constants = constants_of<insitu_mel_constants>(args);
    bool scaled = Usual || !constants.raw;
    const float2 *weights = Usual ? memory.weights : weights_of(args);
    const float4 *power = (const float4 *)power_of(memory) + threadIdx.x % QUADS;
    strip to = strip_of(note.features);
    if (Usual) {
        to.count = QUAD;
        to.vectors = true;
    }
    /* There and back, since the filters widen. */
    u32 warp = threadIdx.x / WARP;
#pragma unroll 1
    for (u32 cell = warp, skip = 2 * (warps - warp) - 1; cell < constants.cells_per_tile;
         cell += skip, skip = 2 * warps - skip) {
        u32 band = band_of(cell);
        u32 low = ~0U;
        if (Usual || (band < constants.bands && to.count > 0)) {
            uint4 run = memory.bands[band]; /* an insitu_mel_band */
            quad values = sum_pairs(power + run.x * QUADS, weights + run.z, run.y);
#pragma unroll
            for (f32 &value : values.at)
                value = log_of(value);
            if (scaled)
                low = scale_logs(values, to.count, seen);
            write_quad(to, band, values);
        }
        if (scaled)
            note_low(in_global(note.lows) + cell, low);
    }
}

/* A tile's samples are loaded while the one before it is filtered. */
extern "C" __global__ void __launch_bounds__(THREADS, INSITU_MEL_GROUPS_PER_PROCESSOR)
    insitu_mel_transform(INSITU_KERNEL_ARGS)
{
    auto constants = constants_of<insitu_mel_constants>(args);
    tile_memory &memory = dynamic_shared<tile_memory>();
    u32 first = blockIdx.x * constants.run_tiles;
    i32 count = I32(min(constants.run_tiles, constants.tile_count - first));
    u32 from_last = THREADS - 1 - threadIdx.x;
    if (I32(from_last) < count)
        memory.notes[from_last] = note_of(open_tile(args, first + from_last));
    column_factors factors = load_factors(args);
    copy_filters(args, memory);
    __syncthreads();

    extremes seen;
    for (i32 i = -1;; i++) {
        column_samples samples = {};
        bool last = i + 1 == count;
        const tile_note &next = memory.notes[last ? i : i + 1];
        if (!last)
            load_column(args, first + U32(i + 1), next, samples);
        if (i >= 0) {
            const tile_note &note = memory.notes[i];
            if (note.usual)
                filter_tile<true>(args, memory, note, seen);
            else if (note.how != reading::NOTHING)
                filter_tile<false>(args, memory, note, seen);
            else if (constants.raw)
                fill_block(note.features, constants.bands, INSITU_MEL_LEAST_LOG, threadIdx.x,
                           THREADS);
            if (!constants.raw && (last || next.item != note.item)) {
                note_peak(peak_of(args, note.item), seen);
                seen = extremes();
            }
        }
        if (last)
            return;
        if (next.how == reading::NOTHING)
            continue;
        if (i + 2 < count)
            prefetch_samples(memory.notes[i + 2]);
        if (!ROOMY)
            __syncthreads();
        transform_columns(memory, factors, samples, next.how);
        __syncthreads();
        transform_rows(memory);
        __syncthreads();
    }
}

extern "C" __global__ void __launch_bounds__(INSITU_MEL_CELL_THREADS)
    insitu_mel_scale(INSITU_KERNEL_ARGS)
{
    tile_job job = open_tile(args, blockIdx.x);
    strip from = strip_of(block_of(job, job.item->input));
    strip to = strip_of(block_of(job, job.item->features));
    extremes seen;
    for (u32 cell = threadIdx.x / WARP; cell < job.constants.cells_per_tile; cell += CELL_WARPS) {
        const u32 band[] = {band_of(cell)};
        u32 low = ~0U;
        if (band[0] < job.constants.bands && to.count > 0) {
            quad values[1];
            read_quads(from, band, values);
            low = scale_logs(values[0], to.count, seen);
            write_quad(to, band[0], values[0]);
        }
        note_low(lows_of(args, blockIdx.x) + cell, low);
    }
    note_peak(peak_of(args, job.item_index), seen);
}

/* `cells` has a bit for each cell from `first` on that falls below the floor. */
INSITU_FN void raise_cells(const strip &features, u32 band_count, u32 first, u32 cells, f32 floor)
{
    constexpr int AT_ONCE = 4;
    while (cells != 0 && features.count > 0) {
        u32 bands[AT_ONCE];
        bool wanted[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++, cells &= cells - 1) {
            u32 band = band_of(first + U32(__ffs(I32(cells)) - 1));
            wanted[i] = cells != 0 && band < band_count;
            bands[i] = i > 0 && !wanted[i] ? bands[0] : min(band, band_count - 1);
        }
        quad values[AT_ONCE];
        read_quads(features, bands, values);
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            bool raised = false;
#pragma unroll
            for (f32 &value : values[i].at) {
                raised |= !(value > floor);
                value = value > floor ? value : floor;
            }
            if (raised && wanted[i])
                write_quad(features, bands[i], values[i]);
        }
    }
}

/* A warp takes a tile. The last tiles come first, as the likeliest to be in the cache. */
extern "C" __global__ void __launch_bounds__(INSITU_MEL_CELL_THREADS, 8)
    insitu_mel_raise(INSITU_KERNEL_ARGS)
{
    auto constants = constants_of<insitu_mel_constants>(args);
    u32 from_last = blockIdx.x * CELL_WARPS + threadIdx.x / WARP;
    if (from_last >= constants.tile_count)
        return;
    tile_job job = open_tile(args, constants.tile_count - 1 - from_last);
    f32 floor = insitu_mel_floor(*peak_of(args, job.item_index));
    block features = block_of(job, job.item->features);
    if (job.first >= job.span.live_count) {
        fill_block(features, constants.bands,
                   floor < INSITU_MEL_SILENCE ? INSITU_MEL_SILENCE : floor, lane_index(), WARP);
        return;
    }
    for (u32 first = 0; first < constants.cells_per_tile; first += WARP) {
        u32 cell = first + lane_index();
        bool below = cell < constants.cells_per_tile && U32(lows_of(args, job.index)[cell]) << 16 <
                                                            insitu_mel_rank(__float_as_uint(floor));
        raise_cells(strip_of(features), constants.bands, first, __ballot_sync(ALL_LANES, below),
                    floor);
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
