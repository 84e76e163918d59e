#include "backend/cuda/context.h"

#include "os/os.h"

/* Numbers, since the headers of CUDA 12.0 lack them. */
enum {
    ERROR_CONTAINED = 226,
    ERROR_TENSOR_MEMORY_LEAK = 721
};

/* The errors after which cuda.h says that the context cannot be used. */
static bool is_fatal(CUresult result)
{
    switch ((int)result) {
    case ERROR_CONTAINED:
    case ERROR_TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_DEINITIALIZED:
        return true;
    default:
        return false;
    }
}

insitu_status insitu_cuda_check(insitu_device *device, CUresult result, const char *doing)
{
    if (result == CUDA_SUCCESS)
        return INSITU_OK;
    if (device && is_fatal(result))
        device->lost = true;
    const char *text = NULL;
    insitu_cu.error_text(result, &text);
    insitu_status status = result == CUDA_ERROR_OUT_OF_MEMORY ? INSITU_E_MEMORY : INSITU_E_DEVICE;
    return INSITU_FAIL(status, "%s: %s failed: %s (%s)", device ? device->info.name : "cuda", doing,
                       text ? text : "no reason given", insitu_cuda_error_name(result));
}

static CUresult push(const insitu_device *device, insitu_cuda_scope *scope)
{
    const insitu_cuda_device *cuda = device->state;
    CUresult result = insitu_cu.context_push(cuda->context);
    if (result != CUDA_SUCCESS)
        return result;
    scope->capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    result = insitu_cu.exchange_capture_mode(&scope->capture_mode);
    CUcontext popped;
    if (result != CUDA_SUCCESS)
        insitu_cu.context_pop(&popped);
    return result;
}

insitu_status insitu_cuda_enter(insitu_device *device, insitu_cuda_scope *scope)
{
    if (insitu_cuda_forked()) {
        device->lost = true;
        return insitu_cuda_load();
    }
    return insitu_cuda_check(device, push(device, scope), "making the context current");
}

bool insitu_cuda_enter_quietly(insitu_device *device, insitu_cuda_scope *scope)
{
    return !insitu_cuda_forked() && push(device, scope) == CUDA_SUCCESS;
}

insitu_status insitu_cuda_leave(insitu_cuda_scope *scope, insitu_status status)
{
    CUcontext popped;
    insitu_cu.exchange_capture_mode(&scope->capture_mode);
    insitu_cu.context_pop(&popped);
    return status;
}

insitu_status insitu_cuda_take_stream(insitu_device *device, CUstream *stream)
{
    insitu_cuda_device *cuda = device->state;
    insitu_lock(INSITU_LOCK_CACHE);
    *stream =
        cuda->spare_streams.count ? cuda->spare_streams.items[--cuda->spare_streams.count] : NULL;
    insitu_unlock(INSITU_LOCK_CACHE);
    if (*stream)
        return INSITU_OK;
    return insitu_cuda_check(device, insitu_cu.stream_create(stream, CU_STREAM_NON_BLOCKING),
                             "creating a stream");
}

void insitu_cuda_return_stream(insitu_device *device, CUstream stream)
{
    const size_t most_spares = 64;
    insitu_cuda_device *cuda = device->state;
    insitu_lock(INSITU_LOCK_CACHE);
    bool kept = cuda->spare_streams.count < most_spares && INSITU_RESERVE(cuda->spare_streams, 1);
    if (kept)
        cuda->spare_streams.items[cuda->spare_streams.count++] = stream;
    insitu_unlock(INSITU_LOCK_CACHE);
    if (!kept)
        insitu_cu.stream_destroy(stream);
}
