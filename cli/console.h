/* Standard error, shared by every thread: messages, and under them a progress line. */
#ifndef INSITU_CLI_CONSOLE_H
#define INSITU_CLI_CONSOLE_H

#include <insitu/core.h>

/* Prints "insitu: " and one line. Control characters, which a file's name may hold, become '?'. */
void console_say(const char *format, ...) INSITU_PRINTF(1, 2);

/* Shows progress if standard error is a terminal. `done` equal to `total` takes the line away. */
void console_progress(size_t done, size_t total);

/* Prints the library's log from now on. */
void console_trace_library(void);

/* Seconds on a steady clock. */
double now_seconds(void);

#endif
