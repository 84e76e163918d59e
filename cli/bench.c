/* Replays all the inputs as one submission, with their samples already on the device. */
#include "cli/batch.h"
#include "cli/console.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_RUNS 5
#define MOST_RUNS 10000
#define MEASURE_SECONDS 0.5
#define WARM_UP_SECONDS 0.05

static int compare_seconds(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

typedef struct timing {
    size_t runs;
    double median;
    double least;
} timing;

static insitu_status time_replays(insitu_sequence *sequence, uint64_t runs, timing *result)
{
    size_t most = runs ? (size_t)runs : MOST_RUNS, count = 0;
    double *seconds = calloc(most, sizeof *seconds);
    if (!seconds)
        return insitu_fail(INSITU_E_MEMORY, "out of memory");
    insitu_status status;
    double start = now_seconds();
    do
        status = insitu_sequence_run(sequence, INSITU_OWN_STREAM);
    while (status == INSITU_OK && now_seconds() - start < WARM_UP_SECONDS);

    for (double spent = 0; status == INSITU_OK && count < most; spent += seconds[count++]) {
        if (!runs && count >= LEAST_RUNS && spent >= MEASURE_SECONDS)
            break;
        start = now_seconds();
        status = insitu_sequence_run(sequence, INSITU_OWN_STREAM);
        seconds[count] = now_seconds() - start;
    }
    if (status == INSITU_OK) {
        qsort(seconds, count, sizeof *seconds, compare_seconds);
        *result = (timing){count, (seconds[(count - 1) / 2] + seconds[count / 2]) / 2, seconds[0]};
    }
    free(seconds);
    return status;
}

static void print_result(const job *work, payload *const *payloads, size_t count,
                         const insitu_sequence *sequence, uint64_t output_bytes, timing times)
{
    uint64_t input_bytes = 0;
    for (size_t i = 0; i < count; i++)
        input_bytes += payloads[i]->samples.size;
    residency each_run = {0};
    residency_add(&each_run, sequence);

    json out = {0};
    json_open(&out, NULL, '{');
    job_print_heading(work, &out);
    json_count(&out, "items", count);
    json_count(&out, "input_bytes", input_bytes);
    json_count(&out, "output_bytes", output_bytes);
    json_count(&out, "runs", times.runs);
    json_milliseconds(&out, "median_ms", times.median);
    json_milliseconds(&out, "min_ms", times.least);
    residency_print(&each_run, &out);
    json_close(&out, '}');
}

static int measure(job *work, payload *const *payloads, size_t count, uint64_t runs)
{
    insitu_sequence *sequence;
    insitu_output *output = NULL;
    timing times = {0};
    uint64_t output_bytes = 0;
    insitu_status status = insitu_sequence_create(work->devices->handle, NULL, &sequence);
    if (status == INSITU_OK)
        status = batch_run(work, work->devices, sequence, payloads, count, true, &output);
    if (status == INSITU_OK)
        status = time_replays(sequence, runs, &times);
    for (size_t i = 0; i < count && status == INSITU_OK; i++) {
        insitu_result result = {0};
        status = insitu_output_get_results(output, i, 1, &result);
        output_bytes += result.length;
    }
    if (status == INSITU_OK)
        print_result(work, payloads, count, sequence, output_bytes, times);
    else
        console_say("%s", insitu_error_message());
    insitu_sequence_destroy(sequence);
    insitu_output_destroy(output);
    return status == INSITU_OK ? EXIT_DONE : EXIT_FAILED;
}

int job_bench(job *work, uint64_t runs)
{
    if (strchr(work->settings.device, ',')) {
        console_say("bench times one device at a time");
        return EXIT_USAGE;
    }
    int status = job_open_devices(work, work->settings.device);
    if (status != EXIT_DONE)
        return status;
    payload *storage = calloc(work->task_count, sizeof *storage);
    payload **payloads = calloc(work->task_count, sizeof(payload *));
    if (!storage || !payloads) {
        free(storage);
        free(payloads);
        return out_of_memory();
    }
    size_t count = 0;
    for (size_t i = 0; i < work->task_count; i++)
        if (work->tasks[i].state == TASK_PENDING && task_load(work, &work->tasks[i], &storage[i]))
            payloads[count++] = &storage[i];
    status = count > 0 ? measure(work, payloads, count, runs) : EXIT_FAILED;
    for (size_t i = 0; i < work->task_count; i++)
        payload_release(&storage[i]);
    free(storage);
    free(payloads);
    return status;
}
