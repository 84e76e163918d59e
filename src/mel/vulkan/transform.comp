#version 450
#extension GL_GOOGLE_include_directive : require
/* Transforms and filters a tile, FRAMES frames at a time. A thread takes one column of two frames,
 * then one row of one frame, then four frames of a band. */
#define GROUP_SIZE (10 * FRAMES)
#include "mel/vulkan/cells.glsl"

/* No product is fused, so a frame's bits do not depend on its place in the tile. */
f32 mel_scale(f32 a, f32 k)
{
    precise f32 product = a * k;
    return product;
}

f32 mel_scale_add(f32 a, f32 k, f32 b)
{
    precise f32 sum = fma(a, k, b);
    return sum;
}

#define mel_value f32
#define mel_square_add(a, b) mel_scale_add(a, a, b)
#define MEL_FN
#define MEL_UNROLL [[unroll]]
#include "mel/transform.h"

const u32 STEP = INSITU_MEL_STEP;
const u32 PASS_SAMPLES = (FRAMES - 1U) * STEP + INSITU_MEL_WINDOW;
const u32 SECOND_FRAME = STEP / MEL_COLUMNS;
const u32 COLUMN_SAMPLES = SECOND_FRAME + MEL_COLUMNS;
const u32 QUADS = FRAMES / QUAD;

/* In turn: samples at an edge, the rows, and the powers by bin. The real and the imaginary part of
 * each row are a plane of frames by columns, with the even frames first. */
const u32 PLANE = FRAMES * MEL_COLUMNS / QUAD;
shared vec4 work[2U * MEL_ROWS * PLANE];

/* The float that lies `quads` quads after float `index`. */
#define WORK_AT(index, quads) work[(index) / QUAD + (quads)][(index) % QUAD]

CONST_ARRAY(pair_array, vec2, 8);

void load_column(tile_job job, u32 frame, u32 offset, out f32 samples[COLUMN_SAMPLES])
{
    insitu_source source = job.item.source;
    u32 size = source.type == INSITU_SAMPLE_F32 ? 4U : 2U;
    i32 start = insitu_mel_frame_start(job.span, frame);
    u64 address = source_start(source) + U64(U32(start) - job.span.held + offset) * size;
    bool plain = wide_value(source.x_stride) == size && (U32(address) & (size - 1U)) == 0U &&
                 start >= I32(job.span.held) && U32(start) + PASS_SAMPLES <= job.span.extent;
    if (plain && size == 4U) {
        [[unroll]] for (u32 i = 0U; i < COLUMN_SAMPLES; i++)
            samples[i] = const_f32_array(address).at[MEL_COLUMNS * i];
    } else if (plain) {
        [[unroll]] for (u32 i = 0U; i < COLUMN_SAMPLES; i++)
            samples[i] = widen_i16(read_u16(address + 2U * MEL_COLUMNS * i));
    } else {
        barrier();
        for (u32 i = thread_index(); i < PASS_SAMPLES; i += GROUP_SIZE)
            WORK_AT(i, 0U) = sample_at(job, insitu_mel_reflect(job.span, start + I32(i)));
        barrier();
        [[unroll]] for (u32 i = 0U; i < COLUMN_SAMPLES; i++)
            samples[i] = WORK_AT(offset, MEL_COLUMNS / QUAD * i);
    }
}

void transform_columns(tile_job job, u32 frame)
{
    u32 column = thread_index() % MEL_COLUMNS;
    u32 pair = thread_index() / MEL_COLUMNS;
    f32 samples[COLUMN_SAMPLES];
    load_column(job, frame, 2U * STEP * pair + column, samples);
    u64 factors = binding_address(INSITU_MEL_BIND_FACTORS);
    const_f32_array window = const_f32_array(factors + 4U * column);
    pair_array twiddle = pair_array(factors + 4U * INSITU_MEL_WINDOW + 8U * column);
    mel_reals first;
    mel_reals second;
    [[unroll]] for (u32 i = 0U; i < MEL_COLUMNS; i++) {
        f32 weight = window.at[MEL_COLUMNS * i];
        first.at[i] = mel_scale(samples[i], weight);
        second.at[i] = mel_scale(samples[SECOND_FRAME + i], weight);
    }
    mel_column a = mel_transform_column(first);
    mel_column b = mel_transform_column(second);
    barrier();
    [[unroll]] for (u32 row = 0U; row < MEL_ROWS; row++) {
        if (row > 0U) {
            vec2 by = twiddle.at[MEL_COLUMNS * row];
            a.at[row] = mel_twiddle(a.at[row], by.x, by.y);
            b.at[row] = mel_twiddle(b.at[row], by.x, by.y);
        }
        WORK_AT(thread_index(), 2U * row * PLANE) = a.at[row].re;
        WORK_AT(thread_index(), 2U * row * PLANE + PLANE) = a.at[row].im;
        WORK_AT(thread_index(), 2U * row * PLANE + PLANE / 2U) = b.at[row].re;
        WORK_AT(thread_index(), 2U * row * PLANE + PLANE / 2U + PLANE) = b.at[row].im;
    }
}

void transform_rows()
{
    u32 row = thread_index() / FRAMES;
    u32 place = thread_index() % FRAMES;
    u32 frame = 2U * place % FRAMES + 2U * place / FRAMES;
    u32 first = 2U * row * PLANE + place * (MEL_COLUMNS / QUAD);
    mel_row entries;
    [[unroll]] for (u32 i = 0U; i < MEL_COLUMNS / QUAD; i++) {
        vec4 re = work[first + i];
        vec4 im = work[first + i + PLANE];
        [[unroll]] for (u32 j = 0U; j < QUAD; j++)
            entries.at[QUAD * i + j] = mel_pair(re[j], im[j]);
    }
    barrier();
    if (row == 0U) {
        mel_powers powers = mel_transform_first_row(entries);
        [[unroll]] for (u32 i = 0U; i <= MEL_COLUMNS; i++)
            WORK_AT(frame, 10U * i * QUADS) = powers.at[i];
        WORK_AT(frame, INSITU_MEL_SPECTRUM * QUADS) = 0.0;
    } else {
        mel_powers powers = mel_transform_row(entries);
        [[unroll]] for (i32 i = 0; i < MEL_COLUMNS; i++)
            WORK_AT(frame, U32(mel_row_bin(I32(row), i)) * QUADS) = powers.at[i];
    }
}

vec4 filter_band(u32 band)
{
    uvec4 run = const_uvec4_array(binding_address(INSITU_MEL_BIND_BANDS)).at[band];
    pair_array weights = pair_array(binding_address(INSITU_MEL_BIND_WEIGHTS));
    u32 quad = run.x * QUADS + thread_index() % QUADS; /* `run` is an insitu_mel_band */
    precise vec4 sums = vec4(0.0);
    [[dont_unroll]] for (u32 i = run.z; i < run.z + run.y; i++, quad += 2U * QUADS) {
        vec2 weight = weights.at[i];
        sums = fma(work[quad + QUADS], weight.yyyy, fma(work[quad], weight.xxxx, sums));
    }
    precise vec4 logs = log2(sums) * INSITU_MEL_LOG10_OF_2;
    logs = mix(logs, vec4(INSITU_MEL_LEAST_LOG), lessThanEqual(sums, vec4(INSITU_MEL_LEAST_ENERGY)));
    return mix(logs, sums, greaterThanEqual(floatBitsToUint(sums) << 1, uvec4(0xFF000000U)));
}

void filter_frames(tile_job job, u32 frame, inout u32 peak)
{
    strip to = strip_of(job, job.item.features, frame + thread_index() % QUADS * QUAD);
    /* There and back, since the filters widen. */
    const u32 bands_at_once = GROUP_SIZE / QUADS;
    u32 band = thread_index() / QUADS;
    u32 skip = 2U * (bands_at_once - band) - 1U;
    for (; band < constants.bands && to.count > 0U; band += skip, skip = 2U * bands_at_once - skip) {
        vec4 values = filter_band(band);
        if (constants.raw == 0U)
            values = scale_logs(values, to.count, band, peak);
        write_quad(to, band, values);
    }
}

void run()
{
    tile_job job = open_tile(group_index());
    if (job.first >= job.span.live_count) {
        if (constants.raw != 0U)
            fill_tile(job, INSITU_MEL_LEAST_LOG);
        return;
    }
    forget_extremes();
    u32 peak = 0U;
    u32 end = min(job.first + INSITU_MEL_TILE_FRAMES, job.span.frame_count);
    [[dont_unroll]] for (u32 frame = job.first; frame < end; frame += FRAMES) {
        transform_columns(job, frame);
        barrier();
        transform_rows();
        barrier();
        filter_frames(job, frame, peak);
    }
    if (constants.raw == 0U)
        note_extremes(job, peak);
}
