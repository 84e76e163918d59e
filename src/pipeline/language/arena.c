#include "pipeline/language/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHUNK_BYTES ((size_t)32 << 10)
#define MOST_MEBIBYTES 128

struct insitu_arena_chunk {
    struct insitu_arena_chunk *next;
    uint64_t data[];
};

struct insitu_map_entry {
    const void *key;
    const void *value;
};

insitu_status insitu_arena_run(insitu_arena *arena, void (*work)(void *), void *context)
{
    jmp_buf escape;
    arena->escape = &escape;
    arena->status = INSITU_OK;
    if (setjmp(escape) == 0)
        work(context);
    arena->escape = NULL;
    return arena->status;
}

void insitu_arena_escape(insitu_arena *arena, insitu_status status)
{
    arena->status = status;
    longjmp(*arena->escape, 1);
}

void insitu_arena_free(insitu_arena *arena)
{
    while (arena->chunks) {
        struct insitu_arena_chunk *next = arena->chunks->next;
        free(arena->chunks);
        arena->chunks = next;
    }
}

void *insitu_arena_take(insitu_arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (size > arena->room || !arena->chunks) {
        size_t bytes = size > CHUNK_BYTES ? size : CHUNK_BYTES;
        if (bytes > ((size_t)MOST_MEBIBYTES << 20) - arena->total)
            INSITU_STOP(arena, INSITU_E_LIMIT,
                        "the pipeline is too large: compiling it takes over %d MiB. Inline or "
                        "unroll less",
                        MOST_MEBIBYTES);
        struct insitu_arena_chunk *chunk = calloc(1, sizeof *chunk + bytes);
        if (!chunk)
            insitu_arena_escape(arena, INSITU_OUT_OF_MEMORY());
        chunk->next = arena->chunks;
        arena->chunks = chunk;
        arena->room = bytes;
        arena->total += bytes;
    }
    arena->room -= size;
    return (char *)arena->chunks->data + arena->room;
}

char *insitu_arena_print(insitu_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = insitu_arena_take(arena, size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void insitu_arena_grow(insitu_arena *arena, void *items, size_t *capacity, size_t count,
                       size_t item_size)
{
    if (count < *capacity)
        return;
    size_t larger = count ? 2 * count : 8;
    void *old;
    void *moved = insitu_arena_take(arena, larger * item_size);
    memcpy(&old, items, sizeof old);
    if (count > 0)
        memcpy(moved, old, count * item_size);
    memcpy(items, &moved, sizeof moved);
    *capacity = larger;
}

static struct insitu_map_entry *find(const insitu_map *map, const void *key)
{
    size_t at = (size_t)((uint64_t)(uintptr_t)key * 0x9E3779B97F4A7C15U >> 36);
    for (;; at++) {
        struct insitu_map_entry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->key || entry->key == key)
            return entry;
    }
}

void *insitu_map_get(const insitu_map *map, const void *key)
{
    return map->count ? (void *)find(map, key)->value : NULL;
}

void insitu_map_set(insitu_arena *arena, insitu_map *map, const void *key, const void *value)
{
    if (4 * map->count >= 3 * map->capacity) {
        insitu_map larger = {.count = map->count,
                             .capacity = map->capacity ? 4 * map->capacity : 16};
        larger.entries = INSITU_NEW(arena, struct insitu_map_entry, larger.capacity);
        for (size_t i = 0; i < map->capacity; i++)
            if (map->entries[i].key)
                *find(&larger, map->entries[i].key) = map->entries[i];
        *map = larger;
    }
    struct insitu_map_entry *entry = find(map, key);
    map->count += !entry->key;
    *entry = (struct insitu_map_entry){key, value};
}
