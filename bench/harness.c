#include "harness.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WARM_UP_MS 30.0
#define MEASURE_MS 120.0
#define FEWEST_RUNS 7
#define MOST_RUNS 2000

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

double bench_time_ms(void (*work)(void *context), void *context)
{
    work(context);
    for (double end = bench_now_ms() + WARM_UP_MS; bench_now_ms() < end;)
        work(context);
    double times[MOST_RUNS];
    size_t count = 0;
    double end = bench_now_ms() + MEASURE_MS;
    while (count < FEWEST_RUNS || (count < MOST_RUNS && bench_now_ms() < end)) {
        double start = bench_now_ms();
        work(context);
        times[count++] = bench_now_ms() - start;
    }
    return bench_median(times, count);
}

void bench_print_heading(const char *peer)
{
    printf("%-34s %10s %10s %7s  %-11s %s\n", "work", "insitu ms", peer, "ratio", "target", "note");
}

void bench_print_row(const char *name, double our_ms, double peer_ms, double target,
                     const char *note)
{
    printf("%-34s %10.4f ", name, our_ms);
    if (peer_ms > 0)
        printf("%10.4f %6.2fx  ", peer_ms, peer_ms / our_ms);
    else
        printf("%10s %7s  ", "-", "-");
    if (peer_ms > 0 && target > 0)
        printf("%4.1f %-6s", target, peer_ms / our_ms >= target ? "met" : "MISSED");
    else
        printf("%-11s", "-");
    printf(" %s\n", note);
    fflush(stdout);
}
