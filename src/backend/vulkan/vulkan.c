/* The Vulkan back end's table. */
#include "backend/vulkan/devices.h"
#include "backend/vulkan/memory.h"
#include "backend/vulkan/pipeline.h"
#include "backend/vulkan/queue.h"

static insitu_status allocate(insitu_device *device, insitu_memory memory, insitu_block *block)
{
    INSITU_TRY(insitu_vk_enter(device));
    insitu_vk_memory kind = memory == INSITU_MEMORY_PINNED ? INSITU_VK_PINNED : INSITU_VK_DEVICE;
    return insitu_vk_leave(device, insitu_vk_allocate(device->state, kind, block));
}

static void free_block(insitu_device *device, insitu_memory memory, const insitu_block *block)
{
    (void)memory;
    insitu_vk_free(device->state, block);
}

const insitu_backend insitu_vulkan_backend = {
    .kind = INSITU_DEVICE_VULKAN,
    .count = insitu_vk_count,
    .count_software = insitu_vk_count_software,
    .describe = insitu_vk_describe,
    .open = insitu_vk_open,
    .close = insitu_vk_close,
    .allocate = allocate,
    .free = free_block,
    .adopt = insitu_vk_adopt,
    .copy = insitu_vk_copy,
    .kernel_load = insitu_vk_kernel_load,
    .kernel_unload = insitu_vk_kernel_unload,
    .check_step = insitu_vk_check_step,
    .queue_create = insitu_vk_queue_create,
    .queue_destroy = insitu_vk_queue_destroy,
    .queue_prepare = insitu_vk_queue_prepare,
    .queue_after = insitu_vk_queue_after,
    .queue_submit = insitu_vk_queue_submit,
    .queue_wait = insitu_vk_queue_wait,
    .stream_kind = INSITU_STREAM_VULKAN,
    .check_stream = insitu_vk_check_stream,
};
