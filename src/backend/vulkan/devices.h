/* Listing Vulkan's devices, and opening one. backend.h describes each call. */
#ifndef INSITU_BACKEND_VULKAN_DEVICES_H
#define INSITU_BACKEND_VULKAN_DEVICES_H

#include "backend/vulkan/context.h"

insitu_status insitu_vk_count(uint32_t *count);
uint32_t insitu_vk_count_software(void);
insitu_status insitu_vk_describe(uint32_t index, insitu_device_info *info);
insitu_status insitu_vk_open(insitu_device *device, const insitu_device_params *params);
void insitu_vk_close(insitu_device *device);

insitu_status insitu_vk_describe_physical(const insitu_vk_instance *owner,
                                          VkPhysicalDevice physical, insitu_device_info *info);

#endif
