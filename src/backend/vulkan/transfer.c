/* Copies that the host waits for: straight where it reaches the memory, and else through staging.
 */
#include "backend/vulkan/memory.h"

#include <stdlib.h>
#include <string.h>

/* The host fills or empties one piece while the device moves the other. */
#define PIECE_BYTES (UINT64_C(2) << 20)
#define PIECES 2

typedef struct piece {
    insitu_vk_recorder recorder;
    VkCommandBuffer commands;
    bool in_flight;
    char *destination; /* of a download */
    uint64_t size;
} piece;

/* What one copy at a time needs. */
struct insitu_vk_courier {
    piece pieces[PIECES];
    insitu_block staging;
    insitu_vk_lane *lane;
    insitu_vk_courier *next;
};

static void destroy_courier(insitu_vk_context *context, insitu_vk_courier *courier)
{
    for (size_t i = 0; i < PIECES; i++)
        insitu_vk_recorder_destroy(context, &courier->pieces[i].recorder);
    insitu_vk_free(context, &courier->staging);
    free(courier);
}

void insitu_vk_destroy_couriers(insitu_vk_context *context)
{
    while (context->couriers) {
        insitu_vk_courier *courier = context->couriers;
        context->couriers = courier->next;
        destroy_courier(context, courier);
    }
}

static insitu_status take_courier(insitu_vk_context *context, insitu_vk_courier **courier)
{
    insitu_monitor_lock(&context->heap_lock);
    *courier = context->couriers;
    if (*courier)
        context->couriers = (*courier)->next;
    insitu_monitor_unlock(&context->heap_lock);
    if (*courier)
        return INSITU_OK;
    insitu_vk_courier *made = calloc(1, sizeof *made);
    if (!made)
        return INSITU_OUT_OF_MEMORY();
    made->staging.size = PIECES * PIECE_BYTES;
    insitu_status status = insitu_vk_allocate(context, INSITU_VK_STAGING, &made->staging);
    for (size_t i = 0; i < PIECES && status == INSITU_OK; i++)
        status = insitu_vk_recorder_create(context, &made->pieces[i].recorder);
    if (status == INSITU_OK)
        *courier = made;
    else
        destroy_courier(context, made);
    return status;
}

static void return_courier(insitu_vk_context *context, insitu_vk_courier *courier)
{
    insitu_monitor_lock(&context->heap_lock);
    courier->next = context->couriers;
    context->couriers = courier;
    insitu_monitor_unlock(&context->heap_lock);
}

static insitu_vk_span staging_of(const insitu_vk_courier *courier, const piece *which,
                                 uint64_t size)
{
    return (insitu_vk_span){courier->staging.handle,
                            (uint64_t)(which - courier->pieces) * PIECE_BYTES, size};
}

/* `call` flushes or invalidates. */
static insitu_status make_visible(insitu_vk_context *context, PFN_vkFlushMappedMemoryRanges call,
                                  insitu_vk_span span)
{
    if (span.store->flags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
        return INSITU_OK;
    const VkMappedMemoryRange range = {.sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE,
                                       .memory = span.store->memory,
                                       .offset = span.offset,
                                       .size = (span.size + INSITU_VK_ALIGNMENT - 1) /
                                               INSITU_VK_ALIGNMENT * INSITU_VK_ALIGNMENT};
    return insitu_vk_check(context, call(context->handle, 1, &range), "flushing memory");
}

static insitu_status send(insitu_vk_context *context, insitu_vk_courier *courier, piece *which,
                          insitu_vk_span to, insitu_vk_span from)
{
    const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    INSITU_TRY(insitu_vk_begin(context, &which->recorder, &which->commands));
    if (context->is_wrapped)
        insitu_vk_barrier(context, which->commands, all, VK_PIPELINE_STAGE_TRANSFER_BIT);
    context->vk.CmdCopyBuffer(which->commands, from.store->buffer, to.store->buffer, 1,
                              &(VkBufferCopy){from.offset, to.offset, from.size});
    if (to.store->mapped || context->is_wrapped)
        insitu_vk_barrier(context, which->commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                          VK_PIPELINE_STAGE_HOST_BIT | (context->is_wrapped ? all : 0));
    INSITU_TRY(insitu_vk_end(context, which->commands));
    const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &which->commands};
    INSITU_TRY(insitu_vk_submit(context, courier->lane, &info, which->recorder.fence));
    which->in_flight = true;
    return INSITU_OK;
}

static insitu_status receive(insitu_vk_context *context, insitu_vk_courier *courier, piece *which)
{
    if (!which->in_flight)
        return INSITU_OK;
    which->in_flight = false;
    INSITU_TRY(insitu_vk_wait(context, courier->lane, which->recorder.fence, INSITU_FOREVER));
    if (!which->destination)
        return INSITU_OK;
    insitu_vk_span staged = staging_of(courier, which, which->size);
    INSITU_TRY(make_visible(context, context->vk.InvalidateMappedMemoryRanges, staged));
    memcpy(which->destination, staged.store->mapped + staged.offset, staged.size);
    return INSITU_OK;
}

/* Has no store unless the device reaches it. */
static insitu_vk_span span_of_end(const insitu_device *device, insitu_end end, uint64_t size)
{
    if (!end.buffer || insitu_buffer_place(end.buffer, device) > INSITU_PLACE_PINNED)
        return (insitu_vk_span){0};
    return insitu_vk_span_of((insitu_range){end.buffer, end.offset, size});
}

static insitu_status send_all(insitu_device *device, insitu_vk_courier *courier, insitu_end to,
                              insitu_end from, uint64_t size)
{
    insitu_vk_context *context = device->state;
    insitu_vk_span target = span_of_end(device, to, size);
    insitu_vk_span source = span_of_end(device, from, size);
    if (target.store && source.store) {
        courier->pieces[0].destination = NULL;
        return send(context, courier, &courier->pieces[0], target, source);
    }
    for (uint64_t done = 0; done < size; done += PIECE_BYTES) {
        piece *which = &courier->pieces[done / PIECE_BYTES % PIECES];
        INSITU_TRY(receive(context, courier, which));
        which->size = size - done < PIECE_BYTES ? size - done : PIECE_BYTES;
        which->destination = source.store ? (char *)to.address + done : NULL;
        insitu_vk_span staged = staging_of(courier, which, which->size);
        if (source.store) {
            INSITU_TRY(send(context, courier, which, staged,
                            (insitu_vk_span){source.store, source.offset + done, which->size}));
        } else if (target.store && from.address) {
            memcpy(staged.store->mapped + staged.offset, (const char *)from.address + done,
                   which->size);
            INSITU_TRY(make_visible(context, context->vk.FlushMappedMemoryRanges, staged));
            INSITU_TRY(send(context, courier, which,
                            (insitu_vk_span){target.store, target.offset + done, which->size},
                            staged));
        }
    }
    return INSITU_OK;
}

/* Where the host can write it, or read it at speed. NULL if the device has to help. */
static char *host_address(insitu_vk_span span, insitu_end end, bool reads)
{
    if (!span.store || span.store->kind == INSITU_VK_PINNED)
        return end.address;
    bool is_fast = !reads || span.store->flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    return span.store->mapped && is_fast ? span.store->mapped + span.offset : NULL;
}

static insitu_status copy(insitu_device *device, insitu_end to, insitu_end from, uint64_t size)
{
    insitu_vk_context *context = device->state;
    insitu_vk_span target = span_of_end(device, to, size);
    insitu_vk_span source = span_of_end(device, from, size);
    char *host_to = host_address(target, to, false);
    const char *host_from = host_address(source, from, true);
    if (host_to && host_from) {
        memmove(host_to, host_from, size);
        return INSITU_OK;
    }
    if (target.store)
        INSITU_TRY(insitu_vk_check_usage(target.store, VK_BUFFER_USAGE_TRANSFER_DST_BIT));
    if (source.store)
        INSITU_TRY(insitu_vk_check_usage(source.store, VK_BUFFER_USAGE_TRANSFER_SRC_BIT));

    insitu_vk_courier *courier;
    INSITU_TRY(take_courier(context, &courier));
    courier->lane = insitu_vk_take_lane(context);
    insitu_status status = send_all(device, courier, to, from, size);
    for (size_t i = 0; i < PIECES; i++) {
        insitu_status received = receive(context, courier, &courier->pieces[i]);
        status = received == INSITU_OK ? status : received;
    }
    insitu_vk_return_lane(courier->lane);
    return_courier(context, courier);
    return status;
}

insitu_status insitu_vk_copy(insitu_device *device, insitu_end to, insitu_end from, uint64_t size)
{
    INSITU_TRY(insitu_vk_enter(device));
    return insitu_vk_leave(device, copy(device, to, from, size));
}
