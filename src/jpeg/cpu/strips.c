#include "jpeg/cpu/strips.h"

#include "jpeg/cpu/scalar.h"

#include <stdlib.h>

enum {
    CACHE_LINE = 64,
    SPAN = INSITU_JPEG_SPAN,
    CHUNK_WIDTH = INSITU_JPEG_CHUNK_WIDTH,

    LARGEST_SAMPLE = 4,
    LARGEST_PIXEL = 4,
};

/* A rectangle of a plane. */
typedef struct area {
    uint32_t x;
    uint32_t y;
    uint32_t width;
    uint32_t height;
} area;

static uint32_t at_most(uint32_t value, uint32_t limit)
{
    return value < limit ? value : limit;
}

static uint32_t whole_span(uint32_t count)
{
    return count < SPAN ? SPAN : count;
}

void insitu_jpeg_reader_init(insitu_jpeg_reader *reader, const insitu_jpeg_dsp *dsp,
                             const insitu_jpeg_item *item, const insitu_kernel_args *args)
{
    const insitu_source *plane = item->plane;
    ptrdiff_t size = insitu_sample_size(plane->type);
    *reader = (insitu_jpeg_reader){.dsp = dsp, .item = item, .sample_size = (uint32_t)size};
    for (size_t i = 0; i < (item->input_kind == INSITU_JPEG_INPUT_GREY ? 1 : 3); i++) {
        const uint8_t *slot = INSITU_SLOT(args, plane[i].slot);
        reader->origin[i] = slot + insitu_wide_value(plane[i].offset);
        reader->x_stride[i] = insitu_wide_value(plane[i].x_stride);
        reader->y_stride[i] = insitu_wide_value(plane[i].y_stride);
    }
    if (item->input_kind != INSITU_JPEG_INPUT_RGB)
        return;
    ptrdiff_t to_blue = reader->origin[2] - reader->origin[0];
    ptrdiff_t x_stride = reader->x_stride[0];
    if ((to_blue == 2 * size || to_blue == -2 * size) &&
        (x_stride == 3 * size || x_stride == 4 * size)) {
        reader->packed = x_stride == 3 * size ? 3 : 4;
        reader->blue_first = to_blue < 0;
        reader->origin[0] = reader->origin[1] = reader->origin[2] = reader->origin[1] - size;
    }
}

static const uint8_t *address(const insitu_jpeg_reader *reader, size_t plane, uint32_t x,
                              uint32_t y)
{
    return reader->origin[plane] + x * reader->x_stride[plane] + y * reader->y_stride[plane];
}

ALWAYS_INLINE void gather_as(size_t size, uint8_t *to, const uint8_t *from, ptrdiff_t stride,
                             uint32_t count)
{
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < count; i++)
        memcpy(to + (size_t)i * size, from + i * stride, size);
}

static void gather(const insitu_jpeg_reader *reader, uint8_t *to, const uint8_t *from,
                   ptrdiff_t stride, uint32_t count)
{
    size_t size = reader->sample_size;
    if (stride == (ptrdiff_t)size)
        memcpy(to, from, count * size);
    else if (size == 1 && stride == 2 && count >= SPAN)
        reader->dsp->every_other(to, from, count);
    else if (size == 1)
        gather_as(1, to, from, stride, count);
    else if (size == 2)
        gather_as(2, to, from, stride, count);
    else
        gather_as(4, to, from, stride, count);
}

/* Makes `count` samples 8 bits. It may write a whole span. */
static void read_samples(const insitu_jpeg_reader *reader, uint8_t *to, const uint8_t *from,
                         ptrdiff_t stride, uint32_t count)
{
    const insitu_jpeg_item *item = reader->item;
    if (!(item->flags & INSITU_JPEG_SCALED)) {
        gather(reader, to, from, stride, count);
        return;
    }
    alignas(SPAN) uint8_t gathered[CHUNK_WIDTH * LARGEST_SAMPLE];
    if (stride != reader->sample_size || count < SPAN) {
        if (count < SPAN)
            memset(gathered, 0, SPAN * LARGEST_SAMPLE);
        gather(reader, gathered, from, stride, count);
        from = gathered;
    }
    reader->dsp->scale(to, from, whole_span(count), item->plane[0].type, item->range_min,
                       item->range_scale);
}

static void read_plane(const insitu_jpeg_reader *reader, uint8_t *to, size_t plane, area part)
{
    for (uint32_t y = 0; y < part.height; y++, to += STRIDE) {
        read_samples(reader, to, address(reader, plane, part.x, part.y + y),
                     reader->x_stride[plane], part.width);
        if (reader->item->flags & INSITU_JPEG_LIMITED)
            reader->dsp->stretch(to, to, whole_span(part.width), plane > 0);
    }
}

/* Whether the colour loops can take the caller's bytes as they are. */
static bool is_direct(const insitu_jpeg_reader *reader, area part)
{
    if (reader->item->flags & INSITU_JPEG_SCALED || part.width < SPAN)
        return false;
    if (reader->packed == 4) /* a row's last pixel need not have its fourth byte */
        return part.x + part.width < reader->item->width;
    return reader->packed == 3 || reader->x_stride[0] == 1;
}

static void read_colour(const insitu_jpeg_reader *reader, uint8_t *const to[3], area part)
{
    const insitu_jpeg_dsp *dsp = reader->dsp;
    insitu_jpeg_colour_fn convert = reader->packed == 3   ? dsp->from_packed3
                                    : reader->packed == 4 ? dsp->from_packed4
                                                          : dsp->from_planar;
    insitu_jpeg_pixels pixels = {.width = whole_span(part.width), .blue_first = reader->blue_first};
    if (is_direct(reader, part)) {
        for (size_t c = 0; c < 3; c++)
            pixels.channel[c] = address(reader, c, part.x, part.y);
        pixels.y_stride = reader->y_stride[0];
        pixels.height = part.height;
        convert(to, &pixels);
        return;
    }

    alignas(SPAN) uint8_t levels[4][LARGEST_PIXEL * CHUNK_WIDTH];
    for (size_t c = 0; c < 3; c++)
        pixels.channel[c] = levels[0] + c * CHUNK_WIDTH;
    pixels.y_stride = sizeof levels[0];
    for (uint32_t top = 0; top < part.height; top += pixels.height) {
        pixels.height = at_most(part.height - top, 4);
        for (uint32_t y = 0; y < pixels.height; y++) {
            if (reader->packed)
                read_samples(reader, levels[y], address(reader, 0, part.x, part.y + top + y),
                             reader->sample_size, (part.width - 1) * reader->packed + 3);
            for (size_t c = 0; !reader->packed && c < 3; c++)
                read_samples(reader, levels[y] + c * CHUNK_WIDTH,
                             address(reader, c, part.x, part.y + top + y), reader->x_stride[c],
                             part.width);
        }
        size_t down = (size_t)top * STRIDE;
        convert((uint8_t *const[]){to[0] + down, to[1] + down, to[2] + down}, &pixels);
    }
}

/* Repeats the last column and row of `part` to fill the MCUs. Rows that are yet to be reduced
 * repeat in pairs, because it is the last reduced row that libjpeg repeats. */
static void pad(uint8_t *to, area part, uint32_t width, uint32_t height, bool in_pairs)
{
    for (size_t y = 0; part.width < width && y < part.height; y++) {
        uint8_t *end = to + y * STRIDE + part.width;
        memset(end, end[-1], 16);
    }
    for (size_t y = part.height; y < height; y++) {
        size_t back = in_pairs && (y > part.height || y % 2 == 0) ? 2 : 1;
        memcpy(to + y * STRIDE, to + (y - back) * STRIDE, width);
    }
}

/* The pixels of `count` MCUs of one row. */
static area area_of(const insitu_jpeg_item *item, uint32_t column, uint32_t row, uint32_t count)
{
    uint32_t width = 8U << insitu_jpeg_x_shift(item->mcu);
    uint32_t height = 8U << insitu_jpeg_y_shift(item->mcu);
    return (area){column * width, row * height,
                  at_most(count * width, item->width - column * width),
                  at_most(height, item->height - row * height)};
}

/* The same area of chroma that lies apart. */
static area reduced(const insitu_jpeg_item *item, area part)
{
    uint32_t x_shift = insitu_jpeg_x_shift(item->mcu);
    uint32_t y_shift = insitu_jpeg_y_shift(item->mcu);
    return (area){part.x >> x_shift, part.y >> y_shift, (part.width + x_shift) >> x_shift,
                  (part.height + y_shift) >> y_shift};
}

/* Reads `count` MCUs of one row, to stand after `position` others. */
static void read_run(const insitu_jpeg_reader *reader, insitu_jpeg_strips *strips,
                     uint32_t position, uint32_t column, uint32_t row, uint32_t count)
{
    const insitu_jpeg_item *item = reader->item;
    uint32_t x_shift = insitu_jpeg_x_shift(item->mcu);
    uint32_t y_shift = insitu_jpeg_y_shift(item->mcu);
    uint32_t width = 8 * count << x_shift;
    uint32_t height = 8U << y_shift;
    area part = area_of(item, column, row, count);

    uint8_t *to[3];
    for (size_t plane = 0; plane < 3; plane++)
        to[plane] = (uint8_t *)strips->plane[plane] + (8 * position << x_shift);
    if (item->input_kind == INSITU_JPEG_INPUT_RGB)
        read_colour(reader, to, part);
    else
        read_plane(reader, to[0], 0, part);
    pad(to[0], part, width, height, false);

    for (size_t plane = 1; item->mcu != INSITU_JPEG_MCU_GREY && plane < 3; plane++) {
        if (item->input_kind == INSITU_JPEG_INPUT_YCBCR_APART) {
            uint8_t *strip = (uint8_t *)strips->plane[plane] + 8 * position;
            read_plane(reader, strip, plane, reduced(item, part));
            pad(strip, reduced(item, part), 8 * count, 8, false);
            continue;
        }
        if (item->input_kind == INSITU_JPEG_INPUT_YCBCR)
            read_plane(reader, to[plane], plane, part);
        pad(to[plane], part, width, height, y_shift);
    }
}

void insitu_jpeg_read_mcus(const insitu_jpeg_reader *reader, insitu_jpeg_strips *strips,
                           uint32_t first, uint32_t count)
{
    const insitu_jpeg_item *item = reader->item;
    uint32_t column = first % item->mcu_columns;
    uint32_t row = first / item->mcu_columns;
    for (uint32_t done = 0; done < count; column = 0, row++) {
        uint32_t run = at_most(count - done, item->mcu_columns - column);
        read_run(reader, strips, done, column, row, run);
        done += run;
    }
    if (item->input_kind == INSITU_JPEG_INPUT_YCBCR_APART || !insitu_jpeg_x_shift(item->mcu))
        return;
    for (size_t plane = 1; plane < 3; plane++)
        reader->dsp->reduce((uint8_t *)strips->plane[plane], (8 * count + SPAN - 1) / SPAN * SPAN,
                            item->mcu == INSITU_JPEG_MCU_420);
}

void insitu_jpeg_look_ahead(const insitu_jpeg_reader *reader, insitu_jpeg_lookahead *ahead,
                            uint32_t first, uint32_t count)
{
    const insitu_jpeg_item *item = reader->item;
    uint32_t column = first % item->mcu_columns;
    ahead->count = ahead->fetched = 0;
    if (count == 0)
        return;
    area pixels = area_of(item, column, first / item->mcu_columns,
                          at_most(count, item->mcu_columns - column));
    for (size_t plane = 0; plane < (item->input_kind == INSITU_JPEG_INPUT_GREY ? 1 : 3); plane++) {
        ptrdiff_t x_stride = reader->x_stride[plane];
        bool is_apart = plane > 0 && item->input_kind == INSITU_JPEG_INPUT_YCBCR_APART;
        bool shares_lines = plane > 0 && (uintptr_t)reader->origin[plane] -
                                                 (uintptr_t)reader->origin[plane - 1] + CACHE_LINE <
                                             2 * CACHE_LINE;
        if (shares_lines || x_stride < -CACHE_LINE || x_stride > CACHE_LINE)
            continue;
        area part = is_apart ? reduced(item, pixels) : pixels;
        const uint8_t *row =
            address(reader, plane, part.x + (x_stride < 0 ? part.width - 1 : 0), part.y);
        for (uint32_t y = 0; y < part.height; y++) {
            ahead->row[ahead->count] = row + y * reader->y_stride[plane];
            ahead->size[ahead->count++] = part.width * (uint32_t)labs(x_stride);
        }
    }
}

void insitu_jpeg_prefetch(insitu_jpeg_lookahead *ahead, uint32_t calls_left)
{
    uint32_t end = ahead->fetched + (ahead->count - ahead->fetched) / calls_left;
    for (uint32_t i = ahead->fetched; i < end; i++) {
        for (size_t offset = 0; offset < ahead->size[i]; offset += CACHE_LINE)
            __builtin_prefetch(ahead->row[i] + offset, 0, 2);
    }
    ahead->fetched = end;
}
