#include "io/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void io_message_set(io_message *message, const char *format, ...)
{
    io_message next;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next.text, sizeof next.text, format, arguments);
    va_end(arguments);
    *message = next;
}

void io_message_set_errno(io_message *message, const char *action)
{
    io_message_set(message, "%s: %s", action, strerror(errno));
}

void io_message_add(io_message *message, const char *text)
{
    if (!strstr(message->text, text))
        io_message_set(message, "%s%s%s", message->text, message->text[0] ? "; " : "", text);
}
