/* Events. Inside a capture they only fork and join streams. */
#include "sim.h"

struct CUevent_st {
    sim_object object;
    bool timed;
    sim_marker *marker;  /* of the latest record, if that was not captured */
    uint64_t capture_id; /* or else of the capture that it was in */
    CUstream captured_on;
};

CUresult sim_event_create(CUevent *event, unsigned flags)
{
    SIM_ENTER(SIM_NEEDS_CONTEXT);
    *event = sim_new(sizeof(struct CUevent_st));
    sim_register(&(*event)->object, SIM_EVENT, sim_current_context());
    (*event)->timed = !(flags & CU_EVENT_DISABLE_TIMING);
    return CUDA_SUCCESS;
}

CUresult sim_event_destroy(CUevent event)
{
    SIM_ENTER(SIM_RELEASES);
    if (!sim_is_live(event, SIM_EVENT))
        return CUDA_ERROR_INVALID_HANDLE;
    sim_unregister(&event->object);
    sim_release_marker(event->marker);
    free(event);
    return CUDA_SUCCESS;
}

CUresult sim_event_record(CUevent event, CUstream stream)
{
    SIM_ENTER(0);
    SIM_TRY(sim_resolve_stream(&stream));
    if (!sim_is_live(event, SIM_EVENT) || event->object.context != stream->object.context)
        return CUDA_ERROR_INVALID_HANDLE;
    SIM_TRY(event->object.context->fault);
    sim_release_marker(event->marker);
    event->marker = stream->capture ? NULL : sim_mark(stream);
    event->capture_id = stream->capture ? stream->capture->id : 0;
    event->captured_on = stream;
    return CUDA_SUCCESS;
}

static CUresult wait_for_captured(CUstream stream, CUevent event)
{
    sim_capture *capture = sim_find_capture(event->capture_id);
    if (!capture)
        return CUDA_ERROR_INVALID_VALUE;
    if (stream == stream->object.context->legacy)
        return sim_invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (stream->capture && stream->capture != capture)
        return sim_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    stream->capture = capture;
    if (event->captured_on != stream) {
        stream->unjoined |= event->captured_on->unjoined;
        event->captured_on->unjoined = false;
    }
    return CUDA_SUCCESS;
}

CUresult sim_stream_wait_event(CUstream stream, CUevent event, unsigned flags)
{
    SIM_ENTER(0);
    SIM_TRY(sim_resolve_stream(&stream));
    if (!sim_is_live(event, SIM_EVENT))
        return CUDA_ERROR_INVALID_HANDLE;
    if (flags)
        return CUDA_ERROR_NOT_SUPPORTED;
    SIM_TRY(stream->object.context->fault);
    if (event->capture_id)
        return wait_for_captured(stream, event);
    if (stream->capture && event->marker)
        return sim_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    sim_queue_wait(stream, event->marker);
    return CUDA_SUCCESS;
}

static CUresult state_of(CUevent event)
{
    if (!sim_is_live(event, SIM_EVENT))
        return CUDA_ERROR_INVALID_HANDLE;
    if (event->capture_id)
        return sim_invalidate(sim_find_capture(event->capture_id), CUDA_ERROR_CAPTURED_EVENT);
    SIM_TRY(event->object.context->fault);
    return event->marker && !event->marker->reached ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult sim_event_query(CUevent event)
{
    SIM_ENTER(SIM_UNSAFE);
    return state_of(event);
}

CUresult sim_event_synchronize(CUevent event)
{
    SIM_ENTER(SIM_UNSAFE);
    CUresult state = state_of(event);
    if (state != CUDA_ERROR_NOT_READY)
        return state;
    CUcontext context = event->object.context;
    sim_marker *marker = event->marker;
    marker->references++;
    sim_wait_for_marker(marker);
    sim_release_marker(marker);
    return context->fault;
}

CUresult sim_event_elapsed(float *milliseconds, CUevent start, CUevent end)
{
    SIM_ENTER(0);
    SIM_TRY(state_of(start));
    SIM_TRY(state_of(end));
    if (!start->timed || !end->timed || !start->marker || !end->marker ||
        start->object.context != end->object.context)
        return CUDA_ERROR_INVALID_HANDLE;
    *milliseconds = (float)((double)(end->marker->time_ns - start->marker->time_ns) / 1e6);
    return CUDA_SUCCESS;
}
