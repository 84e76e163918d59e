/* A caller's graph can outlive the sequence that was captured into it, and run beside it. So the
 * graph gets a copy, with tables and scratch of its own, which lives until the graph lets go. */
#include "runtime/sequence.h"

static _Atomic(insitu_sequence *) abandoned;

/* The driver calls this on a thread where nothing may be freed. */
static void abandon(void *user)
{
    insitu_sequence *copy = user;
    copy->next = abandoned;
    while (!atomic_compare_exchange_weak(&abandoned, &copy->next, copy))
        continue;
}

void insitu_capture_collect(void)
{
    insitu_sequence *copy = abandoned ? atomic_exchange(&abandoned, NULL) : NULL;
    while (copy) {
        insitu_sequence *next = copy->next;
        insitu_sequence_free(copy);
        copy = next;
    }
}

static void use_own_memories(insitu_body *copy, const insitu_body *body)
{
    for (size_t i = 0; i < copy->uses.count; i++)
        for (size_t j = 0; j < body->memories.count; j++)
            if (copy->uses.items[i].binding.range.buffer == body->memories.items[j].live)
                insitu_use_replace(&copy->uses.items[i], copy->memories.items[j].live);
}

/* The graph's failures must not raise the sequence's alarm. */
static insitu_status use_own_alarms(insitu_body *copy, const insitu_body *body,
                                    insitu_device *device)
{
    for (size_t i = 0; i < body->watches.count; i++) {
        insitu_range alarm = body->uses.items[body->watches.items[i].alarm_use].binding.range;
        INSITU_TRY(insitu_body_add_scratch(copy, device, alarm.size));
        insitu_buffer *unheard = copy->memories.items[copy->memories.count - 1].live;
        for (size_t j = 0; j < copy->uses.count; j++)
            if (copy->uses.items[j].binding.range.buffer == alarm.buffer)
                insitu_use_replace(&copy->uses.items[j], unheard);
    }
    return INSITU_OK;
}

static insitu_status fill_copy(insitu_sequence *copy, const insitu_sequence *sequence)
{
    if (!INSITU_RESERVE(copy->operations, sequence->operations.count))
        return INSITU_OUT_OF_MEMORY();
    for (size_t i = 0; i < sequence->operations.count; i++) {
        const insitu_body *body = &sequence->operations.items[i].body;
        insitu_recorded *operation = &copy->operations.items[copy->operations.count++];
        *operation = (insitu_recorded){0};
        INSITU_TRY(insitu_body_clone(&operation->body, body, copy->device));
        use_own_memories(&operation->body, body);
        INSITU_TRY(use_own_alarms(&operation->body, body, copy->device));
    }
    return insitu_sequence_flatten(copy);
}

insitu_status insitu_sequence_capture(insitu_sequence *sequence, insitu_stream stream)
{
    insitu_device *device = sequence->device;
    insitu_capture_collect();
    insitu_sequence *copy;
    INSITU_TRY(insitu_sequence_create_bare(device, &copy));
    insitu_status status = fill_copy(copy, sequence);
    if (status != INSITU_OK) {
        insitu_sequence_free(copy);
        return status;
    }
    insitu_run run = {.stream = stream, .uploads = insitu_sequence_take_uploads(copy)};
    insitu_steps steps = {copy->steps.items, copy->steps.count};
    insitu_sequence_trace(sequence, run.uploads);
    insitu_sequence_trace(sequence, steps);
    return device->backend->capture(device, steps, &run, abandon, copy);
}
