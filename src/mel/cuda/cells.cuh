/* Reading and writing a tile's features, four frames at a time, and noting their extremes. */
#ifndef INSITU_MEL_CUDA_CELLS_CUH
#define INSITU_MEL_CUDA_CELLS_CUH

#include "mel/cuda/tile.cuh"

namespace mel {

constexpr u32 QUAD = 4;
constexpr u32 QUADS = INSITU_MEL_TILE_FRAMES / QUAD;

struct quad {
    f32 at[QUAD];
};

/* This lane's four frames, in every band. */
struct strip {
    u8 *start;
    int64_t band_stride;
    const insitu_source *source;
    u32 type;
    u32 count;  /* of the four, those that exist */
    bool whole; /* they can move as one aligned vector */
};

INSITU_FN strip open_strip(const tile_job &job, const insitu_source &source)
{
    u32 first = job.first + lane_index() % QUADS * QUAD;
    int64_t stride = insitu_wide_value(source.x_stride);
    strip ours = {(u8 *)source_start(job.args, source) + first * stride,
                  insitu_wide_value(source.y_stride), &source, source.type,
                  min(max(job.span.frame_count, first) - first, QUAD)};
    u32 size = ours.type == INSITU_SAMPLE_F32 ? 4 : 2;
    ours.whole = ours.count == QUAD && stride == size &&
                 ((U32((uintptr_t)ours.start) | U32(ours.band_stride)) & (QUAD * size - 1)) == 0;
    return ours;
}

INSITU_FN u32 band_of(u32 cell)
{
    return cell * INSITU_MEL_CELL_BANDS + lane_index() / QUADS;
}

INSITU_FN u32 narrow_pair(u32 type, f32 low, f32 high)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    u32 pair;
    if (type == INSITU_SAMPLE_F16)
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    else
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
#else
    return insitu_mel_narrow(type, __float_as_uint(low)) |
           insitu_mel_narrow(type, __float_as_uint(high)) << 16;
#endif
}

INSITU_FN void write_one(u8 *address, u32 type, f32 value)
{
    bool wide = type == INSITU_SAMPLE_F32;
    u32 bits = wide ? __float_as_uint(value) : narrow_pair(type, value, 0);
    if (wide && (uintptr_t)address % 4 == 0) {
        *(u32 *)address = bits;
    } else if (!wide && (uintptr_t)address % 2 == 0) {
        *(uint16_t *)address = (uint16_t)bits;
    } else {
#pragma unroll 1
        for (u32 i = 0; i < (wide ? 4U : 2U); i++)
            address[i] = (u8)(bits >> 8 * i);
    }
}

INSITU_FN f32 read_one(const u8 *address, u32 type)
{
    bool wide = type == INSITU_SAMPLE_F32;
    if (wide && (uintptr_t)address % 4 == 0)
        return *(const f32 *)address;
    u32 bits = address[0] | U32(address[1]) << 8;
    if (wide)
        return __uint_as_float(bits | U32(address[2]) << 16 | U32(address[3]) << 24);
    return type == INSITU_SAMPLE_F16 ? run_value<INSITU_SAMPLE_F16>(&bits, 0)
                                     : run_value<INSITU_SAMPLE_BF16>(&bits, 0);
}

INSITU_FN void write_quad(const strip &to, u32 band, quad values)
{
    u8 *address = to.start + band * to.band_stride;
    const f32 *at = values.at;
    if (to.whole && to.type == INSITU_SAMPLE_F32) {
        *(float4 *)address = make_float4(at[0], at[1], at[2], at[3]);
    } else if (to.whole) {
        *(uint2 *)address =
            make_uint2(narrow_pair(to.type, at[0], at[1]), narrow_pair(to.type, at[2], at[3]));
    } else {
        int64_t stride = insitu_wide_value(to.source->x_stride);
#pragma unroll
        for (u32 i = 0; i < QUAD; i++)
            if (i < to.count)
                write_one(address + i * stride, to.type, at[i]);
    }
}

INSITU_FN quad read_quad(const strip &from, u32 band)
{
    const u8 *address = from.start + band * from.band_stride;
    if (from.whole && from.type == INSITU_SAMPLE_F32) {
        float4 vector = *(const float4 *)address;
        return {{vector.x, vector.y, vector.z, vector.w}};
    }
    quad values = {};
    if (from.whole) {
        uint2 vector = *(const uint2 *)address;
        const u32 words[] = {vector.x, vector.y};
#pragma unroll
        for (int i = 0; i < 4; i++)
            values.at[i] = from.type == INSITU_SAMPLE_F16 ? run_value<INSITU_SAMPLE_F16>(words, i)
                                                          : run_value<INSITU_SAMPLE_BF16>(words, i);
        return values;
    }
    int64_t stride = insitu_wide_value(from.source->x_stride);
#pragma unroll
    for (u32 i = 0; i < QUAD; i++)
        if (i < from.count)
            values.at[i] = read_one(address + i * stride, from.type);
    return values;
}

INSITU_FN void fill_tile(const tile_job &job, f32 value)
{
    strip to = open_strip(job, job.item->features);
    for (u32 band = threadIdx.x / QUADS; band < job.constants.bands; band += blockDim.x / QUADS)
        write_quad(to, band, {{value, value, value, value}});
}

INSITU_FN uint16_t *lows_of(const tile_job &job)
{
    return (uint16_t *)job.args.binding[INSITU_MEL_BIND_LOWS] +
           job.index * job.constants.cells_per_tile;
}

INSITU_FN u32 *peak_of(const tile_job &job)
{
    return (u32 *)job.args.binding[INSITU_MEL_BIND_PEAKS] + job.item_index;
}

/* What a lane has written so far. The sum is finite only if every value is. */
struct extremes {
    f32 largest = -INFINITY;
    f32 sum = 0;
};

/* Scales and writes the logs of a cell. The whole warp calls it, even past the last band. */
INSITU_FN void write_scaled(const tile_job &job, const strip &to, u32 cell, quad logs,
                            extremes &seen)
{
    u32 band = band_of(cell);
    u32 low = ~0U;
    if (band < job.constants.bands && to.count > 0) {
        f32 *at = logs.at;
#pragma unroll
        for (u32 i = 0; i < QUAD; i++)
            at[i] = __fmaf_rn(at[i], INSITU_MEL_GAIN, INSITU_MEL_BIAS);
        write_quad(to, band, logs);
#pragma unroll
        for (u32 i = 1; i < QUAD; i++)
            at[i] = i < to.count ? at[i] : at[0];
        seen.sum += (at[0] + at[1]) + (at[2] + at[3]);
        seen.largest = fmaxf(fmaxf(fmaxf(at[0], at[1]), fmaxf(at[2], at[3])), seen.largest);
        low = insitu_mel_rank(__float_as_uint(fminf(fminf(at[0], at[1]), fminf(at[2], at[3]))));
    }
    low = warp_min(low);
    if (lane_index() == 0)
        lows_of(job)[cell] = (uint16_t)(low >> 16);
}

INSITU_FN void note_peak(const tile_job &job, extremes seen)
{
    u32 rank = fabsf(seen.sum) < INFINITY ? insitu_mel_rank(__float_as_uint(seen.largest))
                                          : INSITU_MEL_POISONED;
    rank = ~warp_min(~rank);
    if (lane_index() == 0)
        atomicMax(peak_of(job), rank);
}

} // namespace mel

#endif
