#include "backend/vulkan/devices.h"

#include <stdio.h>
#include <stdlib.h>

#define MOST_DEVICES 64

/* Under INSITU_LOCK_LOAD. The instance goes with the last context, as some drivers crash at exit
 * otherwise. The list stays, so that counting again starts no driver. */
static insitu_vk_instance instance;
static unsigned instance_epoch;
static insitu_vk_context *contexts;
static struct {
    VkPhysicalDevice physical;
    uint32_t rank;
    insitu_device_info info;
} listed[MOST_DEVICES];
static uint32_t listed_count;

enum {
    RANK_DISCRETE,
    RANK_INTEGRATED,
    RANK_OTHER,
    RANK_SOFTWARE,
};

static uint32_t rank_of(VkPhysicalDeviceType type)
{
    return type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU     ? RANK_DISCRETE
           : type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ? RANK_INTEGRATED
           : type == VK_PHYSICAL_DEVICE_TYPE_CPU            ? RANK_SOFTWARE
                                                            : RANK_OTHER;
}

insitu_status insitu_vk_describe_physical(const insitu_vk_instance *owner,
                                          VkPhysicalDevice physical, insitu_device_info *info)
{
    insitu_vk_extensions extensions;
    INSITU_TRY(insitu_vk_list_extensions(owner, physical, &extensions));
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
    VkPhysicalDeviceShaderCoreProperties2AMD amd = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    if (insitu_vk_has_extension(&extensions, "VK_NV_shader_sm_builtins"))
        all.pNext = &nvidia;
    else if (insitu_vk_has_extension(&extensions, "VK_AMD_shader_core_properties2"))
        all.pNext = &amd;
    free(extensions.items);
    owner->GetPhysicalDeviceProperties2(physical, &all);
    bool is_software = rank_of(all.properties.deviceType) == RANK_SOFTWARE;
    info->processors =
        is_software ? insitu_processor_count() : nvidia.shaderSMCount + amd.activeComputeUnitCount;
    snprintf(info->description, sizeof info->description, "%.*s", (int)sizeof info->description - 1,
             all.properties.deviceName);
    snprintf(info->architecture, sizeof info->architecture, "vulkan_%u.%u%s",
             VK_API_VERSION_MAJOR(all.properties.apiVersion),
             VK_API_VERSION_MINOR(all.properties.apiVersion), is_software ? "_software" : "");

    VkPhysicalDeviceMemoryProperties memory;
    owner->GetPhysicalDeviceMemoryProperties(physical, &memory);
    for (const VkMemoryHeap *heap = memory.memoryHeaps;
         heap < memory.memoryHeaps + memory.memoryHeapCount; heap++)
        if (heap->flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT && heap->size > info->memory_bytes)
            info->memory_bytes = heap->size;
    return INSITU_OK;
}

/* Best first, and otherwise in the loader's order. */
static insitu_status list_devices(void)
{
    VkPhysicalDevice found[MOST_DEVICES];
    uint32_t count = MOST_DEVICES;
    if (instance.EnumeratePhysicalDevices(instance.handle, &count, found) < VK_SUCCESS)
        count = 0;
    listed_count = 0;
    for (uint32_t rank = 0; rank <= RANK_SOFTWARE; rank++) {
        for (uint32_t i = 0; i < count; i++) {
            VkPhysicalDeviceProperties properties;
            instance.GetPhysicalDeviceProperties(found[i], &properties);
            if (properties.apiVersion < VK_API_VERSION_1_1 ||
                rank_of(properties.deviceType) != rank)
                continue;
            listed[listed_count].physical = found[i];
            listed[listed_count].rank = rank;
            listed[listed_count].info = (insitu_device_info){0};
            INSITU_TRY(
                insitu_vk_describe_physical(&instance, found[i], &listed[listed_count].info));
            listed_count++;
        }
    }
    if (listed_count == 0)
        return INSITU_FAIL(INSITU_E_NO_DEVICE,
                           "the Vulkan drivers see no device with Vulkan 1.1; check vulkaninfo, "
                           "and in a container, pass the GPU in");
    return INSITU_OK;
}

static void stop_if_unused(void)
{
    if (contexts || !instance.handle)
        return;
    instance.DestroyInstance(instance.handle, NULL);
    instance.handle = VK_NULL_HANDLE;
}

static insitu_status start(bool needs_instance)
{
    if (instance.handle && instance_epoch != insitu_process_epoch())
        return insitu_vk_fail_forked();
    if (instance.handle || (listed_count != 0 && !needs_instance))
        return INSITU_OK;
    INSITU_TRY(insitu_vk_create_instance(&instance));
    instance_epoch = insitu_process_epoch();
    insitu_status status = list_devices();
    if (status != INSITU_OK) {
        listed_count = 0;
        stop_if_unused();
    }
    return status;
}

insitu_status insitu_vk_count(uint32_t *count)
{
    insitu_lock(INSITU_LOCK_LOAD);
    insitu_status status = start(false);
    *count = status == INSITU_OK ? listed_count : 0;
    insitu_unlock(INSITU_LOCK_LOAD);
    return status;
}

uint32_t insitu_vk_count_software(void)
{
    uint32_t count = 0;
    insitu_lock(INSITU_LOCK_LOAD);
    for (uint32_t i = 0; i < listed_count; i++)
        count += listed[i].rank == RANK_SOFTWARE;
    insitu_unlock(INSITU_LOCK_LOAD);
    return count;
}

static insitu_status check_index(uint32_t index)
{
    if (index >= listed_count)
        return INSITU_FAIL(INSITU_E_NO_DEVICE, "Vulkan device %" PRIu32 " has gone", index);
    return INSITU_OK;
}

insitu_status insitu_vk_describe(uint32_t index, insitu_device_info *info)
{
    insitu_lock(INSITU_LOCK_LOAD);
    insitu_status status = check_index(index);
    if (status == INSITU_OK) {
        insitu_device_info described = listed[index].info;
        described.kind = info->kind;
        described.index = info->index;
        snprintf(described.name, sizeof described.name, "%s", info->name);
        *info = described;
    }
    insitu_unlock(INSITU_LOCK_LOAD);
    return status;
}

static insitu_status find_context(uint32_t index, const insitu_device_params *params,
                                  insitu_vk_context **found)
{
    insitu_vk_features disabled;
    uint32_t family;
    INSITU_TRY(check_index(index));
    VkPhysicalDevice physical = listed[index].physical;
    INSITU_TRY(insitu_vk_disabled_features(&disabled));
    INSITU_TRY(insitu_vk_choose_family(&instance, physical, params->queue_family, &family));
    for (insitu_vk_context *context = contexts; context; context = context->next) {
        if (context->physical == physical && context->family == family &&
            context->asked_lanes == params->queue_count && context->disabled == disabled &&
            !context->lost) {
            context->references++;
            *found = context;
            return INSITU_OK;
        }
    }
    insitu_vk_context *made = insitu_vk_context_new(&instance, physical, disabled);
    if (!made)
        return INSITU_OUT_OF_MEMORY();
    insitu_status status = insitu_vk_context_open(made, family, params->queue_count);
    if (status != INSITU_OK) {
        insitu_vk_context_destroy(made);
        return status;
    }
    made->next = contexts;
    *found = contexts = made;
    return INSITU_OK;
}

insitu_status insitu_vk_open(insitu_device *device, const insitu_device_params *params)
{
    insitu_vk_context *context = NULL;
    insitu_lock(INSITU_LOCK_LOAD);
    insitu_status status = start(true);
    if (status == INSITU_OK) {
        status = find_context(device->info.index, params, &context);
        stop_if_unused();
    }
    insitu_unlock(INSITU_LOCK_LOAD);
    if (status == INSITU_OK)
        insitu_vk_attach(device, context);
    return status;
}

void insitu_vk_close(insitu_device *device)
{
    insitu_vk_context *context = device->state;
    if (context->is_wrapped || insitu_vk_forked(context)) {
        insitu_vk_context_destroy(context);
        return;
    }
    insitu_lock(INSITU_LOCK_LOAD);
    if (--context->references == 0) {
        insitu_vk_context **link = &contexts;
        while (*link != context)
            link = &(*link)->next;
        *link = context->next;
        insitu_vk_context_destroy(context);
        stop_if_unused();
    }
    insitu_unlock(INSITU_LOCK_LOAD);
}
