/* Reading an item's samples. */
#ifndef INSITU_KERNEL_SOURCE_GLSL
#define INSITU_KERNEL_SOURCE_GLSL

#include "kernel/kernel.glsl"
#include "portable/source.h"

u64 source_start(insitu_source source)
{
    return slot_address(source.slot) + wide_value(source.offset);
}

/* Negative strides work because the sums wrap. */
u64 sample_address(insitu_source source, u32 x, u32 y, u32 channel)
{
    return source_start(source) + x * wide_value(source.x_stride) +
           y * wide_value(source.y_stride) + channel * wide_value(source.channel_stride);
}

/* The sample's `size` bytes (1, 2 or 4) at any alignment, zero-extended. */
u32 read_sample(u64 address, u32 size)
{
    u32 excess = U32(address) & 3U;
    u32 bits = read_u32(address - excess) >> 8U * excess;
    if (excess + size > 4U)
        bits |= read_u32(address - excess + 4U) << 32U - 8U * excess;
    return bits & 0xFFFFFFFFU >> 32U - 8U * size;
}

/* Sixteen bytes at any alignment. It touches only words that hold some of them. */
uvec4 read_run(u64 address)
{
    if ((U32(address) & 15U) == 0U)
        return read_uvec4(address);
    u32 excess = U32(address) & 3U;
    const_u32_array words = const_u32_array(address - excess);
    uvec4 low = uvec4(words.at[0], words.at[1], words.at[2], words.at[3]);
    if (excess == 0U)
        return low;
    return low >> 8U * excess | uvec4(low.yzw, words.at[4]) << 32U - 8U * excess;
}

#endif
