/* The DCT and quantisation. Each lane belongs to a different block, so nothing crosses lanes until
 * the terms are stored, and the zigzag is only the order in which vectors are read. */
#include "jpeg/cpu/arm/neon.h"

typedef struct sums {
    int32x4_t low;
    int32x4_t high;
} sums;

ALWAYS_INLINE sums times(int16x8_t values, int16_t weight)
{
    return (sums){vmull_n_s16(vget_low_s16(values), weight), vmull_high_n_s16(values, weight)};
}

ALWAYS_INLINE sums plus(sums total, int16x8_t values, int16_t weight)
{
    return (sums){vmlal_n_s16(total.low, vget_low_s16(values), weight),
                  vmlal_high_n_s16(total.high, values, weight)};
}

ALWAYS_INLINE int16x8_t descale(sums total, bool is_row)
{
    if (is_row)
        return vrshrn_high_n_s32(vrshrn_n_s32(total.low, INSITU_JPEG_ROW_SHIFT), total.high,
                                 INSITU_JPEG_ROW_SHIFT);
    return vrshrn_high_n_s32(vrshrn_n_s32(total.low, INSITU_JPEG_COLUMN_SHIFT), total.high,
                             INSITU_JPEG_COLUMN_SHIFT);
}

/* The even outputs with weight 8192 need no multiplication. A column's sum just fits 16 bits. */
ALWAYS_INLINE int16x8_t times_8192(int16x8_t sum, bool is_row)
{
    return is_row ? vshlq_n_s16(sum, 2) : vrshrq_n_s16(sum, 2);
}

ALWAYS_INLINE void dct(int16x8_t out[8], const int16x8_t in[8], bool is_row)
{
    static const int16_t odd_weights[4][4] = {{11363, 9633, 6437, 2260},
                                              {9633, -2259, -11362, -6436},
                                              {6437, -11362, 2261, 9633},
                                              {2260, -6436, 9633, -11363}};
    int16x8_t p[4];
    int16x8_t d[4];
    UNROLL
    for (size_t i = 0; i < 4; i++) {
        p[i] = vaddq_s16(in[i], in[7 - i]);
        d[i] = vsubq_s16(in[i], in[7 - i]);
    }
    int16x8_t outer = vaddq_s16(p[0], p[3]);
    int16x8_t inner = vaddq_s16(p[1], p[2]);
    out[0] = times_8192(vaddq_s16(outer, inner), is_row);
    out[4] = times_8192(vsubq_s16(outer, inner), is_row);
    outer = vsubq_s16(p[0], p[3]);
    inner = vsubq_s16(p[1], p[2]);
    out[2] = descale(plus(times(outer, 10703), inner, 4433), is_row);
    out[6] = descale(plus(times(outer, 4433), inner, -10704), is_row);
    UNROLL
    for (size_t i = 0; i < 4; i++) {
        const int16_t *weight = odd_weights[i];
        sums total = plus(times(d[0], weight[0]), d[1], weight[1]);
        out[2 * i + 1] = descale(plus(plus(total, d[2], weight[2]), d[3], weight[3]), is_row);
    }
}

static void transform_row(int16x8_t out[8], const uint8_t *samples)
{
    uint8x16x4_t apart = vld4q_u8(samples); /* a word is one block's samples x and x + 4 */
    int16x8_t in[8];
    UNROLL
    for (size_t x = 0; x < 4; x++) {
        uint16x8_t both = vreinterpretq_u16_u8(apart.val[x]);
        in[x] = vreinterpretq_s16_u16(vandq_u16(both, vdupq_n_u16(0xFF)));
        in[x + 4] = vreinterpretq_s16_u16(vshrq_n_u16(both, 8));
    }
    dct(out, in, true);
    out[0] = vsubq_s16(out[0], vdupq_n_s16(4 * 8 * 128));
}

ALWAYS_INLINE uint16x8_t high_half_of_product(uint16x8_t values, uint16_t by)
{
    return vuzp2q_u16(vreinterpretq_u16_u32(vmull_n_u16(vget_low_u16(values), by)),
                      vreinterpretq_u16_u32(vmull_high_n_u16(values, by)));
}

/* This multiplication doubles, so the shifter is halved. */
ALWAYS_INLINE int16x8_t quantise(int16x8_t values, const insitu_jpeg_quantiser *quantiser,
                                 size_t position)
{
    uint16x8_t size = vreinterpretq_u16_s16(vabsq_s16(values));
    size = vaddq_u16(size, vld1q_dup_u16(quantiser->bias + position));
    size = high_half_of_product(size, quantiser->multiplier[position]);
    int16x8_t term =
        vqdmulhq_n_s16(vreinterpretq_s16_u16(size), (int16_t)(quantiser->shifter[position] / 2));
    return vbslq_s16(vcltzq_s16(values), vnegq_s16(term), term);
}

/* Three perfect shuffles transpose 8 by 8. */
ALWAYS_INLINE void transpose(int16x8_t rows[8])
{
    UNROLL
    for (size_t round = 0; round < 3; round++) {
        int16x8_t mixed[8];
        UNROLL
        for (size_t i = 0; i < 4; i++) {
            mixed[2 * i] = vzip1q_s16(rows[i], rows[i + 4]);
            mixed[2 * i + 1] = vzip2q_s16(rows[i], rows[i + 4]);
        }
        UNROLL
        for (size_t i = 0; i < 8; i++)
            rows[i] = mixed[i];
    }
}

static void transform_vector(insitu_jpeg_block *blocks, const uint8_t *strip,
                             const insitu_jpeg_quantiser *quantiser)
{
    int16x8_t values[8][8];
    for (size_t y = 0; y < 8; y++)
        transform_row(values[y], strip + y * STRIDE);

    NO_UNROLL
    for (size_t x = 0; x < 8; x++) {
        int16x8_t in[8];
        int16x8_t out[8];
        UNROLL
        for (size_t y = 0; y < 8; y++)
            in[y] = values[y][x];
        dct(out, in, false);
        UNROLL
        for (size_t y = 0; y < 8; y++)
            values[y][x] = out[y];
    }

    UNROLL
    for (uint32_t position = 0; position < 64; position += 8) {
        int16x8_t terms[8];
        UNROLL
        for (uint32_t i = 0; i < 8; i++) {
            uint32_t at = insitu_jpeg_zigzag(position + i);
            terms[i] = quantise(values[at / 8][at % 8], quantiser, position + i);
        }
        transpose(terms);
        UNROLL
        for (size_t block = 0; block < 8; block++)
            vst1q_s16(blocks[block].term + position, terms[block]);
    }
}

static void transform(insitu_jpeg_block *blocks, const uint8_t *strip, uint32_t count,
                      const insitu_jpeg_quantiser *quantiser)
{
    for (size_t block = 0; block < count; block += 8)
        transform_vector(blocks + block, strip + 8 * block, quantiser);
}

void insitu_jpeg_neon_transform(insitu_jpeg_dsp *dsp)
{
    dsp->transform = transform;
}
