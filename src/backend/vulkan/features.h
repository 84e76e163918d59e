/* What a device can do beyond Vulkan 1.1, and what a shader's capabilities ask of it. */
#ifndef INSITU_BACKEND_VULKAN_FEATURES_H
#define INSITU_BACKEND_VULKAN_FEATURES_H

#include "backend/vulkan/loader.h"

typedef enum insitu_vk_feature {
    INSITU_VK_ADDRESSES,
    INSITU_VK_INT8,
    INSITU_VK_INT16,
    INSITU_VK_INT64,
    INSITU_VK_FLOAT16,
    INSITU_VK_FLOAT64,
    INSITU_VK_STORAGE8,
    INSITU_VK_STORAGE16,
    INSITU_VK_UNIFORM8,
    INSITU_VK_UNIFORM16,
    INSITU_VK_ATOMICS64,
    INSITU_VK_VARIABLE_POINTERS,
    INSITU_VK_MEMORY_MODEL,
    INSITU_VK_DOT_PRODUCT,
    INSITU_VK_SIZE_CONTROL,
    INSITU_VK_FULL_SUBGROUPS,
    INSITU_VK_TIMELINES,
    INSITU_VK_SUBGROUPS, /* this and the rest need no enabling */
    INSITU_VK_TIMESTAMPS,
    INSITU_VK_UNIFIED,  /* the host writes device memory directly */
    INSITU_VK_COHERENT, /* staging memory may go without flushes */
} insitu_vk_feature;

typedef uint32_t insitu_vk_features;
#define INSITU_VK_BIT(feature) (1U << (feature))
#define INSITU_VK_HAS(features, name) (((features)&INSITU_VK_BIT(INSITU_VK_##name)) != 0)

/* Those that INSITU_VULKAN_DISABLE names, which takes a device down the paths of a lesser one. */
insitu_status insitu_vk_disabled_features(insitu_vk_features *disabled);

/* Those that `info` turns on. */
insitu_vk_features insitu_vk_enabled_features(const VkDeviceCreateInfo *info);

typedef struct insitu_vk_extensions {
    VkExtensionProperties *items;
    uint32_t count;
} insitu_vk_extensions;

/* Free `items` afterwards. */
insitu_status insitu_vk_list_extensions(const insitu_vk_instance *instance,
                                        VkPhysicalDevice physical,
                                        insitu_vk_extensions *extensions);
bool insitu_vk_has_extension(const insitu_vk_extensions *extensions, const char *name);

/* Creates a device with every feature that it has and that a compute shader might use. */
VkResult insitu_vk_create_device(const insitu_vk_instance *instance, VkPhysicalDevice physical,
                                 const insitu_vk_extensions *offered,
                                 const VkDeviceQueueCreateInfo *queues, insitu_vk_features *enabled,
                                 VkDevice *device);

/* NULL if a SPIR-V capability is available, and else the name of what is missing. Sets `*known` to
 * false, and gives NULL, for one that we know nothing of. */
const char *insitu_vk_missing_for(uint32_t capability, insitu_vk_features features,
                                  VkSubgroupFeatureFlags subgroup_operations, bool *known);

#endif
