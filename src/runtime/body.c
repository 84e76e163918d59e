#include "runtime/body.h"

#include <stdlib.h>
#include <string.h>

void insitu_body_rewind(insitu_body *body, const insitu_body *mark)
{
    while (body->nested.count > mark->nested.count) {
        const insitu_operation *hooks = &body->nested.items[--body->nested.count];
        if (hooks->destroy)
            hooks->destroy(hooks->user);
    }
    while (body->steps.count > mark->steps.count)
        insitu_kernel_destroy(body->steps.items[--body->steps.count].step.kernel);
    while (body->uses.count > mark->uses.count)
        insitu_buffer_destroy(body->uses.items[--body->uses.count].binding.range.buffer);
    while (body->memories.count > mark->memories.count) {
        insitu_memory_piece *memory = &body->memories.items[--body->memories.count];
        insitu_buffer_destroy(memory->live);
        insitu_buffer_destroy(memory->shadow);
    }
    body->watches.count = mark->watches.count;
    body->staged_bytes = mark->staged_bytes;
}

void insitu_body_free(insitu_body *body)
{
    const insitu_body empty = {0};
    insitu_body_rewind(body, &empty);
    free(body->steps.items);
    free(body->uses.items);
    free(body->memories.items);
    free(body->watches.items);
    free(body->nested.items);
    *body = empty;
}

insitu_status insitu_body_add_uses(insitu_body *body, const insitu_binding *bindings, size_t count)
{
    if (!INSITU_RESERVE(body->uses, count))
        return INSITU_OUT_OF_MEMORY();
    for (size_t i = 0; i < count; i++) {
        insitu_buffer_retain(bindings[i].range.buffer);
        body->uses.items[body->uses.count++] = (insitu_use){bindings[i], 0, INSITU_NOT_FOUND};
    }
    return INSITU_OK;
}

insitu_status insitu_body_add_memory(insitu_body *body, insitu_device *device, insitu_memory memory,
                                     uint64_t size)
{
    if (!INSITU_RESERVE(body->memories, 1))
        return INSITU_OUT_OF_MEMORY();
    insitu_buffer *live;
    INSITU_TRY(insitu_buffer_borrow(device, memory, size, &live));
    body->memories.items[body->memories.count++] = (insitu_memory_piece){.live = live};
    return INSITU_OK;
}

insitu_status insitu_body_add_scratch(insitu_body *body, insitu_device *device, uint64_t size)
{
    return insitu_body_add_memory(body, device, INSITU_MEMORY_DEVICE, size);
}

insitu_status insitu_body_add_table(insitu_body *body, insitu_device *device, const void *contents,
                                    uint64_t size)
{
    insitu_buffer *shadow;
    INSITU_TRY(insitu_buffer_borrow(device, INSITU_MEMORY_PINNED, size, &shadow));
    insitu_status status = insitu_body_add_scratch(body, device, size);
    if (status != INSITU_OK) {
        insitu_buffer_destroy(shadow);
        return status;
    }
    if (contents)
        memcpy(shadow->block.host, contents, size);
    else
        memset(shadow->block.host, 0, size);
    insitu_memory_piece *table = &body->memories.items[body->memories.count - 1];
    table->shadow = shadow;
    table->stale = true;
    table->upload = (insitu_step){
        .kind = device->backend->allocate ? INSITU_STEP_UPLOAD : INSITU_STEP_COPY,
        .size = size,
        .to = table->live->block.device,
        .from = shadow->block.host,
        .binding_count = 2,
    };
    table->upload_ends[0].binding = (insitu_binding){{table->live, 0, size}, INSITU_WRITE};
    table->upload_ends[1].binding = (insitu_binding){{shadow, 0, size}, INSITU_READ};
    return INSITU_OK;
}

insitu_status insitu_body_clone(insitu_body *copy, const insitu_body *body, insitu_device *device)
{
    if (!INSITU_RESERVE(copy->steps, body->steps.count))
        return INSITU_OUT_OF_MEMORY();
    for (size_t i = 0; i < body->steps.count; i++) {
        insitu_kernel_retain(body->steps.items[i].step.kernel);
        copy->steps.items[copy->steps.count++] = body->steps.items[i];
    }
    for (size_t i = 0; i < body->uses.count; i++)
        INSITU_TRY(insitu_body_add_uses(copy, &body->uses.items[i].binding, 1));
    for (size_t i = 0; i < body->memories.count; i++) {
        const insitu_memory_piece *memory = &body->memories.items[i];
        uint64_t size = memory->live->size;
        INSITU_TRY(memory->shadow
                       ? insitu_body_add_table(copy, device, memory->shadow->block.host, size)
                       : insitu_body_add_memory(copy, device, memory->live->memory, size));
    }
    return INSITU_OK;
}

const insitu_use *insitu_body_uses(const insitu_body *body, const insitu_recorded_step *recorded)
{
    static const insitu_use none;
    return body->uses.count != 0 ? &body->uses.items[recorded->first_use] : &none;
}

/* Stores the uses' addresses, and says whether any changed. */
static bool store_addresses(void **addresses, const insitu_use *uses, size_t count,
                            const insitu_device *device)
{
    bool changed = false;
    for (size_t i = 0; i < count; i++) {
        void *address = insitu_range_address(uses[i].binding.range, device);
        changed |= addresses[i] != address;
        addresses[i] = address;
    }
    return changed;
}

static bool resolve_launch(insitu_body *body, insitu_recorded_step *recorded,
                           const insitu_device *device)
{
    if (recorded->step.binding_count + recorded->step.slot_count == 0)
        return false;
    if (recorded->step.on_host)
        device = recorded->step.kernel->device;
    insitu_kernel_args *args = &recorded->step.args;
    const insitu_use *uses = recorded->step.uses;
    const insitu_use *slots = uses + recorded->step.binding_count;
    bool changed = store_addresses(args->binding, uses, recorded->step.binding_count, device);
    if (recorded->step.slot_count <= INSITU_INLINE_SLOTS)
        return store_addresses(args->inline_slot, slots, recorded->step.slot_count, device) ||
               changed;

    insitu_memory_piece *table = &body->memories.items[recorded->slot_table];
    args->slot_table =
        recorded->step.on_host ? table->shadow->block.host : table->live->block.device;
    table->stale |=
        store_addresses(table->shadow->block.host, slots, recorded->step.slot_count, device);
    return store_addresses(args->inline_slot, slots, INSITU_INLINE_SLOTS, device) || changed;
}

bool insitu_body_resolve(insitu_body *body, const insitu_device *device)
{
    bool changed = false;
    for (size_t i = 0; i < body->uses.count; i++) {
        insitu_use *use = &body->uses.items[i];
        uint64_t identity =
            use->binding.range.buffer ? use->binding.range.buffer->block.identity : 0;
        changed |= identity != use->identity;
        use->identity = identity;
    }
    for (size_t i = 0; i < body->steps.count; i++) {
        insitu_recorded_step *recorded = &body->steps.items[i];
        insitu_step *step = &recorded->step;
        const insitu_use *uses = step->uses = insitu_body_uses(body, recorded);
        if (step->kind == INSITU_STEP_LAUNCH) {
            changed |= resolve_launch(body, recorded, device);
            continue;
        }
        if (step->binding_count == 1) {
            changed |= store_addresses(&step->to, uses, 1, device);
            continue;
        }
        void *to = insitu_range_copy_address(uses[0].binding.range);
        const void *from = insitu_range_copy_address(uses[1].binding.range);
        changed |= to != step->to || from != step->from;
        step->to = to;
        step->from = from;
    }
    return changed;
}

void insitu_use_replace(insitu_use *use, insitu_buffer *buffer)
{
    insitu_buffer *old = use->binding.range.buffer;
    use->binding.range.buffer = insitu_buffer_retain(buffer);
    insitu_buffer_destroy(old);
}
