/* One level of the 5/3 wavelet. A thread walks down a strip of 8 columns of one component, and
 * lifts them in registers. It recomputes the few neighbours that it needs, so threads never meet.
 *
 * Define FIRST_LEVEL: true reads the pixels. */
#include "j2k/gpu/wavelet_rows.h"

/* Where a thread's 4 columns of one band go. */
INSITU_STRUCT(writer)
{
    u64 address; /* in the strip's first row, whether the band has it or not */
    u32 pitch;
    i32 first_row; /* of those that it has, counted in the strip */
    i32 end_row;
};

INSITU_FN writer aim_at_band(u64 coefficients, u32 size, insitu_j2k_band band, u32 component, u32 x,
                             u32 y)
{
    i32 column = I32(x - band.x0);
    i32 line = I32(y - band.y0);
    i64 element =
        I64(band.offset + component * band.component_stride) + I64(line) * I64(band.pitch) + column;
    bool has_columns = column > -4 && column < I32(band.width) && band.width != 0U;
    writer to;
    to.address = coefficients + U64(element) * size;
    to.pitch = band.pitch * size;
    to.first_row = -line;
    to.end_row = has_columns ? I32(band.height) - line : -1;
    return to;
}

INSITU_FN void write_four(writer to, bool wide, i32 line, i32 a, i32 b, i32 c, i32 d)
{
    if (line < to.first_row || line >= to.end_row)
        return;
    u64 address = to.address + U64(U32(line)) * to.pitch;
    if (wide)
        store_uvec4(address, make_uvec4(U32(a), U32(b), U32(c), U32(d)));
    else
        store_uvec2(address, make_uvec2(pack_halves(a, b), pack_halves(c, d)));
}

INSITU_STRUCT(strip)
{
    writer bands[4];
    bool wide;
    i32 y; /* its first row, from the resolution's corner: -1 if that is odd */
    i32 rows;
    /* A lone odd sample is doubled. Its mirror images are equal to it, so a gain of 3 in the
     * prediction does that. */
    i32 x_gain;
    i32 y_gain;
};

INSITU_FN void lift_row(row values, strip work, int low_band, i32 line)
{
    i32 high[5];
    UNROLL
    for (int i = 0; i < 5; i++)
        high[i] = insitu_j2k_predict(values.at[2 * i + 1] * work.x_gain, values.at[2 * i],
                                     values.at[2 * i + 2]);
    i32 low[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        low[i] = insitu_j2k_update(values.at[2 * i + 2], high[i], high[i + 1]);
    write_four(work.bands[low_band], work.wide, line, low[0], low[1], low[2], low[3]);
    write_four(work.bands[low_band + 1], work.wide, line, high[1], high[2], high[3], high[4]);
}

INSITU_FN void lift_strip(INOUT(reader, from), u32 how, strip work)
{
    UNROLL
    for (i32 i = 0; i < 4; i++)
        prefetch_row(from, how, max(work.y - 1 + i, 0));
    row even = read_row(from, how, work.y - 2);
    row high = even;
    ROLLED
    for (i32 line = -1; line < work.rows; line++) {
        if (line + 2 < work.rows) {
            prefetch_row(from, how, work.y + 2 * line + 5);
            prefetch_row(from, how, work.y + 2 * line + 6);
        }
        row odd = read_row(from, how, work.y + 2 * line + 1);
        row next = read_row(from, how, work.y + 2 * line + 2);
        row low;
        UNROLL
        for (int i = 0; i < COLUMNS; i++) {
            i32 below = insitu_j2k_predict(odd.at[i] * work.y_gain, even.at[i], next.at[i]);
            low.at[i] = insitu_j2k_update(even.at[i], high.at[i], below);
            high.at[i] = below;
        }
        even = next;
        if (line >= 0) {
            lift_row(low, work, 0, line);
            lift_row(high, work, 2, line);
        }
    }
}

/* With no levels, the samples are the one band. */
INSITU_FN void copy_strip(INOUT(reader, from), strip work)
{
    ROLLED
    for (i32 line = 0; line < 2 * work.rows; line++) {
        row values = read_row(from, FROM_SAMPLES, work.y + line);
        UNROLL
        for (int i = 0; i < 2; i++)
            write_four(work.bands[i], work.wide, line, values.at[LEAD + 4 * i],
                       values.at[LEAD + 4 * i + 1], values.at[LEAD + 4 * i + 2],
                       values.at[LEAD + 4 * i + 3]);
    }
}

KERNEL_MAIN(insitu_j2k_launch)
{
    u64 tables = binding_address(INSITU_J2K_BIND_TABLES);
    u64 first_groups = tables + constants.first_groups;
    /* Last first: the source's last row can be slow to read, and should not finish alone. */
    u32 group = group_count() - 1U - group_index();
    u32 tile_in_wave = search(first_groups, 4U, constants.tile_count, group);
    insitu_j2k_tile tile = TILE(constants.first_tile + tile_in_wave);
    insitu_j2k_shape shape = SHAPE(tile.shape);
    u32 first_band = shape.first_band + 4U * (shape.levels - constants.step);
    insitu_j2k_band whole = BAND(first_band);

    u32 thread = (group - read_u32(first_groups + 4U * tile_in_wave)) * GROUP_SIZE + thread_index();
    u32 spans = insitu_j2k_span_count(whole.x0, whole.width);
    u32 component = thread / INSITU_J2K_SPAN_THREADS % shape.components;
    u32 span = thread / INSITU_J2K_SPAN_THREADS / shape.components;
    u32 x = (whole.x0 / INSITU_J2K_SPAN_COLUMNS + span % spans) * INSITU_J2K_SPAN_COLUMNS +
            thread % INSITU_J2K_SPAN_THREADS * 8U;
    u32 y = whole.y0 / 2U * 2U + span / spans * 2U * constants.strip_rows;
    if (x + 8U <= whole.x0 || x >= whole.x0 + whole.width || y >= whole.y0 + whole.height)
        return;

    u32 size = constants.coefficient_size;
    u64 coefficients =
        binding_address(INSITU_J2K_BIND_COEFFICIENTS) + wide_value(tile.coefficients) * size;
    strip work;
    work.wide = size == 4U;
    work.y = I32(y - whole.y0);
    work.rows = I32(min(constants.strip_rows, (whole.y0 + whole.height - y + 1U) / 2U));
    work.x_gain = whole.width == 1U && whole.x0 % 2U == 1U ? 3 : 1;
    work.y_gain = whole.height == 1U && whole.y0 % 2U == 1U ? 3 : 1;
    UNROLL
    for (u32 i = 0U; i < 4U; i++) {
        if (FIRST_LEVEL && shape.levels == 0U)
            work.bands[i] = aim_at_band(coefficients, size, whole, component, x + 4U * i, y);
        else
            work.bands[i] =
                aim_at_band(coefficients, size, BAND(i == 0U ? first_band - 4U : first_band + i),
                            component, x / 2U, y / 2U);
    }

    reader from;
    from.x = I32(x - whole.x0);
    from.width = I32(whole.width);
    from.height = I32(whole.height);
    if (!FIRST_LEVEL) {
        from.start = coefficients + U64(whole.offset + component * whole.component_stride) * size;
        from.y_stride = whole.pitch * size;
        from.size = size;
        if (!is_run(from))
            lift_strip(from, FROM_COEFFICIENTS, work);
        else if (work.wide)
            lift_strip(from, FROM_WIDE_RUNS, work);
        else
            lift_strip(from, FROM_SHORT_RUNS, work);
        return;
    }

    insitu_j2k_item item = ITEM(tile.item);
    from.start = slot_address(item.source.slot) + wide_value(item.source.offset);
    from.corner_x = tile.x;
    from.corner_y = tile.y;
    aim_at_source(from, item, component);
    u32 how = choose_source_reading(from, item, U32(max(work.y - 3, 0)),
                                    U32(min(work.y + 2 * work.rows + 3, from.height)));
    if (shape.levels == 0U)
        copy_strip(from, work);
    else if (how == FROM_THREE_BYTES)
        lift_strip(from, FROM_THREE_BYTES, work);
    else if (how == FROM_FOUR_BYTES)
        lift_strip(from, FROM_FOUR_BYTES, work);
    else if (how == FROM_SAMPLE_RUNS)
        lift_strip(from, FROM_SAMPLE_RUNS, work);
    else
        lift_strip(from, FROM_SAMPLES, work);

    u32 used = insitu_j2k_used_bits(item.flags, from.lowest - I32(from.flip)) |
               insitu_j2k_used_bits(item.flags, from.highest - I32(from.flip));
    if ((item.flags & INSITU_J2K_ITEM_CHECKED) != 0U && used >> item.depth != 0U)
        atomic_or(item_state_array(binding_address(INSITU_J2K_BIND_STATES)).at[tile.item].used_bits,
                  used);
}
