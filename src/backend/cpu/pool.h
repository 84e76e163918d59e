/* The CPU device's threads. They start when first needed. */
#ifndef INSITU_BACKEND_CPU_POOL_H
#define INSITU_BACKEND_CPU_POOL_H

#include <insitu/operation.h>

typedef struct insitu_pool insitu_pool;

/* NULL if memory ran out. */
insitu_pool *insitu_pool_create(uint32_t threads);
void insitu_pool_destroy(insitu_pool *pool);

/* Runs every group of a launch, on this thread and up to `threads` - 1 others. */
void insitu_pool_launch(insitu_pool *pool, insitu_cpu_kernel_fn function,
                        const insitu_kernel_args *args);

typedef struct insitu_task {
    void (*body)(void *argument);
    void *argument;
    struct insitu_task *next;
} insitu_task;

/* Starts the task at once on another thread, so that one that blocks holds up no other. */
insitu_status insitu_pool_start(insitu_pool *pool, insitu_task *task);

#endif
