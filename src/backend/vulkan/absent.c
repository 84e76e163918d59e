/* The calls of insitu/vulkan.h, in a library that was built without Vulkan. */
#include "runtime/device.h"

#include <insitu/vulkan.h>

static insitu_status absent(void)
{
    return INSITU_FAIL(INSITU_E_NO_DEVICE, "%s", INSITU_VULKAN_ABSENCE);
}

insitu_status insitu_vulkan_device_wrap(const insitu_vulkan_device_params *vulkan,
                                        const insitu_device_params *params, insitu_device **device)
{
    (void)vulkan;
    (void)params;
    INSITU_REQUIRE(device);
    *device = NULL;
    return absent();
}

insitu_status insitu_vulkan_buffer_wrap(insitu_device *device,
                                        const insitu_vulkan_buffer_params *params,
                                        insitu_buffer **buffer)
{
    (void)device;
    (void)params;
    INSITU_REQUIRE(buffer);
    *buffer = NULL;
    return absent();
}

insitu_status insitu_vulkan_buffer_locate(const insitu_buffer *buffer, struct VkBuffer_T **handle,
                                          uint64_t *offset)
{
    (void)buffer;
    INSITU_REQUIRE(handle);
    INSITU_REQUIRE(offset);
    *handle = NULL;
    *offset = 0;
    return absent();
}

insitu_status insitu_vulkan_record_image_copy(insitu_sequence *sequence, insitu_range to,
                                              const insitu_vulkan_image *from)
{
    (void)sequence;
    (void)to;
    (void)from;
    return absent();
}
