/* Every operation at offsets over 4 GiB. With INSITU_TEST_VAST=1, which needs 40 GiB of memory,
 * also on inputs and outputs that fill more than that. */
#include "support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define GIB (INT64_C(1) << 30)
#define ROOM (7 * GIB)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static insitu_device *device;
static insitu_buffer *source, *target; /* of ROOM bytes each */
static insitu_pipeline *blur;

typedef enum operation {
    JPEG,
    HT,
    CLASSIC,
    PIPELINE,
    MEL,
} operation;

static void unmap(void *memory)
{
    munmap(memory, ROOM);
}

static void give_up(const char *reason)
{
    print_message("skipped: %s\n", reason);
    fflush(stdout);
    _Exit(getenv("INSITU_TEST_REQUIRE") ? EXIT_FAILURE : TEST_SKIPPED);
}

/* On the CPU, only the pages that are touched take memory. */
static insitu_buffer *make_room(void)
{
    insitu_buffer *buffer;
    if (strcmp(test_device_name(), "cpu") != 0) {
        const insitu_status status =
            insitu_buffer_create(device, INSITU_MEMORY_DEVICE, ROOM, &buffer);
        if (status == INSITU_E_MEMORY)
            give_up(insitu_error_message());
        assert_ok(status);
        return buffer;
    }
    void *memory = mmap(NULL, ROOM, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        give_up("this system will not map 7 GiB");
    if (!getenv("INSITU_TEST_VAST"))
        madvise(memory, ROOM, MADV_NOHUGEPAGE);
    assert_ok(insitu_buffer_wrap(
        device, INSITU_WRAP(.pointer = memory, .size = ROOM, .release = unmap, .user = memory),
        &buffer));
    return buffer;
}

static uint8_t *download(insitu_buffer *buffer, uint64_t offset, uint64_t size)
{
    uint8_t *bytes = malloc(size);
    assert_non_null(bytes);
    assert_ok(insitu_buffer_download(buffer, offset, bytes, size));
    return bytes;
}

/* Leaves the files at the start of `target`, and returns their size. */
static uint64_t encode(operation which, const insitu_view *image, bool in_bands)
{
    insitu_output *output;
    const uint64_t count = image->count ? (uint64_t)image->count : 1;
    assert_ok(insitu_output_create(device, INSITU_OUTPUT(.count = count, .data = target), &output));
    const uint32_t mcus_in_a_row = (uint32_t)(image->width + 7) / 8;
    if (which == JPEG)
        assert_ok(insitu_run_jpeg(device, image, 1,
                                  INSITU_JPEG(.quality = 100, .subsampling = 444,
                                              .restart_interval = in_bands ? mcus_in_a_row : 0),
                                  output, INSITU_OWN_STREAM));
    else
        assert_ok(insitu_run_j2k(
            device, image, 1,
            INSITU_J2K(.coder = which == HT ? INSITU_J2K_HT : INSITU_J2K_CLASSIC,
                       .tile = {0, in_bands ? 64 : 0}, .levels = 2, .block = {64, 16}),
            output, INSITU_OWN_STREAM));
    insitu_result last;
    assert_ok(insitu_output_get_results(output, count - 1, 1, &last));
    insitu_output_destroy(output);
    return last.offset + last.length;
}

static void transform(operation which, const insitu_view *input, const insitu_view *output)
{
    if (which == MEL)
        assert_ok(insitu_run_mel(device, input, 1, INSITU_MEL(.bands = (uint32_t)output->height),
                                 output, 1, INSITU_OWN_STREAM));
    else
        assert_ok(insitu_run_pipeline(device, blur, input, output, 1, NULL, INSITU_OWN_STREAM));
}

/* Few samples, far apart */

enum {
    PACKED,
    FAR_START,
    FAR_COLUMNS,
    FAR_ROWS,
    FAR_ROWS_UPWARD,
    FAR_CHANNELS,
    FAR_ITEMS,
    SPREAD_COUNT
};

static int64_t far_stride(int64_t extent)
{
    return extent > 1 ? 5 * GIB / (extent - 1) / 64 * 64 : 5 * GIB;
}

/* `view` has every size set. */
static insitu_view spread(insitu_view view, insitu_buffer *buffer, int how)
{
    view.buffer = buffer;
    view.channel_stride = insitu_type_size(view.type);
    int64_t next = view.channel_stride;
    int64_t *strides[] = {&view.channel_stride, &view.x_stride, &view.y_stride, &view.item_stride};
    const int64_t extents[] = {view.channels, view.width, view.height, view.count};
    const bool far[] = {how == FAR_CHANNELS, how == FAR_COLUMNS,
                        how == FAR_ROWS || how == FAR_ROWS_UPWARD, how == FAR_ITEMS};
    for (size_t axis = 0; axis < COUNT_OF(strides); axis++) {
        *strides[axis] = far[axis] ? far_stride(extents[axis]) : next;
        next *= far[axis] ? 1 : extents[axis];
    }
    view.offset = how == FAR_START ? 5 * GIB : 0;
    if (how == FAR_ROWS_UPWARD) {
        view.offset = (uint64_t)(view.y_stride * (view.height - 1));
        view.y_stride = -view.y_stride;
    }
    return view;
}

/* Moves the samples between packed memory and the view, in which they lie in one run for each step
 * along the far axis. Returns their size. */
static size_t move_samples(const insitu_view *view, uint8_t *packed, bool upload)
{
    static uint8_t run[1 << 15];
    const int64_t strides[] = {view->channel_stride, view->x_stride, view->y_stride,
                               view->item_stride};
    const int64_t extents[] = {view->channels, view->width, view->height, view->count};
    int64_t size = insitu_type_size(view->type), piece = size, steps = 1, stride = 0;
    for (size_t axis = 0; axis < COUNT_OF(strides); axis++) {
        if (llabs(strides[axis]) > (int64_t)sizeof run) {
            piece = size;
            steps = extents[axis];
            stride = strides[axis];
        }
        size *= extents[axis];
    }
    const int64_t length = size / steps;
    for (int64_t step = 0; step < steps; step++) {
        const uint64_t offset = view->offset + (uint64_t)(step * stride);
        if (!upload)
            assert_ok(insitu_buffer_download(view->buffer, offset, run, length));
        for (int64_t at = 0; at < length; at += piece) {
            uint8_t *other = packed + at * steps + step * piece;
            memcpy(upload ? run + at : other, upload ? other : run + at, piece);
        }
        if (upload)
            assert_ok(insitu_buffer_upload(view->buffer, offset, run, length));
    }
    return (size_t)size;
}

static void check_spread(operation which, const insitu_view *in, const insitu_view *out)
{
    static uint8_t samples[1 << 15], results[2][1 << 16];
    for (int how = FAR_START; how < SPREAD_COUNT; how++) {
        size_t sizes[2];
        /* New samples each time, so that a wrong address cannot find the right ones. */
        test_random_bytes(&(uint64_t){(uint64_t)how}, samples, sizeof samples);
        for (int far = 1; far >= 0; far--) {
            const insitu_view input = spread(*in, source, far ? how : PACKED);
            move_samples(&input, samples, true);
            if (out) {
                const insitu_view output = spread(*out, target, far ? how : PACKED);
                transform(which, &input, &output);
                sizes[far] = move_samples(&output, results[far], false);
            } else {
                sizes[far] = encode(which, &input, false);
                assert_in_range(sizes[far], 1, sizeof *results);
                assert_ok(insitu_buffer_download(target, 0, results[far], sizes[far]));
            }
        }
        assert_int_equal(sizes[0], sizes[1]);
        assert_memory_equal(results[0], results[1], sizes[0]);
    }
}

static void images_far_apart(void **state)
{
    (void)state;
    const insitu_view *image = INSITU_VIEW(.width = 80, .height = 18, .channels = 3, .count = 2);
    for (operation which = JPEG; which <= PIPELINE; which++)
        check_spread(which, image, which == PIPELINE ? image : NULL);
}

static void audio_far_apart(void **state)
{
    (void)state;
    check_spread(
        MEL, INSITU_VIEW(.type = INSITU_I16, .width = 480, .height = 1, .channels = 1, .count = 2),
        INSITU_VIEW(.type = INSITU_F32, .width = 3, .height = 80, .channels = 1, .count = 2));
}

/* Vast inputs. They repeat, so a small one tells what the output must be. */

enum {
    BAND_WIDTH = 65024,
    BAND_ROWS = 64,
    BAND_BYTES = BAND_WIDTH * BAND_ROWS * 3,
    BAND_COUNT = 350
};

static void fill_source(uint64_t period)
{
    if (!getenv("INSITU_TEST_VAST"))
        skip();
    uint8_t *noise = test_malloc(period);
    test_random_bytes(&(uint64_t){1}, noise, period);
    assert_ok(insitu_buffer_upload(source, 0, noise, period));
    test_free(noise);
    for (uint64_t filled = period; filled < 5 * GIB; filled *= 2)
        assert_ok(insitu_buffer_copy(source, filled, source, 0,
                                     2 * filled < 5 * GIB ? filled : 5 * GIB - filled));
}

/* Apart from a few bytes, such as heights and serial numbers. */
static void assert_target_has(uint64_t offset, const uint8_t *want, uint64_t size, uint64_t allowed)
{
    uint8_t *got = download(target, offset, size);
    uint64_t differences = 0;
    for (uint64_t i = 0; i < size; i++)
        differences += got[i] != want[i];
    free(got);
    assert_in_range(differences, 0, allowed);
}

static insitu_view bands(insitu_buffer *buffer, int64_t count)
{
    return *INSITU_VIEW(.buffer = buffer, .width = BAND_WIDTH, .height = count * BAND_ROWS,
                        .channels = 3);
}

static void check_vast_file(operation which)
{
    fill_source(BAND_BYTES);
    /* One band would not do: a small image can get another header. */
    const insitu_view images[] = {bands(source, 2), bands(source, 3), bands(source, BAND_COUNT)};
    const uint64_t first = encode(which, &images[0], true);
    const uint64_t period = encode(which, &images[1], true) - first;
    uint8_t *want = download(target, 0, first + period);
    const uint64_t size = encode(which, &images[2], true);
    assert_int_equal(size, first + (BAND_COUNT - 2) * period);
    assert_true(size > 4 * GIB);
    assert_target_has(0, want, first, 4);
    for (uint64_t at = first; at < size; at += period)
        assert_target_has(at, want + first, period, 4);
    free(want);
}

static void vast_jpeg(void **state)
{
    (void)state;
    check_vast_file(JPEG);
}

static void vast_ht(void **state)
{
    (void)state;
    check_vast_file(HT);
}

static void vast_classic(void **state)
{
    (void)state;
    check_vast_file(CLASSIC);
}

static void vast_pipeline(void **state)
{
    (void)state;
    fill_source(BAND_BYTES);
    const insitu_view small[] = {bands(source, 3), bands(target, 3)};
    const insitu_view vast[] = {bands(source, BAND_COUNT), bands(target, BAND_COUNT)};
    transform(PIPELINE, &small[0], &small[1]);
    uint8_t *want = download(target, 0, UINT64_C(3) * BAND_BYTES);
    transform(PIPELINE, &vast[0], &vast[1]);
    for (uint64_t band = 0; band < BAND_COUNT; band++) {
        const size_t like = (band > 0) + (band == BAND_COUNT - 1);
        assert_target_has(band * BAND_BYTES, want + like * BAND_BYTES, BAND_BYTES, 0);
    }
    free(want);
}

static void vast_mel(void **state)
{
    (void)state;
    const int64_t period = 10000, band_count = 96, periods[] = {3, 1250};
    const uint64_t period_bytes = period * band_count * sizeof(float);
    fill_source(period * INSITU_MEL_HOP * sizeof(int16_t));
    uint8_t *want = NULL;
    for (size_t i = 0; i < COUNT_OF(periods); i++) {
        const int64_t frames = periods[i] * period;
        transform(MEL,
                  INSITU_VIEW(.buffer = source, .type = INSITU_I16, .offset = GIB,
                              .width = frames * INSITU_MEL_HOP),
                  INSITU_VIEW(.buffer = target, .type = INSITU_F32, .width = frames,
                              .height = band_count, .x_stride = band_count * 4, .y_stride = 4));
        want = want ? want : download(target, 0, 3 * period_bytes);
    }
    for (int64_t i = 0; i < periods[1]; i++) {
        const size_t like = (i > 0) + (i == periods[1] - 1);
        assert_target_has(i * period_bytes, want + like * period_bytes, period_bytes, 0);
    }
    free(want);
}

int main(int argc, char **argv)
{
    static const char text[] =
        "pipe 1\ninput in(x, y, c): u8, edge repeat\noutput out(x, y, c): u8\n"
        "across(x, y, c) = in(x - 1, y, c) / 2 + in(x + 1, y, c) / 2\n"
        "out(x, y, c) = across(x, y - 1, c) / 2 + across(x, y + 1, c) / 2\n";
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(images_far_apart), cmocka_unit_test(audio_far_apart),
        cmocka_unit_test(vast_jpeg),        cmocka_unit_test(vast_ht),
        cmocka_unit_test(vast_pipeline),    cmocka_unit_test(vast_mel),
        cmocka_unit_test(vast_classic),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    device = test_open_device(NULL);
    source = make_room();
    target = make_room();
    assert_ok(insitu_pipeline_parse(text, sizeof text - 1, NULL, &blur));
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    insitu_pipeline_destroy(blur);
    insitu_buffer_destroy(source);
    insitu_buffer_destroy(target);
    insitu_device_close(device);
    return failures > 0;
}
