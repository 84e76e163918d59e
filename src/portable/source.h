/* How a kernel finds and reads the samples of one item of a batch. */
#ifndef INSITU_PORTABLE_SOURCE_H
#define INSITU_PORTABLE_SOURCE_H

#include "portable/portable.h"

/* The values of insitu_type, for code that cannot see the public headers. */
#define INSITU_SAMPLE_U8 0U
#define INSITU_SAMPLE_I8 1U
#define INSITU_SAMPLE_U16 2U
#define INSITU_SAMPLE_I16 3U
#define INSITU_SAMPLE_U32 4U
#define INSITU_SAMPLE_I32 5U
#define INSITU_SAMPLE_F16 6U
#define INSITU_SAMPLE_BF16 7U
#define INSITU_SAMPLE_F32 8U

/* Sample (x, y, c) is at slot + offset + x * x_stride + y * y_stride + c * channel_stride, in
 * bytes, at any alignment. Alignment can change with rebinding, so kernels test it as they run. */
INSITU_STRUCT(insitu_source)
{
    u32 slot;
    u32 type;
    insitu_wide offset;
    insitu_wide x_stride;
    insitu_wide y_stride;
    insitu_wide channel_stride;
};

INSITU_FN u32 insitu_sample_size(u32 type)
{
    if (type <= INSITU_SAMPLE_I8)
        return 1U;
    if (type == INSITU_SAMPLE_U32 || type == INSITU_SAMPLE_I32 || type == INSITU_SAMPLE_F32)
        return 4U;
    return 2U;
}

INSITU_FN f32 insitu_f16_to_f32(u32 bits)
{
    u32 sign = (bits & 0x8000U) << 16;
    u32 magnitude = bits & 0x7FFFU;
    if (magnitude >= 0x7C00U)
        return insitu_bits_to_f32(sign | 0x7F800000U | (magnitude & 0x3FFU) << 13);
    if (magnitude >= 0x400U)
        return insitu_bits_to_f32(sign | ((magnitude << 13) + 0x38000000U));
    return F32(magnitude) * insitu_bits_to_f32(sign | 0x33800000U); /* times 2^-24 */
}

/* The value of a sample whose bits are given zero-extended. */
INSITU_FN f32 insitu_sample_value(u32 type, u32 bits)
{
    switch (type) {
    case INSITU_SAMPLE_I8:
        return F32(I32(bits << 24) >> 24);
    case INSITU_SAMPLE_I16:
        return F32(I32(bits << 16) >> 16);
    case INSITU_SAMPLE_I32:
        return F32(I32(bits));
    case INSITU_SAMPLE_F16:
        return insitu_f16_to_f32(bits);
    case INSITU_SAMPLE_BF16:
        return insitu_bits_to_f32(bits << 16);
    case INSITU_SAMPLE_F32:
        return insitu_bits_to_f32(bits);
    default:
        return F32(bits);
    }
}

#endif
