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

/* How rows are read. The first two take any columns, one by one. The others take a run of them. */
#define FROM_SAMPLES 0U
#define FROM_COEFFICIENTS 1U
#define FROM_SAMPLE_RUNS 2U /* each channel by itself: planes, or 16-bit RGB */
#define FROM_THREE_BYTES 3U /* interleaved, and in need of no check */
#define FROM_FOUR_BYTES 4U
#define FROM_SHORT_RUNS 5U
#define FROM_WIDE_RUNS 6U

/* How far a run's reads may pass the samples that it needs. */
#define MOST_OVERREAD 64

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
    u32 component;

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

INSITU_FN bool starts_row(reader from)
{
    return from.x == 0;
}

INSITU_FN bool ends_row(reader from)
{
    return from.x + 8 >= from.width;
}

/* Replaces the columns of a run that lie outside the row. */
INSITU_FN void mirror_ends(INOUT(row, values), reader from)
{
    if (starts_row(from)) {
        values.at[0] = values.at[2 * LEAD];
        values.at[1] = values.at[2 * LEAD - 1];
    }
    if (ends_row(from))
        values.at[COLUMNS - 1] = values.at[COLUMNS - 3];
    i32 end = LEAD + from.width - from.x;
    if (end < COLUMNS - 1) {
        UNROLL
        for (int i = LEAD + 1; i < COLUMNS; i++)
            values.at[i] = i < end    ? values.at[i]
                           : i == end ? values.at[i - 2]
                                      : values.at[max(i - 4, 0)];
    }
}

/* The flipped samples of one channel, with padding. */
INSITU_FN row gather_samples(reader from, u64 line, bool below)
{
    u32 columns[COLUMNS];
    u64 addresses[COLUMNS];
    UNROLL
    for (int i = 0; i < COLUMNS; i++) {
        columns[i] = from.corner_x + mirror(from.x - LEAD + i, from.width);
        addresses[i] = line + min(columns[i], from.valid_width - 1U) * from.x_stride;
    }
    u32 bits[COLUMNS];
    UNROLL
    for (int i = 0; i < COLUMNS; i++)
        bits[i] = read_u8(addresses[i]) | (from.size == 2U ? read_u8(addresses[i] + 1U) << 8 : 0U);
    row values;
    UNROLL
    for (int i = 0; i < COLUMNS; i++) {
        bool padded = from.pads_with_value && (below || columns[i] >= from.valid_width);
        values.at[i] = I32(padded ? from.padding : bits[i] ^ from.flip);
    }
    return values;
}

#define RUN_WORDS 13

INSITU_STRUCT(run_words)
{
    u32 at[RUN_WORDS];
};

/* The bytes from 8 before `address` to the end of the column after the run, where a column is up to
 * 4 bytes. It touches no word before the run's if that starts the row, and none after if aligned
 * and it ends the row. */
INSITU_FN run_words read_words(reader from, u64 address, int bytes)
{
    u32 excess = U32(address) & 3U;
    u64 aligned = address - excess - 8U;
    int end = 2 * bytes + 2;
    run_words words;
    UNROLL
    for (int i = 0; i < RUN_WORDS; i++) {
        bool wanted = i < 2 ? !starts_row(from) && (bytes > 2 || i == 1)
                            : i < end || (i == end && (!ends_row(from) || excess != 0U)) ||
                                  (i == end + 1 && !ends_row(from) && excess + U32(bytes) > 4U);
        words.at[i] = wanted ? read_u32(aligned + U32(4 * i)) : 0U;
    }
    if (excess != 0U) {
        UNROLL
        for (int i = 0; i + 1 < RUN_WORDS; i++)
            words.at[i] = funnel_right(words.at[i], words.at[i + 1], 8U * excess);
    }
    return words;
}

/* The word that starts with column `i`. */
INSITU_FN u32 column_of(run_words words, int i, int bytes)
{
    int first = 8 + (i - LEAD) * bytes;
    if (first % 4 + bytes <= 4)
        return words.at[first / 4] >> first % 4 * 8;
    return funnel_right(words.at[first / 4], words.at[first / 4 + 1], U32(first % 4 * 8));
}

INSITU_FN row read_plane_run(reader from, u64 address, int bytes)
{
    run_words words = read_words(from, address, bytes);
    row values;
    UNROLL
    for (int i = 0; i < COLUMNS; i++)
        values.at[i] = I32((column_of(words, i, bytes) & ((1U << 8 * bytes) - 1U)) ^ from.flip);
    return values;
}

INSITU_FN row read_sample_run(reader from, u64 line)
{
    u32 stride = U32(from.x_stride);
    u64 address = line + U64(from.corner_x + U32(from.x)) * stride;
    row values;
    if (stride == 1U) {
        values = read_plane_run(from, address, 1);
    } else if (stride == 2U) {
        values = read_plane_run(from, address, 2);
    } else {
        UNROLL
        for (int i = 0; i < COLUMNS; i++) {
            bool wanted = i < LEAD ? !starts_row(from) : i < COLUMNS - 1 || !ends_row(from);
            values.at[i] =
                wanted ? I32(read_u16(address + U64(I64(6 * (i - LEAD)))) ^ from.flip) : 0;
        }
    }
    mirror_ends(values, from);
    return values;
}

INSITU_FN row read_samples(INOUT(reader, from), u32 how, u32 y)
{
    u32 source_y = from.corner_y + y;
    u64 line = from.start + min(source_y, from.valid_height - 1U) * from.y_stride +
               from.first_channel * from.channel_stride;
    row sums;
    UNROLL
    for (int i = 0; i < COLUMNS; i++)
        sums.at[i] = -(from.offset << from.shift);
    ROLLED
    for (u32 weights = from.weights; weights != 0U; weights >>= 8) {
        row flipped = how == FROM_SAMPLE_RUNS
                          ? read_sample_run(from, line)
                          : gather_samples(from, line, source_y >= from.valid_height);
        i32 weight = I32(weights << 24) >> 24;
        UNROLL
        for (int i = 0; i < COLUMNS; i++) {
            from.lowest = min(from.lowest, flipped.at[i]);
            from.highest = max(from.highest, flipped.at[i]);
            sums.at[i] += weight * I32((U32(flipped.at[i]) + from.bias) & from.mask);
        }
        line += from.channel_stride;
    }
    UNROLL
    for (int i = 0; i < COLUMNS; i++)
        sums.at[i] >>= from.shift;
    return sums;
}

INSITU_FN row read_pixel_run(reader from, u32 y, int bytes)
{
    u64 address = from.start + U64(from.corner_x + U32(from.x)) * U32(bytes) +
                  (from.corner_y + y) * from.y_stride;
    run_words words = read_words(from, address, bytes);
    u32 weights = from.weights << 8U * from.first_channel;
    row values;
    UNROLL
    for (int i = 0; i < COLUMNS; i++)
        values.at[i] =
            dot4(weights, column_of(words, i, bytes), -(from.offset << from.shift)) >> from.shift;
    mirror_ends(values, from);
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
    bool starts = starts_row(from);
    bool ends = ends_row(from);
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
    mirror_ends(values, from);
    return values;
}

/* `y` counts from the corner, and may lie outside. */
INSITU_FN row read_row(INOUT(reader, from), u32 how, i32 y)
{
    u32 inside = mirror(y, from.height);
    if (how == FROM_SAMPLES || how == FROM_SAMPLE_RUNS)
        return read_samples(from, how, inside);
    if (how == FROM_COEFFICIENTS)
        return read_coefficients(from, inside);
    if (how == FROM_THREE_BYTES || how == FROM_FOUR_BYTES)
        return read_pixel_run(from, inside, how == FROM_FOUR_BYTES ? 4 : 3);
    return read_coefficient_run(from, inside, how == FROM_WIDE_RUNS);
}

INSITU_FN void prefetch_row(reader from, u32 how, i32 y)
{
    u32 inside = U32(min(y, from.height - 1));
    if (how == FROM_SHORT_RUNS || how == FROM_WIDE_RUNS)
        prefetch(from.start + U32(from.x) * from.size + inside * from.y_stride);
    else if (how != FROM_SAMPLES && how != FROM_COEFFICIENTS)
        prefetch(from.start + (from.corner_x + U32(from.x)) * from.x_stride +
                 from.component * from.channel_stride + (from.corner_y + inside) * from.y_stride);
}

/* Whether mirror_ends can mend these columns. */
INSITU_FN bool is_run(reader from)
{
    return from.x >= LEAD || (from.x == 0 && from.width >= 8);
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
    from.component = component;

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

/* Whether a run's reads stay among the source's bytes, in rows [first_y, end_y) of the tile. */
INSITU_FN bool is_safe_run(reader from, insitu_j2k_item item, u32 first_y, u32 end_y)
{
    u32 x = from.corner_x + U32(from.x);
    if (x + U32(min(from.width - from.x, 9)) > from.valid_width ||
        from.corner_y + end_y > from.valid_height)
        return false;
    /* Other rows lie to both sides. */
    if (from.corner_y + first_y > 0U && from.corner_y + end_y < from.valid_height &&
        (I64(from.y_stride) >= MOST_OVERREAD || I64(from.y_stride) <= -MOST_OVERREAD))
        return true;
    bool planar = from.x_stride == from.size;
    u64 others = from.y_stride | (planar && item.components > 1U ? from.channel_stride : U64(0U));
    bool exact = from.x_stride == 6U || (U32((from.start + x * from.x_stride) | others) & 3U) == 0U;
    u32 gap = U32(!planar && from.x_stride != item.components * from.size);
    return (starts_row(from) ? exact : x >= 8U) &&
           x + (ends_row(from) && exact ? 8U + gap : 16U) <= from.valid_width;
}

INSITU_FN u32 choose_source_reading(reader from, insitu_j2k_item item, u32 first_y, u32 end_y)
{
    if (!is_run(from) || !is_safe_run(from, item, first_y, end_y))
        return FROM_SAMPLES;
    bool even = (U32(from.start | from.y_stride | from.channel_stride) & 1U) == 0U;
    if (from.x_stride == from.size || (from.x_stride == 6U && from.size == 2U && even))
        return FROM_SAMPLE_RUNS;
    u32 transformed = INSITU_J2K_ITEM_SIGNED | INSITU_J2K_ITEM_CHECKED | INSITU_J2K_ITEM_MASKED;
    if (item.source.type != INSITU_SAMPLE_U8 || (item.flags & transformed) != 0U ||
        from.channel_stride != 1U || item.components > from.x_stride)
        return FROM_SAMPLES;
    return from.x_stride == 3U   ? FROM_THREE_BYTES
           : from.x_stride == 4U ? FROM_FOUR_BYTES
                                 : FROM_SAMPLES;
}

#endif
