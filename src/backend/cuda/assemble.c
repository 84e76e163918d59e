#include "backend/cuda/context.h"

#include <stdlib.h>
#include <string.h>

static insitu_status link_ptx(insitu_device *device, CUlinkState state, const char *ptx,
                              const char *complaints, void **binary, size_t *size)
{
    void *made = NULL;
    CUresult result = insitu_cu.link_add(state, CU_JIT_INPUT_PTX, (void *)ptx, strlen(ptx) + 1,
                                         "generated", 0, NULL, NULL);
    if (result == CUDA_SUCCESS)
        result = insitu_cu.link_complete(state, &made, size);
    insitu_status status = insitu_cuda_check(device, result, "compiling PTX");
    if (status != INSITU_OK)
        return complaints[0] ? INSITU_FAIL(status, "%s: %s", insitu_error_message(), complaints)
                             : status;
    if (!made || !(*binary = malloc(*size)))
        return INSITU_OUT_OF_MEMORY();
    memcpy(*binary, made, *size);
    return INSITU_OK;
}

insitu_status insitu_cuda_assemble(insitu_device *device, const char *ptx, void **binary,
                                   size_t *size)
{
    insitu_cuda_scope scope;
    INSITU_TRY(insitu_cuda_enter(device, &scope));
    char complaints[256] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {complaints, (void *)(sizeof complaints - 1)};
    CUlinkState state;
    insitu_status status = insitu_cuda_check(
        device, insitu_cu.link_create(2, options, values, &state), "starting the PTX compiler");
    if (status == INSITU_OK) {
        status = link_ptx(device, state, ptx, complaints, binary, size);
        insitu_cu.link_destroy(state);
    }
    return insitu_cuda_leave(&scope, status);
}
