#include "cli/console.h"

#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define REDRAW_SECONDS 0.1
#define BAR_WIDTH 24

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int progress_length; /* of the line on show */
static double last_drawn;

double now_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void erase_progress(void)
{
    if (progress_length > 0)
        fprintf(stderr, "\r%*s\r", progress_length, "");
    progress_length = 0;
}

void console_say(const char *format, ...)
{
    char line[3 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *at = line; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = '?';
    pthread_mutex_lock(&lock);
    erase_progress();
    fprintf(stderr, "insitu: %s\n", line);
    pthread_mutex_unlock(&lock);
}

void console_progress(size_t done, size_t total)
{
    static const char bar[BAR_WIDTH + 1] = "########################";
    pthread_mutex_lock(&lock);
    double now = now_seconds();
    if (done >= total) {
        erase_progress();
    } else if (now - last_drawn >= REDRAW_SECONDS) {
        last_drawn = now;
        if (isatty(STDERR_FILENO))
            progress_length = fprintf(stderr, "\r[%-*.*s] %zu of %zu", BAR_WIDTH,
                                      (int)(done * BAR_WIDTH / total), bar, done, total);
    }
    pthread_mutex_unlock(&lock);
}

static void on_log(void *user, insitu_log_level level, const char *line)
{
    (void)user, (void)level;
    console_say("%s", line);
}

void console_trace_library(void)
{
    insitu_set_log(INSITU_LOG_TRACE, on_log, NULL);
}
