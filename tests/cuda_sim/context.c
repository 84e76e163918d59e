/* Devices, their primary contexts, and each thread's stack of contexts. */
#include "sim.h"

#include <stdio.h>

enum {
    MAX_DEPTH = 32
};

struct CUctx_st sim_contexts[SIM_MAX_DEVICES];
static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local int depth;

static const struct {
    CUdevice_attribute attribute;
    int value;
} attributes[] = {
    {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
    {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
    {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 4},
    {CU_DEVICE_ATTRIBUTE_WARP_SIZE, SIM_WARP_SIZE},
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, SIM_MAX_THREADS},
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2 * SIM_MAX_THREADS},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, SIM_DEFAULT_SHARED},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, SIM_MAX_SHARED},
    {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
    {CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, 1},
};

static CUresult check_device(CUdevice device)
{
    return device >= 0 && device < sim_devices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult sim_device_count(int *count)
{
    SIM_ENTER(0);
    *count = sim_devices;
    return CUDA_SUCCESS;
}

CUresult sim_device_get(CUdevice *device, int ordinal)
{
    SIM_ENTER(0);
    *device = ordinal;
    return check_device(ordinal);
}

CUresult sim_device_name(char *name, int size, CUdevice device)
{
    SIM_ENTER(0);
    snprintf(name, size, "Simulated GPU %d", device);
    return check_device(device);
}

CUresult sim_device_memory(size_t *bytes, CUdevice device)
{
    SIM_ENTER(0);
    *bytes = SIM_DEVICE_BYTES;
    return check_device(device);
}

CUresult sim_device_attribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    SIM_ENTER(0);
    for (size_t i = 0; i < sizeof attributes / sizeof *attributes; i++) {
        if (attributes[i].attribute == attribute) {
            *value = attributes[i].value;
            return check_device(device);
        }
    }
    return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult sim_context_retain(CUcontext *context, CUdevice device)
{
    SIM_ENTER(0);
    SIM_TRY(check_device(device));
    *context = &sim_contexts[device];
    (*context)->device = device;
    (*context)->retains++;
    return CUDA_SUCCESS;
}

CUresult sim_context_release(CUdevice device)
{
    SIM_ENTER(SIM_RELEASES);
    SIM_TRY(check_device(device));
    if (!sim_contexts[device].retains)
        return CUDA_ERROR_INVALID_CONTEXT;
    sim_contexts[device].retains--;
    return CUDA_SUCCESS;
}

CUcontext sim_current_context(void)
{
    return depth ? stack[depth - 1] : NULL;
}

/* Pushing touches only the thread's stack and precedes every release, so it counts as one. */
CUresult sim_context_push(CUcontext context)
{
    SIM_ENTER(SIM_RELEASES);
    if (!context || depth == MAX_DEPTH)
        return CUDA_ERROR_INVALID_VALUE;
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult sim_context_pop(CUcontext *context)
{
    SIM_ENTER(SIM_RELEASES);
    if (!depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (context)
        *context = sim_current_context();
    depth--;
    return CUDA_SUCCESS;
}

CUresult sim_context_current(CUcontext *context)
{
    SIM_ENTER(SIM_RELEASES);
    *context = sim_current_context();
    return CUDA_SUCCESS;
}

CUresult sim_context_synchronize(void)
{
    SIM_ENTER(SIM_NEEDS_CONTEXT);
    CUcontext context = sim_current_context();
    for (CUstream stream = sim_streams; stream; stream = stream->next)
        if (stream->object.context == context && stream->capture)
            return sim_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    sim_wait_for_context(context);
    return context->fault;
}
