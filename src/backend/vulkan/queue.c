/* Running a program. The usual run is one submission and one fence. A run with steps on the host,
 * or one that follows such a run, is driven from segment to segment by a thread of its own. */
#include "backend/vulkan/queue.h"

#include "backend/vulkan/commands.h"

#include <stdlib.h>

#define EXIT_PAUSE_NS 100000

typedef enum run_state {
    RUN_DRIVEN,    /* a thread has yet to submit some of it */
    RUN_SUBMITTED, /* all of it is on its lane */
    RUN_ENDED,
} run_state;

/* A run, for those that follow it. Under the context's `progress`. */
typedef struct ticket {
    unsigned references;
    run_state state;
    insitu_vk_lane *lane;
} ticket;

/* The semaphores of one end of a run, as Vulkan takes them. */
typedef struct semaphore_list {
    INSITU_ARRAY(VkSemaphore) handles;
    INSITU_ARRAY(uint64_t) values;
    INSITU_ARRAY(VkPipelineStageFlags) stages;
    bool has_timeline;
} semaphore_list;

struct insitu_queue {
    insitu_vk_context *context;
    insitu_vk_program program;
    INSITU_ARRAY(ticket *) dependencies;
    VkSemaphore links[INSITU_VK_MOST_LANES]; /* each lane signals its own for our run */

    /* The present run. */
    insitu_vk_lane *lane;
    semaphore_list waits;
    semaphore_list signals;
    bool has_prologue; /* still to submit */
    bool in_flight;
    const insitu_vk_segment *flying; /* the segment in flight, if any */
    uint64_t elapsed_ns;
    bool has_thread;
    insitu_thread thread;
    insitu_outcome outcome; /* the thread's */
    run_state state;        /* under `progress` while there is a thread */
    ticket *ticket;
};

/* NVIDIA's driver unmaps its memory as the process exits, so our threads must stop first. */
static atomic_bool is_exiting;
static atomic_uint thread_count;
static atomic_uint thread_epoch;

static void stop_threads(void)
{
    is_exiting = true;
    while (thread_count != 0 && thread_epoch == insitu_process_epoch())
        insitu_sleep(EXIT_PAUSE_NS);
}

static insitu_status add_semaphore(semaphore_list *list, VkSemaphore handle, uint64_t value)
{
    if (!INSITU_RESERVE(list->handles, 1) || !INSITU_RESERVE(list->values, 1) ||
        !INSITU_RESERVE(list->stages, 1))
        return INSITU_OUT_OF_MEMORY();
    list->handles.items[list->handles.count++] = handle;
    list->values.items[list->values.count++] = value;
    list->stages.items[list->stages.count++] = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    list->has_timeline |= value != 0;
    return INSITU_OK;
}

static void clear_semaphores(semaphore_list *list)
{
    list->handles.count = list->values.count = list->stages.count = 0;
    list->has_timeline = false;
}

static void free_semaphores(semaphore_list *list)
{
    free(list->handles.items);
    free(list->values.items);
    free(list->stages.items);
}

static void release_ticket(ticket *held)
{
    if (--held->references == 0)
        free(held);
}

static void drop_dependencies(insitu_queue *queue)
{
    if (queue->dependencies.count == 0)
        return;
    insitu_monitor_lock(&queue->context->progress);
    while (queue->dependencies.count != 0)
        release_ticket(queue->dependencies.items[--queue->dependencies.count]);
    insitu_monitor_unlock(&queue->context->progress);
}

static void destroy_links(insitu_queue *queue)
{
    for (uint32_t i = 0; i < queue->context->lane_count; i++) {
        queue->context->vk.DestroySemaphore(queue->context->handle, queue->links[i], NULL);
        queue->links[i] = VK_NULL_HANDLE;
    }
}

void insitu_vk_queue_destroy(insitu_queue *queue)
{
    if (!insitu_vk_forked(queue->context)) {
        drop_dependencies(queue);
        destroy_links(queue);
    }
    insitu_vk_program_destroy(&queue->program);
    free_semaphores(&queue->waits);
    free_semaphores(&queue->signals);
    free(queue->dependencies.items);
    free(queue);
}

insitu_status insitu_vk_queue_create(insitu_device *device, bool timestamps, insitu_queue **queue)
{
    INSITU_TRY(insitu_vk_enter(device));
    insitu_vk_context *context = device->state;
    if (timestamps && context->timestamp_bits == 0)
        return INSITU_FAIL(INSITU_E_UNSUPPORTED,
                           "the queues of %s (family %" PRIu32 ") have no timestamps",
                           device->info.name, context->family);
    insitu_queue *made = calloc(1, sizeof *made);
    if (!made)
        return INSITU_OUT_OF_MEMORY();
    made->context = context;
    made->program = (insitu_vk_program){.device = device, .timestamps = timestamps};
    insitu_status status = insitu_vk_recorder_create(context, &made->program.recorder);
    if (status == INSITU_OK)
        *queue = made;
    else
        insitu_vk_queue_destroy(made);
    return insitu_vk_leave(device, status);
}

insitu_status insitu_vk_queue_prepare(insitu_queue *queue, insitu_steps steps)
{
    insitu_device *device = queue->program.device;
    INSITU_TRY(insitu_vk_enter(device));
    return insitu_vk_leave(device, insitu_vk_program_prepare(&queue->program, steps));
}

insitu_status insitu_vk_queue_after(insitu_queue *queue, insitu_queue *earlier)
{
    INSITU_TRY(insitu_vk_enter(queue->program.device));
    if (earlier->context != queue->context)
        return INSITU_FAIL(INSITU_E_UNSUPPORTED, "a sequence cannot wait on the device for one on "
                                                 "another VkDevice; use insitu_sequence_wait");
    ticket *spare = malloc(sizeof *spare);
    if (!spare || !INSITU_RESERVE(queue->dependencies, 1)) {
        free(spare);
        return INSITU_OUT_OF_MEMORY();
    }
    insitu_monitor_lock(&queue->context->progress);
    if (!earlier->ticket && earlier->state != RUN_ENDED) {
        *spare = (ticket){1, earlier->state, earlier->lane};
        earlier->ticket = spare;
        spare = NULL;
    }
    if (earlier->ticket) {
        earlier->ticket->references++;
        queue->dependencies.items[queue->dependencies.count++] = earlier->ticket;
    }
    insitu_monitor_unlock(&queue->context->progress);
    free(spare);
    return INSITU_OK;
}

static void end_run(insitu_queue *queue)
{
    insitu_vk_return_lane(queue->lane);
    insitu_monitor_lock(&queue->context->progress);
    queue->state = RUN_ENDED;
    if (queue->ticket) {
        queue->ticket->state = RUN_ENDED;
        release_ticket(queue->ticket);
        queue->ticket = NULL;
    }
    insitu_monitor_wake_all(&queue->context->progress);
    insitu_monitor_unlock(&queue->context->progress);
}

/* With `progress` held. */
static bool follows_a_driven_run(const insitu_queue *queue)
{
    for (size_t i = 0; i < queue->dependencies.count; i++)
        if (queue->dependencies.items[i]->state == RUN_DRIVEN)
            return true;
    return false;
}

/* Has the lane signal a semaphore after all that is on it now, and our run wait for that. */
static insitu_status link_lane(insitu_queue *queue, uint32_t lane)
{
    insitu_vk_context *context = queue->context;
    const VkSemaphoreCreateInfo binary = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO};
    VkSemaphore link = queue->links[lane];
    if (!link)
        INSITU_VK_TRY(context, context->vk.CreateSemaphore(context->handle, &binary, NULL, &link),
                      "creating a semaphore");
    queue->links[lane] = link;
    INSITU_TRY(add_semaphore(&queue->waits, link, 0));
    const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .signalSemaphoreCount = 1,
                               .pSignalSemaphores = &link};
    return insitu_vk_submit(context, &context->lanes[lane], &info, VK_NULL_HANDLE);
}

static insitu_status follow_dependencies(insitu_queue *queue)
{
    insitu_vk_context *context = queue->context;
    /* The application has one queue, whose order and our barriers are enough. A link there could
     * depend on a timeline value that nothing has yet been queued to signal, which Vulkan forbids.
     */
    if (queue->dependencies.count == 0 || context->is_wrapped)
        return INSITU_OK;
    uint32_t lanes = 0;
    insitu_monitor_lock(&context->progress);
    while (follows_a_driven_run(queue))
        insitu_monitor_wait(&context->progress, UINT64_MAX);
    for (size_t i = 0; i < queue->dependencies.count; i++)
        if (queue->dependencies.items[i]->state == RUN_SUBMITTED)
            lanes |= 1U << (queue->dependencies.items[i]->lane - context->lanes);
    insitu_monitor_unlock(&context->progress);
    for (uint32_t lane = 0; lane < context->lane_count; lane++)
        if (lanes >> lane & 1)
            INSITU_TRY(link_lane(queue, lane));
    return INSITU_OK;
}

/* Submits a segment, or only the prologue and the semaphores for NULL. */
static insitu_status send(insitu_queue *queue, const insitu_vk_segment *segment, bool is_last)
{
    VkCommandBuffer commands[2];
    uint32_t count = 0;
    if (queue->has_prologue)
        commands[count++] = queue->program.prologue;
    if (segment)
        commands[count++] = segment->commands;
    const semaphore_list *waits = &queue->waits;
    const semaphore_list *signals = &queue->signals;
    const VkTimelineSemaphoreSubmitInfo values = {
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = (uint32_t)waits->values.count,
        .pWaitSemaphoreValues = waits->values.items,
        .signalSemaphoreValueCount = is_last ? (uint32_t)signals->values.count : 0,
        .pSignalSemaphoreValues = signals->values.items,
    };
    const VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
        .pNext = waits->has_timeline || signals->has_timeline ? &values : NULL,
        .waitSemaphoreCount = values.waitSemaphoreValueCount,
        .pWaitSemaphores = waits->handles.items,
        .pWaitDstStageMask = waits->stages.items,
        .commandBufferCount = count,
        .pCommandBuffers = commands,
        .signalSemaphoreCount = values.signalSemaphoreValueCount,
        .pSignalSemaphores = signals->handles.items,
    };
    INSITU_TRY(insitu_vk_submit(queue->context, queue->lane, &info, queue->program.recorder.fence));
    clear_semaphores(&queue->waits);
    queue->has_prologue = false;
    queue->program.launches_are_stale = false;
    queue->in_flight = true;
    queue->flying = segment;
    return INSITU_OK;
}

static insitu_status receive(insitu_queue *queue, uint64_t timeout_ns)
{
    if (!queue->in_flight)
        return INSITU_OK;
    insitu_status status =
        insitu_vk_wait(queue->context, queue->lane, queue->program.recorder.fence, timeout_ns);
    queue->in_flight = status == INSITU_E_TIMEOUT;
    INSITU_TRY(status);
    return queue->flying
               ? insitu_vk_program_collect(&queue->program, queue->flying, &queue->elapsed_ns)
               : INSITU_OK;
}

static insitu_status do_on_host(insitu_queue *queue, insitu_step *step)
{
    uint64_t start = insitu_now();
    if (step->on_host)
        insitu_cpu_run_step(step);
    else
        INSITU_TRY(insitu_vk_copy(queue->program.device, insitu_end_of(step->uses[0].binding.range),
                                  insitu_end_of(step->uses[1].binding.range), step->size));
    if (queue->program.timestamps) {
        step->start_ns = queue->elapsed_ns;
        step->end_ns = queue->elapsed_ns += insitu_now() - start;
    }
    return INSITU_OK;
}

static insitu_status check_not_exiting(const insitu_queue *queue)
{
    if (queue->has_thread && is_exiting)
        return INSITU_FAIL(INSITU_E_STATE, "the run was stopped, since the process is exiting");
    return INSITU_OK;
}

/* Takes the run as far as its last submission. */
static insitu_status advance(insitu_queue *queue)
{
    const insitu_vk_program *program = &queue->program;
    INSITU_TRY(check_not_exiting(queue));
    INSITU_TRY(follow_dependencies(queue));
    for (size_t i = 0; i < program->segments.count; i++) {
        INSITU_TRY(check_not_exiting(queue));
        const insitu_vk_segment *segment = &program->segments.items[i];
        if (!segment->on_host) {
            INSITU_TRY(send(queue, segment, i + 1 == program->segments.count));
            continue;
        }
        /* The host, too, must follow the tables, the semaphores and the application's work. */
        if (i == 0 &&
            (queue->has_prologue || queue->waits.handles.count != 0 || queue->context->is_wrapped))
            INSITU_TRY(send(queue, NULL, false));
        INSITU_TRY(receive(queue, INSITU_FOREVER));
        INSITU_TRY(do_on_host(queue, program->steps.items[segment->first]));
    }
    bool has_more = queue->has_prologue ||
                    queue->waits.handles.count + queue->signals.handles.count != 0 ||
                    (program->segments.count == 0 && queue->dependencies.count != 0);
    return !queue->in_flight && has_more ? send(queue, NULL, true) : INSITU_OK;
}

static insitu_status advance_or_unwind(insitu_queue *queue)
{
    insitu_status status = advance(queue);
    /* A link may be left signalled, with nothing to wait for it. */
    if (status != INSITU_OK && queue->dependencies.count != 0) {
        for (uint32_t lane = 0; lane < queue->context->lane_count; lane++)
            if (queue->links[lane])
                insitu_vk_drain(queue->context, &queue->context->lanes[lane]);
        destroy_links(queue);
    }
    if (status == INSITU_OK)
        drop_dependencies(queue);
    return status;
}

static void *drive(void *argument)
{
    insitu_queue *queue = argument;
    insitu_status status = advance_or_unwind(queue);
    insitu_outcome_keep(&queue->outcome,
                        status == INSITU_OK ? receive(queue, INSITU_FOREVER) : status);
    drop_dependencies(queue);
    end_run(queue);
    thread_count--;
    return NULL;
}

static insitu_status start_thread(insitu_queue *queue)
{
    /* Once for each VkDevice, so that ours runs before whatever its driver has registered. */
    if (!atomic_exchange(&queue->context->stops_at_exit, true))
        (void)atexit(stop_threads);
    thread_epoch = insitu_process_epoch();
    thread_count++;
    if (insitu_thread_start(&queue->thread, drive, queue))
        return INSITU_OK;
    thread_count--;
    return INSITU_FAIL(INSITU_E_MEMORY, "cannot start a thread for the run");
}

static insitu_status read_sync(insitu_device *device, insitu_stream stream,
                               insitu_vulkan_sync *sync)
{
    const insitu_vk_context *context = device->state;
    INSITU_TRY(INSITU_READ_STRUCT(insitu_vulkan_sync, sync, stream.handle));
    if (!context->is_wrapped)
        return INSITU_FAIL(
            INSITU_E_ARGUMENT,
            "semaphores belong to your VkDevice; use insitu_vulkan_device_wrap, not %s",
            device->info.name);
    if ((sync->wait_count != 0 && !sync->waits) || (sync->signal_count != 0 && !sync->signals))
        return INSITU_FAIL(INSITU_E_ARGUMENT, "the stream's waits or signals is NULL");
    for (uint64_t i = 0; i < (uint64_t)sync->wait_count + sync->signal_count; i++) {
        const insitu_vulkan_semaphore *one =
            i < sync->wait_count ? &sync->waits[i] : &sync->signals[i - sync->wait_count];
        if (!one->semaphore)
            return INSITU_FAIL(INSITU_E_ARGUMENT, "a semaphore of the stream is NULL");
        if (one->value != 0 && !INSITU_VK_HAS(context->features, TIMELINES))
            return INSITU_FAIL(
                INSITU_E_ARGUMENT,
                "a semaphore has a value, and your VkDevice was created without timelineSemaphore");
    }
    return INSITU_OK;
}

insitu_status insitu_vk_check_stream(insitu_device *device, insitu_stream stream, bool *capturing)
{
    insitu_vulkan_sync sync;
    *capturing = false;
    return read_sync(device, stream, &sync);
}

static insitu_status take_semaphores(insitu_queue *queue, insitu_stream stream)
{
    clear_semaphores(&queue->waits);
    clear_semaphores(&queue->signals);
    if (stream.kind == INSITU_STREAM_OWN)
        return INSITU_OK;
    insitu_vulkan_sync sync;
    INSITU_TRY(read_sync(queue->program.device, stream, &sync));
    for (uint32_t i = 0; i < sync.wait_count; i++)
        INSITU_TRY(add_semaphore(&queue->waits, sync.waits[i].semaphore, sync.waits[i].value));
    for (uint32_t i = 0; i < sync.signal_count; i++)
        INSITU_TRY(
            add_semaphore(&queue->signals, sync.signals[i].semaphore, sync.signals[i].value));
    return INSITU_OK;
}

static bool needs_thread(insitu_queue *queue, const insitu_run *run)
{
    /* The application's queue is ours only during its calls. */
    if (run->waited_for || queue->context->is_wrapped || is_exiting)
        return false;
    const insitu_vk_program *program = &queue->program;
    if (program->segments.count > 1 ||
        (program->segments.count == 1 && program->segments.items[0].on_host))
        return true;
    if (queue->dependencies.count == 0)
        return false;
    insitu_monitor_lock(&queue->context->progress);
    bool follows = follows_a_driven_run(queue);
    insitu_monitor_unlock(&queue->context->progress);
    return follows;
}

static insitu_status submit(insitu_queue *queue, const insitu_run *run)
{
    insitu_vk_program *program = &queue->program;
    if (run->changed || !program->is_recorded)
        INSITU_TRY(insitu_vk_program_record(program));
    INSITU_TRY(take_semaphores(queue, run->stream));
    queue->has_prologue = run->uploads.count != 0 || program->launches_are_stale;
    if (queue->has_prologue)
        INSITU_TRY(insitu_vk_program_record_prologue(program, run->uploads));

    queue->elapsed_ns = 0;
    queue->outcome.status = INSITU_OK;
    queue->lane = insitu_vk_take_lane(queue->context);
    queue->has_thread = needs_thread(queue, run);
    queue->state = queue->has_thread ? RUN_DRIVEN : RUN_SUBMITTED;
    insitu_status status = queue->has_thread ? start_thread(queue) : advance_or_unwind(queue);
    if (status != INSITU_OK)
        end_run(queue);
    return status;
}

insitu_status insitu_vk_queue_submit(insitu_queue *queue, const insitu_run *run)
{
    insitu_device *device = queue->program.device;
    INSITU_TRY(insitu_vk_enter(device));
    return insitu_vk_leave(device, submit(queue, run));
}

static insitu_status join(insitu_queue *queue, uint64_t timeout_ns)
{
    insitu_monitor *progress = &queue->context->progress;
    uint64_t deadline = insitu_deadline(timeout_ns);
    insitu_monitor_lock(progress);
    while (queue->state != RUN_ENDED && timeout_ns != 0 && insitu_monitor_wait(progress, deadline))
        continue;
    bool ended = queue->state == RUN_ENDED;
    insitu_monitor_unlock(progress);
    if (!ended)
        return INSITU_E_TIMEOUT;
    insitu_thread_join(queue->thread);
    return insitu_outcome_raise(&queue->outcome);
}

insitu_status insitu_vk_queue_wait(insitu_queue *queue, uint64_t timeout_ns)
{
    insitu_device *device = queue->program.device;
    if (insitu_vk_forked(queue->context))
        return insitu_vk_enter(device);
    if (queue->has_thread)
        return insitu_vk_leave(device, join(queue, timeout_ns));
    insitu_status status = receive(queue, timeout_ns);
    if (status != INSITU_E_TIMEOUT)
        end_run(queue);
    return insitu_vk_leave(device, status);
}
