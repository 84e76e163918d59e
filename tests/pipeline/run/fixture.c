#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

insitu_device *device;

bool on_gpu(void)
{
    return strcmp(test_device_name(), "cpu") != 0;
}

insitu_pipeline *make_pipeline(const char *schedule)
{
    char text[2048];
    snprintf(text, sizeof text,
             "pipe 1\n"
             "input in(x, y, c): u16, edge repeat\n"
             "output out(x, y, c): u16\n"
             "param gain: i32 = %d\n"
             "curve(i) = u16(i * gain + 1)\n"
             "pair(x, y, c) = in(x - 1, y, c) + in(x + 1, y, c)\n"
             "bent(x, y, c) = curve(u8(pair(x, y, c))) + in(x, y, c)\n"
             "out(x, y, c) = bent(x, y, c) ^ pair(x, y + 1, c)\n%s",
             DEFAULT_GAIN, schedule);
    insitu_pipeline *pipeline;
    assert_ok(insitu_pipeline_parse(text, strlen(text), "fixture", &pipeline));
    return pipeline;
}

static uint8_t *fill_buffer(insitu_view *view, insitu_memory memory, uint64_t *seed)
{
    const size_t size = view->offset + (size_t)(view->count * view->item_stride);
    uint8_t *bytes = malloc(size + 1);
    assert_non_null(bytes);
    test_random_bytes(seed, bytes, size);
    assert_ok(insitu_buffer_create(device, memory, size, &view->buffer));
    assert_ok(insitu_buffer_upload(view->buffer, 0, bytes, size));
    return bytes;
}

image_pair pair_make(pair_shape shape, uint64_t seed)
{
    const int64_t x_stride = shape.planar ? 2 : 2 * shape.channels;
    const int64_t row = x_stride * shape.width + shape.padding, plane = row * shape.height;
    image_pair pair = {*INSITU_VIEW(.type = INSITU_U16, .offset = shape.offset,
                                    .width = shape.width, .height = shape.height,
                                    .channels = shape.channels,
                                    .count = shape.count ? shape.count : 1, .x_stride = x_stride,
                                    .y_stride = row, .channel_stride = shape.planar ? plane : 2,
                                    .item_stride = shape.planar ? plane * shape.channels : plane)};
    pair.output = pair.input;
    pair.input_bytes = fill_buffer(&pair.input, shape.memory, &seed);
    pair.output_bytes = fill_buffer(&pair.output, shape.memory, &seed);
    return pair;
}

static int64_t within(int64_t value, int64_t count)
{
    return value < 0 ? 0 : value >= count ? count - 1 : value;
}

static int64_t place(const insitu_view *view, int64_t x, int64_t y, int64_t c)
{
    return within(x, view->width) * view->x_stride + within(y, view->height) * view->y_stride +
           c * view->channel_stride;
}

static unsigned sample(const insitu_view *view, const uint8_t *first, int64_t x, int64_t y,
                       int64_t c)
{
    uint16_t value;
    memcpy(&value, first + place(view, x, y, c), sizeof value);
    return value;
}

static uint16_t expected(const insitu_view *view, const uint8_t *in, int64_t x, int64_t y,
                         int64_t c, int gain)
{
    unsigned here = sample(view, in, x - 1, y, c) + sample(view, in, x + 1, y, c);
    unsigned below = sample(view, in, x - 1, y + 1, c) + sample(view, in, x + 1, y + 1, c);
    return (uint16_t)(((here & 255) * (unsigned)gain + 1 + sample(view, in, x, y, c)) ^ below);
}

void pair_check(const image_pair *pair, int gain)
{
    const insitu_view *view = &pair->output;
    const size_t size = insitu_buffer_size(view->buffer);
    uint8_t *want = malloc(2 * size + 1);
    assert_non_null(want);
    memcpy(want, pair->output_bytes, size);
    for (int64_t item = 0; item < view->count; item++) {
        const int64_t first = (int64_t)view->offset + item * view->item_stride;
        for (int64_t i = 0; i < view->width * view->height * view->channels; i++) {
            const int64_t c = i % view->channels, x = i / view->channels % view->width;
            const int64_t y = i / view->channels / view->width;
            const uint16_t value = expected(view, pair->input_bytes + first, x, y, c, gain);
            memcpy(want + first + place(view, x, y, c), &value, sizeof value);
        }
    }
    assert_ok(insitu_buffer_download(view->buffer, 0, want + size, size));
    assert_memory_equal(want + size, want, size);
    free(want);
}

void pair_free(image_pair *pair)
{
    insitu_buffer_destroy(pair->input.buffer);
    insitu_buffer_destroy(pair->output.buffer);
    free(pair->input_bytes);
    free(pair->output_bytes);
}

insitu_pipeline_report report_of(const insitu_sequence *sequence)
{
    insitu_pipeline_report report = {sizeof report};
    assert_ok(insitu_sequence_pipeline_report(sequence, 0, &report));
    return report;
}
