#include "harness.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WARM_UP_MS 30.0
#define MEASURE_MS 120.0
#define FEWEST_RUNS 7
#define SLOW_MS 1000.0
#define FEWEST_SLOW_RUNS 3
#define MOST_RUNS 2000
#define COPY_ALIGNMENT 256
#define MOST_STEPS 16
#define STEP_RUNS 9

bench_options bench_parse(int argc, char **argv)
{
    bench_options options = {.only = "", .peers = true};
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--no-peers") == 0)
            options.peers = false;
        else if (strcmp(argv[i], "--only") == 0 && i + 1 < argc)
            options.only = argv[++i];
        else if (argv[i][0] != '-' && !options.photos)
            options.photos = argv[i];
        else
            bench_die("unexpected argument %s", argv[i]);
    }
    if (!options.photos)
        bench_die("usage: %s PHOTOS [--only TEXT] [--no-peers]", argv[0]);
    return options;
}

bool bench_wanted(const bench_options *options, const char *row)
{
    return strstr(row, options->only) != NULL;
}

void bench_die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

void *bench_allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        bench_die("out of memory");
    return memory;
}

double bench_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double bench_median(double *times, size_t count)
{
    qsort(times, count, sizeof *times, compare_times);
    return times[count / 2];
}

static bool wants_another_run(size_t count, double spent_ms)
{
    return spent_ms < MEASURE_MS || count < (spent_ms < SLOW_MS ? FEWEST_RUNS : FEWEST_SLOW_RUNS);
}

double bench_time_ms(void (*work)(void *context), void *context)
{
    for (double end = bench_now_ms() + WARM_UP_MS; work(context), bench_now_ms() < end;)
        continue;
    double times[MOST_RUNS];
    size_t count = 0;
    double began = bench_now_ms();
    while (count < MOST_RUNS && wants_another_run(count, bench_now_ms() - began)) {
        double start = bench_now_ms();
        work(context);
        times[count++] = bench_now_ms() - start;
    }
    return bench_median(times, count);
}

typedef struct copy_job {
    insitu_device *device;
    insitu_range to;
    insitu_range from;
} copy_job;

static void run_copy(void *context)
{
    const copy_job *job = context;
    BENCH_OK(insitu_run_copy(job->device, job->to, job->from, INSITU_OWN_STREAM));
}

static double time_copy(insitu_device *device, uint64_t bytes)
{
    insitu_buffer *buffer;
    BENCH_OK(insitu_buffer_create(device, INSITU_MEMORY_DEVICE, 2 * bytes, &buffer));
    copy_job job = {device, {buffer, 0, bytes}, {buffer, bytes, bytes}};
    BENCH_OK(insitu_run_fill(device, job.from, 1, INSITU_OWN_STREAM));
    double time = bench_time_ms(run_copy, &job);
    insitu_buffer_destroy(buffer);
    return time;
}

double bench_copy_ms(insitu_device *device, uint64_t bytes)
{
    bytes = (bytes + COPY_ALIGNMENT - 1) / COPY_ALIGNMENT * COPY_ALIGNMENT;
    insitu_device_info info = {sizeof info}, twin_info = {sizeof twin_info};
    BENCH_OK(insitu_device_describe(device, &info));
    /* The CPU copies on one thread, which is no limit for several. */
    if (info.kind == INSITU_DEVICE_CPU && info.processors > 1)
        return 0;
    /* Vulkan's copy engine is slower than a kernel, so CUDA's copy on the same card is the limit.
     */
    insitu_device *twin = NULL;
    if (info.kind == INSITU_DEVICE_VULKAN && insitu_device_open("cuda", &twin) == INSITU_OK)
        BENCH_OK(insitu_device_describe(twin, &twin_info));
    double time =
        time_copy(strcmp(info.description, twin_info.description) == 0 ? twin : device, bytes);
    insitu_device_close(twin);
    return time;
}

uint64_t bench_describe_steps(insitu_sequence *sequence, FILE *note)
{
    insitu_operation_report report = {sizeof report};
    BENCH_OK(insitu_sequence_report(sequence, 0, &report));
    size_t steps = report.step_count < MOST_STEPS ? report.step_count : MOST_STEPS;
    double times[MOST_STEPS][STEP_RUNS];
    size_t run = 0;
    for (double end = bench_now_ms() + SLOW_MS; run < STEP_RUNS && bench_now_ms() < end; run++) {
        BENCH_OK(insitu_sequence_run(sequence, INSITU_OWN_STREAM));
        for (size_t i = 0; i < steps; i++) {
            insitu_step_report step = {sizeof step};
            BENCH_OK(insitu_sequence_step_report(sequence, 0, i, &step));
            times[i][run] = (double)(step.end_ns - step.start_ns) / 1e3;
        }
    }
    fprintf(note, ", steps (us)");
    for (size_t i = 0; i < steps; i++)
        fprintf(note, " %.1f", bench_median(times[i], run));
    return report.scratch_bytes;
}
