/* Streams: each is a queue of work and a thread that executes it. */
#include "sim.h"

#include <stdio.h>
#include <string.h>

CUstream sim_streams;
static pthread_cond_t marker_reached = PTHREAD_COND_INITIALIZER;

void sim_release_marker(sim_marker *marker)
{
    if (marker && --marker->references == 0)
        free(marker);
}

void sim_wait_for_marker(const sim_marker *marker)
{
    while (!marker->reached)
        sim_sleep_on(&marker_reached);
}

/* Lets go of the lock while it copies, fills, or runs a kernel or a callback. */
static CUresult execute_unlocked(const sim_work *work)
{
    bool succeeded = true;
    sim_unlock();
    if (work->kind == SIM_WORK_COPY) {
        memcpy(work->to, work->from, work->size);
    } else if (work->kind == SIM_WORK_FILL) {
        memset(work->to, work->value, work->size);
    } else if (work->kind == SIM_WORK_KERNEL) {
        succeeded = sim_run_grid(&work->grid);
    } else {
        sim_in_callback = true;
        work->callback(work->to);
        sim_in_callback = false;
    }
    sim_lock();
    return succeeded ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_FAILED;
}

static void execute(const sim_work *work, CUcontext context)
{
    if (work->kind == SIM_WORK_SIGNAL) {
        work->marker->time_ns = insitu_sim_now_ns();
        work->marker->reached = true;
        pthread_cond_broadcast(&marker_reached);
    } else if (work->kind == SIM_WORK_WAIT) {
        sim_wait_for_marker(work->marker);
    } else if (work->kind == SIM_WORK_GRAPH) {
        for (const sim_work *node = work->graph->first; node; node = node->next)
            execute(node, context);
    } else if (work->kind == SIM_WORK_KERNEL && !sim_is_live(work->function, SIM_FUNCTION)) {
        fprintf(stderr, "cuda_sim: %s: its module was unloaded\n", work->grid.name);
        context->fault = CUDA_ERROR_LAUNCH_FAILED;
    } else if (context->fault == CUDA_SUCCESS) {
        CUresult result = execute_unlocked(work);
        if (result != CUDA_SUCCESS)
            context->fault = result;
    }
}

static void *serve(void *argument)
{
    CUstream stream = argument;
    sim_lock();
    while (stream->first || !stream->destroyed) {
        sim_work *work = stream->first;
        if (!work) {
            sim_sleep_on(&stream->wake);
            continue;
        }
        execute(work, stream->object.context);
        stream->first = work->next;
        sim_release_marker(work->marker);
        sim_release_graph(work->graph);
        free(work->staging);
        free(work);
    }
    CUstream *link = &sim_streams;
    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    sim_unlock();
    pthread_cond_destroy(&stream->wake);
    free(stream);
    return NULL;
}

static CUstream start_stream(CUcontext context, bool blocking)
{
    CUstream stream = sim_new(sizeof(struct CUstream_st));
    stream->object.context = context;
    stream->blocking = blocking;
    stream->next = sim_streams;
    sim_streams = stream;
    pthread_cond_init(&stream->wake, NULL);
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve, stream) != 0) {
        fputs("cuda_sim: cannot start a stream's thread\n", stderr);
        abort();
    }
    pthread_detach(thread);
    return stream;
}

static void append(CUstream stream, const sim_work *work)
{
    sim_work *copy = memcpy(sim_new(sizeof *work), work, sizeof *work);
    *(stream->first ? &stream->last->next : &stream->first) = copy;
    stream->last = copy;
    pthread_cond_signal(&stream->wake);
}

static sim_marker *append_marker(CUstream stream)
{
    sim_marker *marker = sim_new(sizeof *marker);
    marker->references = 2;
    append(stream, &(sim_work){.kind = SIM_WORK_SIGNAL, .marker = marker});
    return marker;
}

/* True if work on one of the two waits for the work already on the other. */
static bool are_ordered(CUstream a, CUstream b)
{
    CUstream legacy = a->object.context->legacy;
    return a->object.context == b->object.context &&
           ((a == legacy && b->blocking) || (b == legacy && a->blocking));
}

static void follow_ordered_streams(CUstream stream)
{
    for (CUstream other = sim_streams; other; other = other->next)
        if (other->first && are_ordered(stream, other))
            append(stream, &(sim_work){.kind = SIM_WORK_WAIT, .marker = append_marker(other)});
}

sim_marker *sim_mark(CUstream stream)
{
    follow_ordered_streams(stream);
    return append_marker(stream);
}

void sim_queue_wait(CUstream stream, sim_marker *marker)
{
    if (!marker || marker->reached)
        return;
    marker->references++;
    append(stream, &(sim_work){.kind = SIM_WORK_WAIT, .marker = marker});
}

CUresult sim_submit(CUstream stream, const sim_work *work)
{
    if (stream->capture)
        return sim_capture_work(stream, work);
    follow_ordered_streams(stream);
    append(stream, work);
    return CUDA_SUCCESS;
}

void sim_call_later(CUhostFn callback, void *argument)
{
    static struct CUctx_st no_device;
    static CUstream callbacks;
    if (!callbacks)
        callbacks = start_stream(&no_device, false);
    append(callbacks, &(sim_work){.kind = SIM_WORK_CALLBACK, .callback = callback, .to = argument});
}

void sim_wait_for_stream(CUstream stream)
{
    sim_marker *end = sim_mark(stream);
    sim_wait_for_marker(end);
    sim_release_marker(end);
}

void sim_wait_for_context(CUcontext context)
{
    /* Streams come and go while the lock is let go, so mark them all before the first wait. */
    sim_work *waits = NULL;
    for (CUstream stream = sim_streams; stream; stream = stream->next) {
        if (!stream->first || (context && stream->object.context != context))
            continue;
        sim_work *wait = sim_new(sizeof *wait);
        wait->marker = append_marker(stream);
        wait->next = waits;
        waits = wait;
    }
    while (waits) {
        sim_work *wait = waits;
        waits = wait->next;
        sim_wait_for_marker(wait->marker);
        sim_release_marker(wait->marker);
        free(wait);
    }
}

CUresult sim_resolve_stream(CUstream *stream)
{
    static _Thread_local CUstream per_thread[SIM_MAX_DEVICES];
    bool is_legacy = !*stream || *stream == CU_STREAM_LEGACY;
    if (!is_legacy && *stream != CU_STREAM_PER_THREAD)
        return sim_is_live(*stream, SIM_STREAM) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
    CUcontext context = sim_current_context();
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    CUstream *slot = is_legacy ? &context->legacy : &per_thread[context->device];
    if (!*slot)
        *slot = start_stream(context, !is_legacy);
    *stream = *slot;
    for (CUstream other = sim_streams; other && is_legacy; other = other->next)
        if (other->capture && are_ordered(*stream, other))
            return sim_invalidate(other->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    return CUDA_SUCCESS;
}

CUresult sim_stream_create(CUstream *stream, unsigned flags)
{
    SIM_ENTER(SIM_NEEDS_CONTEXT);
    *stream = start_stream(sim_current_context(), !(flags & CU_STREAM_NON_BLOCKING));
    sim_register(&(*stream)->object, SIM_STREAM, sim_current_context());
    return CUDA_SUCCESS;
}

CUresult sim_stream_destroy(CUstream stream)
{
    SIM_ENTER(SIM_RELEASES);
    if (!sim_is_live(stream, SIM_STREAM))
        return CUDA_ERROR_INVALID_HANDLE;
    if (stream->capture)
        return sim_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    sim_unregister(&stream->object);
    stream->destroyed = true;
    pthread_cond_signal(&stream->wake);
    return CUDA_SUCCESS;
}

CUresult sim_stream_query(CUstream stream)
{
    SIM_ENTER(SIM_UNSAFE);
    SIM_TRY(sim_resolve_stream(&stream));
    if (stream->capture)
        return sim_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    SIM_TRY(stream->object.context->fault);
    return stream->first ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult sim_stream_synchronize(CUstream stream)
{
    SIM_ENTER(SIM_UNSAFE);
    SIM_TRY(sim_resolve_stream(&stream));
    if (stream->capture)
        return sim_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    CUcontext context = stream->object.context;
    sim_wait_for_stream(stream);
    return context->fault;
}

CUresult sim_launch_on_host(CUstream stream, CUhostFn callback, void *argument)
{
    SIM_ENTER(SIM_NEEDS_CONTEXT);
    SIM_TRY(sim_resolve_stream(&stream));
    return sim_submit(stream,
                      &(sim_work){.kind = SIM_WORK_CALLBACK, .callback = callback, .to = argument});
}
