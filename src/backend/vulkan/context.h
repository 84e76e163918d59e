/* A VkDevice with its queues and limits. Every handle that is opened on one GPU shares it. */
#ifndef INSITU_BACKEND_VULKAN_CONTEXT_H
#define INSITU_BACKEND_VULKAN_CONTEXT_H

#include "backend/vulkan/features.h"
#include "os/os.h"
#include "runtime/device.h"

#include <insitu/vulkan.h>

#define INSITU_VK_MOST_LANES 16

typedef struct insitu_vk_store insitu_vk_store;
typedef struct insitu_vk_courier insitu_vk_courier;
typedef struct insitu_vk_pipeline insitu_vk_pipeline;

/* A VkQueue. In the runtime, a queue is a sequence's. */
typedef struct insitu_vk_lane {
    VkQueue handle;
    insitu_monitor lock;
    atomic_uint load; /* submissions that nobody has seen end */
} insitu_vk_lane;

typedef struct insitu_vk_context {
    insitu_vk_instance instance;
    insitu_vk_functions vk;
    VkPhysicalDevice physical;
    VkDevice handle;
    unsigned epoch;
    atomic_bool lost;
    atomic_bool stops_at_exit;
    bool is_wrapped; /* the application's */
    insitu_vulkan_device_params application;

    uint32_t version;
    insitu_vk_features features;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceMemoryProperties memory;
    uint64_t largest_allocation;
    VkSubgroupFeatureFlags subgroup_operations;
    uint32_t
        subgroup_size; /* of a built-in kernel's full subgroups, or zero if it cannot have any */
    uint32_t most_subgroups; /* in a group. Zero if the size is fixed, and so is not asked for */
    uint32_t timestamp_bits;
    bool has_float_controls;

    uint32_t family;
    uint32_t lane_count;
    insitu_vk_lane lanes[INSITU_VK_MOST_LANES];

    VkDescriptorSetLayout launch_layout;
    insitu_block patterns; /* every byte value four times, for the ragged ends of fills */

    insitu_monitor heap_lock;
    insitu_vk_store *stores;
    insitu_vk_courier *couriers; /* idle ones */
    insitu_monitor progress;     /* for tickets */

    insitu_vk_pipeline *built_ins; /* under INSITU_LOCK_LOAD */

    /* For finding one to share, under INSITU_LOCK_LOAD. */
    unsigned references;
    uint32_t asked_lanes;
    insitu_vk_features disabled;
    struct insitu_vk_context *next;
} insitu_vk_context;

/* NULL if memory ran out. */
insitu_vk_context *insitu_vk_context_new(const insitu_vk_instance *instance,
                                         VkPhysicalDevice physical, insitu_vk_features disabled);

/* Finish a new context, with a VkDevice of its own or the application's. Destroy it if they fail.
 */
insitu_status insitu_vk_context_open(insitu_vk_context *context, uint32_t family,
                                     uint32_t lane_count);
insitu_status insitu_vk_context_wrap(insitu_vk_context *context,
                                     const insitu_vulkan_device_params *params);
void insitu_vk_context_destroy(insitu_vk_context *context);

/* The family to use: number `choice` - 1, or for zero the best. */
insitu_status insitu_vk_choose_family(const insitu_vk_instance *instance, VkPhysicalDevice physical,
                                      uint32_t choice, uint32_t *family);

/* Makes the device use the context. */
void insitu_vk_attach(insitu_device *device, insitu_vk_context *context);

/* True in a child of the process that made it. No driver call is safe there. */
bool insitu_vk_forked(const insitu_vk_context *context);
insitu_status insitu_vk_fail_forked(void);

/* Fails after a fork, or once the device is lost. */
insitu_status insitu_vk_enter(insitu_device *device);

/* Turns a driver's result into ours, and notes a lost device. Positive results are successes. */
insitu_status insitu_vk_check(insitu_vk_context *context, VkResult result, const char *doing);
#define INSITU_VK_TRY(context, call, doing) INSITU_TRY(insitu_vk_check(context, call, doing))

/* Ends an entry point: passes a loss on to the device, and returns `status`. */
insitu_status insitu_vk_leave(insitu_device *device, insitu_status status);

/* The least busy lane. Give it back when the work has ended. */
insitu_vk_lane *insitu_vk_take_lane(insitu_vk_context *context);
void insitu_vk_return_lane(insitu_vk_lane *lane);

insitu_status insitu_vk_submit(insitu_vk_context *context, insitu_vk_lane *lane,
                               const VkSubmitInfo *info, VkFence fence);
void insitu_vk_drain(insitu_vk_context *context, insitu_vk_lane *lane);

/* Waits for a fence and resets it. INSITU_E_TIMEOUT has no message. After any other failure the
 * lane has been drained. */
insitu_status insitu_vk_wait(insitu_vk_context *context, insitu_vk_lane *lane, VkFence fence,
                             uint64_t timeout_ns);

/* A command pool whose buffers can be recorded again, and a fence. */
typedef struct insitu_vk_recorder {
    VkCommandPool pool;
    VkFence fence;
} insitu_vk_recorder;

insitu_status insitu_vk_recorder_create(insitu_vk_context *context, insitu_vk_recorder *recorder);
void insitu_vk_recorder_destroy(insitu_vk_context *context, const insitu_vk_recorder *recorder);

/* Starts recording `*commands` afresh, and first allocates it if it is NULL. */
insitu_status insitu_vk_begin(insitu_vk_context *context, const insitu_vk_recorder *recorder,
                              VkCommandBuffer *commands);
insitu_status insitu_vk_end(insitu_vk_context *context, VkCommandBuffer commands);

/* Joins the compute stage for a kernel that reads a uniform buffer, whose cache is another. */
#define INSITU_VK_UNIFORMS 0x80000000U

/* Makes the work in stages `after` wait for that in `before`, and see what it wrote. */
void insitu_vk_barrier(const insitu_vk_context *context, VkCommandBuffer commands,
                       VkPipelineStageFlags before, VkPipelineStageFlags after);

#endif
