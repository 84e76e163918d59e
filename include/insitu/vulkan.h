/* Working inside a Vulkan application: its device, queue, buffers, images and semaphores. The types
 * are Vulkan's own, declared so that this header needs none of Vulkan's. In a library built without
 * Vulkan these calls fail. */
#ifndef INSITU_VULKAN_H
#define INSITU_VULKAN_H

#include <insitu/sequence.h>

#ifdef __cplusplus
extern "C" {
#endif

struct VkBuffer_T;
struct VkDeviceCreateInfo;
struct VkDevice_T;
struct VkImage_T;
struct VkInstance_T;
struct VkPhysicalDevice_T;
struct VkQueue_T;
struct VkSemaphore_T;

typedef void (*insitu_vulkan_fn)(void);

typedef struct insitu_vulkan_device_params {
    uint32_t struct_size;
    uint32_t api_version; /* the instance's apiVersion: 1.1, which is the default, or later */
    struct VkInstance_T *instance;
    struct VkPhysicalDevice_T *physical_device;
    struct VkDevice_T *device;
    const struct VkDeviceCreateInfo *create_info; /* the device's, for the features that are on */
    struct VkQueue_T *queue;
    uint32_t queue_family; /* the queue's, which must have compute */
    uint32_t reserved;

    /* Optional: your vkGetInstanceProcAddr. Default: that of the system's loader. */
    insitu_vulkan_fn (*get_instance_proc_addr)(struct VkInstance_T *instance, const char *name);

    /* Optional: called around each use of the queue. The library uses it only during your calls,
     * so you need these only if another thread of yours submits to it meanwhile. */
    void (*lock_queue)(void *user);
    void (*unlock_queue)(void *user);
    void *user;
} insitu_vulkan_device_params;
#define INSITU_VULKAN_DEVICE(...) INSITU_PARAMS(insitu_vulkan_device_params, __VA_ARGS__)

/* Makes a device that works on yours. Each run follows the work already on the queue, and later
 * work there follows it. Your VkDevice must outlive the handle and all that is made on it.
 * `params` may be NULL. */
INSITU_API insitu_status insitu_vulkan_device_wrap(const insitu_vulkan_device_params *vulkan,
                                                   const insitu_device_params *params,
                                                   insitu_device **device);

typedef struct insitu_vulkan_buffer_params {
    uint32_t struct_size;
    uint32_t usage; /* its VkBufferUsageFlags. Built-in operations need SHADER_DEVICE_ADDRESS */
    struct VkBuffer_T *buffer;
    uint64_t offset;
    uint64_t size;
    void (*release)(void *user); /* optional, as in insitu_wrap_params */
    void *user;
} insitu_vulkan_buffer_params;
#define INSITU_VULKAN_BUFFER(...) INSITU_PARAMS(insitu_vulkan_buffer_params, __VA_ARGS__)

/* Uses a part of your VkBuffer as device memory, without a copy. `device` must wrap yours. */
INSITU_API insitu_status insitu_vulkan_buffer_wrap(insitu_device *device,
                                                   const insitu_vulkan_buffer_params *params,
                                                   insitu_buffer **buffer);

/* Where your own commands find a device or pinned buffer. The handle is borrowed, and has the
 * transfer, uniform and storage usages. */
INSITU_API insitu_status insitu_vulkan_buffer_locate(const insitu_buffer *buffer,
                                                     struct VkBuffer_T **handle, uint64_t *offset);

/* A rectangle of a two-dimensional image that has VK_IMAGE_USAGE_TRANSFER_SRC_BIT and one sample.
 */
typedef struct insitu_vulkan_image {
    uint32_t struct_size;
    uint32_t format; /* VkFormat: uncompressed colour, of 1, 2, 4, 8 or 16 bytes. For one plane of
                        a video frame, that plane's */
    struct VkImage_T *image;
    uint32_t layout; /* VkImageLayout that it has when a run starts, and again when that ends */
    uint32_t aspect; /* VkImageAspectFlagBits: default colour, or a plane */
    uint32_t width;
    uint32_t height;
    uint32_t x;
    uint32_t y;
    uint32_t mip_level;
    uint32_t array_layer;
} insitu_vulkan_image;
#define INSITU_VULKAN_IMAGE(...) INSITU_PARAMS(insitu_vulkan_image, __VA_ARGS__)

/* Copies the texels to the start of `to` as packed rows, on the device. The start must be aligned
 * to 4 bytes and to a texel. The image must stay valid while the sequence holds this operation. */
INSITU_API insitu_status insitu_vulkan_record_image_copy(insitu_sequence *sequence, insitu_range to,
                                                         const insitu_vulkan_image *from);

/* Fixed layout. */
typedef struct insitu_vulkan_semaphore {
    struct VkSemaphore_T *semaphore;
    uint64_t value; /* for a timeline semaphore; zero for a binary one */
} insitu_vulkan_semaphore;

/* The semaphores that one run waits for before it starts, and signals when it ends. */
typedef struct insitu_vulkan_sync {
    uint32_t struct_size;
    uint32_t reserved;
    const insitu_vulkan_semaphore *waits;
    const insitu_vulkan_semaphore *signals;
    uint32_t wait_count;
    uint32_t signal_count;
} insitu_vulkan_sync;
#define INSITU_VULKAN_SYNC(...) INSITU_PARAMS(insitu_vulkan_sync, __VA_ARGS__)

/* A stream for any call that takes one, on a device that wraps yours. */
#define INSITU_VULKAN_STREAM(sync) insitu_stream_of(INSITU_STREAM_VULKAN, (void *)(sync))

#ifdef __cplusplus
}
#endif
#endif
