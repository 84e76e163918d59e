#include "jpeg/picture.h"

#include "jpeg/content.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool picture_is_apart(const picture *image)
{
    return image->spec.arrangement >= NV12;
}

int picture_plane_count(const picture *image)
{
    return image->view.color == INSITU_COLOR_GREY ? 1 : 3;
}

int picture_plane_width(const picture *image, int plane)
{
    return ((image->spec.width - 1) >> (plane ? image->view.chroma_x_shift : 0)) + 1;
}

int picture_plane_height(const picture *image, int plane)
{
    return ((image->spec.height - 1) >> (plane ? image->view.chroma_y_shift : 0)) + 1;
}

static bool is_float(insitu_type type)
{
    return type >= INSITU_F16;
}

static bool is_signed(insitu_type type)
{
    return type == INSITU_I8 || type == INSITU_I16 || type == INSITU_I32;
}

typedef struct range {
    float min;
    float max;
} range;

static range range_of(const picture_spec *spec)
{
    if (spec->range_min != 0 || spec->range_max != 0)
        return (range){spec->range_min, spec->range_max};
    if (is_float(spec->type))
        return (range){0, 1};
    double values = ldexp(1, (int)(spec->depth ? spec->depth : 8 * insitu_type_size(spec->type)));
    double lowest = is_signed(spec->type) ? -values / 2 : 0;
    return (range){(float)lowest, (float)(lowest + values - 1)};
}

static float value_of(insitu_type type, uint32_t bits)
{
    float value;
    switch (type) {
    case INSITU_I8:
        return (int8_t)bits;
    case INSITU_I16:
        return (int16_t)bits;
    case INSITU_I32:
        return (float)(int32_t)bits;
    case INSITU_F16: {
        int exponent = (int)(bits >> 10 & 31);
        float fraction = (float)(bits & 1023);
        value = exponent == 31  ? (fraction > 0 ? NAN : INFINITY)
                : exponent == 0 ? ldexpf(fraction, -24)
                                : ldexpf(1024 + fraction, exponent - 25);
        return bits >> 15 ? -value : value;
    }
    case INSITU_BF16:
    case INSITU_F32:
        bits <<= type == INSITU_BF16 ? 16 : 0;
        memcpy(&value, &bits, sizeof value);
        return value;
    default:
        return (float)bits;
    }
}

/* Bits whose value is near `value`, or wrapped round if the type has none. */
static uint32_t bits_of(insitu_type type, float value)
{
    if (!is_float(type))
        return (uint32_t)(int64_t)value;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (type != INSITU_F16)
        return type == INSITU_BF16 ? bits >> 16 : bits;
    uint32_t sign = bits >> 16 & 0x8000;
    if (!(fabsf(value) < 65536))
        return sign | (isnan(value) ? 0x7E00 : 0x7C00);
    return fabsf(value) < 0x1p-14F ? sign : sign | ((bits & 0x7FFFFFFF) - 0x38000000) >> 13;
}

static uint32_t odd_bits(const picture_spec *spec, range ends, uint32_t hash)
{
    static const float specials[] = {NAN, -NAN, INFINITY, -INFINITY, -0.0F, 1e-42F, 3e38F, -3e38F};
    if (hash % 4 == 0)
        return hash >> 2 ^ hash << 29;
    if (hash % 4 == 1 && is_float(spec->type))
        return bits_of(spec->type, specials[hash / 4 % COUNT_OF(specials)]);
    float tie = (float)(hash / 4 % 280) - 12.5F;
    return bits_of(spec->type, ends.min + tie * ((ends.max - ends.min) / 255));
}

typedef struct row {
    uint8_t *first;
    int64_t stride;
} row;

static int64_t bytes_in(int64_t stride)
{
    return stride == INSITU_STRIDE_REPEAT ? 0 : stride;
}

static row find_row(const picture *image, int plane, int y)
{
    const insitu_view *view = &image->view;
    if (plane > 0 && picture_is_apart(image))
        return (row){image->bytes + (plane == 1 ? view->cb_offset : view->cr_offset) +
                         y * bytes_in(view->chroma_y_stride),
                     bytes_in(view->chroma_x_stride)};
    int channel = view->color == INSITU_COLOR_BGR ? 2 - plane : plane;
    return (row){image->bytes + view->offset + y * bytes_in(view->y_stride) +
                     channel * bytes_in(view->channel_stride),
                 bytes_in(view->x_stride)};
}

void picture_read_row(const picture *image, int plane, int y, uint8_t *levels, int step)
{
    insitu_type type = image->spec.type;
    size_t size = insitu_type_size(type);
    range ends = range_of(&image->spec);
    float scale = 255 / (ends.max - ends.min);
    bool is_limited = image->view.color == INSITU_COLOR_YCBCR_LIMITED;
    bool as_stored = type == INSITU_U8 && ends.min == 0 && ends.max == 255 && !is_limited;
    row from = find_row(image, plane, y);
    for (int x = 0, width = picture_plane_width(image, plane); x < width; x++) {
        if (as_stored) {
            levels[x * step] = from.first[x * from.stride];
            continue;
        }
        uint32_t bits = 0;
        memcpy(&bits, from.first + x * from.stride, size);
        float scaled = (value_of(type, bits) - ends.min) * scale;
        double level = isnan(scaled) ? 0 : rintf(scaled);
        if (is_limited)
            level =
                plane ? 128 + round((level - 128) * 255 / 224) : round((level - 16) * 255 / 219);
        levels[x * step] = (uint8_t)(level < 0 ? 0 : level > 255 ? 255 : level);
    }
}

typedef struct grid {
    int64_t first;
    int64_t x_stride;
    int64_t y_stride;
    int64_t size;
} grid;

static grid lay_out_grid(const picture_spec *spec, int width, int height, int64_t cell)
{
    int64_t columns = spec->repeat_x ? 1 : width;
    int64_t rows = spec->repeat_y ? 1 : height;
    grid g = {.x_stride = cell, .y_stride = cell};
    if (spec->transposed)
        g.x_stride = rows * cell + spec->row_padding;
    else
        g.y_stride = columns * cell + spec->row_padding;
    g.size = (columns - 1) * g.x_stride + (rows - 1) * g.y_stride + cell;
    g.first = (spec->flip_x ? (columns - 1) * g.x_stride : 0) +
              (spec->flip_y ? (rows - 1) * g.y_stride : 0);
    g.x_stride = spec->repeat_x ? INSITU_STRIDE_REPEAT : spec->flip_x ? -g.x_stride : g.x_stride;
    g.y_stride = spec->repeat_y ? INSITU_STRIDE_REPEAT : spec->flip_y ? -g.y_stride : g.y_stride;
    return g;
}

static void lay_out_chroma(picture *image, int64_t sample)
{
    insitu_view *view = &image->view;
    arrangement kind = image->spec.arrangement;
    view->chroma_x_shift = kind != I444;
    view->chroma_y_shift = kind == NV12 || kind == I420;
    grid g = lay_out_grid(&image->spec, picture_plane_width(image, 1),
                          picture_plane_height(image, 1), kind == NV12 ? 2 * sample : sample);
    view->chroma_x_stride = g.x_stride;
    view->chroma_y_stride = g.y_stride;
    view->cb_offset = image->size + (size_t)g.first;
    view->cr_offset = view->cb_offset + (size_t)(kind == NV12 ? sample : g.size);
    image->size += (size_t)(kind == NV12 ? g.size : 2 * g.size);
}

static void lay_out(picture *image)
{
    const picture_spec *spec = &image->spec;
    insitu_view *view = &image->view;
    int64_t sample = insitu_type_size(spec->type);
    int64_t stored_channels = picture_is_apart(image) || spec->repeat_channels ? 1 : view->channels;
    bool packed = spec->arrangement == PACKED;
    grid g = lay_out_grid(spec, spec->width, spec->height, sample * (packed ? stored_channels : 1));
    view->offset = (uint64_t)(spec->offset + g.first);
    view->x_stride = g.x_stride;
    view->y_stride = g.y_stride;
    image->size = (size_t)(spec->offset + g.size * (packed ? 1 : stored_channels));
    if (picture_is_apart(image))
        lay_out_chroma(image, sample);
    else
        view->channel_stride = spec->repeat_channels ? INSITU_STRIDE_REPEAT
                               : packed              ? sample
                                                     : g.size;
}

static void draw_row(picture *image, int plane, int y, const uint32_t by_level[256])
{
    const picture_spec spec = image->spec;
    range ends = range_of(&spec);
    size_t size = insitu_type_size(spec.type);
    int width = picture_plane_width(image, plane);
    row to = find_row(image, plane, y);
    uint8_t levels[INSITU_JPEG_MAX_SIDE];
    content_draw_row(&spec, plane, y, levels, width);
    for (int x = 0; x < width; x++) {
        uint32_t bits = by_level[levels[x]];
        if (spec.content == CONTENT_COUNTING)
            bits = (uint32_t)x + (uint32_t)y * (uint32_t)spec.width + (uint32_t)plane * 21845;
        else if (spec.content == CONTENT_ODD_VALUES)
            bits = odd_bits(&spec, ends, content_hash(spec.seed, x, y, plane));
        if (size == 1)
            to.first[x * to.stride] = (uint8_t)bits;
        else
            memcpy(to.first + x * to.stride, &bits, size);
    }
}

void picture_init(picture *image, const picture_spec *spec)
{
    *image = (picture){.spec = *spec};
    insitu_color usual = picture_is_apart(image) ? INSITU_COLOR_YCBCR : INSITU_COLOR_RGB;
    image->view = *INSITU_VIEW(.type = spec->type, .width = spec->width, .height = spec->height,
                               .color = spec->color ? spec->color : usual, .depth = spec->depth,
                               .range_min = spec->range_min, .range_max = spec->range_max);
    image->view.channels = picture_plane_count(image) + spec->alpha;
    lay_out(image);

    uint64_t random = spec->seed;
    image->bytes = malloc(image->size);
    assert_non_null(image->bytes);
    test_random_bytes(&random, image->bytes, image->size); /* alpha and padding */

    range ends = range_of(spec);
    uint32_t by_level[256];
    for (int level = 0; level < 256; level++)
        by_level[level] =
            bits_of(spec->type, ends.min + (float)level * ((ends.max - ends.min) / 255));
    for (int plane = 0; plane < picture_plane_count(image); plane++) {
        for (int y = 0; y < picture_plane_height(image, plane); y++)
            draw_row(image, plane, y, by_level);
    }
}

void picture_set_buffer(picture *image, insitu_buffer *buffer)
{
    insitu_buffer_destroy(image->view.buffer);
    image->view.buffer = buffer;
    if (picture_is_apart(image))
        image->view.cb_buffer = buffer;
}

void picture_upload(picture *image, insitu_device *device)
{
    insitu_buffer *buffer;
    assert_ok(insitu_buffer_create(device, image->spec.memory, image->size, &buffer));
    assert_ok(insitu_buffer_upload(buffer, 0, image->bytes, image->size));
    picture_set_buffer(image, buffer);
}

void picture_free(picture *image)
{
    insitu_buffer_destroy(image->view.buffer);
    free(image->bytes);
}

static int below(uint64_t *random, int limit)
{
    return (int)(test_random(random) % (uint64_t)limit);
}

static bool one_in(uint64_t *random, int cases)
{
    return below(random, cases) == 0;
}

picture_spec picture_random_spec(uint64_t *random, int max_width, int max_height)
{
    picture_spec spec = {0};
    spec.width = 1 + below(random, max_width);
    spec.height = 1 + below(random, max_height);
    spec.seed = (uint32_t)below(random, 1 << 20);
    spec.content = (content)below(random, CONTENT_COUNT);
    spec.type = one_in(random, 2) ? INSITU_U8 : (insitu_type)below(random, INSITU_F32 + 1);
    spec.arrangement = (arrangement)below(random, one_in(random, 3) ? ARRANGEMENT_COUNT : NV12);
    if (spec.arrangement >= NV12 || one_in(random, 5)) {
        spec.color = one_in(random, 2) ? INSITU_COLOR_YCBCR : INSITU_COLOR_YCBCR_LIMITED;
    } else {
        spec.color = (insitu_color)(INSITU_COLOR_GREY + below(random, 3));
        spec.alpha = one_in(random, 3);
        spec.repeat_channels = one_in(random, 20);
    }
    spec.flip_x = one_in(random, 8);
    spec.flip_y = one_in(random, 4);
    spec.transposed = one_in(random, 10);
    spec.repeat_x = one_in(random, 30);
    spec.repeat_y = one_in(random, 30);
    spec.offset = one_in(random, 2) ? 0 : below(random, 40);
    spec.row_padding = one_in(random, 2) ? 0 : below(random, 40);
    if (one_in(random, 4)) {
        spec.range_min = (float)(is_float(spec.type) ? -1 : below(random, 30));
        spec.range_max = (float)(is_float(spec.type) ? 1 : 90 + below(random, 30));
    }
    spec.memory = one_in(random, 6) ? (insitu_memory)below(random, 3) : INSITU_MEMORY_DEVICE;
    return spec;
}

void picture_print(const picture *image)
{
    const picture_spec *spec = &image->spec;
    const insitu_view *view = &image->view;
    print_error("  %dx%d, content %d, seed %u, arrangement %d, memory %d\n"
                "  type %u, color %u, %d channels, depth %u, range %g..%g\n"
                "  offset %llu; strides x %lld, y %lld, channel %lld\n",
                spec->width, spec->height, spec->content, spec->seed, spec->arrangement,
                spec->memory, view->type, view->color, (int)view->channels, view->depth,
                (double)view->range_min, (double)view->range_max, (unsigned long long)view->offset,
                (long long)bytes_in(view->x_stride), (long long)bytes_in(view->y_stride),
                (long long)bytes_in(view->channel_stride));
}
