/* Whole files from every instruction set and several thread counts, against the reference. */
#include "jpeg/check.h"

static const char *const architectures[] = {"scalar", "avx2", "avx512", "neon"};
static const uint32_t thread_counts[] = {1, 2, 3, 8};

#define MOST_DEVICES (COUNT_OF(architectures) * COUNT_OF(thread_counts))
static insitu_device *devices[MOST_DEVICES];
static size_t device_count;

static void open_devices(void)
{
    for (size_t i = 0; i < MOST_DEVICES; i++) {
        const insitu_device_params *params =
            INSITU_DEVICE(.architecture = architectures[i / COUNT_OF(thread_counts)],
                          .threads = thread_counts[i % COUNT_OF(thread_counts)]);
        insitu_status status = insitu_device_open_with("cpu", params, &devices[device_count]);
        if (status != INSITU_E_UNSUPPORTED)
            assert_ok(status);
        device_count += status == INSITU_OK;
        if (params->threads == 1)
            print_message("%s: %s\n", params->architecture,
                          status == INSITU_OK ? "tested" : "not on this processor");
    }
}

static void check_everywhere(const picture_spec *specs, size_t count,
                             const insitu_jpeg_params *params)
{
    job batch;
    job_init(&batch, devices[0], specs, count, params);
    for (size_t device = 0; device < device_count; device++) {
        for (size_t i = 0; i < count; i++) {
            picture_upload(&batch.pictures[i], devices[device]);
            batch.views[i] = batch.pictures[i].view;
        }
        job_check(&batch, devices[device]);
    }
    job_free(&batch);
}

static void random_images(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < (uint64_t)scaled(250, 80); seed++) {
        uint64_t random = seed;
        picture_spec spec = picture_random_spec(&random, seed % 2 ? 700 : 100, scaled(120, 60));
        insitu_jpeg_params params = random_params(&random, &spec, 1);
        check_everywhere(&spec, 1, &params);
    }
}

static void random_batches(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < (uint64_t)scaled(8, 2); seed++) {
        uint64_t random = ~seed;
        picture_spec specs[40];
        for (size_t i = 0; i < COUNT_OF(specs); i++)
            specs[i] = picture_random_spec(&random, i % 8 ? 40 : 400, i % 8 ? 40 : 150);
        insitu_jpeg_params params = random_params(&random, specs, COUNT_OF(specs));
        check_everywhere(specs, COUNT_OF(specs), &params);
    }
}

/* Many tiles, whose seams fall at every bit, in FF bytes, and on or off the ends of intervals. */
static void seams_between_tiles(void **state)
{
    (void)state;
    static const uint32_t intervals[] = {0, 0, 1, 100, 700, 1031};
    static const content shown[] = {CONTENT_WAVES, CONTENT_BLACK_AND_WHITE, CONTENT_MID_GREY,
                                    CONTENT_SCENE, CONTENT_EXTREMES};
    for (uint32_t round = 0; round < (uint32_t)scaled(15, 5); round++)
        check_everywhere(
            &(picture_spec){scaled(1001, 601), scaled(403, 243), shown[round % 5], .seed = round},
            1,
            INSITU_JPEG(.quality = round % 5 ? 100 : 80, .optimize = round / 2 % 2,
                        .subsampling = all_subsamplings[round % 4],
                        .restart_interval = intervals[round % 6]));
}

int main(void)
{
    const struct CMUnitTest whole_files[] = {
        cmocka_unit_test(random_images),
        cmocka_unit_test(random_batches),
        cmocka_unit_test(seams_between_tiles),
    };
    test_oracle = reference_encode;
    open_devices();
    int failures = cmocka_run_group_tests(whole_files, NULL, NULL);
    for (size_t i = 0; i < device_count; i++)
        insitu_device_close(devices[i]);
    return failures > 0;
}
