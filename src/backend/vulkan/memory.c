#include "backend/vulkan/memory.h"

#include <stdlib.h>

#define DEVICE_CHUNK (UINT64_C(16) << 20)
#define HOST_CHUNK (UINT64_C(2) << 20)
#define NO_ROOM UINT64_MAX

#define LOCAL VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
#define VISIBLE VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT
#define COHERENT VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
#define CACHED VK_MEMORY_PROPERTY_HOST_CACHED_BIT

static _Atomic uint64_t last_identity;

static bool is_unified(const insitu_vk_context *context)
{
    VkPhysicalDeviceType type = context->properties.deviceType;
    return INSITU_VK_HAS(context->features, UNIFIED) &&
           (type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU || type == VK_PHYSICAL_DEVICE_TYPE_CPU);
}

/* How well memory with these flags serves, or zero if it cannot. */
static int merit_of(const insitu_vk_context *context, insitu_vk_memory kind,
                    VkMemoryPropertyFlags flags)
{
    bool local = flags & LOCAL;
    bool cached = flags & CACHED;
    bool direct = (flags & VISIBLE) && (flags & COHERENT);
    if (flags & ~(LOCAL | VISIBLE | COHERENT | CACHED))
        return 0;
    if (kind == INSITU_VK_DEVICE && is_unified(context))
        return 1 + 4 * local + 2 * direct + cached;
    if (kind == INSITU_VK_DEVICE)
        return local ? 1 + !(flags & VISIBLE) : 0;
    if (kind == INSITU_VK_PINNED)
        return direct ? 1 + 2 * cached + !local : 0;
    return flags & VISIBLE ? 1 + 4 * cached + 2 * direct + !local : 0;
}

/* The best of the `allowed` types that could hold `size`, or -1. */
static int choose_type(const insitu_vk_context *context, insitu_vk_memory kind, uint32_t allowed,
                       uint64_t size)
{
    int best = -1;
    int best_merit = 0;
    for (uint32_t i = 0; i < context->memory.memoryTypeCount; i++) {
        const VkMemoryType *type = &context->memory.memoryTypes[i];
        int merit = merit_of(context, kind, type->propertyFlags);
        if (allowed >> i & 1 && merit > best_merit &&
            context->memory.memoryHeaps[type->heapIndex].size >= size) {
            best = (int)i;
            best_merit = merit;
        }
    }
    return best;
}

static insitu_status give_memory(insitu_vk_context *context, insitu_vk_store *store)
{
    VkMemoryRequirements needs;
    context->vk.GetBufferMemoryRequirements(context->handle, store->buffer, &needs);
    const VkMemoryAllocateFlagsInfo addressed = {.sType =
                                                     VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                                 .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .pNext = INSITU_VK_HAS(context->features, ADDRESSES) ? &addressed
                                                                                      : NULL,
                                 .allocationSize = needs.size};
    VkDeviceMemory memory = VK_NULL_HANDLE;
    VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    /* An integrated GPU's own heap may be small, and the next one is the same memory. */
    do {
        int type = choose_type(context, store->kind, needs.memoryTypeBits, needs.size);
        if (type < 0)
            break;
        needs.memoryTypeBits &= ~(1U << type);
        info.memoryTypeIndex = (uint32_t)type;
        result = context->vk.AllocateMemory(context->handle, &info, NULL, &memory);
    } while (result == VK_ERROR_OUT_OF_DEVICE_MEMORY && is_unified(context));
    INSITU_VK_TRY(context, result, "allocating");
    store->memory = memory;
    store->flags = context->memory.memoryTypes[info.memoryTypeIndex].propertyFlags;
    if (store->kind == INSITU_VK_STAGING && !INSITU_VK_HAS(context->features, COHERENT))
        store->flags &= ~COHERENT;
    return insitu_vk_check(context,
                           context->vk.BindBufferMemory(context->handle, store->buffer, memory, 0),
                           "binding memory");
}

static void find_address(const insitu_vk_context *context, insitu_vk_store *store)
{
    const VkBufferDeviceAddressInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                            .buffer = store->buffer};
    if (INSITU_VK_HAS(context->features, ADDRESSES) &&
        store->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)
        store->address = context->vk.GetBufferDeviceAddress(context->handle, &info);
}

static insitu_status fill_store(insitu_vk_context *context, insitu_vk_store *store)
{
    store->usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                   VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
    if (INSITU_VK_HAS(context->features, ADDRESSES))
        store->usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    const VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = store->size, .usage = store->usage};
    VkBuffer buffer;
    INSITU_VK_TRY(context, context->vk.CreateBuffer(context->handle, &info, NULL, &buffer),
                  "creating a buffer");
    store->buffer = buffer;
    INSITU_TRY(give_memory(context, store));
    find_address(context, store);
    if (store->kind == INSITU_VK_DEVICE && !(is_unified(context) && store->flags & COHERENT))
        return INSITU_OK;
    void *mapped;
    INSITU_VK_TRY(
        context,
        context->vk.MapMemory(context->handle, store->memory, 0, VK_WHOLE_SIZE, 0, &mapped),
        "mapping memory");
    store->mapped = mapped;
    return INSITU_OK;
}

static void destroy_store(insitu_vk_context *context, insitu_vk_store *store)
{
    context->vk.DestroyBuffer(context->handle, store->buffer, NULL);
    context->vk.FreeMemory(context->handle, store->memory, NULL);
    free(store->taken);
    free(store);
}

static insitu_status create_store(insitu_vk_context *context, insitu_vk_memory kind, uint64_t size,
                                  bool is_shared, insitu_vk_store **store)
{
    insitu_vk_store *made = calloc(1, sizeof *made);
    if (!made)
        return INSITU_OUT_OF_MEMORY();
    made->kind = kind;
    made->size = size;
    made->taken = is_shared ? calloc(size / INSITU_VK_ALIGNMENT / 64, sizeof *made->taken) : NULL;
    insitu_status status =
        is_shared && !made->taken ? INSITU_OUT_OF_MEMORY() : fill_store(context, made);
    if (status == INSITU_OK)
        *store = made;
    else
        destroy_store(context, made);
    return status;
}

static uint64_t units_of(uint64_t size)
{
    return size ? (size - 1) / INSITU_VK_ALIGNMENT + 1 : 1;
}

/* The first of `count` free units in a row. */
static uint64_t find_room(const insitu_vk_store *store, uint64_t count)
{
    uint64_t end = store->size / INSITU_VK_ALIGNMENT;
    uint64_t start = 0;
    for (uint64_t unit = 0; unit < end;) {
        uint64_t bits = store->taken[unit / 64] >> unit % 64;
        if (bits & 1) {
            unit += ~bits ? (uint64_t)__builtin_ctzll(~bits) : 64;
            start = unit;
        } else {
            unit += bits ? (uint64_t)__builtin_ctzll(bits) : 64 - unit % 64;
            if (unit - start >= count)
                return start;
        }
    }
    return NO_ROOM;
}

/* Takes free units, or frees taken ones. */
static void flip(insitu_vk_store *store, uint64_t first, uint64_t count)
{
    while (store->taken && count != 0) {
        uint64_t here = count < 64 - first % 64 ? count : 64 - first % 64;
        store->taken[first / 64] ^= UINT64_MAX >> (64 - here) << first % 64;
        first += here;
        count -= here;
    }
}

static void describe_block(insitu_vk_store *store, uint64_t offset, insitu_block *block)
{
    block->host = store->kind == INSITU_VK_PINNED || store->kind == INSITU_VK_STAGING
                      ? store->mapped + offset
                      : NULL;
    block->device = store->address ? (void *)(uintptr_t)(store->address + offset) : NULL;
    block->handle = store;
    block->offset = offset;
    block->identity = ++last_identity;
}

static void cut_block(insitu_vk_store *store, uint64_t first, insitu_block *block)
{
    flip(store, first, units_of(block->size));
    store->block_count++;
    describe_block(store, first * INSITU_VK_ALIGNMENT, block);
}

static bool cut_from_chunks(insitu_vk_context *context, insitu_vk_memory kind, insitu_block *block)
{
    bool found = false;
    insitu_monitor_lock(&context->heap_lock);
    for (insitu_vk_store *store = context->stores; store && !found; store = store->next) {
        uint64_t first =
            store->kind == kind && store->taken ? find_room(store, units_of(block->size)) : NO_ROOM;
        found = first != NO_ROOM;
        if (found)
            cut_block(store, first, block);
    }
    insitu_monitor_unlock(&context->heap_lock);
    return found;
}

insitu_status insitu_vk_allocate(insitu_vk_context *context, insitu_vk_memory kind,
                                 insitu_block *block)
{
    uint64_t size = units_of(block->size) * INSITU_VK_ALIGNMENT;
    if (size > context->largest_allocation)
        return INSITU_FAIL(INSITU_E_MEMORY,
                           "vulkan: %s allocates at most %" PRIu64 " bytes at once",
                           context->properties.deviceName, context->largest_allocation);
    uint64_t chunk = kind == INSITU_VK_DEVICE ? DEVICE_CHUNK : HOST_CHUNK;
    bool is_shared = size <= chunk / 4 && kind != INSITU_VK_STAGING;
    if (is_shared && cut_from_chunks(context, kind, block))
        return INSITU_OK;
    insitu_vk_store *store;
    INSITU_TRY(create_store(context, kind, is_shared ? chunk : size, is_shared, &store));
    cut_block(store, 0, block);
    insitu_monitor_lock(&context->heap_lock);
    store->next = context->stores;
    context->stores = store;
    insitu_monitor_unlock(&context->heap_lock);
    return INSITU_OK;
}

/* One empty chunk of each kind stays, or a block made and freed in a loop would cost a chunk. */
static bool is_needless(const insitu_vk_context *context, const insitu_vk_store *store)
{
    bool replaced = !store->taken;
    for (const insitu_vk_store *other = context->stores; other && !replaced; other = other->next)
        replaced = other != store && other->kind == store->kind && other->block_count == 0;
    return replaced;
}

void insitu_vk_free(insitu_vk_context *context, const insitu_block *block)
{
    insitu_vk_store *store = block->handle;
    if (!store || insitu_vk_forked(context))
        return;
    insitu_monitor_lock(&context->heap_lock);
    flip(store, block->offset / INSITU_VK_ALIGNMENT, units_of(block->size));
    bool goes = --store->block_count == 0 && is_needless(context, store);
    for (insitu_vk_store **link = &context->stores; goes && *link; link = &(*link)->next) {
        if (*link == store) {
            *link = store->next;
            break;
        }
    }
    insitu_monitor_unlock(&context->heap_lock);
    if (goes)
        destroy_store(context, store);
}

void insitu_vk_destroy_stores(insitu_vk_context *context)
{
    while (context->stores) {
        insitu_vk_store *store = context->stores;
        context->stores = store->next;
        destroy_store(context, store);
    }
}

insitu_status insitu_vk_adopt(insitu_device *device, const insitu_wrap_params *params,
                              insitu_block *block)
{
    INSITU_TRY(insitu_vk_enter(device));
    insitu_vk_context *context = device->state;
    bool pinned = params->memory == INSITU_MEMORY_PINNED;
    *block = (insitu_block){.size = params->size};
    insitu_monitor_lock(&context->heap_lock);
    for (insitu_vk_store *store = context->stores; store && !block->handle; store = store->next) {
        uint64_t start = pinned ? (uintptr_t)store->mapped : store->address;
        uint64_t offset = (uintptr_t)params->pointer - start;
        if (store->kind == (pinned ? INSITU_VK_PINNED : INSITU_VK_DEVICE) && start &&
            offset < store->size && params->size <= store->size - offset)
            describe_block(store, offset, block);
    }
    insitu_monitor_unlock(&context->heap_lock);
    if (!block->handle)
        return INSITU_FAIL(
            INSITU_E_ARGUMENT,
            "wrap: those bytes are not in a %s buffer of %s; for host memory set memory to "
            "INSITU_MEMORY_HOST, and for a VkBuffer call insitu_vulkan_buffer_wrap",
            pinned ? "pinned" : "device", device->info.name);
    return INSITU_OK;
}

insitu_status insitu_vk_adopt_foreign(insitu_vk_context *context,
                                      const insitu_vulkan_buffer_params *params,
                                      insitu_block *block)
{
    VkMemoryRequirements needs;
    context->vk.GetBufferMemoryRequirements(context->handle, params->buffer, &needs);
    if (params->offset > needs.size || params->size > needs.size - params->offset)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "wrap: %" PRIu64 " bytes at offset %" PRIu64
                           " pass the end of the VkBuffer",
                           params->size, params->offset);
    insitu_vk_store *store = malloc(sizeof *store);
    if (!store)
        return INSITU_OUT_OF_MEMORY();
    *store = (insitu_vk_store){
        .kind = INSITU_VK_FOREIGN, .buffer = params->buffer, .usage = params->usage};
    find_address(context, store);
    *block = (insitu_block){.size = params->size, .owns_handle = true};
    describe_block(store, params->offset, block);
    return INSITU_OK;
}

insitu_status insitu_vk_check_usage(const insitu_vk_store *store, VkBufferUsageFlags usage)
{
    if (store->usage & usage)
        return INSITU_OK;
    return INSITU_FAIL(INSITU_E_ARGUMENT, "the VkBuffer's usage lacks VK_BUFFER_USAGE_%s_BIT",
                       usage == VK_BUFFER_USAGE_TRANSFER_SRC_BIT     ? "TRANSFER_SRC"
                       : usage == VK_BUFFER_USAGE_TRANSFER_DST_BIT   ? "TRANSFER_DST"
                       : usage == VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT ? "UNIFORM_BUFFER"
                       : usage == VK_BUFFER_USAGE_STORAGE_BUFFER_BIT ? "STORAGE_BUFFER"
                                                                     : "SHADER_DEVICE_ADDRESS");
}
