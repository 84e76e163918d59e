/* Errors and warnings, worded for the user. They leave out the file's name, which the caller adds.
 */
#ifndef INSITU_IO_MESSAGE_H
#define INSITU_IO_MESSAGE_H

#include <insitu/core.h>

#include <stdbool.h>

typedef struct io_message {
    char text[512];
} io_message;

/* Replaces the text, which may be among the arguments. */
void io_message_set(io_message *message, const char *format, ...) INSITU_PRINTF(2, 3);

/* Replaces it with "`action`: " and the meaning of errno. */
void io_message_set_errno(io_message *message, const char *action);

/* Appends `text` after a semicolon, unless it is already there. */
void io_message_add(io_message *message, const char *text);

/* For `return io_fail(error, ...)`. Macros, so that compilers and analysers see the result. */
#define io_fail(...) (io_message_set(__VA_ARGS__), false)
#define io_fail_errno(message, action) (io_message_set_errno(message, action), false)
#define io_fail_memory(message) io_fail(message, "out of memory")

#endif
