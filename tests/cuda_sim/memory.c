/* Device and pinned memory, both from the heap at their exact sizes, and copies and fills. */
#include "sim.h"

#include <search.h>
#include <string.h>

enum {
    ALIGNMENT = 256,
    GARBAGE = 0xA5
};

typedef struct allocation {
    uintptr_t start;
    size_t size;
    bool pinned;
    CUcontext context;
    uint64_t id;
} allocation;

static void *tree;
static size_t count;
static uint64_t last_id;

/* Ranges that overlap are equal. */
static int compare(const void *left, const void *right)
{
    const allocation *a = left;
    const allocation *b = right;
    return (a->start >= b->start + b->size) - (b->start >= a->start + a->size);
}

static allocation *find(CUdeviceptr address)
{
    allocation **node = tfind(&(allocation){.start = address, .size = 1}, &tree, compare);
    return node ? *node : NULL;
}

uint64_t sim_allocation_id(const void *address)
{
    const allocation *found = find((uintptr_t)address);
    return found ? found->id : 0;
}

size_t sim_allocation_count(void)
{
    return count;
}

static CUresult allocate(void **memory, size_t size, bool pinned)
{
    CUcontext context = sim_current_context();
    if (size == 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (size > SIM_DEVICE_BYTES - context->allocated_bytes ||
        posix_memalign(memory, ALIGNMENT, size) != 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    allocation *record = sim_new(sizeof *record);
    *record = (allocation){(uintptr_t)*memory, size, pinned, context, ++last_id};
    if (!tsearch(record, &tree, compare)) {
        free(*memory);
        free(record);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    memset(*memory, GARBAGE, size);
    context->allocated_bytes += size;
    count++;
    return CUDA_SUCCESS;
}

/* As on a GPU, freeing first waits for all the device's work. */
static CUresult release(CUdeviceptr address, bool pinned)
{
    allocation *record = find(address);
    if (!record || record->start != address || record->pinned != pinned)
        return address ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    CUcontext context = record->context;
    sim_wait_for_context(context);
    tdelete(record, &tree, compare);
    context->allocated_bytes -= record->size;
    count--;
    free((void *)address);
    free(record);
    return context->fault;
}

CUresult sim_allocate(CUdeviceptr *address, size_t size)
{
    SIM_ENTER(SIM_NEEDS_CONTEXT | SIM_UNSAFE);
    void *memory;
    SIM_TRY(allocate(&memory, size, false));
    *address = (uintptr_t)memory;
    return CUDA_SUCCESS;
}

CUresult sim_free(CUdeviceptr address)
{
    SIM_ENTER(SIM_NEEDS_CONTEXT | SIM_UNSAFE | SIM_RELEASES);
    return release(address, false);
}

CUresult sim_allocate_pinned(void **memory, size_t size, unsigned flags)
{
    (void)flags;
    SIM_ENTER(SIM_NEEDS_CONTEXT | SIM_UNSAFE);
    return allocate(memory, size, true);
}

CUresult sim_free_pinned(void *memory)
{
    SIM_ENTER(SIM_NEEDS_CONTEXT | SIM_UNSAFE | SIM_RELEASES);
    return release((uintptr_t)memory, true);
}

static CUresult get_attribute(CUpointer_attribute attribute, void *value, CUdeviceptr address)
{
    const allocation *found = find(address);
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)value = found ? found->context : NULL;
        break;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)value = !found ? 0 : found->pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        *(CUdeviceptr *)value = found ? address : 0;
        break;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        *(void **)value = found && !found->pinned ? NULL : (void *)address;
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)value = 0;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)value = found ? found->context->device : CU_DEVICE_INVALID;
        break;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        *(unsigned long long *)value = found ? found->id : 0;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *(CUdeviceptr *)value = found ? found->start : 0;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        *(size_t *)value = found ? found->size : 0;
        break;
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    return CUDA_SUCCESS;
}

CUresult sim_pointer_attributes(unsigned attribute_count, CUpointer_attribute *attributes,
                                void **values, CUdeviceptr address)
{
    SIM_ENTER(0);
    for (unsigned i = 0; i < attribute_count; i++)
        SIM_TRY(get_attribute(attributes[i], values[i], address));
    return CUDA_SUCCESS;
}

static bool overruns(const allocation *found, CUdeviceptr address, size_t size)
{
    return found && size > found->start + found->size - address;
}

CUresult sim_queue_copy(CUstream stream, CUdeviceptr to, CUdeviceptr from, size_t size)
{
    if (size == 0)
        return CUDA_SUCCESS;
    const allocation *target = find(to);
    const allocation *source = find(from);
    if (!to || !from || overruns(target, to, size) || overruns(source, from, size))
        return sim_invalidate(stream->capture, CUDA_ERROR_INVALID_VALUE);
    sim_work work = {.kind = SIM_WORK_COPY, .to = (void *)to, .from = (void *)from, .size = size};
    if (stream->capture)
        return sim_submit(stream, &work);

    /* The driver is done with pageable memory when it returns, and with a copy within the host. */
    bool blocks = !target || (target->pinned && (!source || source->pinned));
    if (!source && !blocks)
        work.from = work.staging = memcpy(sim_new(size), work.from, size);
    CUresult result = sim_submit(stream, &work);
    if (result != CUDA_SUCCESS)
        free(work.staging);
    else if (blocks)
        sim_wait_for_stream(stream);
    return result;
}

CUresult sim_queue_fill(CUstream stream, CUdeviceptr to, unsigned char value, size_t size)
{
    if (size == 0)
        return CUDA_SUCCESS;
    const allocation *target = find(to);
    if (!target || overruns(target, to, size))
        return sim_invalidate(stream->capture, CUDA_ERROR_INVALID_VALUE);
    sim_work work = {.kind = SIM_WORK_FILL, .to = (void *)to, .value = value, .size = size};
    return sim_submit(stream, &work);
}

CUresult sim_copy(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    SIM_ENTER(SIM_NEEDS_CONTEXT);
    SIM_TRY(sim_resolve_stream(&stream));
    return sim_queue_copy(stream, to, from, size);
}

CUresult sim_fill(CUdeviceptr to, unsigned char value, size_t size, CUstream stream)
{
    SIM_ENTER(SIM_NEEDS_CONTEXT);
    SIM_TRY(sim_resolve_stream(&stream));
    return sim_queue_fill(stream, to, value, size);
}
