#include "runtime/memory.h"

#include "os/os.h"
#include "runtime/cache.h"

#include <stdlib.h>

#define MOST_SPARES 256
#define SMALLEST_SPARE 4096
#define LARGEST_BLOCK (UINT64_C(1) << 48)

struct insitu_spare {
    insitu_spare *next;
    insitu_memory memory;
    insitu_block block;
};

static const char *const memory_names[] = {"device", "pinned", "host"};

static bool from_driver(const insitu_device *device, insitu_memory memory)
{
    return device->backend->allocate && memory != INSITU_MEMORY_HOST;
}

static insitu_status try_allocate(insitu_device *device, insitu_memory memory, insitu_block *block)
{
    if (block->size > LARGEST_BLOCK)
        return INSITU_E_MEMORY;
    if (from_driver(device, memory))
        return device->backend->allocate(device, memory, block);
    block->host = insitu_allocate_aligned(block->size);
    block->device = device->backend->allocate ? NULL : block->host;
    return block->host ? INSITU_OK : INSITU_E_MEMORY;
}

insitu_status insitu_block_allocate(insitu_device *device, insitu_memory memory, uint64_t size,
                                    insitu_block *block)
{
    *block = (insitu_block){.size = size};
    INSITU_TRACE("%s: allocate %" PRIu64 " bytes of %s memory", device->info.name, size,
                 memory_names[memory]);
    insitu_status status = try_allocate(device, memory, block);
    if (status == INSITU_E_MEMORY) {
        insitu_cache_free_idle(device);
        status = try_allocate(device, memory, block);
    }
    if (status != INSITU_E_MEMORY)
        return status;
    /* A back end may know more, such as its limit on one allocation. */
    bool has_cause = from_driver(device, memory) && size <= LARGEST_BLOCK;
    return INSITU_FAIL(status, "%s: out of %s memory, asking for %" PRIu64 " bytes%s%s",
                       device->info.name, memory_names[memory], size, has_cause ? ": " : "",
                       has_cause ? insitu_error_message() : "");
}

void insitu_block_free(insitu_device *device, insitu_memory memory, const insitu_block *block)
{
    INSITU_TRACE("%s: free %" PRIu64 " bytes of %s memory", device->info.name, block->size,
                 memory_names[memory]);
    if (from_driver(device, memory))
        device->backend->free(device, memory, block);
    else
        free(block->host);
}

/* Sixteen sizes between one power of two and the next, so that near sizes share blocks. */
static uint64_t size_class(uint64_t size)
{
    if (size <= SMALLEST_SPARE)
        return SMALLEST_SPARE;
    if (size > LARGEST_BLOCK)
        return size;
    uint64_t step = UINT64_C(1) << (63 - __builtin_clzll(size) - 4);
    return (size + step - 1) / step * step;
}

/* The smallest spare that fits and would not be more than half wasted. */
static insitu_spare *take_spare(insitu_device *device, insitu_memory memory, uint64_t size)
{
    insitu_spare **best = NULL;
    insitu_lock(INSITU_LOCK_CACHE);
    for (insitu_spare **link = &device->spares; *link; link = &(*link)->next) {
        uint64_t has = (*link)->block.size;
        if ((*link)->memory == memory && has >= size && has / 2 <= size &&
            (!best || has < (*best)->block.size))
            best = link;
    }
    insitu_spare *spare = best ? *best : NULL;
    if (spare) {
        *best = spare->next;
        device->spare_bytes -= spare->block.size;
    }
    insitu_unlock(INSITU_LOCK_CACHE);
    return spare;
}

insitu_status insitu_block_borrow(insitu_device *device, insitu_memory memory, uint64_t size,
                                  insitu_block *block)
{
    if (device->cache_limit == 0)
        return insitu_block_allocate(device, memory, size, block);
    insitu_spare *spare = take_spare(device, memory, size_class(size));
    if (!spare)
        return insitu_block_allocate(device, memory, size_class(size), block);
    *block = spare->block;
    free(spare);
    return INSITU_OK;
}

void insitu_block_give_back(insitu_device *device, insitu_memory memory, const insitu_block *block)
{
    insitu_spare *spare = malloc(sizeof *spare);
    insitu_lock(INSITU_LOCK_CACHE);
    bool kept =
        spare && !device->closed && device->cache_limit != 0 && block->size <= device->cache_limit;
    if (kept) {
        *spare = (insitu_spare){device->spares, memory, *block};
        device->spares = spare;
        device->spare_bytes += block->size;
    }
    insitu_unlock(INSITU_LOCK_CACHE);
    if (kept) {
        insitu_spares_shrink(device, device->cache_limit);
    } else {
        free(spare);
        insitu_block_free(device, memory, block);
    }
}

void insitu_spares_shrink(insitu_device *device, uint64_t limit)
{
    insitu_lock(INSITU_LOCK_CACHE);
    insitu_spare **link = &device->spares;
    uint64_t kept = 0;
    for (int count = 0; *link && count < MOST_SPARES; count++, link = &(*link)->next) {
        if (device->plan_bytes + kept + (*link)->block.size > limit)
            break;
        kept += (*link)->block.size;
    }
    insitu_spare *dropped = *link;
    *link = NULL;
    device->spare_bytes = kept;
    insitu_unlock(INSITU_LOCK_CACHE);

    while (dropped) {
        insitu_spare *next = dropped->next;
        insitu_block_free(device, dropped->memory, &dropped->block);
        free(dropped);
        dropped = next;
    }
}
