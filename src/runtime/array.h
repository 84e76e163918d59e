/* Growable arrays. A zeroed one is empty; free(array.items) ends it. */
#ifndef INSITU_RUNTIME_ARRAY_H
#define INSITU_RUNTIME_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

#define INSITU_ARRAY(type)                                                                         \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Makes room for `more` items. False, with the array unchanged, if memory ran out. */
#define INSITU_RESERVE(array, more)                                                                \
    insitu_array_reserve(&(array).items, &(array).capacity, (array).count, (more),                 \
                         sizeof(__typeof__(*(array).items)))

bool insitu_array_reserve(void *items, size_t *capacity, size_t count, size_t more,
                          size_t item_size);

#endif
