/* Devices and buffers. */
#include "binding.h"

static PyObject *info_tuple(insitu_status status, const insitu_device_info *info)
{
    if (status != INSITU_OK)
        return raise_status(status);
    return Py_BuildValue("sssIKK", info->name, info->architecture, info->description,
                         info->processors, info->memory_bytes, info->cached_bytes);
}

FUNCTION(device_count)
{
    (void)args;
    uint32_t count;
    WITHOUT_GIL(count, insitu_device_count());
    return PyLong_FromUnsignedLong(count);
}

FUNCTION(device_list)
{
    unsigned position;
    insitu_device_info info = {sizeof info};
    if (!PyArg_ParseTuple(args, "I", &position))
        return NULL;
    return info_tuple(insitu_device_list(position, &info), &info);
}

FUNCTION(device_open)
{
    const char *name;
    insitu_device_params params = {sizeof params};
    if (!PyArg_ParseTuple(args, "sizK", &name, &params.threads, &params.architecture,
                          &params.cache_bytes))
        return NULL;
    insitu_device *device;
    insitu_status status;
    WITHOUT_GIL(status, insitu_device_open_with(name, &params, &device));
    return device_handle(status, device);
}

FUNCTION(device_describe)
{
    insitu_device *device;
    insitu_device_info info = {sizeof info};
    if (!PyArg_ParseTuple(args, "O&", to_device, &device))
        return NULL;
    return info_tuple(insitu_device_describe(device, &info), &info);
}

FUNCTION(device_wait)
{
    insitu_device *device;
    if (!PyArg_ParseTuple(args, "O&", to_device, &device))
        return NULL;
    insitu_status status;
    WITHOUT_GIL(status, insitu_device_wait(device));
    return finish(status);
}

FUNCTION(device_trim)
{
    insitu_device *device;
    if (!PyArg_ParseTuple(args, "O&", to_device, &device))
        return NULL;
    insitu_status status;
    WITHOUT_GIL(status, (insitu_device_trim(device), INSITU_OK));
    return finish(status);
}

FUNCTION(buffer_create)
{
    insitu_device *device;
    int memory;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "O&in", to_device, &device, &memory, &size))
        return NULL;
    insitu_buffer *buffer;
    insitu_status status;
    WITHOUT_GIL(status,
                insitu_buffer_create(device, (insitu_memory)memory, (uint64_t)size, &buffer));
    return buffer_handle(status, buffer);
}

FUNCTION(buffer_address)
{
    insitu_buffer *buffer;
    if (!PyArg_ParseTuple(args, "O&", to_buffer, &buffer))
        return NULL;
    return PyLong_FromVoidPtr(insitu_buffer_host_pointer(buffer));
}

FUNCTION(buffer_copy)
{
    insitu_range to, from;
    if (!PyArg_ParseTuple(args, "O&O&", to_range, &to, to_range, &from))
        return NULL;
    insitu_status status;
    WITHOUT_GIL(status,
                insitu_buffer_copy(to.buffer, to.offset, from.buffer, from.offset, from.size));
    return finish(status);
}

PyMethodDef device_functions[] = {
    ENTRY(device_count),  ENTRY(device_list),
    ENTRY(device_open),   ENTRY(device_describe),
    ENTRY(device_wait),   ENTRY(device_trim),
    ENTRY(buffer_create), ENTRY(buffer_address),
    ENTRY(buffer_copy),   {0},
};
