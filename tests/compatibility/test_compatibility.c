/* What the first release made of generated inputs. If this fails, mend the library, and leave the
 * tables and the files in version_1 as they are. JPEG 2000's table is in tests/j2k/test_format.c.
 */
#include "support/support.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WIDTH = 50,
    HEIGHT = 34,
    BYTES = 1 << 16
};

static insitu_device *device;
static insitu_buffer *noise;

static int differs(const char *what, size_t index, uint64_t hash, uint64_t pinned)
{
    if (hash != pinned)
        print_error("%s %zu: 0x%016" PRIX64 "\n", what, index, hash);
    return hash != pinned;
}

static void jpeg_files_keep_their_bytes(void **state)
{
    (void)state;
    static const insitu_metadata metadata = {sizeof metadata, 0, "profile", 7, "exif", 4};
    static const struct {
        uint64_t hash;
        insitu_view image;
        insitu_jpeg_params params;
    } cases[] = {
        {0x0C29DD10255B4E0A, {.channels = 3}, {0}},
        {0x1D0F82385B849120, {.channels = 1}, {.quality = 1}},
        {0x9EBF8DD5C916C728,
         {.channels = 4, .color = INSITU_COLOR_BGR},
         {.quality = 100, .subsampling = 444}},
        {0x349EEF5053530BCF,
         {.channels = 3},
         {.quality = 90, .subsampling = 422, .optimize = true}},
        {0xB6BFFAAA0A439C75,
         {.channels = 3},
         {.subsampling = 400, .restart_interval = 3, .metadata = &metadata}},
        {0xEBCCA05AB41CB84B, {.type = INSITU_U16, .channels = 3}, {0}},
        {0xE4E2AA42A74C5B1D,
         {.type = INSITU_I16, .range_min = -9000, .range_max = 20000},
         {.optimize = true}},
        {0xC50654ED79233CED,
         {.type = INSITU_F16, .channels = 3, .range_min = -1, .range_max = 1},
         {0}},
        {0xBF022CDEE14D0FB9, {.color = INSITU_COLOR_YCBCR_LIMITED}, {0}},
    };
    int changed = 0;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        insitu_view image = cases[i].image;
        insitu_jpeg_params params = cases[i].params;
        image.struct_size = sizeof image;
        params.struct_size = sizeof params;
        image.buffer = noise;
        image.width = WIDTH;
        image.height = HEIGHT;
        if (image.color == INSITU_COLOR_YCBCR_LIMITED)
            assert_ok(insitu_view_set_nv12(&image));
        void *file;
        size_t size;
        assert_ok(insitu_encode_jpeg(device, &image, &params, INSITU_OWN_STREAM, &file, &size));
        changed += differs("JPEG", i, test_hash(file, size), cases[i].hash);
        insitu_free(file);
    }
    assert_int_equal(changed, 0);
}

/* Each output has a part of one buffer, and the hash is of it all. */
static uint64_t hash_outputs(const insitu_pipeline *pipeline)
{
    insitu_view inputs[INSITU_PIPELINE_MAX_PORTS], outputs[INSITU_PIPELINE_MAX_PORTS];
    for (size_t i = 0; i < insitu_pipeline_port_count(pipeline, INSITU_PORT_INPUT); i++) {
        insitu_port_info port = {sizeof port};
        assert_ok(insitu_pipeline_port(pipeline, INSITU_PORT_INPUT, i, &port));
        inputs[i] =
            *INSITU_VIEW(.type = port.type, .buffer = noise, .offset = 64 * i, .width = WIDTH,
                         .height = HEIGHT, .channels = port.dimensions > 2 ? 3 : 1);
    }
    const size_t count = insitu_pipeline_port_count(pipeline, INSITU_PORT_OUTPUT);
    for (size_t i = 0; i < count; i++)
        outputs[i] = *INSITU_VIEW(.offset = 0);
    assert_ok(insitu_pipeline_output_shapes(pipeline, inputs, outputs, 1, NULL));
    insitu_buffer *result;
    assert_ok(insitu_buffer_create(device, INSITU_MEMORY_DEVICE, BYTES, &result));
    assert_ok(insitu_run_fill(device, (insitu_range){result, 0, BYTES}, 0, INSITU_OWN_STREAM));
    for (size_t i = 0; i < count; i++) {
        outputs[i].buffer = result;
        outputs[i].offset = i * (BYTES / INSITU_PIPELINE_MAX_PORTS);
    }
    assert_ok(insitu_run_pipeline(device, pipeline, inputs, outputs, 1, NULL, INSITU_OWN_STREAM));
    static uint8_t bytes[BYTES];
    assert_ok(insitu_buffer_download(result, 0, bytes, BYTES));
    insitu_buffer_destroy(result);
    return test_hash(bytes, BYTES);
}

static void version_1_pipelines_keep_their_results(void **state)
{
    (void)state;
    static const struct {
        uint64_t hash;
        const char *name;
    } files[] = {
        {0xBE933CBBB7E42C16, "blur"},     {0x151DF05A2734EF99, "demosaic"},
        {0xE86EEC78A1F2AD77, "language"}, {0xE7B000AA4B3C9111, "nv12"},
        {0xD832158289C2E886, "resize"},   {0xF312F9B5B0CE3E78, "sharpen"},
        {0xA90059ED4C934AC2, "sobel"},    {0x89DC528DBB8F4B1B, "tutorial"},
        {0xC49C42705ED98BD3, "unsharp"},  {0x3D80F725D8F5B6A8, "window_level"},
    };
    int changed = 0;
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        char path[sizeof VERSION_1 + 64];
        snprintf(path, sizeof path, "%s/%s.pipe", VERSION_1, files[i].name);
        insitu_pipeline *pipeline;
        assert_ok(insitu_pipeline_load(path, &pipeline));
        changed += differs(files[i].name, i, hash_outputs(pipeline), files[i].hash);
        insitu_pipeline_destroy(pipeline);
    }
    assert_int_equal(changed, 0);
}

int main(void)
{
    static uint8_t bytes[BYTES];
    uint64_t seed = 1;
    test_random_bytes(&seed, bytes, BYTES);
    device = test_open_device(NULL);
    if (insitu_buffer_create(device, INSITU_MEMORY_DEVICE, BYTES, &noise) != INSITU_OK ||
        insitu_buffer_upload(noise, 0, bytes, BYTES) != INSITU_OK)
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {cmocka_unit_test(jpeg_files_keep_their_bytes),
                                       cmocka_unit_test(version_1_pipelines_keep_their_results)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    insitu_buffer_destroy(noise);
    insitu_device_close(device);
    return failures;
}
