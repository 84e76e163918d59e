/* Reading one row of a thread's columns, for the wavelet: from pixels, or from the level before. */
#ifndef INSITU_J2K_GPU_WAVELET_ROWS_H
#define INSITU_J2K_GPU_WAVELET_ROWS_H

#include "j2k/gpu/locate.h"

/* A thread's 8 columns, after the 2 and before the 1 that lifting also needs. */
#define LEAD 2
#define COLUMNS 11

INSITU_STRUCT(row)
{
    i32 at[COLUMNS];
};

/* How rows are read. The first two take any columns; the others need 8 that are all there. */
#define FROM_SAMPLES 0U
#define FROM_COEFFICIENTS 1U
#define FROM_PIXELS_3 2U /* of that many bytes */
#define FROM_PIXELS_4 3U
#define FROM_SHORT_RUNS 4U
#define FROM_WIDE_RUNS 5U

INSITU_STRUCT(reader)
{
    u64 start; /* of the source, or of the resolution's corner */
    u64 x_stride;
    u64 y_stride;
    i32 x; /* the first of the 8 columns, from the corner */
    i32 width;
    i32 height;
    u32 size; /* of a sample */

    /* For pixels. */
    u64 channel_stride;
    u32 corner_x;
    u32 corner_y;
    u32 valid_width;
    u32 valid_height;
    bool pads_with_value;
    bool unaligned;

    /* A component is a sum of weighted channels, shifted right, less an offset. */
    u32 first_channel;
    u32 weights; /* a signed byte for each channel from the first */
    u32 shift;
    i32 offset;

    /* A sample's bits, XOR `flip`, rise with its value. Adding `bias` and masking then gives the
     * value above the lowest one of the declared range. */
    u32 flip;
    u32 bias;
    u32 mask;
    u32 padding; /* flipped */
    i32 lowest;  /* of the flipped samples so far */
    i32 highest;
};

/* The index in [0, length) that symmetric extension gives, for those that results depend on. */
INSITU_FN u32 mirror(i32 index, i32 length)
{
    i32 last = length - 1;
    return U32(min(abs(last - abs(last - abs(index))), last));
}

INSITU_FN void mirror_ends(INOUT(row, values), bool starts, bool ends)
{
    if (starts) {
        values.at[0] = values.at[2 * LEAD];
        values.at[1] = values.at[2 * LEAD - 1];
    }
    if (ends)
        values.at[COLUMNS - 1] = values.at[COLUMNS - 3];
}

INSITU_FN row read_samples(INOUT(reader, from), u32 y)
{
    u32 source_y = from.corner_y + y;
    u64 line = from.start + min(source_y, from.valid_height - 1U) * from.y_stride +
               from.first_channel * from.channel_stride;
    u32 padded_from = source_y < from.valid_height ? from.valid_width : 0U;
    if (!from.pads_with_value)
        padded_from = 0xFFFFFFFFU;

    row sums;
    UNROLL
    for (int i = 0; i < COLUMNS; i++)
        sums.at[i] = 0;
    ROLLED
    for (u32 weights = from.weights; weights != 0U; weights >>= 8) {
        u32 bits[COLUMNS];
        u32 columns[COLUMNS];
        u64 addresses[COLUMNS];
        UNROLL
        for (int i = 0; i < COLUMNS; i++) {
            columns[i] = from.corner_x + mirror(from.x - LEAD + i, from.width);
            addresses[i] = line + min(columns[i], from.valid_width - 1U) * from.x_stride;
        }
        if (from.size == 1U) {
            UNROLL
            for (int i = 0; i < COLUMNS; i++)
                bits[i] = read_u8(addresses[i]);
        } else if (from.unaligned) {
            UNROLL
            for (int i = 0; i < COLUMNS; i++)
                bits[i] = read_sample(addresses[i], 2U);
        } else {
            UNROLL
            for (int i = 0; i < COLUMNS; i++)
                bits[i] = read_u16(addresses[i]);
        }
        i32 weight = I32(weights << 24) >> 24;
        UNROLL
        for (int i = 0; i < COLUMNS; i++) {
            u32 flipped = columns[i] >= padded_from ? from.padding : bits[i] ^ from.flip;
            from.lowest = min(from.lowest, I32(flipped));
            from.highest = max(from.highest, I32(flipped));
            sums.at[i] += weight * I32((flipped + from.bias) & from.mask);
        }
        line += from.channel_stride;
    }
    UNROLL
    for (int i = 0; i < COLUMNS; i++)
        sums.at[i] = (sums.at[i] >> from.shift) - from.offset;
    return sums;
}

/* Interleaved bytes, in whole words. Unless the columns start or end the row, it touches up to 4
 * pixels to that side. */
INSITU_FN row read_pixels(reader from, u32 y, int bytes)
{
    bool starts = from.x == 0;
    bool ends = from.x + 8 == from.width;
    u64 address = from.start + (from.corner_y + y) * from.y_stride +
                  U64(from.corner_x + U32(from.x)) * U32(bytes);
    u32 excess = U32(address) & 3U;
    u64 aligned = address - excess - 8U;

    u32 words[13];
    UNROLL
    for (int i = 0; i < 13; i++) {
        bool wanted = i < 2 ? !starts : i < 2 * bytes + 2 || (i < 2 * bytes + 4 && !ends);
        words[i] = wanted ? read_u32(aligned + U32(4 * i)) : 0U;
    }
    UNROLL
    for (int i = 0; i < 12; i++)
        words[i] = funnel_right(words[i], words[i + 1], 8U * excess);

    row values;
    i32 start = -(from.offset << from.shift);
    UNROLL
    for (int i = 0; i < COLUMNS; i++) {
        int first = 8 + (i - LEAD) * bytes;
        u32 pixel = funnel_right(words[first / 4], words[first / 4 + 1], U32(first % 4 * 8));
        values.at[i] = dot4(from.weights, pixel, start) >> from.shift;
    }
    mirror_ends(values, starts, ends);
    return values;
}

INSITU_FN i32 low_short(u32 word)
{
    return I32(word << 16) >> 16;
}

INSITU_FN i32 high_short(u32 word)
{
    return I32(word) >> 16;
}

INSITU_FN row read_coefficients(reader from, u32 y)
{
    row values;
    UNROLL
    for (int i = 0; i < COLUMNS; i++) {
        u64 address =
            from.start + y * from.y_stride + mirror(from.x - LEAD + i, from.width) * from.size;
        values.at[i] = from.size == 2U ? low_short(load_u16(address)) : I32(load_u32(address));
    }
    return values;
}

INSITU_FN row read_coefficient_run(reader from, u32 y, bool wide)
{
    bool starts = from.x == 0;
    bool ends = from.x + 8 == from.width;
    u64 address = from.start + y * from.y_stride + U32(from.x) * (wide ? 4U : 2U);
    row values;
    if (wide) {
        uvec2 before = starts ? make_uvec2(0U, 0U) : load_uvec2(address - 8U);
        values.at[0] = I32(before.x);
        values.at[1] = I32(before.y);
        UNROLL
        for (int i = 0; i < 8; i += 4) {
            uvec4 words = load_uvec4(address + U32(4 * i));
            values.at[LEAD + i] = I32(words.x);
            values.at[LEAD + i + 1] = I32(words.y);
            values.at[LEAD + i + 2] = I32(words.z);
            values.at[LEAD + i + 3] = I32(words.w);
        }
        values.at[COLUMNS - 1] = ends ? 0 : I32(load_u32(address + 32U));
    } else {
        uvec4 middle = load_uvec4(address);
        u32 words[6] = {
            starts ? 0U : load_u32(address - 4U), middle.x, middle.y, middle.z, middle.w,
            ends ? 0U : load_u32(address + 16U)};
        UNROLL
        for (int i = 0; i < COLUMNS; i++)
            values.at[i] = i % 2 == 0 ? low_short(words[i / 2]) : high_short(words[i / 2]);
    }
    mirror_ends(values, starts, ends);
    return values;
}

/* `y` counts from the corner, and may lie outside. */
INSITU_FN row read_row(INOUT(reader, from), u32 how, i32 y)
{
    u32 inside = mirror(y, from.height);
    if (how == FROM_SAMPLES)
        return read_samples(from, inside);
    if (how == FROM_COEFFICIENTS)
        return read_coefficients(from, inside);
    if (how == FROM_PIXELS_3 || how == FROM_PIXELS_4)
        return read_pixels(from, inside, how == FROM_PIXELS_3 ? 3 : 4);
    return read_coefficient_run(from, inside, how == FROM_WIDE_RUNS);
}

/* Whether the 8 columns are all there, and each end is either the row's or clear of it. */
INSITU_FN bool is_whole_run(reader from)
{
    return (from.x == 0 || from.x >= LEAD) && from.x + 8 <= from.width;
}

INSITU_FN void aim_at_source(INOUT(reader, from), insitu_j2k_item item, u32 component)
{
    from.x_stride = wide_value(item.source.x_stride);
    from.y_stride = wide_value(item.source.y_stride);
    from.channel_stride = wide_value(item.source.channel_stride);
    from.size = insitu_sample_size(item.source.type);
    from.valid_width = item.valid_width;
    from.valid_height = item.valid_height;
    from.pads_with_value = (item.flags & INSITU_J2K_ITEM_EDGE) == 0U;
    from.unaligned =
        (U32(from.start | from.x_stride | from.y_stride | from.channel_stride) & 1U) != 0U;

    u32 middle = 1U << (item.depth - 1U);
    from.first_channel = insitu_j2k_channel(item.flags, component);
    from.weights = 1U;
    from.shift = 0U;
    from.offset = I32(middle);
    if ((item.flags & INSITU_J2K_ITEM_RCT) != 0U && component < 3U) {
        /* Component 1 is blue less green, and component 2 is red less green. */
        u32 against_green = insitu_j2k_channel(item.flags, component == 1U ? 2U : 0U);
        from.first_channel = component == 0U ? 0U : against_green / 2U;
        from.weights = component == 0U ? 0x010201U : against_green == 0U ? 0xFF01U : 0x01FFU;
        from.shift = component == 0U ? 2U : 0U;
        from.offset = component == 0U ? I32(middle) : 0;
    }

    bool has_sign = item.source.type == INSITU_SAMPLE_I8 || item.source.type == INSITU_SAMPLE_I16;
    from.flip = has_sign ? 1U << (8U * from.size - 1U) : 0U;
    from.bias = ((item.flags & INSITU_J2K_ITEM_SIGNED) != 0U ? middle : 0U) - from.flip;
    from.mask = 2U * middle - 1U;
    from.padding = U32(item.padding_value) + from.flip;
    from.lowest = I32(from.flip);
    from.highest = I32(from.flip);
}

/* How a thread whose rows end before `end_y` can read its source. */
INSITU_FN u32 choose_source_reading(reader from, insitu_j2k_item item, u32 end_y)
{
    u32 bytes = U32(from.x_stride);
    u32 transformed = INSITU_J2K_ITEM_SIGNED | INSITU_J2K_ITEM_CHECKED | INSITU_J2K_ITEM_MASKED;
    if (item.source.type != INSITU_SAMPLE_U8 || (item.flags & transformed) != 0U ||
        from.channel_stride != 1U || (from.x_stride != 3U && from.x_stride != 4U) ||
        item.components > bytes || !is_whole_run(from) || from.corner_y + end_y > from.valid_height)
        return FROM_SAMPLES;

    u32 x = from.corner_x + U32(from.x);
    bool starts = from.x == 0;
    bool ends = from.x + 8 == from.width;
    bool aligned = (U32((from.start + x * bytes) | from.y_stride) & 3U) == 0U;
    bool left_is_safe = starts ? aligned : x >= 4U;
    bool right_is_safe = ends ? aligned && x + 8U + U32(item.components < bytes) <= from.valid_width
                              : x + 12U <= from.valid_width;
    if (!left_is_safe || !right_is_safe)
        return FROM_SAMPLES;
    return bytes == 3U ? FROM_PIXELS_3 : FROM_PIXELS_4;
}

#endif
