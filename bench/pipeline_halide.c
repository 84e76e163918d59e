#include "pipeline_halide.h"

#include "harness.h"

#include <stdlib.h>
#include <string.h>

#ifndef WITH_HALIDE

const char *halide_version(void)
{
    return "absent";
}

halide_times halide_time(const char *name, const insitu_device_info *device, const picture *input,
                         const picture *expected)
{
    (void)name, (void)device, (void)input, (void)expected;
    return (halide_times){.best_schedule = "Halide was not built"};
}

#else

#include <HalideRuntime.h>

typedef int halide_filter(halide_buffer_t *input, halide_buffer_t *output);
const struct halide_device_interface_t *halide_cuda_device_interface(void);

#define CANDIDATE(function, ...) halide_filter function;
#include <candidates.inc>
#undef CANDIDATE

typedef struct candidate {
    halide_filter *function;
    const char *name;
    const char *target;
    const char *schedule;
} candidate;

static const candidate candidates[] = {
#define CANDIDATE(...) {__VA_ARGS__},
#include <candidates.inc>
    {NULL},
};

typedef struct halide_job {
    const candidate *chosen;
    bool on_gpu;
    halide_dimension_t shapes[2][3];
    halide_buffer_t input;
    halide_buffer_t output;
} halide_job;

#define TEXT(number) #number
#define TEXT_OF(macro) TEXT(macro)

const char *halide_version(void)
{
    return TEXT_OF(HALIDE_VERSION_MAJOR) "." TEXT_OF(HALIDE_VERSION_MINOR);
}

static void check(int result)
{
    if (result != 0)
        bench_die("Halide: error %d", result);
}

static halide_buffer_t buffer_like(const picture *image, halide_dimension_t *shape, bool on_gpu)
{
    shape[0] = (halide_dimension_t){0, image->width, 3};
    shape[1] = (halide_dimension_t){0, image->height, 3 * image->width};
    shape[2] = (halide_dimension_t){0, 3, 1};
    halide_buffer_t buffer = {.host = aligned_alloc(64, picture_size(image)),
                              .type = {halide_type_uint, 8, 1},
                              .dimensions = 3,
                              .dim = shape};
    if (!buffer.host)
        bench_die("out of memory");
    if (on_gpu)
        check(halide_device_malloc(NULL, &buffer, halide_cuda_device_interface()));
    return buffer;
}

static void release(halide_buffer_t *buffer)
{
    if (buffer->device)
        check(halide_device_free(NULL, buffer));
    free(buffer->host);
}

static void run(void *context)
{
    halide_job *job = context;
    check(job->chosen->function(&job->input, &job->output));
    if (job->on_gpu)
        check(halide_device_sync(NULL, &job->output));
}

static void compare(halide_job *job, const picture *expected)
{
    check(halide_copy_to_host(NULL, &job->output));
    const int tolerance = strcmp(job->chosen->name, "sharpen") != 0;
    const size_t size = picture_size(expected);
    for (size_t i = 0; i < size; i++)
        if (abs(job->output.host[i] - expected->rgb[i]) > tolerance)
            bench_die("%s, %s: sample %zu is %d from Halide and %d from insitu", job->chosen->name,
                      job->chosen->schedule, i, job->output.host[i], expected->rgb[i]);
}

halide_times halide_time(const char *name, const insitu_device_info *device, const picture *input,
                         const picture *expected)
{
    halide_job job = {.on_gpu = device->kind == INSITU_DEVICE_CUDA};
    job.input = buffer_like(input, job.shapes[0], job.on_gpu);
    job.output = buffer_like(expected, job.shapes[1], job.on_gpu);
    memcpy(job.input.host, input->rgb, picture_size(input));
    job.input.flags = job.on_gpu ? halide_buffer_flag_host_dirty : 0;
    halide_set_num_threads(job.on_gpu ? 1 : (int)device->processors);
    halide_reuse_device_allocations(NULL, true);

    halide_times times = {.best_schedule = ""};
    for (job.chosen = candidates; job.chosen->function; job.chosen++) {
        if (strcmp(job.chosen->name, name) != 0 ||
            strcmp(job.chosen->target, job.on_gpu ? "cuda" : device->architecture) != 0)
            continue;
        const double time = bench_time_ms(run, &job);
        compare(&job, expected);
        printf("    Halide's %s, %s: %.4f ms\n", name, job.chosen->schedule, time);
        if (strcmp(job.chosen->schedule, "tutorial") == 0)
            times.tutorial_ms = time;
        if (times.best_ms == 0 || time < times.best_ms)
            times = (halide_times){times.tutorial_ms, time, job.chosen->schedule};
    }
    release(&job.input);
    release(&job.output);
    return times;
}

#endif
