#include "runtime/call.h"

#include "runtime/cache.h"
#include "runtime/output.h"
#include "runtime/sequence.h"

#include <stdlib.h>
#include <string.h>

/* Enough for a single image's key in one allocation. */
#define USUAL_KEY_BYTES 512

insitu_target insitu_target_record(insitu_sequence *sequence)
{
    return (insitu_target){.sequence = sequence, .record = true};
}

insitu_target insitu_target_run(insitu_device *device, insitu_stream stream)
{
    return (insitu_target){.device = device, .stream = stream, .wait = true};
}

insitu_target insitu_target_submit(insitu_device *device, insitu_stream stream,
                                   insitu_sequence **pending)
{
    if (pending)
        *pending = NULL;
    return (insitu_target){.device = device, .stream = stream, .pending = pending};
}

static bool wants_key(const insitu_call *call)
{
    return call->target.device && !call->out_of_memory;
}

void insitu_call_begin(insitu_call *call, const char *name, insitu_target target)
{
    *call = (insitu_call){.name = name, .target = target};
    call->out_of_memory = wants_key(call) && !INSITU_RESERVE(call->key, USUAL_KEY_BYTES);
    insitu_call_add_key(call, name, strlen(name) + 1);
}

void insitu_call_add_key(insitu_call *call, const void *bytes, size_t size)
{
    if (!wants_key(call) || size == 0)
        return;
    call->out_of_memory = !INSITU_RESERVE(call->key, size);
    if (call->out_of_memory)
        return;
    memcpy(call->key.items + call->key.count, bytes, size);
    call->key.count += size;
}

void insitu_call_add_range(insitu_call *call, insitu_range range)
{
    if (!wants_key(call))
        return;
    uint32_t number = insitu_pointer_set_add(&call->buffers, range.buffer);
    call->out_of_memory = number == INSITU_NOT_FOUND;
    uint64_t place = insitu_buffer_place(range.buffer, call->target.device);
    const uint64_t key[] = {place << 32 | number, range.offset, range.size};
    insitu_call_add_key(call, key, sizeof key);
}

void insitu_call_add_batch(insitu_call *call, const insitu_batch *batch)
{
    insitu_call_add_key(call, &batch->count, sizeof batch->count);
    insitu_call_add_key(call, batch->items, batch->count * sizeof *batch->items);
    for (uint32_t i = 0; i < batch->slot_count; i++)
        insitu_call_add_range(call, batch->slots[i].range);
}

void insitu_call_add_output(insitu_call *call, const insitu_output *output)
{
    insitu_call_add_range(call, output->data);
    insitu_call_add_range(call, output->results);
}

static insitu_status ready_device(const insitu_target *target, const char *name)
{
    if (!target->device)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "%s: device is NULL", name);
    insitu_cache_collect_oldest(target->device);
    if (!target->wait && !target->pending)
        insitu_cache_make_room(target->device);
    return INSITU_OK;
}

/* Runs or submits a sequence of one operation that was recorded with `status`, and passes it on
 * to whoever ends it. */
static insitu_status dispatch(const insitu_target *target, insitu_sequence *sequence,
                              insitu_status status)
{
    if (status == INSITU_OK)
        status = target->wait ? insitu_sequence_run(sequence, target->stream)
                              : insitu_sequence_submit(sequence, target->stream);
    if (status == INSITU_OK && target->pending) {
        *target->pending = sequence;
    } else if (insitu_sequence_is_running(sequence)) {
        insitu_cache_detach(sequence);
    } else if (status == INSITU_OK) {
        insitu_sequence_destroy(sequence);
    } else {
        insitu_outcome outcome = {0};
        insitu_outcome_keep(&outcome, status);
        insitu_sequence_destroy(sequence);
        insitu_outcome_raise(&outcome);
    }
    return status;
}

static insitu_status plan(insitu_call *call, insitu_record_fn record, void *context,
                          insitu_sequence **planned)
{
    INSITU_TRY(insitu_cache_take_empty(call->target.device, planned));
    insitu_sequence *sequence = *planned;
    INSITU_TRY(insitu_record_built_in(sequence, call->name, record, context));
    insitu_body *body = &sequence->operations.items[0].body;
    for (size_t i = 0; i < body->uses.count; i++) {
        insitu_use *use = &body->uses.items[i];
        use->call_buffer = insitu_pointer_set_find(&call->buffers, use->binding.range.buffer);
    }
    if (!INSITU_RESERVE(sequence->key, call->key.count))
        return INSITU_OUT_OF_MEMORY();
    memcpy(sequence->key.items, call->key.items, call->key.count);
    sequence->key.count = call->key.count;
    return INSITU_OK;
}

static void bind_buffers(const insitu_call *call, insitu_sequence *sequence)
{
    insitu_body *body = &sequence->operations.items[0].body;
    for (size_t i = 0; i < body->uses.count; i++) {
        insitu_use *use = &body->uses.items[i];
        if (use->call_buffer != INSITU_NOT_FOUND)
            insitu_use_replace(use, insitu_pointer_set_at(&call->buffers, use->call_buffer));
    }
    sequence->rebound = true;
}

static insitu_status call_once(insitu_call *call, insitu_record_fn record, void *context)
{
    INSITU_TRY(ready_device(&call->target, call->name));
    if (call->out_of_memory)
        return INSITU_OUT_OF_MEMORY();
    insitu_status status = INSITU_OK;
    insitu_sequence *sequence =
        insitu_cache_take(call->target.device, call->key.items, call->key.count);
    if (sequence)
        bind_buffers(call, sequence);
    else
        status = plan(call, record, context, &sequence);
    return dispatch(&call->target, sequence, status);
}

insitu_status insitu_call_finish(insitu_call *call, insitu_record_fn record, void *context)
{
    insitu_status status = call->target.record ? insitu_record_built_in(call->target.sequence,
                                                                        call->name, record, context)
                                               : call_once(call, record, context);
    free(call->key.items);
    insitu_pointer_set_free(&call->buffers);
    return status;
}

static insitu_status call_operation(insitu_target target, const insitu_operation *operation)
{
    insitu_operation hooks;
    INSITU_TRY(insitu_read_hooks(&hooks, operation));
    insitu_sequence *sequence = NULL;
    insitu_outcome outcome = {0};
    insitu_outcome_keep(&outcome, ready_device(&target, "operation"));
    if (outcome.status == INSITU_OK)
        insitu_outcome_keep(&outcome, insitu_sequence_create(target.device, NULL, &sequence));
    if (outcome.status == INSITU_OK)
        return dispatch(&target, sequence, insitu_record_operation(sequence, operation));
    if (hooks.destroy)
        hooks.destroy(hooks.user);
    return insitu_outcome_raise(&outcome);
}

insitu_status insitu_run_operation(insitu_device *device, const insitu_operation *operation,
                                   insitu_stream stream)
{
    return call_operation(insitu_target_run(device, stream), operation);
}

insitu_status insitu_submit_operation(insitu_device *device, const insitu_operation *operation,
                                      insitu_stream stream, insitu_sequence **pending)
{
    return call_operation(insitu_target_submit(device, stream, pending), operation);
}
