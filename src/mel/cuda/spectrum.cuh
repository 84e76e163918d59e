/* From a tile's samples to its power spectra, in shared memory. */
#ifndef INSITU_MEL_CUDA_SPECTRUM_CUH
#define INSITU_MEL_CUDA_SPECTRUM_CUH

#include "mel/cuda/cells.cuh"

namespace mel {

#define mel_value f32
#define mel_scale(a, k) ((a) * (k))
#define mel_scale_add __fmaf_rn
#define mel_square_add(a, b) __fmaf_rn(a, a, b)
#define MEL_FN INSITU_FN
#define MEL_UNROLL _Pragma("unroll")
#include "mel/transform.h"

constexpr u32 FRAMES = INSITU_MEL_TILE_FRAMES;
constexpr u32 THREADS = INSITU_MEL_TRANSFORM_THREADS;
constexpr u32 STEP = INSITU_MEL_STEP;
constexpr u32 TILE_SAMPLES = (FRAMES - 1) * STEP + INSITU_MEL_WINDOW;
constexpr u32 LOADS = (TILE_SAMPLES + THREADS - 1) / THREADS;

/* Each form is in registers before the next is written. */
union tile_memory {
    float2 samples[2 * LOADS][STEP / 2 + 1]; /* an odd pitch gives each lane its own banks */
    float4 rows[MEL_ROWS][MEL_COLUMNS / 2][FRAMES];
    f32 power[INSITU_MEL_SPECTRUM + 1][FRAMES];
};
static_assert(sizeof(tile_memory) == INSITU_MEL_TRANSFORM_SHARED, "the host asks for this");

constexpr double turn_cosine(int step)
{
    double angle = (step > 200 ? 400 - step : step) * (M_PI / 200);
    double sum = 1;
    for (int term = 30; term > 0; term -= 2)
        sum = 1 - sum * angle * angle / (term * (term - 1));
    return sum;
}

constexpr insitu_mel_factors make_factors()
{
    insitu_mel_factors made = {};
    for (int i = 0; i < 400; i++)
        made.window[i] = F32(0.5 - 0.5 * turn_cosine(i));
    for (int row = 0; row < MEL_ROWS; row++)
        for (int part = 0; part < 2 * MEL_COLUMNS; part++)
            made.twiddle[row][part] = F32(turn_cosine(row * (part / 2) + part % 2 * 100));
    return made;
}

/* Not the plan's table: constant memory feeds a whole warp without a load. */
static __constant__ __align__(16) const insitu_mel_factors factors = make_factors();

/* Tells the compiler that the number is the same in all lanes. */
INSITU_FN u32 warp_index()
{
    return __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0);
}

INSITU_FN f32 widen(f32 sample)
{
    return sample;
}

INSITU_FN f32 widen(int16_t sample)
{
    return F32(sample) * INSITU_MEL_I16_SCALE;
}

/* Loads this thread's samples that are among the `count` of the input, from `index` on. */
template <typename Sample, bool Inside>
INSITU_FN void load_packed(const u8 *input, i32 index, u32 count, f32 *to)
{
    const Sample *from = (const Sample *)input + index;
    Sample loaded[LOADS];
#pragma unroll
    for (u32 i = 0; i < LOADS; i++)
        loaded[i] = Inside || U32(index) + i * THREADS < count ? __ldg(from + i * THREADS) : 0;
#pragma unroll
    for (u32 i = 0; i < LOADS; i++)
        to[i * 2 * (STEP + 2)] = widen(loaded[i]);
}

INSITU_FN void load_samples(const tile_job &job, tile_memory &memory)
{
    const insitu_source &source = job.item->input;
    const u8 *input = source_start(job.args, source);
    bool wide = source.type == INSITU_SAMPLE_F32;
    u32 size = wide ? 4 : 2;
    bool packed =
        insitu_wide_value(source.x_stride) == size && ((uintptr_t)input & (size - 1)) == 0;
    u32 count = packed ? job.span.length - job.span.held : 0;
    i32 start = insitu_mel_frame_start(job.span, job.first) - I32(job.span.held);
    i32 index = start + I32(threadIdx.x);
    f32 *to = (f32 *)memory.samples + threadIdx.x + (threadIdx.x < STEP ? 0 : 2);
    if (start >= 0 && U32(start) + LOADS * THREADS <= count) {
        wide ? load_packed<f32, true>(input, index, count, to)
             : load_packed<int16_t, true>(input, index, count, to);
        return;
    }
    wide ? load_packed<f32, false>(input, index, count, to)
         : load_packed<int16_t, false>(input, index, count, to);
#pragma unroll 1
    for (u32 i = 0; i < LOADS; i++, index += THREADS) {
        i32 position = index + I32(job.span.held);
        if (position >= I32(job.span.length + INSITU_MEL_HALF_WINDOW))
            break;
        if (U32(index) >= count)
            to[i * 2 * (STEP + 2)] = sample_at(job, insitu_mel_reflect(job.span, position));
    }
}

INSITU_FN void transform_columns(tile_memory &memory, u32 warp)
{
    u32 lane = lane_index();
    const float2 *window = (const float2 *)factors.window + warp;
    mel_reals left;
    mel_reals right;
#pragma unroll
    for (u32 j = 0; j < MEL_COLUMNS; j++) {
        float2 pair = memory.samples[lane + j / 8][j % 8 * 10 + warp];
        left.at[j] = pair.x * window[10 * j].x;
        right.at[j] = pair.y * window[10 * j].y;
    }
    mel_column a = mel_transform_column(left);
    mel_column b = mel_transform_column(right);
    __syncthreads();
#pragma unroll
    for (u32 row = 0; row < MEL_ROWS; row++)
        memory.rows[row][warp][lane] =
            make_float4(a.at[row].re, a.at[row].im, b.at[row].re, b.at[row].im);
}

INSITU_FN void transform_rows(tile_memory &memory, u32 warp)
{
    u32 lane = lane_index();
    mel_row row;
#pragma unroll
    for (u32 i = 0; i < MEL_COLUMNS; i += 2) {
        float4 two = memory.rows[warp][i / 2][lane];
        row.at[i] = mel_pair(two.x, two.y);
        row.at[i + 1] = mel_pair(two.z, two.w);
    }
    __syncthreads();
    if (warp == 0) {
        mel_powers powers = mel_transform_first_row(row);
#pragma unroll
        for (u32 i = 0; i <= MEL_COLUMNS; i++)
            memory.power[10 * i][lane] = powers.at[i];
        memory.power[INSITU_MEL_SPECTRUM][lane] = 0;
        return;
    }
    const float2 *twiddle = (const float2 *)factors.twiddle[warp];
#pragma unroll
    for (u32 i = 1; i < MEL_COLUMNS; i++)
        row.at[i] = mel_twiddle(row.at[i], twiddle[i].x, twiddle[i].y);
    mel_powers powers = mel_transform_row(row);
#pragma unroll
    for (i32 i = 0; i < MEL_COLUMNS; i++)
        memory.power[mel_row_bin(I32(warp), i)][lane] = powers.at[i];
}

} // namespace mel

#endif
