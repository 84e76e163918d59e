/* Timing, and the table that every benchmark prints. */
#ifndef INSITU_BENCH_HARNESS_H
#define INSITU_BENCH_HARNESS_H

#include <insitu/insitu.h>

typedef struct bench_options {
    const char *photos; /* a folder of PNG photographs */
    const char *only;   /* the rows whose name holds this */
    bool peers;
} bench_options;

/* Reads PHOTOS [--only TEXT] [--no-peers]. */
bench_options bench_parse(int argc, char **argv);
bool bench_wanted(const bench_options *options, const char *row);

_Noreturn void bench_die(const char *format, ...) INSITU_PRINTF(1, 2);
void *bench_allocate(size_t size);

#define BENCH_OK(call)                                                                             \
    do {                                                                                           \
        if ((call) != INSITU_OK)                                                                   \
            bench_die("%s: %s", #call, insitu_error_message());                                    \
    } while (0)

double bench_now_ms(void);
/* Sorts the times. */
double bench_median(double *times, size_t count);
/* The median time of `work` when warm, over as many runs as a short while allows. */
double bench_time_ms(void (*work)(void *context), void *context);

void bench_print_heading(const char *peer);
/* `peer_ms` is 0 for a row with no peer, and `target` for one with no target. */
void bench_print_row(const char *name, double our_ms, double peer_ms, double target,
                     const char *note);

#endif
