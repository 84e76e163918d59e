/* From the caller's samples to strips. */
#include "jpeg/cpu/arm/neon.h"

/* Eight samples. They are loaded as bytes, because they may lie at any alignment. */
ALWAYS_INLINE float32x4x2_t load_values(uint32_t type, const uint8_t *from)
{
    float32x4x2_t values;
    UNROLL
    for (size_t half = 0; half < 2; half++) {
        uint32_t size = insitu_sample_size(type);
        uint16x4_t words = {0};
        uint32x4_t dwords = {0};
        if (size == 1) {
            uint8x8_t bytes = vld1_u8(from);
            uint16x8_t all = type == INSITU_SAMPLE_U8
                                 ? vmovl_u8(bytes)
                                 : vreinterpretq_u16_s16(vmovl_s8(vreinterpret_s8_u8(bytes)));
            words = half ? vget_high_u16(all) : vget_low_u16(all);
        } else if (size == 2) {
            words = vreinterpret_u16_u8(vld1_u8(from + 8 * half));
        } else {
            dwords = vreinterpretq_u32_u8(vld1q_u8(from + 16 * half));
        }
        switch (type) {
        case INSITU_SAMPLE_U8:
        case INSITU_SAMPLE_U16:
            values.val[half] = vcvtq_f32_u32(vmovl_u16(words));
            break;
        case INSITU_SAMPLE_I8:
        case INSITU_SAMPLE_I16:
            values.val[half] = vcvtq_f32_s32(vmovl_s16(vreinterpret_s16_u16(words)));
            break;
        case INSITU_SAMPLE_U32:
            values.val[half] = vcvtq_f32_u32(dwords);
            break;
        case INSITU_SAMPLE_I32:
            values.val[half] = vcvtq_f32_s32(vreinterpretq_s32_u32(dwords));
            break;
        case INSITU_SAMPLE_F16:
            values.val[half] = vcvt_f32_f16(vreinterpret_f16_u16(words));
            break;
        case INSITU_SAMPLE_BF16:
            values.val[half] = vreinterpretq_f32_u32(vshll_n_u16(words, 16));
            break;
        default:
            values.val[half] = vreinterpretq_f32_u32(dwords);
        }
    }
    return values;
}

/* The conversion saturates, and takes NaN to 0. */
ALWAYS_INLINE uint16x4_t scale_vector(float32x4_t values, float range_min, float range_scale)
{
    values = vmulq_n_f32(vsubq_f32(values, vdupq_n_f32(range_min)), range_scale);
    return vqmovn_u32(vcvtnq_u32_f32(values));
}

ALWAYS_INLINE void scale_as(uint32_t type, uint8_t *to, const uint8_t *from, uint32_t count,
                            float range_min, float range_scale)
{
    for (size_t x = 0; x < count; x = next_vector(x, 8, count)) {
        float32x4x2_t values = load_values(type, from + x * insitu_sample_size(type));
        vst1_u8(to + x,
                vqmovn_u16(vcombine_u16(scale_vector(values.val[0], range_min, range_scale),
                                        scale_vector(values.val[1], range_min, range_scale))));
    }
}

static void scale(uint8_t *to, const uint8_t *from, uint32_t count, uint32_t type, float range_min,
                  float range_scale){
    WITH_CONSTANT_TYPE(scale_as, type, to, from, count, range_min, range_scale)}

/* level * 255 / span is level + level * (255 - span) / span, and that dividend is small. */
ALWAYS_INLINE uint8x8_t stretch_half(uint8x8_t level, uint8_t span, uint16_t rounding)
{
    uint16x8_t dividend = vmlal_u8(vdupq_n_u16(rounding), level, vdup_n_u8(255 - span));
    int16x8_t scaled = vqdmulhq_n_s16(vreinterpretq_s16_u16(dividend), (1 << 22) / span + 1);
    return vadd_u8(level, vshrn_n_u16(vreinterpretq_u16_s16(scaled), 7));
}

ALWAYS_INLINE uint8x16_t stretch_vector(uint8x16_t samples, uint8_t span, uint16_t rounding)
{
    uint8x16_t level = vminq_u8(vqsubq_u8(samples, vdupq_n_u8(16)), vdupq_n_u8(span));
    return vcombine_u8(stretch_half(vget_low_u8(level), span, rounding),
                       stretch_half(vget_high_u8(level), span, rounding));
}

ALWAYS_INLINE void stretch_as(uint8_t *to, const uint8_t *from, size_t count, uint8_t span,
                              uint16_t rounding)
{
    uint8x16_t last = vld1q_u8(from + count - 16); /* before an overlapping vector changes it */
    for (size_t x = 0; x + 16 < count; x += 16)
        vst1q_u8(to + x, stretch_vector(vld1q_u8(from + x), span, rounding));
    vst1q_u8(to + count - 16, stretch_vector(last, span, rounding));
}

static void stretch(uint8_t *to, const uint8_t *from, uint32_t count, bool is_chroma)
{
    if (is_chroma)
        stretch_as(to, from, count, 224, 223);
    else
        stretch_as(to, from, count, 219, 109);
}

static void every_other(uint8_t *to, const uint8_t *from, uint32_t count)
{
    const uint8x16_t picks = {0, 2, 4, 6, 8, 10, 12, 14, 17, 19, 21, 23, 25, 27, 29, 31};
    for (size_t x = 0; x < count; x = next_vector(x, 16, count)) {
        uint8x16x2_t both = {{vld1q_u8(from + 2 * x), vld1q_u8(from + 2 * x + 15)}};
        vst1q_u8(to + x, vqtbl2q_u8(both, picks));
    }
}

/* The high words of start + first * first_weight + last * last_weight. */
ALWAYS_INLINE uint16x8_t weigh(int32_t start, int16x8_t first, int16_t first_weight, int16x8_t last,
                               int16_t last_weight)
{
    int32x4_t low = vmlal_n_s16(vdupq_n_s32(start), vget_low_s16(first), first_weight);
    int32x4_t high = vmlal_high_n_s16(vdupq_n_s32(start), first, first_weight);
    return vuzp2q_u16(vreinterpretq_u16_s32(vmlal_n_s16(low, vget_low_s16(last), last_weight)),
                      vreinterpretq_u16_s32(vmlal_high_n_s16(high, last, last_weight)));
}

ALWAYS_INLINE uint8x16_t weigh_all(int32_t start, int16x8x2_t first, int16_t first_weight,
                                   int16x8x2_t last, int16_t last_weight)
{
    return vuzp1q_u8(
        vreinterpretq_u8_u16(weigh(start, first.val[0], first_weight, last.val[0], last_weight)),
        vreinterpretq_u8_u16(weigh(start, first.val[1], first_weight, last.val[1], last_weight)));
}

ALWAYS_INLINE int16x8x2_t difference(uint8x16_t from, uint8x16_t less)
{
    return (int16x8x2_t){{vreinterpretq_s16_u16(vsubl_u8(vget_low_u8(from), vget_low_u8(less))),
                          vreinterpretq_s16_u16(vsubl_high_u8(from, less))}};
}

ALWAYS_INLINE uint8x16x3_t load_pixels(const insitu_jpeg_pixels *pixels, ptrdiff_t at, size_t step)
{
    const uint8_t *const *channel = pixels->channel;
    if (step == 3)
        return vld3q_u8(channel[0] + at);
    if (step == 1)
        return (uint8x16x3_t){
            {vld1q_u8(channel[0] + at), vld1q_u8(channel[1] + at), vld1q_u8(channel[2] + at)}};
    uint8x16x4_t with_alpha = vld4q_u8(channel[0] + at);
    return (uint8x16x3_t){{with_alpha.val[0], with_alpha.val[1], with_alpha.val[2]}};
}

/* The weights of Y sum to one and those of Cb and Cr to zero. So each is a sum of two products, of
 * green less red and green less blue. */
ALWAYS_INLINE void convert_as(uint8_t *const strip[3], const insitu_jpeg_pixels *pixels,
                              size_t step, size_t red)
{
    uint8_t *to[3] = {strip[0], strip[1], strip[2]};
    const insitu_jpeg_pixels from = *pixels;
    for (ptrdiff_t y = 0; y < from.height; y++) {
        for (size_t x = 0; x < from.width; x = next_vector(x, 16, from.width)) {
            uint8x16x3_t pixel =
                load_pixels(&from, y * from.y_stride + (ptrdiff_t)(x * step), step);
            uint8x16_t green = pixel.val[1];
            int16x8x2_t less_red = difference(green, pixel.val[red]);
            int16x8x2_t less_blue = difference(green, pixel.val[2 - red]);
            size_t at = (size_t)y * STRIDE + x;
            vst1q_u8(to[0] + at,
                     vaddq_u8(green, weigh_all(32768, less_red, -19595, less_blue, -7471)));
            vst1q_u8(to[1] + at, weigh_all(8421375, less_red, 11059, less_blue, -32768));
            vst1q_u8(to[2] + at, weigh_all(8421375, less_red, -32768, less_blue, 5329));
        }
    }
}

ALWAYS_INLINE void convert(uint8_t *const strip[3], const insitu_jpeg_pixels *pixels, size_t step)
{
    if (pixels->blue_first)
        convert_as(strip, pixels, step, 2);
    else
        convert_as(strip, pixels, step, 0);
}

static void from_planar(uint8_t *const strip[3], const insitu_jpeg_pixels *pixels)
{
    convert(strip, pixels, 1);
}

static void from_packed3(uint8_t *const strip[3], const insitu_jpeg_pixels *pixels)
{
    convert(strip, pixels, 3);
}

static void from_packed4(uint8_t *const strip[3], const insitu_jpeg_pixels *pixels)
{
    convert(strip, pixels, 4);
}

ALWAYS_INLINE uint8x8_t reduce_vector(const uint8_t *from, bool rows_too)
{
    const uint16x8_t bias_422 = {0, 1, 0, 1, 0, 1, 0, 1};
    const uint16x8_t bias_420 = {1, 2, 1, 2, 1, 2, 1, 2};
    if (!rows_too)
        return vshrn_n_u16(vpadalq_u8(bias_422, vld1q_u8(from)), 1);
    return vshrn_n_u16(vpadalq_u8(vpadalq_u8(bias_420, vld1q_u8(from)), vld1q_u8(from + STRIDE)),
                       2);
}

static void reduce(uint8_t *strip, uint32_t width, bool rows_too)
{
    for (size_t y = 0; y < 8; y++) {
        const uint8_t *from = strip + (y << rows_too) * STRIDE;
        uint8_t *to = strip + y * STRIDE;
        for (size_t x = 0; x < width; x += 16)
            vst1q_u8(to + x, vcombine_u8(reduce_vector(from + 2 * x, rows_too),
                                         reduce_vector(from + 2 * x + 16, rows_too)));
    }
}

void insitu_jpeg_neon_samples(insitu_jpeg_dsp *dsp)
{
    dsp->scale = scale;
    dsp->stretch = stretch;
    dsp->every_other = every_other;
    dsp->from_planar = from_planar;
    dsp->from_packed3 = from_packed3;
    dsp->from_packed4 = from_packed4;
    dsp->reduce = reduce;
}
