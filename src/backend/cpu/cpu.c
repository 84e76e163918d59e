/* The CPU back end. A run does its steps in turn, on the caller's thread or one of the pool's. */
#include "backend/cpu/features.h"
#include "backend/cpu/pool.h"
#include "os/os.h"
#include "runtime/array.h"
#include "runtime/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_THREADS 1024

/* A forked child has none of its parent's threads, and may find their locks held. So whatever
 * holds either notes its epoch, and a child leaves an older one alone and makes its own. */
typedef struct cpu_device {
    insitu_pool *pool; /* under INSITU_LOCK_CACHE */
    unsigned epoch;
} cpu_device;

/* Counts a queue's finished runs. Queues that wait for it keep it alive. */
typedef struct fence {
    atomic_uint references;
    unsigned epoch;
    insitu_monitor monitor;
    uint64_t finished;
} fence;

typedef struct dependency {
    fence *counter;
    uint64_t run;
} dependency;

struct insitu_queue {
    insitu_device *device;
    bool timestamps;
    insitu_steps steps;
    insitu_steps uploads;
    insitu_pool *pool;
    insitu_task task;
    fence *counter;
    uint64_t submitted;
    INSITU_ARRAY(dependency) dependencies;
};

static uint32_t default_threads(void)
{
    uint32_t count = insitu_processor_count();
    return count < MOST_THREADS ? count : MOST_THREADS;
}

static insitu_status count_devices(uint32_t *count)
{
    *count = 1;
    return INSITU_OK;
}

static void set_architecture(insitu_device_info *info, insitu_cpu_level level)
{
    snprintf(info->architecture, sizeof info->architecture, "%s", insitu_cpu_level_name(level));
}

static insitu_status describe(uint32_t index, insitu_device_info *info)
{
    (void)index;
    info->processors = default_threads();
    info->memory_bytes = insitu_memory_size();
    set_architecture(info, insitu_cpu_best());
    insitu_cpu_describe(info->description, sizeof info->description);
    return INSITU_OK;
}

static insitu_status open_device(insitu_device *device, const insitu_device_params *params)
{
    if (params->threads > MOST_THREADS)
        return INSITU_FAIL(INSITU_E_LIMIT, "threads is %" PRIu32 ", past the limit of %d",
                           params->threads, MOST_THREADS);
    INSITU_TRY(insitu_cpu_choose(params->architecture, &device->traits.cpu_level));
    set_architecture(&device->info, device->traits.cpu_level);
    if (params->threads != 0)
        device->info.processors = device->traits.processors = params->threads;
    device->state = calloc(1, sizeof(cpu_device));
    return device->state ? INSITU_OK : INSITU_OUT_OF_MEMORY();
}

static void close_device(insitu_device *device)
{
    cpu_device *cpu = device->state;
    if (cpu->pool && cpu->epoch == insitu_process_epoch())
        insitu_pool_destroy(cpu->pool);
    free(cpu);
}

static insitu_pool *pool_of(insitu_device *device)
{
    cpu_device *cpu = device->state;
    insitu_lock(INSITU_LOCK_CACHE);
    if (!cpu->pool || cpu->epoch != insitu_process_epoch())
        *cpu = (cpu_device){insitu_pool_create(device->traits.processors), insitu_process_epoch()};
    insitu_pool *pool = cpu->pool;
    insitu_unlock(INSITU_LOCK_CACHE);
    return pool;
}

static insitu_status kernel_load(insitu_kernel *kernel)
{
    if (!kernel->params.function)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "function is NULL, and the CPU needs one");
    return INSITU_OK;
}

static bool inherited(const fence *counter)
{
    return counter->epoch != insitu_process_epoch();
}

static void fence_release(fence *counter)
{
    if (!counter || --counter->references != 0)
        return;
    if (!inherited(counter))
        insitu_monitor_destroy(&counter->monitor);
    free(counter);
}

static bool fence_wait(fence *counter, uint64_t run, uint64_t deadline)
{
    insitu_monitor_lock(&counter->monitor);
    while (counter->finished < run && insitu_monitor_wait(&counter->monitor, deadline))
        continue;
    bool finished = counter->finished >= run;
    insitu_monitor_unlock(&counter->monitor);
    return finished;
}

static insitu_status renew_fence(insitu_queue *queue)
{
    fence *counter = malloc(sizeof *counter);
    if (!counter)
        return INSITU_OUT_OF_MEMORY();
    *counter = (fence){.references = 1, .epoch = insitu_process_epoch()};
    insitu_monitor_init(&counter->monitor);
    fence_release(queue->counter);
    queue->counter = counter;
    queue->submitted = 0;
    return INSITU_OK;
}

static void do_step(insitu_pool *pool, const insitu_step *step)
{
    if (step->kind == INSITU_STEP_LAUNCH)
        insitu_pool_launch(pool, step->kernel->params.function, &step->args);
    else if (step->kind == INSITU_STEP_FILL)
        memset(step->to, step->value, step->size);
    else
        memmove(step->to, step->from, step->size);
}

void insitu_cpu_run_step(const insitu_step *step)
{
    insitu_pool *pool = pool_of(step->kernel->device);
    if (pool)
        do_step(pool, step);
    for (uint32_t group = 0; !pool && group < step->args.group_count; group++)
        step->kernel->params.function(&step->args, group, 0);
}

static void do_run(void *argument)
{
    insitu_queue *queue = argument;
    while (queue->dependencies.count != 0) {
        dependency earlier = queue->dependencies.items[--queue->dependencies.count];
        if (!inherited(earlier.counter))
            fence_wait(earlier.counter, earlier.run, UINT64_MAX);
        fence_release(earlier.counter);
    }
    for (size_t i = 0; i < queue->uploads.count; i++)
        do_step(queue->pool, queue->uploads.items[i]);

    uint64_t start = queue->timestamps ? insitu_now() : 0;
    uint64_t elapsed = 0;
    for (size_t i = 0; i < queue->steps.count; i++) {
        insitu_step *step = queue->steps.items[i];
        do_step(queue->pool, step);
        step->start_ns = elapsed;
        step->end_ns = elapsed = queue->timestamps ? insitu_now() - start : 0;
    }

    fence *counter = queue->counter;
    insitu_monitor_lock(&counter->monitor);
    counter->finished++;
    insitu_monitor_wake_all(&counter->monitor);
    insitu_monitor_unlock(&counter->monitor);
}

static void queue_destroy(insitu_queue *queue)
{
    for (size_t i = 0; i < queue->dependencies.count; i++)
        fence_release(queue->dependencies.items[i].counter);
    free(queue->dependencies.items);
    fence_release(queue->counter);
    free(queue);
}

static insitu_status queue_create(insitu_device *device, bool timestamps, insitu_queue **queue)
{
    insitu_queue *made = malloc(sizeof *made);
    if (!made)
        return INSITU_OUT_OF_MEMORY();
    *made = (insitu_queue){.device = device, .timestamps = timestamps, .task = {do_run, made}};
    insitu_status status = renew_fence(made);
    if (status == INSITU_OK)
        *queue = made;
    else
        free(made);
    return status;
}

static insitu_status queue_prepare(insitu_queue *queue, insitu_steps steps)
{
    queue->steps = steps;
    return INSITU_OK;
}

static insitu_status queue_after(insitu_queue *queue, insitu_queue *earlier)
{
    if (!INSITU_RESERVE(queue->dependencies, 1))
        return INSITU_OUT_OF_MEMORY();
    earlier->counter->references++;
    queue->dependencies.items[queue->dependencies.count++] =
        (dependency){earlier->counter, earlier->submitted};
    return INSITU_OK;
}

static insitu_status queue_submit(insitu_queue *queue, const insitu_run *run)
{
    if (inherited(queue->counter))
        INSITU_TRY(renew_fence(queue));
    queue->pool = pool_of(queue->device);
    if (!queue->pool)
        return INSITU_OUT_OF_MEMORY();
    queue->uploads = run->uploads;
    if (run->waited_for)
        do_run(queue);
    else
        INSITU_TRY(insitu_pool_start(queue->pool, &queue->task));
    queue->submitted++;
    return INSITU_OK;
}

static insitu_status queue_wait(insitu_queue *queue, uint64_t timeout_ns)
{
    if (inherited(queue->counter))
        return INSITU_FAIL(INSITU_E_STATE, "the run began before this process was forked");
    return fence_wait(queue->counter, queue->submitted, insitu_deadline(timeout_ns))
               ? INSITU_OK
               : INSITU_E_TIMEOUT;
}

const insitu_backend insitu_cpu_backend = {
    .kind = INSITU_DEVICE_CPU,
    .count = count_devices,
    .describe = describe,
    .open = open_device,
    .close = close_device,
    .kernel_load = kernel_load,
    .queue_create = queue_create,
    .queue_destroy = queue_destroy,
    .queue_prepare = queue_prepare,
    .queue_after = queue_after,
    .queue_submit = queue_submit,
    .queue_wait = queue_wait,
};
