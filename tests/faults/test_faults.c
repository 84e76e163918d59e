/* Fails each host allocation and each driver call of every operation in turn. */
#include "drivers.h"
#include "heap.h"
#include "jobs.h"

#include <inttypes.h>
#include <string.h>

typedef struct fault {
    const char *name;
    void (*fail_at)(int64_t n);
    bool (*has_failed)(void);
} fault;

/* Stays open, so that the driver starts once. */
static insitu_device *steady;

static bool is_on(const char *name)
{
    return strcmp(test_device_name(), name) == 0;
}

static int64_t things_held(void)
{
    return heap_blocks() + driver_blocks() + driver_objects();
}

static insitu_status open_and_run(insitu_device **device, job what, uint64_t *hash)
{
    insitu_status status =
        *device ? INSITU_OK
                : insitu_device_open_with(test_device_name(), INSITU_DEVICE(.threads = 2), device);
    return status != INSITU_OK ? status : run_job(*device, what, hash);
}

/* Starts with empty caches, so that call `n` is the same call each time. False if the job makes
 * fewer. */
static bool survives(const fault *how, int64_t n, job what, uint64_t expected, int *errors)
{
#define REQUIRE(condition, problem)                                                                \
    if (!(condition))                                                                              \
    fail_msg("%s in form %d, with %s %" PRId64 " failing: " problem " (%s: %s)",                   \
             job_kind_names[what.kind], what.form, how->name, n, insitu_status_name(status),       \
             insitu_error_message())

    const int64_t held = things_held();
    /* A new Vulkan device compiles a pipeline to see how it rounds, which takes too long. */
    insitu_device *device = is_on("vulkan") && what.kind >= JOB_PARSED_PIPELINE ? steady : NULL;
    uint64_t hash = 0;
    insitu_fail(INSITU_OK, "no message");
    how->fail_at(n);
    insitu_status status = open_and_run(&device, what, &hash);
    const bool failed = how->has_failed();
    how->fail_at(0);
    if (status != INSITU_OK) {
        ++*errors;
        REQUIRE(failed && (status == INSITU_E_MEMORY || (!device && status == INSITU_E_NO_DEVICE)),
                "the wrong status");
        REQUIRE(strcmp(insitu_error_message(), "no message") != 0, "no message");
        status = open_and_run(&device, what, &hash);
        REQUIRE(status == INSITU_OK, "the next call failed");
    }
    REQUIRE(hash == expected, "the wrong bytes");
    if (device != steady)
        insitu_device_close(device);
    insitu_device_trim(steady);
    REQUIRE(things_held() <= held, "a leak");
    return failed;
}

static void fail_each(const fault *how)
{
    for (job_kind kind = 0; kind < JOB_KIND_COUNT; kind++) {
        for (job_form form = 0; form < FORM_COUNT; form++) {
            /* The forms share most of their code, so on a slow device the kinds take turns. */
            if (test_is_slow() && form != (kind + 1) % FORM_COUNT &&
                (form != FORM_TO_HOST || is_on("vulkan")))
                continue;
            job what = {kind, form, .variant = kind + form};
            what.budget = least_job_budget(steady, what);
            uint64_t expected;
            assert_ok(run_job(steady, what, &expected));
            insitu_device_trim(steady);
            int errors = 0;
            int64_t n = 1;
            while (survives(how, n, what, expected, &errors))
                n++;
            assert_true(errors > 5);
        }
    }
}

static void any_allocation_may_fail(void **state)
{
    (void)state;
    fail_each(&(fault){"allocation", heap_fail_at, heap_has_failed});
}

static void any_driver_call_may_fail(void **state)
{
    (void)state;
    if (is_on("cpu"))
        skip();
    fail_each(&(fault){"driver call", driver_fail_at, driver_has_failed});
}

/* One sample, repeated along every axis, is an image of any size. */
static void vast_work_is_refused_before_it_is_planned(void **state)
{
    (void)state;
    static const char text[] = "pipe 1\ninput in(x, y): u8\noutput out(x, y): u8\n"
                               "f(x, y) = in(x, y)\n"
                               "out(x, y) = f(in.width - 1 - x, in.height - 1 - y) + f(x, y)\n"
                               "schedule cpu\nf.compute_root()\nschedule gpu\nf.compute_root()\n";
    const int64_t repeat = INSITU_STRIDE_REPEAT;
    insitu_view in = *INSITU_VIEW(.x_stride = repeat, .y_stride = repeat, .item_stride = repeat);
    insitu_view out = *INSITU_VIEW(.width = 1, .height = 1);
    insitu_output *output;
    insitu_pipeline *pipeline;
    assert_ok(insitu_buffer_create(steady, INSITU_MEMORY_DEVICE, 4, &in.buffer));
    assert_ok(insitu_output_create(steady, INSITU_OUTPUT(.capacity = 64, .count = 4096), &output));
    assert_ok(insitu_pipeline_parse(text, sizeof text - 1, NULL, &pipeline));
    out.buffer = insitu_output_data(output);

    in.width = in.height = INSITU_JPEG_MAX_SIDE;
    in.count = 4096;
    assert_fails(insitu_run_jpeg(steady, &in, 1, NULL, output, INSITU_OWN_STREAM), INSITU_E_LIMIT,
                 "blocks");
    in.count = 1;
    in.width = in.height = INSITU_J2K_MAX_SIDE;
    assert_fails(insitu_run_j2k(steady, &in, 1, NULL, output, INSITU_OWN_STREAM), INSITU_E_LIMIT,
                 "tiles");
    const insitu_j2k_params *one_tile =
        INSITU_J2K(.tile = {INSITU_J2K_MAX_SIDE, INSITU_J2K_MAX_SIDE});
    assert_fails(insitu_run_j2k(steady, &in, 1, one_tile, output, INSITU_OWN_STREAM),
                 INSITU_E_LIMIT, "too large");
    in.width = in.height = INSITU_PIPELINE_MAX_COORDINATE - 1;
    assert_fails(insitu_run_pipeline(steady, pipeline, &in, &out, 1, NULL, INSITU_OWN_STREAM),
                 INSITU_E_LIMIT, "too large");
    in.type = INSITU_I16;
    in.width = (INT64_C(1) << 32) + 1000; /* which 32 bits would take for 1,000 */
    in.height = 1;
    float *features;
    insitu_mel_shape shape = {sizeof shape};
    assert_fails(insitu_compute_mel(steady, &in, NULL, INSITU_OWN_STREAM, &features, &shape),
                 INSITU_E_LIMIT, NULL);
    insitu_pipeline_destroy(pipeline);
    insitu_output_destroy(output);
    insitu_buffer_destroy(in.buffer);
}

int main(int argc, char **argv)
{
    steady = open_watched_device(INSITU_DEVICE(.threads = 2), true);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_allocation_may_fail),
                                       cmocka_unit_test(any_driver_call_may_fail),
                                       cmocka_unit_test(vast_work_is_refused_before_it_is_planned)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    insitu_device_close(steady);
    return failures;
}
