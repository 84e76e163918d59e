#include "runtime/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* No struct comes near this, so a larger `struct_size` was never set. */
#define LARGEST_STRUCT 4096

#define TEXT(number) #number
#define VERSION(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

static _Thread_local char message[INSITU_MESSAGE_SIZE];

const char *insitu_version(void)
{
    return VERSION(INSITU_VERSION_MAJOR, INSITU_VERSION_MINOR, INSITU_VERSION_PATCH);
}

const char *insitu_status_name(insitu_status status)
{
#define NAME(constant) [constant] = #constant
    static const char *const names[] = {
        NAME(INSITU_OK),          NAME(INSITU_E_ARGUMENT),    NAME(INSITU_E_STATE),
        NAME(INSITU_E_NO_DEVICE), NAME(INSITU_E_UNSUPPORTED), NAME(INSITU_E_MEMORY),
        NAME(INSITU_E_LIMIT),     NAME(INSITU_E_CAPACITY),    NAME(INSITU_E_TIMEOUT),
        NAME(INSITU_E_DEVICE),    NAME(INSITU_E_IO),          NAME(INSITU_E_DATA),
    };
#undef NAME
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "an unknown status";
}

const char *insitu_error_message(void)
{
    return message;
}

insitu_status insitu_fail(insitu_status status, const char *format, ...)
{
    char text[INSITU_MESSAGE_SIZE]; /* apart, since `message` may be an argument */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
    return status;
}

void insitu_outcome_keep(insitu_outcome *outcome, insitu_status status)
{
    if (outcome->status != INSITU_OK || status == INSITU_OK)
        return;
    outcome->status = status;
    memcpy(outcome->message, message, sizeof message);
}

insitu_status insitu_outcome_raise(const insitu_outcome *outcome)
{
    if (outcome->status != INSITU_OK)
        memcpy(message, outcome->message, sizeof message);
    return outcome->status;
}

void insitu_free(void *memory)
{
    free(memory);
}

static uint32_t size_of_struct(const void *growable)
{
    uint32_t size;
    memcpy(&size, growable, sizeof size);
    return size;
}

static insitu_status check_struct_size(uint32_t size, const char *type)
{
    if (size < sizeof size || size > LARGEST_STRUCT || size % 4 != 0)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "struct_size is %" PRIu32 "; set it to sizeof(%s)",
                           size, type);
    return INSITU_OK;
}

insitu_status insitu_read_struct(void *ours, size_t our_size, const void *theirs, const char *type)
{
    memset(ours, 0, our_size);
    if (!theirs)
        return INSITU_OK;
    uint32_t their_size = size_of_struct(theirs);
    INSITU_TRY(check_struct_size(their_size, type));
    for (size_t i = our_size; i < their_size; i++)
        if (((const char *)theirs)[i] != 0)
            return INSITU_FAIL(INSITU_E_UNSUPPORTED,
                               "this %s sets a field that is newer than insitu %s", type,
                               insitu_version());
    memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
    return INSITU_OK;
}

insitu_status insitu_write_struct(void *theirs, const void *ours, size_t our_size, const char *type)
{
    uint32_t their_size = size_of_struct(theirs);
    INSITU_TRY(check_struct_size(their_size, type));
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, their_size < our_size ? their_size : our_size);
    memcpy(theirs, &their_size, sizeof their_size);
    return INSITU_OK;
}

const void *insitu_struct_at(const void *array, size_t index)
{
    return (const char *)array + index * size_of_struct(array);
}
