/* From a tile's samples to its power spectra, in shared memory. */
#ifndef INSITU_MEL_CUDA_SPECTRUM_CUH
#define INSITU_MEL_CUDA_SPECTRUM_CUH

#include "mel/cuda/samples.cuh"

namespace mel {

INSITU_FN u32 column_index()
{
    return threadIdx.x % MEL_COLUMNS;
}

INSITU_FN u32 pair_index()
{
    return threadIdx.x / MEL_COLUMNS;
}

/* A thread keeps its column, and so these, for the whole run. */
struct column_factors {
    f32 window[MEL_COLUMNS];
    float2 twiddle[MEL_ROWS];
};

INSITU_FN column_factors load_factors(const insitu_kernel_args &args)
{
    const auto *all = (const insitu_mel_factors *)args.binding[INSITU_MEL_BIND_FACTORS];
    const f32 *window = all->window + column_index();
    const float2 *twiddle = (const float2 *)all->twiddle + column_index();
    column_factors ours = {};
#pragma unroll
    for (int i = 0; i < MEL_COLUMNS; i++)
        ours.window[i] = __ldg(window + MEL_COLUMNS * i);
#pragma unroll
    for (int row = 1; row < MEL_ROWS; row++)
        ours.twiddle[row] = __ldg(twiddle + MEL_COLUMNS * row);
    return ours;
}

/* Pair 2a + b of frames lies at place a + 4b of its eight, so that a quarter of a warp that
 * straddles two pairs still writes to different banks. */
INSITU_FN u32 place_of_pair(u32 pair)
{
    return (pair & 8) | (pair & 1) << 2 | (pair >> 1 & 3);
}

/* A thread takes one column of two frames, which share most of their samples. */
INSITU_FN void transform_columns(tile_memory &memory, const column_factors &factors,
                                 const tile_note &note)
{
    constexpr u32 second = STEP / MEL_COLUMNS;
    f32 samples[second + MEL_COLUMNS];
    auto load = [&](const auto *lines, f32 scale) {
        lines += pair_index() * LINE_PITCH + column_index() + note.early;
#pragma unroll
        for (u32 i = 0; i < second + MEL_COLUMNS; i++)
            samples[i] =
                F32(lines[i / (2 * second) * LINE_PITCH + i % (2 * second) * MEL_COLUMNS]) * scale;
    };
    if (note.how == reading::I16)
        load((const int16_t *)memory.rest.lines, INSITU_MEL_I16_SCALE);
    else
        load(memory.rest.lines, 1);
    auto transform = [&](u32 first) {
        mel_reals x;
#pragma unroll
        for (u32 i = 0; i < MEL_COLUMNS; i++)
            x.at[i] = samples[first + i] * factors.window[i];
        return mel_transform_column(x);
    };
    mel_column a = transform(0);
    mel_column b = transform(second);
    __syncthreads();
    u32 place = 2 * place_of_pair(pair_index());
#pragma unroll
    for (u32 row = 0; row < MEL_ROWS; row++) {
        float2 by = factors.twiddle[row];
        mel_complex left = row ? mel_twiddle(a.at[row], by.x, by.y) : a.at[0];
        mel_complex right = row ? mel_twiddle(b.at[row], by.x, by.y) : b.at[0];
        *(float4 *)&memory.rows[row][column_index()][place] =
            make_float4(left.re, left.im, right.re, right.im);
    }
}

/* A warp takes a row, and a lane a frame. */
INSITU_FN mel_row load_row(const row_table &rows)
{
    u32 place = 2 * place_of_pair(lane_index() / 2) + lane_index() % 2;
    mel_row row;
#pragma unroll
    for (u32 i = 0; i < MEL_COLUMNS; i++) {
        float2 entry = rows[threadIdx.x / WARP][i][place];
        row.at[i] = mel_pair(entry.x, entry.y);
    }
    return row;
}

INSITU_FN void transform_row(const mel_row &row, spectra &to)
{
    u32 warp = threadIdx.x / WARP;
    u32 lane = lane_index();
    if (warp == 0) {
        mel_powers powers = mel_transform_first_row(row);
#pragma unroll
        for (u32 i = 0; i <= MEL_COLUMNS; i++)
            to.power[10 * i][lane] = powers.at[i];
        to.power[INSITU_MEL_SPECTRUM][lane] = 0;
    } else {
        mel_powers powers = mel_transform_row(row);
#pragma unroll
        for (i32 i = 0; i < MEL_COLUMNS; i++)
            to.power[mel_row_bin(I32(warp), i)][lane] = powers.at[i];
    }
}

} // namespace mel

#endif
