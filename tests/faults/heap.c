#include "heap.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static _Atomic int64_t until_failure, blocks, bytes;
static atomic_bool failed;

void heap_fail_at(int64_t n)
{
    failed = false;
    until_failure = n;
}

bool heap_has_failed(void)
{
    return failed;
}

int64_t heap_blocks(void)
{
    return blocks;
}

int64_t heap_bytes(void)
{
    return bytes;
}

/* Relaxed throughout, since any ordering here would hide races from ThreadSanitizer. */
static bool fails(void)
{
    if (atomic_load_explicit(&until_failure, memory_order_relaxed) <= 0 || --until_failure != 0)
        return false;
    errno = ENOMEM;
    failed = true;
    return true;
}

static void *count(void *block, int64_t sign)
{
    if (block) {
        atomic_fetch_add_explicit(&blocks, sign, memory_order_relaxed);
        atomic_fetch_add_explicit(&bytes, sign * (int64_t)malloc_usable_size(block),
                                  memory_order_relaxed);
    }
    return block;
}

/* The one memory stream that this thread has open. Its text appears when it is closed. */
static _Thread_local FILE *memory_stream;
static _Thread_local char **memory_text;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
#define WRAP(type, name, parameters)                                                               \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters

WRAP(void *, malloc, (size_t size))
{
    return fails() ? NULL : count(__real_malloc(size), 1);
}

WRAP(void *, calloc, (size_t number, size_t size))
{
    return fails() ? NULL : count(__real_calloc(number, size), 1);
}

WRAP(void *, realloc, (void *block, size_t size))
{
    if (fails())
        return NULL;
    void *moved = __real_realloc(count(block, -1), size);
    count(moved ? moved : block, 1);
    return moved;
}

WRAP(char *, strdup, (const char *text))
{
    return fails() ? NULL : count(__real_strdup(text), 1);
}

WRAP(int, posix_memalign, (void **block, size_t alignment, size_t size))
{
    int error = fails() ? ENOMEM : __real_posix_memalign(block, alignment, size);
    if (!error)
        count(*block, 1);
    return error;
}

WRAP(void, free, (void *block))
{
    __real_free(count(block, -1));
}

WRAP(FILE *, open_memstream, (char **text, size_t *size))
{
    memory_text = text;
    return memory_stream = fails() ? NULL : __real_open_memstream(text, size);
}

WRAP(int, fclose, (FILE * file))
{
    const bool in_memory = file == memory_stream;
    int result = __real_fclose(file);
    if (in_memory) {
        count(*memory_text, 1);
        memory_stream = NULL;
    }
    return result;
}

WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*start)(void *), void *user))
{
    return fails() ? EAGAIN : __real_pthread_create(thread, attributes, start, user);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
