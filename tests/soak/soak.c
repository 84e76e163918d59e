/* Mixed calls of every operation, in every form, from eight threads on one device. Checks each
 * result, and that memory stays flat.
 * Usage: INSITU_TEST_DEVICE=cuda soak [CALLS] */
#include "faults/drivers.h"
#include "faults/heap.h"
#include "faults/jobs.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    THREADS = 8,
    ROUNDS = 10,
    MOST_VARIANTS = 16, /* more plans than a device keeps */
    CALLS_FOR_EACH_TRIM = 2000,
    CALLS_TO_SETTLE = 50000
};
#define CACHE_BYTES (UINT64_C(32) << 20)
#define MOST_GROWTH (INT64_C(32) << 20)

static insitu_device *device;
static uint32_t variants;
static uint64_t calls_in_round;
static uint64_t expected[JOB_KIND_COUNT][MOST_VARIANTS];
static uint64_t budgets[JOB_KIND_COUNT][MOST_VARIANTS];
static atomic_int problems;

static void complain(job what, const char *problem)
{
    if (problems++ < 10)
        printf("%s in form %d, variant %" PRIu32 ": %s\n", job_kind_names[what.kind], what.form,
               what.variant, problem);
}

/* Only log-mel may differ between devices. */
static void find_expected(void)
{
    insitu_device *cpu;
    assert_ok(insitu_device_open_with("cpu", INSITU_DEVICE(.threads = 1), &cpu));
    for (job_kind kind = 0; kind < JOB_KIND_COUNT; kind++) {
        for (uint32_t variant = 0; variant < variants; variant++) {
            const job what = {kind, FORM_RUN, variant};
            if (kind == JOB_MEL_STREAM)
                expected[kind][variant] = expected[JOB_MEL][variant];
            else if (run_job(kind == JOB_MEL ? device : cpu, what, &expected[kind][variant]))
                complain(what, insitu_error_message());
            budgets[kind][variant] = variant % 4 == 3 ? least_job_budget(device, what) : 0;
        }
    }
    insitu_device_close(cpu);
}

static void *make_calls(void *seed)
{
    for (uint64_t i = 0; i < (calls_in_round + THREADS - 1) / THREADS; i++) {
        job what = {test_random(seed) % JOB_KIND_COUNT};
        what.form = test_random(seed) % FORM_COUNT;
        what.variant = test_random(seed) % variants;
        what.budget = budgets[what.kind][what.variant];
        uint64_t hash;
        if (run_job(device, what, &hash) != INSITU_OK)
            complain(what, insitu_error_message());
        else if (hash != expected[what.kind][what.variant])
            complain(what, "the wrong bytes");
        if (test_random(seed) %
                (calls_in_round < CALLS_FOR_EACH_TRIM ? calls_in_round : CALLS_FOR_EACH_TRIM) ==
            0)
            insitu_device_trim(device);
    }
    return NULL;
}

static int64_t resident_bytes(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file)
        return 0;
    char *rest = fgets(line, sizeof line, file) ? line : "";
    fclose(file);
    strtoll(rest, &rest, 10);
    return strtoll(rest, NULL, 10) * sysconf(_SC_PAGESIZE);
}

typedef struct usage {
    int64_t resident;
    int64_t heap_bytes;
    int64_t driver_blocks;
} usage;

/* Gives what is left once the caches are emptied. */
static usage run_round(int round)
{
    pthread_t threads[THREADS];
    uint64_t seeds[THREADS];
    for (int i = 0; i < THREADS; i++) {
        seeds[i] = (uint64_t)round << 32 | (uint64_t)i;
        if (pthread_create(&threads[i], NULL, make_calls, &seeds[i]) != 0)
            abort();
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    insitu_device_info info = {sizeof info};
    assert_ok(insitu_device_describe(device, &info));
    problems += info.cached_bytes > CACHE_BYTES;
    insitu_device_trim(device);
    const usage left = {resident_bytes(), heap_bytes(), driver_blocks()};
    printf("%7" PRIu64 " calls: %" PRIu64 " KiB cached; then %" PRId64 " KiB resident, %" PRId64
           " bytes of heap, %" PRId64 " blocks of the driver's\n",
           calls_in_round * (uint64_t)(round + 1), info.cached_bytes >> 10, left.resident >> 10,
           left.heap_bytes, left.driver_blocks);
    fflush(stdout);
    return left;
}

static void require(bool condition, const char *problem)
{
    if (!condition)
        printf("%s\n", problem);
    problems += !condition;
}

int main(int argc, char **argv)
{
    const uint64_t calls = argc > 1 ? strtoull(argv[1], NULL, 10) : test_is_slow() ? 400 : 4000;
    calls_in_round = calls < ROUNDS ? 1 : (calls + ROUNDS - 1) / ROUNDS;
    variants = calls < 1000 ? 4 : MOST_VARIANTS;
    device = open_watched_device(INSITU_DEVICE(.threads = 4, .cache_bytes = CACHE_BYTES), false);
    find_expected();

    usage left[ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        left[round] = run_round(round);
    const usage middle = left[ROUNDS / 2 - 1], last = left[ROUNDS - 1];
    /* A thread may yet need a stream or a staging buffer that the device keeps for good. */
    require(last.heap_bytes - middle.heap_bytes < 16384, "the heap grew");
    require(last.driver_blocks - middle.driver_blocks <= THREADS, "the device's memory grew");
    /* This counts the driver and the allocator too, which take a while to reach their size. */
    require(calls < CALLS_TO_SETTLE || last.resident - middle.resident < MOST_GROWTH,
            "the process grew");
    insitu_device_close(device);
    require(heap_blocks() == 0, "the heap is not empty after closing");
    require(driver_blocks() == 0, "the device's memory is not empty after closing");
    printf("%s: %d problems\n", test_device_name(), problems);
    return problems != 0;
}
