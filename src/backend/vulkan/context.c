#include "backend/vulkan/context.h"

#include "backend/vulkan/memory.h"
#include "backend/vulkan/pipeline.h"

#include <stdlib.h>
#include <string.h>

#define MOST_FAMILIES 32
#define DEFAULT_LANES 4
#define WARP 32U
#define LAVAPIPE_LOOP_LIMIT 65535
/* For sizing grids, where the driver does not tell. */
#define USUAL_PROCESSORS 32
/* A driver's own wait may sleep, and waking takes longer than a short run. */
#define SPIN_NS 2000000

bool insitu_vk_forked(const insitu_vk_context *context)
{
    return context->epoch != insitu_process_epoch();
}

insitu_status insitu_vk_fail_forked(void)
{
    return INSITU_FAIL(INSITU_E_NO_DEVICE,
                       "Vulkan does not work in a process forked from one that used it; spawn the "
                       "process instead, or use the cpu device");
}

insitu_status insitu_vk_enter(insitu_device *device)
{
    insitu_vk_context *context = device->state;
    if (!insitu_vk_forked(context) && !context->lost)
        return INSITU_OK;
    device->lost = true;
    if (insitu_vk_forked(context))
        return insitu_vk_fail_forked();
    return INSITU_FAIL(INSITU_E_DEVICE,
                       "device %s is lost; close all that uses it, and open it again",
                       device->info.name);
}

insitu_status insitu_vk_leave(insitu_device *device, insitu_status status)
{
    const insitu_vk_context *context = device->state;
    if (status != INSITU_OK && context->lost)
        device->lost = true;
    return status;
}

insitu_status insitu_vk_check(insitu_vk_context *context, VkResult result, const char *doing)
{
    if (result >= VK_SUCCESS)
        return INSITU_OK;
    if (result == VK_ERROR_DEVICE_LOST)
        context->lost = true;
    bool exhausted = result == VK_ERROR_OUT_OF_HOST_MEMORY ||
                     result == VK_ERROR_OUT_OF_DEVICE_MEMORY ||
                     result == VK_ERROR_OUT_OF_POOL_MEMORY || result == VK_ERROR_TOO_MANY_OBJECTS;
    return INSITU_FAIL(exhausted ? INSITU_E_MEMORY : INSITU_E_DEVICE,
                       "vulkan: %s failed on %s (%s)", doing, context->properties.deviceName,
                       insitu_vk_result_name(result));
}

static uint32_t list_families(const insitu_vk_instance *instance, VkPhysicalDevice physical,
                              VkQueueFamilyProperties families[MOST_FAMILIES])
{
    uint32_t count = 0;
    instance->GetPhysicalDeviceQueueFamilyProperties(physical, &count, NULL);
    count = count < MOST_FAMILIES ? count : MOST_FAMILIES;
    instance->GetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    return count;
}

/* A family without graphics works beside the desktop's drawing, and often has more queues. */
static uint32_t merit_of(const VkQueueFamilyProperties *family)
{
    if (!(family->queueFlags & VK_QUEUE_COMPUTE_BIT))
        return 0;
    return 1 + !(family->queueFlags & VK_QUEUE_GRAPHICS_BIT) +
           2 * (family->timestampValidBits != 0);
}

insitu_status insitu_vk_choose_family(const insitu_vk_instance *instance, VkPhysicalDevice physical,
                                      uint32_t choice, uint32_t *family)
{
    VkQueueFamilyProperties families[MOST_FAMILIES] = {0};
    uint32_t count = list_families(instance, physical, families);
    *family = choice ? choice - 1 : 0;
    for (uint32_t i = 1; !choice && i < count; i++)
        if (merit_of(&families[i]) > merit_of(&families[*family]))
            *family = i;
    if (*family >= count || merit_of(&families[*family]) == 0)
        return INSITU_FAIL(choice ? INSITU_E_ARGUMENT : INSITU_E_NO_DEVICE,
                           "queue family %" PRIu32 " of the Vulkan device's %" PRIu32
                           " is absent or has no compute",
                           *family, count);
    return INSITU_OK;
}

insitu_vk_context *insitu_vk_context_new(const insitu_vk_instance *instance,
                                         VkPhysicalDevice physical, insitu_vk_features disabled)
{
    insitu_vk_context *context = calloc(1, sizeof *context);
    if (!context)
        return NULL;
    context->instance = *instance;
    context->physical = physical;
    context->epoch = insitu_process_epoch();
    context->references = 1;
    context->disabled = disabled;
    insitu_monitor_init(&context->heap_lock);
    insitu_monitor_init(&context->progress);
    for (size_t i = 0; i < INSITU_VK_MOST_LANES; i++)
        insitu_monitor_init(&context->lanes[i].lock);
    instance->GetPhysicalDeviceProperties(physical, &context->properties);
    instance->GetPhysicalDeviceMemoryProperties(physical, &context->memory);
    uint32_t version = context->properties.apiVersion;
    context->version = version < instance->version ? version : instance->version;
    return context;
}

static void choose_subgroup_size(insitu_vk_context *context,
                                 const VkPhysicalDeviceSubgroupSizeControlProperties *sizes)
{
    const VkSubgroupFeatureFlags needed =
        VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_VOTE_BIT |
        VK_SUBGROUP_FEATURE_ARITHMETIC_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT |
        VK_SUBGROUP_FEATURE_SHUFFLE_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT;
    if (!INSITU_VK_HAS(context->features, FULL_SUBGROUPS) ||
        (context->subgroup_operations & needed) != needed)
        return;
    if (sizes->minSubgroupSize == sizes->maxSubgroupSize) {
        context->subgroup_size = sizes->minSubgroupSize;
    } else if (INSITU_VK_HAS(context->features, SIZE_CONTROL) &&
               sizes->requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) {
        context->subgroup_size = WARP < sizes->minSubgroupSize   ? sizes->minSubgroupSize
                                 : WARP > sizes->maxSubgroupSize ? sizes->maxSubgroupSize
                                                                 : WARP;
        context->most_subgroups = sizes->maxComputeWorkgroupSubgroups;
    }
}

static void read_limits(insitu_vk_context *context)
{
    VkPhysicalDeviceSubgroupSizeControlProperties sizes = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
    VkPhysicalDeviceSubgroupProperties subgroups = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES,
        .pNext = INSITU_VK_HAS(context->features, FULL_SUBGROUPS) ? &sizes : NULL};
    VkPhysicalDeviceMaintenance3Properties allocations = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES, .pNext = &subgroups};
    VkPhysicalDeviceFloatControlsProperties floats = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES,
        .pNext = &allocations};
    VkPhysicalDeviceProperties2 all = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
        .pNext = context->version >= VK_API_VERSION_1_2 ? (void *)&floats : &allocations};
    context->instance.GetPhysicalDeviceProperties2(context->physical, &all);
    context->has_float_controls =
        floats.shaderSignedZeroInfNanPreserveFloat32 && floats.shaderRoundingModeRTEFloat32;
    context->largest_allocation = allocations.maxMemoryAllocationSize;
    if (INSITU_VK_HAS(context->features, SUBGROUPS) &&
        subgroups.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT)
        context->subgroup_operations = subgroups.supportedOperations;
    choose_subgroup_size(context, &sizes);

    VkQueueFamilyProperties families[MOST_FAMILIES];
    list_families(&context->instance, context->physical, families);
    if (INSITU_VK_HAS(context->features, TIMESTAMPS))
        context->timestamp_bits = families[context->family].timestampValidBits;
}

static insitu_status finish(insitu_vk_context *context)
{
    INSITU_TRY(insitu_vk_load_device(&context->vk, &context->instance, context->handle));
    context->features &= ~context->disabled;
    if (!context->vk.GetBufferDeviceAddress)
        context->features &= ~INSITU_VK_BIT(INSITU_VK_ADDRESSES);
    read_limits(context);

    const VkDescriptorSetLayoutCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = 1,
        .pBindings = &(VkDescriptorSetLayoutBinding){0, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC,
                                                     1, VK_SHADER_STAGE_COMPUTE_BIT},
    };
    INSITU_VK_TRY(context,
                  context->vk.CreateDescriptorSetLayout(context->handle, &info, NULL,
                                                        &context->launch_layout),
                  "creating a layout");
    context->patterns.size = 256 * sizeof(uint32_t);
    INSITU_TRY(insitu_vk_allocate(context, INSITU_VK_PINNED, &context->patterns));
    for (uint32_t value = 0; value < 256; value++)
        ((uint32_t *)context->patterns.host)[value] = value * 0x01010101U;
    return INSITU_OK;
}

insitu_status insitu_vk_context_open(insitu_vk_context *context, uint32_t family,
                                     uint32_t lane_count)
{
    VkQueueFamilyProperties families[MOST_FAMILIES];
    list_families(&context->instance, context->physical, families);
    uint32_t most = families[family].queueCount < INSITU_VK_MOST_LANES ? families[family].queueCount
                                                                       : INSITU_VK_MOST_LANES;
    context->family = family;
    context->asked_lanes = lane_count;
    lane_count = lane_count ? lane_count : DEFAULT_LANES;
    context->lane_count = lane_count < most ? lane_count : most;

    float priorities[INSITU_VK_MOST_LANES];
    for (size_t i = 0; i < INSITU_VK_MOST_LANES; i++)
        priorities[i] = 1;
    const VkDeviceQueueCreateInfo queues = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                            .queueFamilyIndex = family,
                                            .queueCount = context->lane_count,
                                            .pQueuePriorities = priorities};
    insitu_vk_extensions offered;
    INSITU_TRY(insitu_vk_list_extensions(&context->instance, context->physical, &offered));
    VkDevice handle;
    VkResult result = insitu_vk_create_device(&context->instance, context->physical, &offered,
                                              &queues, &context->features, &handle);
    free(offered.items);
    INSITU_VK_TRY(context, result, "creating the device");
    context->handle = handle;
    INSITU_TRY(finish(context));
    for (uint32_t i = 0; i < context->lane_count; i++)
        context->vk.GetDeviceQueue(handle, family, i, &context->lanes[i].handle);
    return INSITU_OK;
}

insitu_status insitu_vk_context_wrap(insitu_vk_context *context,
                                     const insitu_vulkan_device_params *params)
{
    context->is_wrapped = true;
    context->application = *params;
    context->handle = params->device;
    context->features = insitu_vk_enabled_features(params->create_info);
    context->lane_count = 1;
    context->lanes[0].handle = params->queue;
    /* The sum is not zero, which would mean any family. */
    uint32_t choice = params->queue_family + (params->queue_family != UINT32_MAX);
    INSITU_TRY(
        insitu_vk_choose_family(&context->instance, context->physical, choice, &context->family));
    return finish(context);
}

void insitu_vk_context_destroy(insitu_vk_context *context)
{
    if (insitu_vk_forked(context))
        return;
    insitu_vk_destroy_built_ins(context);
    insitu_vk_destroy_couriers(context);
    insitu_vk_destroy_stores(context);
    if (context->launch_layout)
        context->vk.DestroyDescriptorSetLayout(context->handle, context->launch_layout, NULL);
    if (context->vk.DestroyDevice && !context->is_wrapped)
        context->vk.DestroyDevice(context->handle, NULL);
    insitu_monitor_destroy(&context->heap_lock);
    insitu_monitor_destroy(&context->progress);
    for (size_t i = 0; i < INSITU_VK_MOST_LANES; i++)
        insitu_monitor_destroy(&context->lanes[i].lock);
    free(context);
}

void insitu_vk_attach(insitu_device *device, insitu_vk_context *context)
{
    const VkPhysicalDeviceLimits *limits = &context->properties.limits;
    insitu_device_traits *traits = &device->traits;
    device->state = context;
    device->realm = context;
    traits->processors = traits->processors ? traits->processors : USUAL_PROCESSORS;
    traits->largest_group =
        limits->maxComputeWorkGroupInvocations < limits->maxComputeWorkGroupSize[0]
            ? limits->maxComputeWorkGroupInvocations
            : limits->maxComputeWorkGroupSize[0];
    traits->float_controls = context->has_float_controls;
    traits->shared_bytes = limits->maxComputeSharedMemorySize;
    traits->small_storage =
        INSITU_VK_HAS(context->features, STORAGE8) && INSITU_VK_HAS(context->features, STORAGE16);
    traits->subgroup_size = traits->small_storage ? context->subgroup_size : 0;
    if (context->properties.vendorID == VK_VENDOR_ID_MESA &&
        context->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU)
        traits->loop_limit = LAVAPIPE_LOOP_LIMIT;
}

insitu_vk_lane *insitu_vk_take_lane(insitu_vk_context *context)
{
    insitu_vk_lane *best = context->lanes;
    for (uint32_t i = 1; i < context->lane_count && best->load != 0; i++)
        if (context->lanes[i].load < best->load)
            best = &context->lanes[i];
    best->load++;
    return best;
}

void insitu_vk_return_lane(insitu_vk_lane *lane)
{
    lane->load--;
}

static void lock_lane(insitu_vk_context *context, insitu_vk_lane *lane)
{
    insitu_monitor_lock(&lane->lock);
    if (context->application.lock_queue)
        context->application.lock_queue(context->application.user);
}

static void unlock_lane(insitu_vk_context *context, insitu_vk_lane *lane)
{
    if (context->application.unlock_queue)
        context->application.unlock_queue(context->application.user);
    insitu_monitor_unlock(&lane->lock);
}

insitu_status insitu_vk_submit(insitu_vk_context *context, insitu_vk_lane *lane,
                               const VkSubmitInfo *info, VkFence fence)
{
    lock_lane(context, lane);
    VkResult result = context->vk.QueueSubmit(lane->handle, 1, info, fence);
    unlock_lane(context, lane);
    return insitu_vk_check(context, result, "submitting");
}

void insitu_vk_drain(insitu_vk_context *context, insitu_vk_lane *lane)
{
    lock_lane(context, lane);
    if (context->vk.QueueWaitIdle(lane->handle) == VK_ERROR_DEVICE_LOST)
        context->lost = true;
    unlock_lane(context, lane);
}

static VkResult wait_for_fence(const insitu_vk_context *context, VkFence fence, uint64_t timeout_ns)
{
    uint64_t deadline = insitu_deadline(timeout_ns);
    /* A software device needs the processor that a spin would take. */
    bool spins = context->properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
    uint64_t spin_end = insitu_deadline(spins ? SPIN_NS : 0);
    for (;;) {
        VkResult result = context->vk.GetFenceStatus(context->handle, fence);
        if (result != VK_NOT_READY)
            return result;
        uint64_t now = insitu_now();
        if (now >= deadline)
            return VK_TIMEOUT;
        if (now < spin_end)
            continue;
        result = context->vk.WaitForFences(context->handle, 1, &fence, VK_TRUE,
                                           deadline == UINT64_MAX ? UINT64_MAX : deadline - now);
        if (result != VK_TIMEOUT)
            return result;
    }
}

insitu_status insitu_vk_wait(insitu_vk_context *context, insitu_vk_lane *lane, VkFence fence,
                             uint64_t timeout_ns)
{
    VkResult result = wait_for_fence(context, fence, timeout_ns);
    if (result == VK_TIMEOUT)
        return INSITU_E_TIMEOUT;
    if (result != VK_SUCCESS)
        insitu_vk_drain(context, lane); /* the run's memory is about to count as free */
    if (context->vk.ResetFences(context->handle, 1, &fence) != VK_SUCCESS)
        context->lost = true; /* the next run would seem to end at once */
    /* A lost device's fences may signal although the work was not done. */
    return insitu_vk_check(context, context->lost ? VK_ERROR_DEVICE_LOST : result, "the run");
}

insitu_status insitu_vk_recorder_create(insitu_vk_context *context, insitu_vk_recorder *recorder)
{
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                          .queueFamilyIndex = context->family};
    const VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    insitu_vk_recorder made;
    INSITU_VK_TRY(context, context->vk.CreateCommandPool(context->handle, &pool, NULL, &made.pool),
                  "creating a command pool");
    recorder->pool = made.pool;
    INSITU_VK_TRY(context, context->vk.CreateFence(context->handle, &fence, NULL, &made.fence),
                  "creating a fence");
    recorder->fence = made.fence;
    return INSITU_OK;
}

void insitu_vk_recorder_destroy(insitu_vk_context *context, const insitu_vk_recorder *recorder)
{
    context->vk.DestroyFence(context->handle, recorder->fence, NULL);
    context->vk.DestroyCommandPool(context->handle, recorder->pool, NULL);
}

insitu_status insitu_vk_begin(insitu_vk_context *context, const insitu_vk_recorder *recorder,
                              VkCommandBuffer *commands)
{
    const VkCommandBufferAllocateInfo one = {.sType =
                                                 VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             .commandPool = recorder->pool,
                                             .commandBufferCount = 1};
    if (!*commands)
        INSITU_VK_TRY(context, context->vk.AllocateCommandBuffers(context->handle, &one, commands),
                      "allocating commands");
    const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    return insitu_vk_check(context, context->vk.BeginCommandBuffer(*commands, &begin), "recording");
}

insitu_status insitu_vk_end(insitu_vk_context *context, VkCommandBuffer commands)
{
    return insitu_vk_check(context, context->vk.EndCommandBuffer(commands), "recording");
}

static VkAccessFlags accesses_of(VkPipelineStageFlags stages)
{
    VkAccessFlags accesses = 0;
    if (stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT)
        accesses |= VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
    if (stages & VK_PIPELINE_STAGE_TRANSFER_BIT)
        accesses |= VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    if (stages & VK_PIPELINE_STAGE_HOST_BIT)
        accesses |= VK_ACCESS_HOST_READ_BIT;
    if (stages & VK_PIPELINE_STAGE_ALL_COMMANDS_BIT)
        accesses |= VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    return accesses;
}

void insitu_vk_barrier(const insitu_vk_context *context, VkCommandBuffer commands,
                       VkPipelineStageFlags before, VkPipelineStageFlags after)
{
    const VkAccessFlags writes =
        VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = accesses_of(before) & writes,
                               .dstAccessMask = accesses_of(after)};
    if (after & INSITU_VK_UNIFORMS)
        barrier.dstAccessMask |= VK_ACCESS_UNIFORM_READ_BIT;
    context->vk.CmdPipelineBarrier(commands, before & ~INSITU_VK_UNIFORMS,
                                   after & ~INSITU_VK_UNIFORMS, 0, 1, &barrier, 0, NULL, 0, NULL);
}
