/* From a tile's powers to its features. A warp takes a cell, and a lane one frame of its bands. */
#ifndef INSITU_MEL_CUDA_FILTERS_CUH
#define INSITU_MEL_CUDA_FILTERS_CUH

#include "mel/cuda/samples.cuh"

namespace mel {

static_assert(INSITU_MEL_CELL_BANDS == QUAD, "a quad holds one frame of a cell");

/* Whisper's two sets of filters are compiled in, so that their sums need no loop and no table. These
 * follow tables.c. */
__host__ __device__ constexpr double exponential(double x)
{
    double sum = 1;
    for (int term = 30; term > 0; term--)
        sum = 1 + sum * x / term;
    return sum;
}

__host__ __device__ constexpr double corner_bin(int corner, int bands)
{
    constexpr double log_8 = 2.0794415416798357;
    constexpr double step = 1.8562979903656263 / 27; /* log 6.4 */
    double mel = (15 + log_8 / step) * corner / (bands + 1);
    return corner == bands + 1 ? 200 : mel < 15 ? mel * 5 / 3 : 25 * exponential((mel - 15) * step);
}

template <int Bands, int Band, int Bin = int(corner_bin(Band, Bands)) + 1>
INSITU_FN f32 slaney_band(const f32 *power, f32 sum = 0)
{
    constexpr double low = corner_bin(Band, Bands);
    constexpr double peak = corner_bin(Band + 1, Bands);
    constexpr double high = corner_bin(Band + 2, Bands);
    constexpr double share = Bin < peak ? (Bin - low) / (peak - low) : (high - Bin) / (high - peak);
    if constexpr (Bin < high)
        return slaney_band<Bands, Band, Bin + 1>(
            power, __fmaf_rn(power[Bin * FRAMES], F32(share / (20 * (high - low))), sum));
    else
        return sum;
}

/* Finds the cell among [First, End) by halving. */
template <int Bands, int First = 0, int End = Bands / QUAD>
INSITU_FN quad slaney_cell(const f32 *power, u32 cell)
{
    constexpr int middle = (First + End) / 2;
    if constexpr (middle == First)
        return {{slaney_band<Bands, 4 * First>(power), slaney_band<Bands, 4 * First + 1>(power),
                 slaney_band<Bands, 4 * First + 2>(power), slaney_band<Bands, 4 * First + 3>(power)}};
    else
        return cell < middle ? slaney_cell<Bands, First, middle>(power, cell)
                             : slaney_cell<Bands, middle, End>(power, cell);
}

/* Bands past the last repeat it. */
INSITU_FN quad listed_cell(const insitu_kernel_args &args, const f32 *power, u32 cell)
{
    const auto *bands = (const uint4 *)args.binding[INSITU_MEL_BIND_BANDS]; /* insitu_mel_band */
    const auto *weights = (const float2 *)args.binding[INSITU_MEL_BIND_WEIGHTS];
    u32 last = constants_of<insitu_mel_constants>(args).bands - 1;
    quad sums = {};
#pragma unroll
    for (u32 i = 0; i < QUAD; i++) {
        uint4 run = __ldg(bands + min(cell * QUAD + i, last));
        const f32 *bins = power + run.x * FRAMES;
#pragma unroll 1
        for (u32 pair = run.z; pair < run.z + run.y; pair++, bins += 2 * FRAMES) {
            float2 weight = __ldg(weights + pair);
            sums.at[i] = __fmaf_rn(bins[FRAMES], weight.y, __fmaf_rn(bins[0], weight.x, sums.at[i]));
        }
    }
    return sums;
}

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

/* Writes one frame of `count` bands, or of all four. */
INSITU_FN void write_bands(const block &to, u8 *address, u32 count, quad values)
{
    auto for_each = [&](auto write) {
#pragma unroll
        for (u32 i = 0; i < QUAD; i++, address += to.band_stride)
            if (i == 0 || i < count)
                write(in_global(address), values.at[i]);
    };
    if (to.aligned && to.type == INSITU_SAMPLE_F32)
        for_each([](u8 *place, f32 value) { *(f32 *)place = value; });
    else if (to.aligned)
        for_each([&](u8 *place, f32 value) { *(uint16_t *)place = (uint16_t)narrow_pair(to.type, value, 0); });
    else
        scatter({nullptr, 0, to.band_stride, I32(count), to.type}, address, values);
}

INSITU_FN void filter_tile(const insitu_kernel_args &args, const spectra &from,
                           const tile_note &note, extremes &seen)
{
    constexpr u32 warps = THREADS / WARP;
    auto constants = constants_of<insitu_mel_constants>(args);
    u32 compiled_in = constants.slaney ? constants.bands : 0;
    const block to = note.features;
    const f32 *power = from.power[0] + lane_index();
    u8 *start = to.start + lane_index() * to.frame_stride;
    /* There and back, since the filters widen. */
    u32 warp = threadIdx.x / WARP;
#pragma unroll 1
    for (u32 cell = warp, skip = 2 * (warps - warp) - 1; cell < constants.cells_per_tile;
         cell += skip, skip = 2 * warps - skip) {
        quad values = compiled_in == 80    ? slaney_cell<80>(power, cell)
                      : compiled_in == 128 ? slaney_cell<128>(power, cell)
                                           : listed_cell(args, power, cell);
#pragma unroll
        for (f32 &value : values.at)
            value = log_of(value);
        u32 low = ~0U;
        if (lane_index() < to.frames) {
            if (!constants.raw)
                low = scale_logs(values, QUAD, seen);
            write_bands(to, start + cell * QUAD * to.band_stride, constants.bands - cell * QUAD, values);
        }
        if (!constants.raw)
            note_low(in_global(note.lows) + cell, low);
    }
}

} // namespace mel

#endif
