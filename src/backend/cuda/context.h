/* What the CUDA back end's files share: a device's context, its errors and its spare streams. */
#ifndef INSITU_BACKEND_CUDA_CONTEXT_H
#define INSITU_BACKEND_CUDA_CONTEXT_H

#include "backend/cuda/driver.h"
#include "runtime/array.h"
#include "runtime/device.h"

typedef struct insitu_cuda_module {
    const void *code;
    CUmodule module;
} insitu_cuda_module;

typedef struct insitu_cuda_device {
    CUdevice handle;
    CUcontext context;
    INSITU_ARRAY(CUstream) spare_streams;      /* under INSITU_LOCK_CACHE */
    INSITU_ARRAY(insitu_cuda_module) built_in; /* under INSITU_LOCK_LOAD */
} insitu_cuda_device;

/* What the caller's thread had, while ours is in its place. */
typedef struct insitu_cuda_scope {
    CUstreamCaptureMode capture_mode;
} insitu_cuda_scope;

/* Makes the device's context current, and lets this thread allocate and wait although some stream
 * is capturing. Every success needs its insitu_cuda_leave, which returns `status`. */
insitu_status insitu_cuda_enter(insitu_device *device, insitu_cuda_scope *scope);
insitu_status insitu_cuda_leave(insitu_cuda_scope *scope, insitu_status status);

/* The same, for clean-up: it keeps the thread's message. False if the driver is gone. */
bool insitu_cuda_enter_quietly(insitu_device *device, insitu_cuda_scope *scope);

/* Turns a driver's result into ours, and notes one that the device will not recover from. */
insitu_status insitu_cuda_check(insitu_device *device, CUresult result, const char *doing);
#define INSITU_CUDA_TRY(device, call, doing) INSITU_TRY(insitu_cuda_check(device, call, doing))

/* An idle stream that waits for no other. Inside a scope. */
insitu_status insitu_cuda_take_stream(insitu_device *device, CUstream *stream);
void insitu_cuda_return_stream(insitu_device *device, CUstream stream);

insitu_status insitu_cuda_assemble(insitu_device *device, const char *ptx, void **binary,
                                   size_t *size);

#endif
