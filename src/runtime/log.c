#include "os/os.h"
#include "runtime/error.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static insitu_log_fn callback;
static void *callback_user;
static atomic_int callback_level;

static bool tracing(void)
{
    enum {
        UNREAD,
        OFF,
        ON
    };
    static atomic_int state;
    if (state == UNREAD) {
        const char *value = getenv("INSITU_TRACE");
        state = value && *value && strcmp(value, "0") != 0 ? ON : OFF;
    }
    return state == ON;
}

void insitu_set_log(insitu_log_level level, insitu_log_fn log, void *user)
{
    insitu_lock(INSITU_LOCK_LOG);
    callback = log;
    callback_user = user;
    callback_level = log ? (int)level : 0;
    insitu_unlock(INSITU_LOCK_LOG);
}

bool insitu_log_wanted(insitu_log_level level)
{
    return (int)level <= callback_level || tracing();
}

void insitu_log(insitu_log_level level, const char *format, ...)
{
    if (!insitu_log_wanted(level))
        return;
    char line[INSITU_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    insitu_lock(INSITU_LOCK_LOG);
    if ((int)level <= callback_level)
        callback(callback_user, level, line);
    if (tracing())
        fprintf(stderr, "insitu: %s\n", line);
    insitu_unlock(INSITU_LOCK_LOG);
}
