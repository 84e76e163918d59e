/* The reference encoder against libjpeg-turbo, and its arithmetic against the definitions. */
#include "jpeg/arithmetic.h"
#include "jpeg/check.h"

#include <stdlib.h>

static void check_reference(picture_spec spec, const insitu_jpeg_params *params)
{
    job batch;
    job_init(&batch, test_device, &spec, 1, params);
    file got = reference_encode(batch.pictures, params);
    assert_true(same_file(batch.pictures, params, got, batch.files[0]));
    free(got.bytes);
    job_free(&batch);
}

static void random_images(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < (uint64_t)scaled(600, 60); seed++) {
        uint64_t random = seed;
        picture_spec spec = picture_random_spec(&random, 90, 70);
        insitu_jpeg_params params = random_params(&random, &spec, 1);
        check_reference(spec, &params);
    }
}

static void codes_that_need_limiting(void **state)
{
    (void)state;
    check_reference((picture_spec){512, 384, CONTENT_FADING, .color = INSITU_COLOR_GREY},
                    INSITU_JPEG(.quality = 100, .optimize = true));
}

static void reciprocals_divide_exactly(void **state)
{
    (void)state;
    for (uint32_t step = 1; step <= 255; step++) {
        for (int32_t value = -8192; value <= 8192; value++) {
            int32_t half = (value < 0 ? -4 : 4) * (int32_t)step;
            if (insitu_jpeg_quantise(value, step, insitu_jpeg_reciprocal(step)) !=
                (value + half) / (8 * (int32_t)step))
                fail_msg("%d with a step of %u", value, step);
        }
    }
}

int main(void)
{
    const struct CMUnitTest reference[] = {
        cmocka_unit_test(random_images),
        cmocka_unit_test(codes_that_need_limiting),
        cmocka_unit_test(reciprocals_divide_exactly),
    };
    test_device = test_open_device(NULL);
    test_oracle = libjpeg_encode;
    int failures = cmocka_run_group_tests(reference, NULL, NULL);
    insitu_device_close(test_device);
    return failures > 0;
}
