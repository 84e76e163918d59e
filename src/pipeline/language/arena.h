/* The compiler's memory and its way of failing. Everything is freed at once, so a failure, however
 * deep, jumps straight back to insitu_arena_run. */
#ifndef INSITU_PIPELINE_LANGUAGE_ARENA_H
#define INSITU_PIPELINE_LANGUAGE_ARENA_H

#include "runtime/error.h"

#include <setjmp.h>

typedef struct insitu_arena {
    struct insitu_arena_chunk *chunks;
    size_t room; /* in the newest chunk */
    size_t total;
    jmp_buf *escape;
    insitu_status status;
} insitu_arena;

insitu_status insitu_arena_run(insitu_arena *arena, void (*work)(void *), void *context);
void insitu_arena_free(insitu_arena *arena);

/* The rest may be called only under insitu_arena_run. */

_Noreturn void insitu_arena_escape(insitu_arena *arena, insitu_status status);
#define INSITU_STOP(arena, status, ...) insitu_arena_escape(arena, insitu_fail(status, __VA_ARGS__))

/* Zeroed. */
void *insitu_arena_take(insitu_arena *arena, size_t size);
#define INSITU_NEW(arena, type, count) ((type *)insitu_arena_take(arena, sizeof(type) * (count)))

char *insitu_arena_print(insitu_arena *arena, const char *format, ...) INSITU_PRINTF(2, 3);

/* Appends a zeroed item to an INSITU_ARRAY that lives in the arena, and is that item. */
#define INSITU_PUSH(arena, array)                                                                  \
    (*(insitu_arena_grow(arena, &(array).items, &(array).capacity, (array).count,                  \
                         sizeof(__typeof__(*(array).items))),                                      \
       &(array).items[(array).count++]))
void insitu_arena_grow(insitu_arena *arena, void *items, size_t *capacity, size_t count,
                       size_t item_size);

/* From pointers to pointers. A zeroed one is empty. */
typedef struct insitu_map {
    struct insitu_map_entry *entries;
    size_t count;
    size_t capacity;
} insitu_map;

void *insitu_map_get(const insitu_map *map, const void *key);
void insitu_map_set(insitu_arena *arena, insitu_map *map, const void *key, const void *value);

#endif
