/* Vulkan's functions, found at run time, and the library's own instance. */
#ifndef INSITU_BACKEND_VULKAN_LOADER_H
#define INSITU_BACKEND_VULKAN_LOADER_H

#include <insitu/core.h>

#include <stdbool.h>
#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#define INSITU_VK_INSTANCE_FUNCTIONS(X)                                                            \
    X(CreateDevice)                                                                                \
    X(DestroyInstance)                                                                             \
    X(EnumerateDeviceExtensionProperties)                                                          \
    X(EnumeratePhysicalDevices)                                                                    \
    X(GetDeviceProcAddr)                                                                           \
    X(GetPhysicalDeviceFeatures2)                                                                  \
    X(GetPhysicalDeviceMemoryProperties)                                                           \
    X(GetPhysicalDeviceProperties)                                                                 \
    X(GetPhysicalDeviceProperties2)                                                                \
    X(GetPhysicalDeviceQueueFamilyProperties)

#define INSITU_VK_DEVICE_FUNCTIONS(X)                                                              \
    X(DestroyDevice)                                                                               \
    X(AllocateCommandBuffers)                                                                      \
    X(AllocateDescriptorSets)                                                                      \
    X(AllocateMemory)                                                                              \
    X(BeginCommandBuffer)                                                                          \
    X(BindBufferMemory)                                                                            \
    X(CmdBindDescriptorSets)                                                                       \
    X(CmdBindPipeline)                                                                             \
    X(CmdCopyBuffer)                                                                               \
    X(CmdCopyImageToBuffer)                                                                        \
    X(CmdDispatch)                                                                                 \
    X(CmdFillBuffer)                                                                               \
    X(CmdPipelineBarrier)                                                                          \
    X(CmdPushConstants)                                                                            \
    X(CmdResetQueryPool)                                                                           \
    X(CmdUpdateBuffer)                                                                             \
    X(CmdWriteTimestamp)                                                                           \
    X(CreateBuffer)                                                                                \
    X(CreateCommandPool)                                                                           \
    X(CreateComputePipelines)                                                                      \
    X(CreateDescriptorPool)                                                                        \
    X(CreateDescriptorSetLayout)                                                                   \
    X(CreateFence)                                                                                 \
    X(CreatePipelineCache)                                                                         \
    X(CreatePipelineLayout)                                                                        \
    X(CreateQueryPool)                                                                             \
    X(CreateSemaphore)                                                                             \
    X(CreateShaderModule)                                                                          \
    X(DestroyBuffer)                                                                               \
    X(DestroyCommandPool)                                                                          \
    X(DestroyDescriptorPool)                                                                       \
    X(DestroyDescriptorSetLayout)                                                                  \
    X(DestroyFence)                                                                                \
    X(DestroyPipeline)                                                                             \
    X(DestroyPipelineCache)                                                                        \
    X(DestroyPipelineLayout)                                                                       \
    X(DestroyQueryPool)                                                                            \
    X(DestroySemaphore)                                                                            \
    X(DestroyShaderModule)                                                                         \
    X(EndCommandBuffer)                                                                            \
    X(FlushMappedMemoryRanges)                                                                     \
    X(FreeMemory)                                                                                  \
    X(GetBufferMemoryRequirements)                                                                 \
    X(GetDeviceQueue)                                                                              \
    X(GetFenceStatus)                                                                              \
    X(GetPipelineCacheData)                                                                        \
    X(GetQueryPoolResults)                                                                         \
    X(InvalidateMappedMemoryRanges)                                                                \
    X(MapMemory)                                                                                   \
    X(QueueSubmit)                                                                                 \
    X(QueueWaitIdle)                                                                               \
    X(ResetDescriptorPool)                                                                         \
    X(ResetFences)                                                                                 \
    X(UpdateDescriptorSets)                                                                        \
    X(WaitForFences)

#define INSITU_VK_FIELD(name) PFN_vk##name name;

typedef struct insitu_vk_instance {
    VkInstance handle;
    uint32_t version;
    INSITU_VK_INSTANCE_FUNCTIONS(INSITU_VK_FIELD)
} insitu_vk_instance;

typedef struct insitu_vk_functions {
    INSITU_VK_DEVICE_FUNCTIONS(INSITU_VK_FIELD)
    PFN_vkGetBufferDeviceAddress GetBufferDeviceAddress; /* may be NULL */
} insitu_vk_functions;

/* Opens the system's loader. A failure says what is missing and how to get it. */
insitu_status insitu_vk_open_loader(PFN_vkGetInstanceProcAddr *find);

insitu_status insitu_vk_create_instance(insitu_vk_instance *instance);

/* Fill in the functions for a handle. */
insitu_status insitu_vk_load_instance(insitu_vk_instance *instance, PFN_vkGetInstanceProcAddr find);
insitu_status insitu_vk_load_device(insitu_vk_functions *functions,
                                    const insitu_vk_instance *instance, VkDevice device);

const char *insitu_vk_result_name(VkResult result);

#endif
