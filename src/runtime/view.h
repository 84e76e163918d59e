/* Checks one view and fills in its defaults. */
#ifndef INSITU_RUNTIME_VIEW_H
#define INSITU_RUNTIME_VIEW_H

#include "runtime/batch.h"

typedef struct insitu_stack {
    insitu_layout layout; /* of the first item, with offsets from the start of each buffer */
    int64_t count;
    int64_t item_stride;
    insitu_buffer *buffer[3];
    /* For each plane, the bytes [low, high) that all the items' samples cover. */
    int64_t low[3];
    int64_t high[3];
} insitu_stack;

insitu_status insitu_stack_read(insitu_stack *stack, const insitu_view *view);

/* Checks that every sample lies in its buffer. */
insitu_status insitu_stack_check_buffers(const insitu_stack *stack);

#endif
