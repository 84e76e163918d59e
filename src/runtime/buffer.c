#include "runtime/buffer.h"

#include "runtime/memory.h"

#include <stdlib.h>
#include <string.h>

static bool on_gpu(const insitu_buffer *buffer)
{
    return buffer->memory == INSITU_MEMORY_DEVICE && buffer->device->backend->allocate;
}

static insitu_status check_memory(uint32_t memory)
{
    if (memory > INSITU_MEMORY_HOST)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "memory is %" PRIu32 ", expected an insitu_memory",
                           memory);
    return INSITU_OK;
}

static insitu_status find_block(insitu_buffer *buffer, const insitu_wrap_params *wrapped)
{
    insitu_device *device = buffer->device;
    if (buffer->origin == INSITU_ORIGIN_ALLOCATED)
        return insitu_block_allocate(device, buffer->memory, buffer->size, &buffer->block);
    if (buffer->origin == INSITU_ORIGIN_BORROWED)
        return insitu_block_borrow(device, buffer->memory, buffer->size, &buffer->block);
    if (!device->backend->adopt)
        buffer->block = (insitu_block){wrapped->pointer, wrapped->pointer, wrapped->size};
    else if (buffer->memory == INSITU_MEMORY_HOST)
        buffer->block = (insitu_block){wrapped->pointer, NULL, wrapped->size};
    else if (wrapped->size != 0)
        return device->backend->adopt(device, wrapped, &buffer->block);
    return INSITU_OK;
}

static insitu_status make(insitu_device *device, insitu_origin origin,
                          const insitu_wrap_params *params, insitu_buffer **buffer)
{
    INSITU_TRY(check_memory(params->memory));
    insitu_buffer *made = malloc(sizeof *made);
    if (!made)
        return INSITU_OUT_OF_MEMORY();
    *made = (insitu_buffer){.references = 1,
                            .device = device,
                            .memory = params->memory,
                            .origin = origin,
                            .size = params->size,
                            .release = params->release,
                            .user = params->user};
    insitu_status status = find_block(made, params);
    if (status != INSITU_OK) {
        free(made);
        return status;
    }
    insitu_device_retain(device);
    *buffer = made;
    return INSITU_OK;
}

insitu_status insitu_buffer_create(insitu_device *device, insitu_memory memory, uint64_t size,
                                   insitu_buffer **buffer)
{
    INSITU_REQUIRE(buffer);
    *buffer = NULL;
    INSITU_REQUIRE(device);
    return make(device, INSITU_ORIGIN_ALLOCATED, INSITU_WRAP(.memory = memory, .size = size),
                buffer);
}

insitu_status insitu_buffer_borrow(insitu_device *device, insitu_memory memory, uint64_t size,
                                   insitu_buffer **buffer)
{
    *buffer = NULL;
    return make(device, INSITU_ORIGIN_BORROWED, INSITU_WRAP(.memory = memory, .size = size),
                buffer);
}

insitu_status insitu_buffer_wrap(insitu_device *device, const insitu_wrap_params *params,
                                 insitu_buffer **buffer)
{
    INSITU_REQUIRE(buffer);
    *buffer = NULL;
    INSITU_REQUIRE(device);
    INSITU_REQUIRE(params);
    insitu_wrap_params ours;
    INSITU_TRY(INSITU_READ_STRUCT(insitu_wrap_params, &ours, params));
    if (!ours.pointer && ours.size != 0)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "wrap: pointer is NULL");
    if (ours.size > INT64_MAX || ours.size > UINTPTR_MAX - (uintptr_t)ours.pointer)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "wrap: size %" PRIu64 " passes the end of memory",
                           ours.size);
    return make(device, INSITU_ORIGIN_WRAPPED, &ours, buffer);
}

insitu_buffer *insitu_buffer_retain(insitu_buffer *buffer)
{
    if (buffer)
        buffer->references++;
    return buffer;
}

void insitu_buffer_destroy(insitu_buffer *buffer)
{
    if (!buffer || --buffer->references != 0)
        return;
    if (buffer->origin == INSITU_ORIGIN_ALLOCATED)
        insitu_block_free(buffer->device, buffer->memory, &buffer->block);
    else if (buffer->origin == INSITU_ORIGIN_BORROWED)
        insitu_block_give_back(buffer->device, buffer->memory, &buffer->block);
    else if (buffer->release)
        buffer->release(buffer->user);
    if (buffer->block.owns_handle)
        free(buffer->block.handle);
    insitu_device_release(buffer->device);
    free(buffer);
}

uint64_t insitu_buffer_size(const insitu_buffer *buffer)
{
    return buffer ? buffer->size : 0;
}

insitu_memory insitu_buffer_memory(const insitu_buffer *buffer)
{
    return buffer ? buffer->memory : INSITU_MEMORY_HOST;
}

void *insitu_buffer_host_pointer(const insitu_buffer *buffer)
{
    return buffer ? buffer->block.host : NULL;
}

uint64_t insitu_buffer_device_address(const insitu_buffer *buffer)
{
    return buffer ? (uintptr_t)buffer->block.device : 0;
}

insitu_place insitu_buffer_place(const insitu_buffer *buffer, const insitu_device *device)
{
    if (on_gpu(buffer))
        return insitu_same_processor(buffer->device, device) ? INSITU_PLACE_OWN
                                                             : INSITU_PLACE_ELSEWHERE;
    if (!device->backend->allocate)
        return INSITU_PLACE_OWN;
    return insitu_same_driver(buffer->device, device) && buffer->memory == INSITU_MEMORY_PINNED
               ? INSITU_PLACE_PINNED
               : INSITU_PLACE_HOST;
}

insitu_status insitu_range_check(insitu_range range, const char *what)
{
    if (!range.buffer)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "%s: buffer is NULL", what);
    if (range.offset > range.buffer->size || range.size > range.buffer->size - range.offset)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "%s: %" PRIu64 " bytes at offset %" PRIu64
                           " pass the end of a buffer of %" PRIu64,
                           what, range.size, range.offset, range.buffer->size);
    return INSITU_OK;
}

insitu_status insitu_range_check_reach(insitu_range range, const insitu_device *device,
                                       const char *what)
{
    INSITU_TRY(insitu_range_check(range, what));
    insitu_place place = insitu_buffer_place(range.buffer, device);
    if (place == INSITU_PLACE_HOST)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "%s: %s cannot reach host memory; use its device or pinned memory", what,
                           device->info.name);
    if (place == INSITU_PLACE_ELSEWHERE)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "%s: %s cannot reach a buffer of device %s; use insitu_buffer_copy",
                           what, device->info.name, range.buffer->device->info.name);
    return INSITU_OK;
}

insitu_status insitu_range_check_copy(insitu_range to, insitu_range from)
{
    INSITU_TRY(insitu_range_check(to, "copy's destination"));
    INSITU_TRY(insitu_range_check(from, "copy's source"));
    if (to.size < from.size)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "copy: the destination's %" PRIu64 " bytes are smaller than the "
                           "source's %" PRIu64,
                           to.size, from.size);
    if (to.buffer == from.buffer && to.offset < from.offset + from.size &&
        from.offset < to.offset + from.size)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "copy: the source and the destination overlap");
    return INSITU_OK;
}

static void *advance(void *start, uint64_t offset)
{
    return start ? (char *)start + offset : NULL;
}

void *insitu_range_address(insitu_range range, const insitu_device *device)
{
    if (!range.buffer)
        return NULL;
    const insitu_block *block = &range.buffer->block;
    return advance(device->backend->allocate ? block->device : block->host, range.offset);
}

void *insitu_range_copy_address(insitu_range range)
{
    const insitu_block *block = &range.buffer->block;
    return advance(on_gpu(range.buffer) ? block->device : block->host, range.offset);
}

insitu_end insitu_end_of(insitu_range range)
{
    return (insitu_end){insitu_range_copy_address(range), range.buffer, range.offset};
}

static insitu_end host_end(const void *data)
{
    return (insitu_end){.address = (void *)data};
}

static insitu_device *gpu_of(insitu_end end)
{
    return end.buffer && on_gpu(end.buffer) ? end.buffer->device : NULL;
}

static insitu_status transfer(insitu_end to, insitu_end from, uint64_t size)
{
    if (size == 0)
        return INSITU_OK;
    insitu_device *gpu = gpu_of(to) ? gpu_of(to) : gpu_of(from);
    if (!gpu) {
        INSITU_TRACE("cpu: copy %" PRIu64 " bytes", size);
        /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): only an empty end is NULL. */
        memcpy(to.address, from.address, size);
        return INSITU_OK;
    }
    const char *verb = gpu_of(to) && gpu_of(from) ? "copy" : gpu_of(to) ? "upload" : "download";
    INSITU_TRACE("%s: %s %" PRIu64 " bytes, and wait", gpu->info.name, verb, size);
    return gpu->backend->copy(gpu, to, from, size);
}

/* For two GPUs that no one driver connects. */
static insitu_status copy_through_host(insitu_range to, insitu_range from)
{
    const uint64_t most = UINT64_C(16) << 20;
    void *piece = malloc(from.size < most ? from.size + 1 : most);
    insitu_status status = piece ? INSITU_OK : INSITU_OUT_OF_MEMORY();
    for (uint64_t done = 0; status == INSITU_OK && done < from.size; done += most) {
        uint64_t size = from.size - done < most ? from.size - done : most;
        status = insitu_buffer_download(from.buffer, from.offset + done, piece, size);
        if (status == INSITU_OK)
            status = insitu_buffer_upload(to.buffer, to.offset + done, piece, size);
    }
    free(piece);
    return status;
}

insitu_status insitu_buffer_upload(insitu_buffer *buffer, uint64_t offset, const void *data,
                                   uint64_t size)
{
    insitu_range range = {buffer, offset, size};
    INSITU_TRY(insitu_range_check(range, "upload"));
    if (size != 0)
        INSITU_REQUIRE(data);
    return transfer(insitu_end_of(range), host_end(data), size);
}

insitu_status insitu_buffer_download(insitu_buffer *buffer, uint64_t offset, void *data,
                                     uint64_t size)
{
    insitu_range range = {buffer, offset, size};
    INSITU_TRY(insitu_range_check(range, "download"));
    if (size != 0)
        INSITU_REQUIRE(data);
    return transfer(host_end(data), insitu_end_of(range), size);
}

insitu_status insitu_buffer_copy(insitu_buffer *to, uint64_t to_offset, insitu_buffer *from,
                                 uint64_t from_offset, uint64_t size)
{
    insitu_range destination = {to, to_offset, size};
    insitu_range source = {from, from_offset, size};
    INSITU_TRY(insitu_range_check_copy(destination, source));
    if (on_gpu(to) && on_gpu(from) && !insitu_same_driver(to->device, from->device))
        return copy_through_host(destination, source);
    return transfer(insitu_end_of(destination), insitu_end_of(source), size);
}
