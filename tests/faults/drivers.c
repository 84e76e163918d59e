#include "drivers.h"

#include <stdatomic.h>

static _Atomic int64_t blocks;
static bool injecting;

__attribute__((unused)) static void count(int64_t change)
{
    atomic_fetch_add_explicit(&blocks, change, memory_order_relaxed);
}

int64_t driver_blocks(void)
{
    return blocks;
}

static _Atomic int64_t until_failure;
static atomic_bool failed;

#if TEST_HAVE_VULKAN
#include "backend/vulkan/loader.h"
#include "vulkan/failing_driver.h"

static PFN_vkAllocateMemory allocate_memory;
static PFN_vkFreeMemory free_memory;

VkResult injected_result(void)
{
    if (until_failure <= 0 || --until_failure != 0)
        return VK_SUCCESS;
    failed = true;
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

static VKAPI_ATTR VkResult VKAPI_CALL counted_allocate_memory(VkDevice owner,
                                                              const VkMemoryAllocateInfo *info,
                                                              const VkAllocationCallbacks *hooks,
                                                              VkDeviceMemory *made)
{
    VkResult result = allocate_memory(owner, info, hooks, made);
    count(result == VK_SUCCESS);
    return result;
}

static VKAPI_ATTR void VKAPI_CALL counted_free_memory(VkDevice owner, VkDeviceMemory memory,
                                                      const VkAllocationCallbacks *hooks)
{
    count(memory ? -1 : 0);
    free_memory(owner, memory, hooks);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(insitu_vk_load_device) __real_insitu_vk_load_device, __wrap_insitu_vk_load_device;

insitu_status __wrap_insitu_vk_load_device(insitu_vk_functions *functions,
                                           const insitu_vk_instance *instance, VkDevice device)
{
    insitu_vk_instance changed = *instance;
    if (injecting)
        changed.GetDeviceProcAddr = failing_device_function;
    insitu_status status = __real_insitu_vk_load_device(functions, &changed, device);
    allocate_memory = functions->AllocateMemory;
    free_memory = functions->FreeMemory;
    functions->AllocateMemory = counted_allocate_memory;
    functions->FreeMemory = counted_free_memory;
    return status;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#endif

#if TEST_HAVE_CUDA
#include "cuda_sim/client.h"

static CUresult counted(CUresult result, int64_t change)
{
    count(result == CUDA_SUCCESS ? change : 0);
    return result;
}

static CUresult counted_allocate(CUdeviceptr *address, size_t size)
{
    return counted(cu.allocate(address, size), 1);
}

static CUresult counted_free(CUdeviceptr address)
{
    return counted(cu.free(address), -1);
}

static CUresult counted_allocate_pinned(void **address, size_t size, unsigned flags)
{
    return counted(cu.allocate_pinned(address, size, flags), 1);
}

static CUresult counted_free_pinned(void *address)
{
    return counted(cu.free_pinned(address), -1);
}

static void watch_cuda(void)
{
    test_load_driver();
    insitu_cu.allocate = counted_allocate;
    insitu_cu.free = counted_free;
    insitu_cu.allocate_pinned = counted_allocate_pinned;
    insitu_cu.free_pinned = counted_free_pinned;
}
#endif

insitu_device *open_watched_device(const insitu_device_params *params, bool may_fail)
{
    injecting = may_fail;
    insitu_device *device = test_open_device(params);
#if TEST_HAVE_CUDA
    insitu_device_info info = {sizeof info};
    assert_ok(insitu_device_describe(device, &info));
    if (info.kind == INSITU_DEVICE_CUDA)
        watch_cuda();
#endif
    return device;
}

void driver_fail_at(int64_t n)
{
    failed = false;
    until_failure = n;
#if TEST_HAVE_CUDA
    if (sim)
        sim->fail_call((uint64_t)n, CUDA_ERROR_OUT_OF_MEMORY);
#endif
}

bool driver_has_failed(void)
{
#if TEST_HAVE_CUDA
    if (sim)
        return sim->failed_call();
#endif
    return failed;
}

int64_t driver_objects(void)
{
#if TEST_HAVE_CUDA
    if (sim)
        return (int64_t)sim->live_objects();
#endif
    return 0;
}
