/* Memory: blocks cut from a few large allocations, and copies that the host waits for. */
#ifndef INSITU_BACKEND_VULKAN_MEMORY_H
#define INSITU_BACKEND_VULKAN_MEMORY_H

#include "backend/vulkan/context.h"
#include "runtime/buffer.h"

/* No device asks for more, for a descriptor's offset or for a flush. */
#define INSITU_VK_ALIGNMENT 256U

typedef enum insitu_vk_memory {
    INSITU_VK_DEVICE,
    INSITU_VK_PINNED,  /* coherent, since its user flushes nothing */
    INSITU_VK_STAGING, /* cached if possible, even at the price of flushes */
    INSITU_VK_FOREIGN, /* the application's buffer */
} insitu_vk_memory;

/* A VkBuffer, which is what a block's `handle` points to. Ours covers a whole allocation. */
struct insitu_vk_store {
    insitu_vk_memory kind;
    VkBuffer buffer;
    VkBufferUsageFlags usage;
    VkDeviceMemory memory;
    VkMemoryPropertyFlags flags;
    uint64_t size;
    uint64_t address; /* or zero */
    char *mapped;     /* or NULL */
    size_t block_count;
    uint64_t *taken; /* a bit for each INSITU_VK_ALIGNMENT bytes; NULL if it is all one block */
    insitu_vk_store *next;
};

/* Bytes of a store. */
typedef struct insitu_vk_span {
    const insitu_vk_store *store;
    uint64_t offset;
    uint64_t size;
} insitu_vk_span;

static inline insitu_vk_span insitu_vk_span_of(insitu_range range)
{
    const insitu_block *block = &range.buffer->block;
    return (insitu_vk_span){block->handle, block->offset + range.offset, range.size};
}

/* Fills in a block whose `size` is set. Freeing a block with no handle does nothing. */
insitu_status insitu_vk_allocate(insitu_vk_context *context, insitu_vk_memory kind,
                                 insitu_block *block);
void insitu_vk_free(insitu_vk_context *context, const insitu_block *block);

/* A block for a part of one of our own buffers, and for the application's VkBuffer. */
insitu_status insitu_vk_adopt(insitu_device *device, const insitu_wrap_params *params,
                              insitu_block *block);
insitu_status insitu_vk_adopt_foreign(insitu_vk_context *context,
                                      const insitu_vulkan_buffer_params *params,
                                      insitu_block *block);

/* Fails unless the store's VkBuffer was created with `usage`. */
insitu_status insitu_vk_check_usage(const insitu_vk_store *store, VkBufferUsageFlags usage);

/* Copies now. One end, or both, is in the device's memory. */
insitu_status insitu_vk_copy(insitu_device *device, insitu_end to, insitu_end from, uint64_t size);

void insitu_vk_destroy_couriers(insitu_vk_context *context);
void insitu_vk_destroy_stores(insitu_vk_context *context);

#endif
