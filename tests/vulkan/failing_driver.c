#include "failing_driver.h"

#include <string.h>

#define WRAP(name, parameters, ...)                                                                \
    static VKAPI_ATTR VkResult VKAPI_CALL failing_##name parameters                                \
    {                                                                                              \
        VkResult result = injected_result();                                                       \
        return result != VK_SUCCESS ? result : vk##name(__VA_ARGS__);                              \
    }
#define WRAP_CREATE(type)                                                                          \
    WRAP(Create##type,                                                                             \
         (VkDevice owner, const Vk##type##CreateInfo *info, const VkAllocationCallbacks *hooks,    \
          Vk##type *made),                                                                         \
         owner, info, hooks, made)

WRAP_CREATE(Buffer)
WRAP_CREATE(CommandPool)
WRAP_CREATE(DescriptorPool)
WRAP_CREATE(DescriptorSetLayout)
WRAP_CREATE(Fence)
WRAP_CREATE(PipelineCache)
WRAP_CREATE(PipelineLayout)
WRAP_CREATE(QueryPool)
WRAP_CREATE(Semaphore)
WRAP_CREATE(ShaderModule)
WRAP(AllocateCommandBuffers,
     (VkDevice owner, const VkCommandBufferAllocateInfo *info, VkCommandBuffer *made), owner, info,
     made)
WRAP(AllocateDescriptorSets,
     (VkDevice owner, const VkDescriptorSetAllocateInfo *info, VkDescriptorSet *made), owner, info,
     made)
WRAP(AllocateMemory,
     (VkDevice owner, const VkMemoryAllocateInfo *info, const VkAllocationCallbacks *hooks,
      VkDeviceMemory *made),
     owner, info, hooks, made)
WRAP(BeginCommandBuffer, (VkCommandBuffer commands, const VkCommandBufferBeginInfo *info), commands,
     info)
WRAP(BindBufferMemory,
     (VkDevice owner, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset), owner, buffer,
     memory, offset)
WRAP(CreateComputePipelines,
     (VkDevice owner, VkPipelineCache cache, uint32_t count,
      const VkComputePipelineCreateInfo *info, const VkAllocationCallbacks *hooks,
      VkPipeline *made),
     owner, cache, count, info, hooks, made)
WRAP(MapMemory,
     (VkDevice owner, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
      VkMemoryMapFlags flags, void **mapped),
     owner, memory, offset, size, flags, mapped)
WRAP(QueueSubmit, (VkQueue queue, uint32_t count, const VkSubmitInfo *info, VkFence fence), queue,
     count, info, fence)

static VKAPI_ATTR VkResult VKAPI_CALL failing_EndCommandBuffer(VkCommandBuffer commands)
{
    VkResult result = vkEndCommandBuffer(commands);
    return result != VK_SUCCESS ? result : injected_result();
}

/* It waits, so that a run asks once however long it takes. */
static VKAPI_ATTR VkResult VKAPI_CALL failing_GetFenceStatus(VkDevice owner, VkFence fence)
{
    VkResult result = injected_result();
    return result != VK_SUCCESS ? result : vkWaitForFences(owner, 1, &fence, VK_TRUE, UINT64_MAX);
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL failing_device_function(VkDevice owner, const char *name)
{
#define ROW(function)                                                                              \
    {                                                                                              \
        "vk" #function, (PFN_vkVoidFunction)failing_##function                                     \
    }
    static const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } rows[] = {ROW(AllocateCommandBuffers),
                ROW(AllocateDescriptorSets),
                ROW(AllocateMemory),
                ROW(BeginCommandBuffer),
                ROW(BindBufferMemory),
                ROW(CreateBuffer),
                ROW(CreateCommandPool),
                ROW(CreateComputePipelines),
                ROW(CreateDescriptorPool),
                ROW(CreateDescriptorSetLayout),
                ROW(CreateFence),
                ROW(CreatePipelineCache),
                ROW(CreatePipelineLayout),
                ROW(CreateQueryPool),
                ROW(CreateSemaphore),
                ROW(CreateShaderModule),
                ROW(EndCommandBuffer),
                ROW(GetFenceStatus),
                ROW(MapMemory),
                ROW(QueueSubmit)};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        if (strcmp(rows[i].name, name) == 0)
            return rows[i].function;
    return vkGetDeviceProcAddr(owner, name);
}
