#include "pipeline/check.h"

#include "pipeline/reference.h"
#include "portable/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

insitu_device *test_device;

static void set_strides(insitu_view *view, arrangement how)
{
    int64_t size = insitu_type_size(view->type);
    int64_t pixel = size * view->channels;
    view->channel_stride = size;
    view->x_stride = pixel;
    view->y_stride = pixel * view->width;
    if (how == PLANAR) {
        view->x_stride = size;
        view->y_stride = size * view->width;
        view->channel_stride = view->y_stride * view->height;
    } else if (how == TRANSPOSED) {
        view->y_stride = pixel;
        view->x_stride = pixel * view->height;
    } else if (how == PADDED) {
        view->y_stride = (view->y_stride + 47) / 16 * 16;
    }
    view->item_stride = (how == PADDED ? view->y_stride : pixel * view->width) * view->height;
    view->offset = how == UNALIGNED ? 1 : how == PADDED ? 16 : 0;
    if (how == FLIPPED) {
        view->offset = (uint64_t)(view->item_stride - size);
        view->channel_stride *= -1;
        view->x_stride *= -1;
        view->y_stride *= -1;
    }
}

static uint32_t random_sample(insitu_type type, uint64_t *seed)
{
    static const uint32_t extremes[] = {0,          1,          0x7F,       0x80,       0x7FFF,
                                        0x8000,     0x7C00,     0x7F80,     0x7FFFFFFF, 0x80000000,
                                        0xFFFFFFFF, 0x7F800000, 0xFF800000, 0x00800000, 0x3F800000};
    uint64_t bits = test_random(seed);
    if (bits % 16 == 0)
        return extremes[(bits >> 8) % (sizeof extremes / sizeof *extremes)];
    if (type != INSITU_F32 || bits % 16 == 1)
        return (uint32_t)(bits >> 32);
    return ((uint32_t)(bits >> 32) & 0x87FFFFFF) + 0x3C000000; /* 2^-7 to 2^9 */
}

raster raster_create(const insitu_view *shape, arrangement how, uint64_t seed)
{
    raster image = {*INSITU_VIEW(.type = shape->type, .width = shape->width,
                                 .height = shape->height, .channels = shape->channels,
                                 .count = shape->count ? shape->count : 1)};
    set_strides(&image.view, how);
    size_t first = how == FLIPPED ? 0 : image.view.offset;
    size_t size = insitu_type_size(shape->type);
    image.size = first + (size_t)(image.view.item_stride * image.view.count);
    image.bytes = calloc(1, image.size + 1);
    assert_non_null(image.bytes);
    for (size_t at = first; at < image.size; at += size)
        memcpy(image.bytes + at, &(uint32_t){random_sample(shape->type, &seed)}, size);
    return image;
}

void raster_free(raster *image)
{
    free(image->bytes);
}

void *raster_at(const raster *image, int64_t x, int64_t y, int64_t c)
{
    const insitu_view *view = &image->view;
    return image->bytes + ((int64_t)view->offset + x * view->x_stride + y * view->y_stride +
                           c * view->channel_stride);
}

double raster_value(const raster *image, int64_t x, int64_t y, int64_t c)
{
    uint32_t bits = 0;
    memcpy(&bits, raster_at(image, x, y, c), insitu_type_size(image->view.type));
    if (image->view.type == INSITU_U32 || image->view.type == INSITU_I32)
        return image->view.type == INSITU_U32 ? (double)bits : (double)(int32_t)bits;
    return insitu_sample_value(image->view.type, bits);
}

uint32_t raster_hash(const raster *image)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < image->size; i++)
        hash = (hash ^ image->bytes[i]) * 16777619U;
    return hash;
}

insitu_pipeline *parse_text(const char *text)
{
    insitu_pipeline *pipeline;
    assert_ok(insitu_pipeline_parse(text, strlen(text), NULL, &pipeline));
    return pipeline;
}

insitu_pipeline *load_example(const char *name)
{
    char path[1024];
    insitu_pipeline *pipeline;
    const char *folder = getenv("INSITU_EXAMPLES");
    snprintf(path, sizeof path, "%s/%s.pipe", folder ? folder : EXAMPLES_FOLDER, name);
    assert_ok(insitu_pipeline_load(path, &pipeline));
    return pipeline;
}

void make_outputs(const insitu_pipeline *pipeline, raster *images, arrangement how,
                  const insitu_pipeline_params *params)
{
    size_t inputs = insitu_pipeline_port_count(pipeline, INSITU_PORT_INPUT);
    size_t count = inputs + insitu_pipeline_port_count(pipeline, INSITU_PORT_OUTPUT);
    insitu_view views[INSITU_PIPE_MAX_ARRAYS];
    for (size_t i = 0; i < count; i++)
        views[i] = i < inputs ? images[i].view : *INSITU_VIEW(.type = INSITU_U8);
    assert_ok(insitu_pipeline_output_shapes(pipeline, views, views + inputs, 1, params));
    for (size_t i = inputs; i < count; i++)
        images[i] = raster_create(&views[i], how, i);
}

static insitu_status compare(const raster *image, const uint8_t *want, size_t output)
{
    for (size_t at = 0; at < image->size; at++)
        if (image->bytes[at] != want[at])
            return insitu_fail(INSITU_E_DATA,
                               "byte %zu of output %zu is %u, but the plain evaluator gives %u", at,
                               output, image->bytes[at], want[at]);
    return INSITU_OK;
}

static insitu_status evaluate_plainly(const insitu_pipeline *pipeline, const raster *images,
                                      size_t count, const insitu_pipeline_params *params,
                                      uint8_t *const *memory)
{
    insitu_pipe_array item[INSITU_PIPE_MAX_ARRAYS];
    uint8_t *origins[INSITU_PIPE_MAX_ARRAYS];
    insitu_pipe_settings settings;
    assert_ok(insitu_pipe_settings_init(&settings, pipeline, params));
    for (size_t i = 0; i < count; i++) {
        const insitu_view *view = &images[i].view;
        item[i] = (insitu_pipe_array){
            {view->width, view->height, view->channels, view->count},
            {view->x_stride, view->y_stride, view->channel_stride, view->item_stride}};
        if (view->y_stride == INSITU_STRIDE_REPEAT)
            item[i].stride[1] = 0;
        origins[i] = memory[i] + view->offset;
    }
    if (insitu_pipe_reference(pipeline, &settings, item, origins) != INSITU_OK)
        return insitu_fail(INSITU_E_DATA, "the pipeline ran, but %s", insitu_error_message());
    return INSITU_OK;
}

insitu_status run_checked(const insitu_pipeline *pipeline, raster *images,
                          const insitu_pipeline_params *params)
{
    size_t inputs = insitu_pipeline_port_count(pipeline, INSITU_PORT_INPUT);
    size_t count = inputs + insitu_pipeline_port_count(pipeline, INSITU_PORT_OUTPUT);
    insitu_view views[INSITU_PIPE_MAX_ARRAYS];
    uint8_t *want[INSITU_PIPE_MAX_ARRAYS];
    for (size_t i = 0; i < count; i++) {
        views[i] = images[i].view;
        assert_ok(insitu_buffer_create(test_device, INSITU_MEMORY_DEVICE, images[i].size,
                                       &views[i].buffer));
        assert_ok(insitu_buffer_upload(views[i].buffer, 0, images[i].bytes, images[i].size));
        want[i] = malloc(images[i].size + 1);
        assert_non_null(want[i]);
        assert_ok(insitu_buffer_download(views[i].buffer, 0, want[i], images[i].size));
    }
    insitu_status status = insitu_run_pipeline(test_device, pipeline, views, views + inputs, 1,
                                               params, INSITU_OWN_STREAM);
    if (status == INSITU_OK)
        status = evaluate_plainly(pipeline, images, count, params, want);
    for (size_t i = 0; i < count; i++) {
        if (status == INSITU_OK && i >= inputs) {
            assert_ok(insitu_buffer_download(views[i].buffer, 0, images[i].bytes, images[i].size));
            status = compare(&images[i], want[i], i - inputs);
        }
        insitu_buffer_destroy(views[i].buffer);
        free(want[i]);
    }
    return status;
}

raster filtered(const insitu_pipeline *pipeline, const raster *input, arrangement how,
                const insitu_pipeline_params *params)
{
    raster images[INSITU_PIPE_MAX_ARRAYS] = {*input};
    make_outputs(pipeline, images, how, params);
    assert_ok(run_checked(pipeline, images, params));
    return images[1];
}

bool device_is_gpu(void)
{
    insitu_device_info info = {sizeof info};
    assert_ok(insitu_device_describe(test_device, &info));
    return info.kind != INSITU_DEVICE_CPU;
}
