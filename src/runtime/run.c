/* Ending, submitting and waiting. */
#include "runtime/sequence.h"

static void resolve(insitu_sequence *sequence)
{
    for (size_t i = 0; i < sequence->operations.count; i++)
        sequence->changed |=
            insitu_body_resolve(&sequence->operations.items[i].body, sequence->device);
    sequence->rebound = false;
}

insitu_status insitu_sequence_flatten(insitu_sequence *sequence)
{
    size_t memory_count = 0;
    sequence->steps.count = 0;
    sequence->uploads.count = 0;
    for (size_t i = 0; i < sequence->operations.count; i++) {
        insitu_body *body = &sequence->operations.items[i].body;
        if (!INSITU_RESERVE(sequence->steps, body->steps.count))
            return INSITU_OUT_OF_MEMORY();
        for (size_t j = 0; j < body->steps.count; j++)
            sequence->steps.items[sequence->steps.count++] = &body->steps.items[j].step;
        memory_count += body->memories.count;
    }
    if (!INSITU_RESERVE(sequence->uploads, memory_count))
        return INSITU_OUT_OF_MEMORY();
    resolve(sequence);
    sequence->changed = false;
    return INSITU_OK;
}

static insitu_steps steps_of(const insitu_sequence *sequence)
{
    return (insitu_steps){sequence->steps.items, sequence->steps.count};
}

insitu_status insitu_sequence_end(insitu_sequence *sequence)
{
    if (insitu_sequence_is_running(sequence))
        return INSITU_OK;
    INSITU_TRY(insitu_sequence_check_idle(sequence, "end"));
    if (!sequence->prepared) {
        INSITU_TRY(insitu_sequence_flatten(sequence));
        INSITU_TRY(sequence->device->backend->queue_prepare(sequence->queue, steps_of(sequence)));
        sequence->prepared = true;
    }
    sequence->phase = INSITU_PHASE_IDLE;
    return INSITU_OK;
}

insitu_steps insitu_sequence_take_uploads(insitu_sequence *sequence)
{
    sequence->uploads.count = 0;
    for (size_t i = 0; i < sequence->operations.count; i++) {
        insitu_body *body = &sequence->operations.items[i].body;
        for (size_t j = 0; j < body->memories.count; j++) {
            insitu_memory_piece *memory = &body->memories.items[j];
            memory->upload.uses = memory->upload_ends;
            if (memory->stale && memory->upload.size != 0)
                sequence->uploads.items[sequence->uploads.count++] = &memory->upload;
            memory->stale = false;
        }
    }
    return (insitu_steps){sequence->uploads.items, sequence->uploads.count};
}

/* A run that broke off may have left its tables in any state. */
static void restore_tables(insitu_sequence *sequence)
{
    for (size_t i = 0; i < sequence->operations.count; i++) {
        insitu_body *body = &sequence->operations.items[i].body;
        for (size_t j = 0; j < body->memories.count; j++)
            body->memories.items[j].stale = body->memories.items[j].shadow != NULL;
    }
}

/* Number 0 is the operation's own hooks; those nested in it follow. */
static const insitu_operation *hooks_of(const insitu_recorded *operation, size_t number)
{
    return number == 0 ? &operation->hooks : &operation->body.nested.items[number - 1];
}

static insitu_status call_hook(insitu_sequence *sequence, size_t operation,
                               insitu_status (*hook)(void *, insitu_sequence *), void *user)
{
    if (!hook)
        return INSITU_OK;
    insitu_fail(INSITU_OK, "its hook failed"); /* for a hook that sets no message */
    sequence->in_hook = true;
    insitu_status status = hook(user, sequence);
    sequence->in_hook = false;
    return insitu_sequence_blame(sequence, operation, status);
}

static insitu_status before_run(insitu_sequence *sequence)
{
    for (size_t i = 0; i < sequence->operations.count; i++) {
        const insitu_recorded *operation = &sequence->operations.items[i];
        for (size_t j = 0; j <= operation->body.nested.count; j++) {
            const insitu_operation *hooks = hooks_of(operation, j);
            INSITU_TRY(call_hook(sequence, i, hooks->before_run, hooks->user));
        }
    }
    return INSITU_OK;
}

static void after_run(insitu_sequence *sequence)
{
    for (size_t i = 0; i < sequence->operations.count; i++) {
        const insitu_recorded *operation = &sequence->operations.items[i];
        const insitu_body *body = &operation->body;
        for (size_t j = 0; j < body->watches.count; j++) {
            insitu_status status = insitu_watch_check(&body->watches.items[j], body);
            insitu_outcome_keep(&sequence->outcome, insitu_sequence_blame(sequence, i, status));
        }
        for (size_t j = 0; j <= body->nested.count; j++) {
            const insitu_operation *hooks = hooks_of(operation, j);
            insitu_outcome_keep(&sequence->outcome,
                                call_hook(sequence, i, hooks->after_run, hooks->user));
        }
    }
}

static insitu_status check_stream(insitu_device *device, insitu_stream stream, bool *capturing)
{
    *capturing = false;
    if (stream.kind == INSITU_STREAM_OWN)
        return INSITU_OK;
    if (stream.kind > INSITU_STREAM_VULKAN)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "the stream's kind is %" PRIu64 ", expected an insitu_stream_kind",
                           stream.kind);
    if (stream.kind != device->backend->stream_kind)
        return INSITU_FAIL(
            INSITU_E_ARGUMENT, "device %s cannot use a %s stream; pass INSITU_OWN_STREAM",
            device->info.name, stream.kind == INSITU_STREAM_CUDA ? "CUDA" : "Vulkan");
    return device->backend->check_stream(device, stream, capturing);
}

static insitu_status start(insitu_sequence *sequence, insitu_stream stream, bool waited_for)
{
    insitu_device *device = sequence->device;
    if (device->lost)
        return INSITU_FAIL(INSITU_E_DEVICE, "cannot submit: device %s has failed",
                           device->info.name);
    bool capturing;
    INSITU_TRY(check_stream(device, stream, &capturing));
    if (capturing && waited_for)
        return INSITU_FAIL(INSITU_E_STATE,
                           "cannot wait on a stream that is capturing a graph; submit instead");
    if (capturing && sequence->follows)
        return INSITU_FAIL(INSITU_E_STATE, "cannot capture a run that waits for another sequence: "
                                           "a graph cannot hold that dependency");
    INSITU_TRY(insitu_sequence_end(sequence));
    INSITU_TRY(before_run(sequence));
    if (capturing)
        return insitu_sequence_capture(sequence, stream);

    if (sequence->rebound)
        resolve(sequence);
    insitu_run run = {stream, insitu_sequence_take_uploads(sequence), sequence->changed,
                      waited_for};
    insitu_sequence_trace(sequence, run.uploads);
    insitu_sequence_trace(sequence, steps_of(sequence));
    insitu_status status = device->backend->queue_submit(sequence->queue, &run);
    if (status != INSITU_OK) {
        restore_tables(sequence);
        return status;
    }
    sequence->changed = false;
    sequence->follows = false;
    sequence->phase = INSITU_PHASE_RUNNING;
    return INSITU_OK;
}

static insitu_status submit(insitu_sequence *sequence, insitu_stream stream, bool waited_for)
{
    INSITU_TRY(insitu_sequence_check_idle(sequence, "submit"));
    sequence->outcome.status = INSITU_OK;
    return start(sequence, stream, waited_for);
}

insitu_status insitu_sequence_submit(insitu_sequence *sequence, insitu_stream stream)
{
    return submit(sequence, stream, false);
}

/* Ends the run, if it is over within the time. */
static void collect(insitu_sequence *sequence, uint64_t timeout_ns)
{
    insitu_status status = sequence->device->backend->queue_wait(sequence->queue, timeout_ns);
    if (status == INSITU_E_TIMEOUT)
        return;
    sequence->phase = INSITU_PHASE_IDLE;
    if (status == INSITU_OK) {
        after_run(sequence);
    } else {
        restore_tables(sequence);
        if (sequence->label)
            insitu_fail(status, "%s: %s", sequence->label, insitu_error_message());
        insitu_outcome_keep(&sequence->outcome, status);
    }
    if (sequence->outcome.status != INSITU_OK)
        insitu_log(INSITU_LOG_ERROR, "%s: %s", sequence->device->info.name,
                   sequence->outcome.message);
}

insitu_status insitu_sequence_wait(insitu_sequence *sequence, uint64_t timeout_ns)
{
    if (insitu_sequence_is_running(sequence)) {
        INSITU_TRACE("%s: wait for %zu steps", sequence->device->info.name, sequence->steps.count);
        collect(sequence, timeout_ns);
        if (sequence->phase == INSITU_PHASE_RUNNING)
            return INSITU_FAIL(INSITU_E_TIMEOUT,
                               "the sequence is still running after %" PRIu64 " ns", timeout_ns);
    }
    INSITU_TRY(insitu_sequence_check_idle(sequence, "wait for"));
    return insitu_outcome_raise(&sequence->outcome);
}

insitu_status insitu_sequence_poll(insitu_sequence *sequence, bool *finished)
{
    INSITU_REQUIRE(finished);
    if (insitu_sequence_is_running(sequence))
        collect(sequence, 0);
    *finished = !insitu_sequence_is_running(sequence);
    return *finished ? insitu_sequence_wait(sequence, 0) : INSITU_OK;
}

insitu_status insitu_sequence_run(insitu_sequence *sequence, insitu_stream stream)
{
    INSITU_TRY(submit(sequence, stream, true));
    return insitu_sequence_wait(sequence, INSITU_FOREVER);
}

insitu_status insitu_sequence_after(insitu_sequence *sequence, insitu_sequence *earlier)
{
    INSITU_REQUIRE(earlier);
    INSITU_TRY(insitu_sequence_check_idle(sequence, "add a dependency to"));
    const insitu_backend *backend = sequence->device->backend;
    if (earlier->device->backend != backend)
        return INSITU_FAIL(INSITU_E_UNSUPPORTED,
                           "a sequence on %s cannot wait on the device for one on %s, another kind "
                           "of device; use insitu_sequence_wait",
                           sequence->device->info.name, earlier->device->info.name);
    if (earlier->phase != INSITU_PHASE_RUNNING)
        return INSITU_OK;
    sequence->follows = true;
    return backend->queue_after(sequence->queue, earlier->queue);
}
