/* Vulkan's functions for a device, with a way to make any call give an error. */
#ifndef INSITU_TESTS_VULKAN_FAILING_DRIVER_H
#define INSITU_TESTS_VULKAN_FAILING_DRIVER_H

#include <vulkan/vulkan_core.h>

/* Stands in for vkGetDeviceProcAddr. */
VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL failing_device_function(VkDevice owner, const char *name);

/* The test defines this. Each call asks it once, and goes ahead on VK_SUCCESS. */
VkResult injected_result(void);

#endif
