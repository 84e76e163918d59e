#include "j2k/picture.h"

#include <stdlib.h>
#include <string.h>

static uint32_t hash(uint32_t seed, int x, int y, int channel)
{
    uint32_t mixed =
        (seed * 16 + (uint32_t)channel) * 0x9E3779B9U + ((uint32_t)y << 16 ^ (uint32_t)x);
    mixed = (mixed ^ mixed >> 16) * 0x7FEB352DU;
    mixed = (mixed ^ mixed >> 15) * 0x846CA68BU;
    return mixed ^ mixed >> 16;
}

/* In 16 bits. */
static uint32_t draw_scene(uint32_t seed, int x, int y, int channel)
{
    uint32_t patch = hash(seed, x / 37, y / 23, 0);
    uint32_t slope = (uint32_t)(x * (90 + 20 * channel) + y * 70) % 0x8000;
    uint32_t texture = hash(seed, x, y, patch & 16 ? channel : 0) >> (18 + patch % 13);
    return (patch >> 18) + (slope < 0x4000 ? slope : 0x7FFF - slope) * 2 + texture;
}

/* The sign of a tap of the 5/3 filters at one of four scales. */
static bool resonates(uint32_t seed, int position)
{
    int step = position >> seed % 4;
    return seed & 4 ? step % 2 == 0 : (step + 1) % 4 < 3;
}

/* From 0 to 2^depth - 1. */
static uint32_t draw(const picture_spec *spec, int x, int y, int channel)
{
    uint32_t top = (1U << spec->depth) - 1;
    uint32_t middle = 1U << (spec->depth - 1);
    uint32_t noise = hash(spec->seed, x, y, channel);
    switch (spec->content) {
    case CONTENT_SCENE:
        return draw_scene(spec->seed, x, y, channel) >> (16 - spec->depth);
    case CONTENT_FLAT:
        return hash(spec->seed, 0, 0, channel) & top;
    case CONTENT_MIDDLE:
        return middle;
    case CONTENT_SPARSE:
        return noise >> 16 < 64U << spec->seed % 6 ? noise & top : middle;
    case CONTENT_FAINT:
        return middle - (noise % 4 == 0);
    case CONTENT_CHECKERBOARD:
        return ((x >> spec->seed % 3) + (y >> spec->seed % 3) + channel) % 2 ? top : 0;
    case CONTENT_SATURATED:
        return noise & 1 ? top : 0;
    case CONTENT_RESONANT:
        return (resonates(spec->seed, x) == resonates(spec->seed, y)) == channel % 2 ? top : 0;
    case CONTENT_STUFFING:
        return middle - (middle >> (noise % 16 ? spec->seed : noise >> 8) % spec->depth);
    default:
        return noise & top;
    }
}

static uint8_t *address_of(const picture *image, int x, int y, int channel)
{
    const insitu_view *view = &image->view;
    return image->bytes + ((int64_t)view->offset + x * view->x_stride + y * view->y_stride +
                           channel * view->channel_stride);
}

static int32_t sign_bit(const picture_spec *spec)
{
    return spec->type == INSITU_I8 || spec->type == INSITU_I16 ? 1 << (spec->depth - 1) : 0;
}

int32_t picture_value(const picture *image, int x, int y, int channel)
{
    const uint8_t *from = address_of(image, x, y, channel);
    uint16_t bits = *from;
    if (image->view.type > INSITU_I8)
        memcpy(&bits, from, sizeof bits);
    int32_t sign = sign_bit(&image->spec);
    return ((bits & ((1 << image->spec.depth) - 1)) ^ sign) - sign;
}

void picture_store(picture *image, int x, int y, int channel, int32_t value)
{
    const insitu_view *view = &image->view;
    uint8_t *to = address_of(image, x, y, channel);
    uint16_t bits = (uint16_t)value;
    if (view->type <= INSITU_I8)
        *to = (uint8_t)bits;
    else
        memcpy(to, &bits, sizeof bits);
}

static void lay_out(picture *image)
{
    const picture_spec *spec = &image->spec;
    int64_t sample = insitu_type_size(spec->type);
    int64_t across = spec->transposed ? spec->height : spec->width;
    int64_t down = spec->transposed ? spec->width : spec->height;
    int64_t pixel = spec->planar ? sample : sample * spec->channels;
    int64_t row = across * pixel + spec->row_padding;
    insitu_view view =
        *INSITU_VIEW(.type = spec->type, .offset = (uint64_t)spec->offset, .width = spec->width,
                     .height = spec->height, .channels = spec->channels,
                     .x_stride = spec->transposed ? row : pixel,
                     .y_stride = spec->transposed ? pixel : row,
                     .channel_stride = spec->planar ? row * down : sample, .color = spec->color,
                     .depth = spec->depth);
    image->size = (size_t)(spec->offset + (across - 1) * pixel + (down - 1) * row +
                           (spec->channels - 1) * view.channel_stride + sample);
    if (spec->flip_x) {
        view.offset += (uint64_t)((view.width - 1) * view.x_stride);
        view.x_stride = -view.x_stride;
    }
    if (spec->flip_y) {
        view.offset += (uint64_t)((view.height - 1) * view.y_stride);
        view.y_stride = -view.y_stride;
    }
    image->view = view;
}

void picture_init(picture *image, const picture_spec *spec)
{
    *image = (picture){.spec = *spec};
    image->spec.channels = spec->channels ? spec->channels : 3;
    image->spec.depth = spec->depth ? spec->depth : 8 * insitu_type_size(spec->type);
    spec = &image->spec;
    lay_out(image);
    image->bytes = malloc(image->size);
    if (!image->bytes)
        abort();
    uint64_t random = spec->seed + (uint64_t)spec->offset;
    test_random_bytes(&random, image->bytes, image->size);
    for (int y = 0; y < spec->height; y++) {
        for (int x = 0; x < spec->width; x++) {
            for (int channel = 0; channel < spec->channels; channel++) {
                uint32_t dirt =
                    spec->dirty ? hash(spec->seed + 1, x, y, channel) << spec->depth : 0;
                picture_store(image, x, y, channel,
                              ((int32_t)draw(spec, x, y, channel) - sign_bit(spec)) ^
                                  (int32_t)dirt);
            }
        }
    }
}

void picture_upload(picture *image, insitu_device *device)
{
    if (!image->view.buffer)
        assert_ok(
            insitu_buffer_create(device, image->spec.memory, image->size, &image->view.buffer));
    assert_ok(insitu_buffer_upload(image->view.buffer, 0, image->bytes, image->size));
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

picture_spec picture_random_spec(uint64_t *random, int max_width, int max_height)
{
    static const int channel_counts[] = {1, 1, 1, 2, 3, 3, 3, 3, 4, 5};
    picture_spec spec = {0};
    spec.width = 1 + below(random, below(random, 6) ? max_width : 4);
    spec.height = 1 + below(random, below(random, 6) ? max_height : 4);
    spec.content = (content)below(random, CONTENT_COUNT);
    spec.channels = channel_counts[below(random, COUNT_OF(channel_counts))];
    spec.type = (insitu_type)(below(random, 2) ? INSITU_U8 : below(random, INSITU_I16 + 1));
    if (below(random, 3) == 0)
        spec.depth = 1 + (uint32_t)below(random, 8 * (int)insitu_type_size(spec.type));
    if ((spec.channels == 3 || spec.channels == 4) && below(random, 4) == 0)
        spec.color = INSITU_COLOR_BGR;
    spec.planar = below(random, 4) == 0;
    spec.flip_x = below(random, 10) == 0;
    spec.flip_y = below(random, 10) == 0;
    spec.transposed = below(random, 10) == 0;
    spec.offset = below(random, 3) ? 0 : below(random, 20);
    spec.row_padding = below(random, 3) ? 0 : below(random, 20);
    spec.memory = below(random, 8) ? INSITU_MEMORY_DEVICE : (insitu_memory)below(random, 3);
    spec.seed = (uint32_t)below(random, 1000);
    return spec;
}

void picture_print(const picture *image)
{
    const picture_spec *s = &image->spec;
    print_error(
        "  {%d, %d, %d, .channels = %d, .type = %d, .depth = %u, .color = %d, .planar = %d, "
        ".flip_x = %d, .flip_y = %d, .transposed = %d, .dirty = %d, .offset = %d, "
        ".row_padding = %d, .memory = %d, .seed = %u}\n",
        s->width, s->height, s->content, s->channels, s->type, s->depth, s->color, s->planar,
        s->flip_x, s->flip_y, s->transposed, s->dirty, s->offset, s->row_padding, s->memory,
        s->seed);
}
