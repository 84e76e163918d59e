/* Each example, against the same idea written directly in C, and against the plain evaluator. */
#include "pipeline/check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FOR_EACH_SAMPLE(image)                                                                     \
    for (int64_t y = 0; y < (image).view.height; y++)                                              \
        for (int64_t x = 0; x < (image).view.width; x++)                                           \
            for (int64_t c = 0; c < (image).view.channels; c++)

/* Rounding in f32 may land on the other side of a half. */
#define ROUNDED 0.51

static void assert_near(const raster *image, int64_t x, int64_t y, int64_t c, double want,
                        double tolerance)
{
    double got = raster_value(image, x, y, c);
    if (fabs(got - fmin(fmax(want, 0), 255)) > tolerance)
        fail_msg("(%d, %d, %d) is %g, expected %g", (int)x, (int)y, (int)c, got, want);
}

static double repeated(const raster *image, int64_t x, int64_t y, int64_t c)
{
    x = x < 0 ? 0 : x < image->view.width ? x : image->view.width - 1;
    y = y < 0 ? 0 : y < image->view.height ? y : image->view.height - 1;
    return raster_value(image, x, y, c);
}

static double mirrored(const raster *image, int64_t x, int64_t y, int64_t c)
{
    int64_t right = image->view.width - 1;
    int64_t bottom = image->view.height - 1;
    return raster_value(image, right - llabs(right - llabs(x)), bottom - llabs(bottom - llabs(y)),
                        c);
}

static void finish(insitu_pipeline *pipeline, raster *input, raster *output)
{
    raster_free(input);
    raster_free(output);
    insitu_pipeline_destroy(pipeline);
}

static void sharpen_equals_halide(void **state)
{
    (void)state;
    insitu_pipeline *pipeline = load_example("sharpen");
    raster input = RASTER(INSITU_U8, 96, 37, 3, INTERLEAVED);
    FOR_EACH_SAMPLE (input)
        *(uint8_t *)raster_at(&input, x, y, c) =
            (uint8_t)(y < 4 ? x + 90 * c : x * x / 7 + y * (y + c) / 3 + 85 * c);
    for (uint32_t schedule = INSITU_SCHEDULE_FILE; schedule <= INSITU_SCHEDULE_AUTO; schedule++) {
        raster output =
            filtered(pipeline, &input, INTERLEAVED, INSITU_PIPELINE(.schedule = schedule));
        bool seen[256] = {0};
        FOR_EACH_SAMPLE (output) {
            double around = repeated(&input, x - 1, y, c) + repeated(&input, x + 1, y, c) +
                            repeated(&input, x, y - 1, c) + repeated(&input, x, y + 1, c);
            uint16_t sharp = (uint16_t)(int)(2 * raster_value(&input, x, y, c) - floor(around / 4));
            assert_near(&output, x, y, c, floor(pow(sharp / 255.0, 1.2) * 255), 0);
            seen[sharp < 255 ? sharp : 255] = true;
        }
        assert_null(memchr(seen, false, sizeof seen));
        assert_int_equal(raster_hash(&output),
                         0xA4DE940F); /* FNV-1a of what Halide 21.0.0 makes of this image */
        raster_free(&output);
    }
    raster_free(&input);
    insitu_pipeline_destroy(pipeline);
}

static double gaussian(const raster *image, int64_t x, int64_t y, int64_t c, double sigma)
{
    double sum = 0;
    double weights = 0;
    for (int j = -3; j <= 3; j++) {
        for (int i = -3; i <= 3; i++) {
            double weight = exp(-(i * i + j * j) / (2 * sigma * sigma));
            sum += weight * repeated(image, x + i, y + j, c);
            weights += weight;
        }
    }
    return sum / weights;
}

static void blur_is_gaussian(void **state)
{
    (void)state;
    insitu_pipeline *pipeline = load_example("blur");
    raster input = RASTER(INSITU_U8, 144, 21, 3, INTERLEAVED);
    const insitu_pipeline_value sigma = {"sigma", 0.9};
    raster output = filtered(pipeline, &input, INTERLEAVED,
                             INSITU_PIPELINE(.values = &sigma, .value_count = 1));
    FOR_EACH_SAMPLE (output)
        assert_near(&output, x, y, c, gaussian(&input, x, y, c, 0.9), ROUNDED);
    finish(pipeline, &input, &output);
}

static void unsharp_adds_what_a_blur_takes(void **state)
{
    (void)state;
    insitu_pipeline *pipeline = load_example("unsharp");
    raster input = RASTER(INSITU_U8, 45, 19, 3, PLANAR);
    raster output = filtered(pipeline, &input, PLANAR, NULL);
    FOR_EACH_SAMPLE (output)
        assert_near(&output, x, y, c,
                    2 * raster_value(&input, x, y, c) - gaussian(&input, x, y, c, 1.5), ROUNDED);
    finish(pipeline, &input, &output);
}

static double triangle(int64_t from, int64_t to, double step)
{
    return fmax(1 - fabs((double)from - (((double)to + 0.5) * step - 0.5)) / fmax(step, 1), 0);
}

static void resize_filters_with_a_triangle(void **state)
{
    (void)state;
    insitu_pipeline *pipeline = load_example("resize");
    raster input = RASTER(INSITU_U8, 48, 13, 3, INTERLEAVED);
    const double scales[] = {1.0 / 3, 0.75, 1.5};
    for (int i = 0; i < 3; i++) {
        const insitu_pipeline_value scale = {"scale", scales[i]};
        raster output = filtered(pipeline, &input, INTERLEAVED,
                                 INSITU_PIPELINE(.values = &scale, .value_count = 1));
        assert_int_equal(output.view.width, lround(48 * scales[i]));
        assert_int_equal(output.view.height, lround(13 * scales[i]));
        FOR_EACH_SAMPLE (output) {
            double sum = 0;
            double weights = 0;
            for (int64_t v = -4; v < 13 + 4; v++) {
                double down = triangle(v, y, 13.0 / (double)output.view.height);
                for (int64_t u = -4; down > 0 && u < 48 + 4; u++) {
                    double weight = down * triangle(u, x, 48.0 / (double)output.view.width);
                    sum += weight * repeated(&input, u, v, c);
                    weights += weight;
                }
            }
            assert_near(&output, x, y, c, sum / weights, ROUNDED);
        }
        raster_free(&output);
    }
    raster_free(&input);
    insitu_pipeline_destroy(pipeline);
}

static void sobel_measures_edges(void **state)
{
    (void)state;
    insitu_pipeline *pipeline = load_example("sobel");
    raster input = RASTER(INSITU_U8, 48, 17, 3, INTERLEAVED);
    FOR_EACH_SAMPLE (input)
        *(uint8_t *)raster_at(&input, x, y, c) /= 4; /* or most of the output would saturate */
    raster output = filtered(pipeline, &input, INTERLEAVED, NULL);
    FOR_EACH_SAMPLE (output) {
        double dx = 0;
        double dy = 0;
        for (int j = -1; j <= 1; j++) {
            for (int i = -1; i <= 1; i++) {
                double luma = floor((77 * mirrored(&input, x + i, y + j, 0) +
                                     150 * mirrored(&input, x + i, y + j, 1) +
                                     29 * mirrored(&input, x + i, y + j, 2) + 128) /
                                    256);
                dx += i * (2 - abs(j)) * luma;
                dy += j * (2 - abs(i)) * luma;
            }
        }
        assert_near(&output, x, y, c, hypot(dx, dy), ROUNDED);
    }
    finish(pipeline, &input, &output);
}

static void demosaic_averages_the_nearest_of_each_colour(void **state)
{
    (void)state;
    insitu_pipeline *pipeline = load_example("demosaic");
    raster input = RASTER(INSITU_U8, 48, 15, 1, INTERLEAVED);
    raster output = filtered(pipeline, &input, INTERLEAVED, NULL);
    FOR_EACH_SAMPLE (output) {
        int reach = x % 2 + y % 2 != c;
        double sum = 0;
        int count = 0;
        for (int64_t v = y - reach; v <= y + reach; v++) {
            for (int64_t u = x - reach; u <= x + reach; u++) {
                sum += (u & 1) + (v & 1) == c ? mirrored(&input, u, v, 0) : 0;
                count += (u & 1) + (v & 1) == c;
            }
        }
        assert_near(&output, x, y, c, floor(sum / count + 0.5), 0);
    }
    finish(pipeline, &input, &output);
}

static void nv12_follows_bt709(void **state)
{
    (void)state;
    insitu_pipeline *pipeline = load_example("nv12");
    raster images[3] = {RASTER(INSITU_U8, 48, 15, 1, INTERLEAVED),
                        RASTER(INSITU_U8, 24, 8, 2, INTERLEAVED)};
    make_outputs(pipeline, images, INTERLEAVED, NULL);
    assert_ok(run_checked(pipeline, images, NULL));
    FOR_EACH_SAMPLE (images[2]) {
        double luma = (raster_value(&images[0], x, y, 0) - 16) * 255 / 219;
        double cb = (raster_value(&images[1], x / 2, y / 2, 0) - 128) * 255 / 224;
        double cr = (raster_value(&images[1], x / 2, y / 2, 1) - 128) * 255 / 224;
        double red = luma + 2 * (1 - 0.2126) * cr;
        double blue = luma + 2 * (1 - 0.0722) * cb;
        double green = (luma - 0.2126 * red - 0.0722 * blue) / 0.7152;
        assert_near(&images[2], x, y, c, c == 0 ? red : c == 1 ? green : blue, ROUNDED);
    }
    raster_free(&images[2]);
    finish(pipeline, &images[0], &images[1]);
}

static void window_and_level_show_a_range(void **state)
{
    (void)state;
    insitu_pipeline *pipeline = load_example("window_level");
    raster input = RASTER(INSITU_U16, 64, 32, 1, INTERLEAVED);
    FOR_EACH_SAMPLE (input)
        *(uint16_t *)raster_at(&input, x, y, c) = (uint16_t)(64 * y + x);
    const insitu_pipeline_value lungs[] = {{"level", -600}, {"window", 1500}};
    raster output =
        filtered(pipeline, &input, INTERLEAVED, INSITU_PIPELINE(.values = lungs, .value_count = 2));
    FOR_EACH_SAMPLE (output)
        assert_near(&output, x, y, c, (raster_value(&input, x, y, c) - 1024 + 1350) * 255 / 1500,
                    ROUNDED);
    finish(pipeline, &input, &output);
}

static void the_tutorial_blurs_with_a_box(void **state)
{
    (void)state;
    insitu_pipeline *pipeline = load_example("tutorial");
    raster input = RASTER(INSITU_U8, 80, 35, 3, INTERLEAVED);
    raster output = filtered(pipeline, &input, INTERLEAVED, NULL);
    FOR_EACH_SAMPLE (output) {
        double sum = 0;
        for (int i = 0; i < 9; i++)
            sum += repeated(&input, x + i % 3 - 1, y + i / 3 - 1, c);
        assert_near(&output, x, y, c, sum / 9, 0.5);
    }
    finish(pipeline, &input, &output);
}

int run_example_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sharpen_equals_halide),
        cmocka_unit_test(blur_is_gaussian),
        cmocka_unit_test(unsharp_adds_what_a_blur_takes),
        cmocka_unit_test(resize_filters_with_a_triangle),
        cmocka_unit_test(sobel_measures_edges),
        cmocka_unit_test(demosaic_averages_the_nearest_of_each_colour),
        cmocka_unit_test(nv12_follows_bt709),
        cmocka_unit_test(window_and_level_show_a_range),
        cmocka_unit_test(the_tutorial_blurs_with_a_box),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
