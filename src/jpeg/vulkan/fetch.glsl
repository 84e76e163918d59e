/* Fetches eight samples of a row, whatever the input's layout and type. */

u32 pack_bytes(u32 a, u32 b, u32 c, u32 d)
{
    return bitfieldInsert(bitfieldInsert(a, b, 8, 8), bitfieldInsert(c, d, 8, 8), 16, 16);
}

u32 byte_of(u32 word, u32 index)
{
    return bitfieldExtract(word, I32(8U * index), 8);
}

/* Eight bytes at any alignment. */
uvec2 read_short_run(u64 address)
{
    if ((U32(address) & 7U) == 0U)
        return read_uvec2(address);
    u32 excess = U32(address) & 3U;
    const_u32_array stored = const_u32_array(address - excess);
    uvec2 low = uvec2(stored.at[0], stored.at[1]);
    if (excess == 0U)
        return low;
    return low >> 8U * excess | uvec2(low.y, stored.at[2]) << 32U - 8U * excess;
}

/* insitu_sample_value, with its choice made once for all eight. */
void to_values(u32 type, u32 bits[8], out f32 values[8])
{
    u32 unused = 32U - 8U * insitu_sample_size(type);
    if (type == INSITU_SAMPLE_F16) {
        [[unroll]] for (u32 i = 0U; i < 8U; i++) {
            /* A device may flush a denormal half to zero. */
            f32 small = F32(bits[i] & 0x3FFU) * uintBitsToFloat(bits[i] >> 15 << 31 | 0x33800000U);
            values[i] = (bits[i] & 0x7C00U) == 0U ? small : unpackHalf2x16(bits[i]).x;
        }
    } else if (type >= INSITU_SAMPLE_BF16) {
        [[unroll]] for (u32 i = 0U; i < 8U; i++)
            values[i] = uintBitsToFloat(bits[i] << unused);
    } else if (type % 2U == INSITU_SAMPLE_I8) {
        [[unroll]] for (u32 i = 0U; i < 8U; i++)
            values[i] = F32(I32(bits[i] << unused) >> unused);
    } else {
        [[unroll]] for (u32 i = 0U; i < 8U; i++)
            values[i] = F32(bits[i]);
    }
}

/* How an item's stored samples become 8-bit ones. */
struct sample_format {
    u32 type;
    u32 flags;
    f32 range_min;
    f32 range_scale;
};

/* From column `x` of a row that is `row_width` long. The last column repeats past the edge. */
uvec2 fetch_row(sample_format format, u32 plane, u64 row, u64 stride, u32 x, u32 row_width)
{
    u32 size = insitu_sample_size(format.type);
    u64 first = row + x * stride;
    u32 bits[8];
    if (stride == 1UL && size == 1U && x + 8U <= row_width) {
        uvec2 bytes = read_short_run(first);
        if (format.flags == 0U)
            return bytes;
        [[unroll]] for (u32 i = 0U; i < 8U; i++)
            bits[i] = byte_of(bytes[i / 4U], i % 4U);
    } else if (stride == 2UL && size <= 2U && x + 10U - size <= row_width) {
        /* 16-bit samples, or NV12's chroma. */
        uvec4 halves = read_run(first);
        [[unroll]] for (u32 i = 0U; i < 8U; i++)
            bits[i] = halves[i / 2U] >> 16U * (i % 2U) & (size == 1U ? 0xFFU : 0xFFFFU);
    } else if (stride == 4UL && size == 4U && (U32(first) & 15U) == 0U && x + 8U <= row_width) {
        uvec4 run[2] = {read_uvec4(first), read_uvec4(first + 16U)};
        [[unroll]] for (u32 i = 0U; i < 8U; i++)
            bits[i] = run[i / 4U][i % 4U];
    } else {
        u64 address = row + min(x, row_width - 1U) * stride;
        [[unroll]] for (u32 i = 0U; i < 8U; i++) {
            bits[i] = read_sample(address, size);
            address += x + i + 1U < row_width ? stride : 0UL;
        }
    }
    if ((format.flags & INSITU_JPEG_SCALED) != 0U) {
        f32 values[8];
        to_values(format.type, bits, values);
        [[unroll]] for (u32 i = 0U; i < 8U; i++)
            bits[i] = insitu_jpeg_scale(values[i], format.range_min, format.range_scale);
    }
    if ((format.flags & INSITU_JPEG_LIMITED) != 0U) {
        if (plane == 0U) {
            [[unroll]] for (u32 i = 0U; i < 8U; i++)
                bits[i] = insitu_jpeg_stretch_luma(bits[i]);
        } else {
            [[unroll]] for (u32 i = 0U; i < 8U; i++)
                bits[i] = insitu_jpeg_stretch_chroma(bits[i]);
        }
    }
    return uvec2(pack_bytes(bits[0], bits[1], bits[2], bits[3]),
                 pack_bytes(bits[4], bits[5], bits[6], bits[7]));
}
