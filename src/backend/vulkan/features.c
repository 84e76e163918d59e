#include "backend/vulkan/features.h"

#include "runtime/error.h"

#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define TYPE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name

/* A feature is found in its extension's struct, or in that of the version that took it in. */
static const struct {
    insitu_vk_feature feature;
    const char *name;
    VkStructureType types[2];
    size_t offsets[2];
} flags[] = {
#define FLAG(feature, field, type, name, version)                                                  \
    {                                                                                              \
        INSITU_VK_##feature, #field, {TYPE(type##_FEATURES), TYPE(VULKAN_1_##version##_FEATURES)}, \
        {                                                                                          \
            offsetof(VkPhysicalDevice##name##Features, field),                                     \
                offsetof(VkPhysicalDeviceVulkan1##version##Features, field)                        \
        }                                                                                          \
    }
    FLAG(ADDRESSES, bufferDeviceAddress, BUFFER_DEVICE_ADDRESS, BufferDeviceAddress, 2),
    FLAG(INT8, shaderInt8, SHADER_FLOAT16_INT8, ShaderFloat16Int8, 2),
    FLAG(FLOAT16, shaderFloat16, SHADER_FLOAT16_INT8, ShaderFloat16Int8, 2),
    FLAG(STORAGE8, storageBuffer8BitAccess, 8BIT_STORAGE, 8BitStorage, 2),
    FLAG(UNIFORM8, uniformAndStorageBuffer8BitAccess, 8BIT_STORAGE, 8BitStorage, 2),
    FLAG(STORAGE16, storageBuffer16BitAccess, 16BIT_STORAGE, 16BitStorage, 1),
    FLAG(UNIFORM16, uniformAndStorageBuffer16BitAccess, 16BIT_STORAGE, 16BitStorage, 1),
    FLAG(ATOMICS64, shaderBufferInt64Atomics, SHADER_ATOMIC_INT64, ShaderAtomicInt64, 2),
    FLAG(VARIABLE_POINTERS, variablePointers, VARIABLE_POINTERS, VariablePointers, 1),
    FLAG(MEMORY_MODEL, vulkanMemoryModel, VULKAN_MEMORY_MODEL, VulkanMemoryModel, 2),
    FLAG(DOT_PRODUCT, shaderIntegerDotProduct, SHADER_INTEGER_DOT_PRODUCT, ShaderIntegerDotProduct,
         3),
    FLAG(SIZE_CONTROL, subgroupSizeControl, SUBGROUP_SIZE_CONTROL, SubgroupSizeControl, 3),
    FLAG(FULL_SUBGROUPS, computeFullSubgroups, SUBGROUP_SIZE_CONTROL, SubgroupSizeControl, 3),
    FLAG(TIMELINES, timelineSemaphore, TIMELINE_SEMAPHORE, TimelineSemaphore, 2),
#undef FLAG
};

static insitu_vk_features core_features(const VkPhysicalDeviceFeatures *core)
{
    return (core->shaderInt16 ? INSITU_VK_BIT(INSITU_VK_INT16) : 0) |
           (core->shaderInt64 ? INSITU_VK_BIT(INSITU_VK_INT64) : 0) |
           (core->shaderFloat64 ? INSITU_VK_BIT(INSITU_VK_FLOAT64) : 0);
}

insitu_vk_features insitu_vk_enabled_features(const VkDeviceCreateInfo *info)
{
    insitu_vk_features found = ~0U << INSITU_VK_SUBGROUPS;
    if (info->pEnabledFeatures)
        found |= core_features(info->pEnabledFeatures);
    for (const VkBaseInStructure *link = info->pNext; link; link = link->pNext) {
        if (link->sType == TYPE(FEATURES_2))
            found |= core_features(&((const VkPhysicalDeviceFeatures2 *)link)->features);
        for (size_t i = 0; i < COUNT_OF(flags); i++)
            for (size_t j = 0; j < 2; j++)
                if (link->sType == flags[i].types[j] &&
                    *(const VkBool32 *)((const char *)link + flags[i].offsets[j]))
                    found |= INSITU_VK_BIT(flags[i].feature);
    }
    return found;
}

insitu_status insitu_vk_disabled_features(insitu_vk_features *disabled)
{
    static const struct {
        const char *word;
        insitu_vk_features features;
    } words[] = {
        {"addresses", INSITU_VK_BIT(INSITU_VK_ADDRESSES)},
        {"coherent", INSITU_VK_BIT(INSITU_VK_COHERENT)},
        {"small_storage", INSITU_VK_BIT(INSITU_VK_STORAGE8) | INSITU_VK_BIT(INSITU_VK_STORAGE16)},
        {"subgroups", INSITU_VK_BIT(INSITU_VK_SUBGROUPS)},
        {"timestamps", INSITU_VK_BIT(INSITU_VK_TIMESTAMPS)},
        {"unified", INSITU_VK_BIT(INSITU_VK_UNIFIED)},
    };
    *disabled = 0;
    const char *text = getenv("INSITU_VULKAN_DISABLE");
    while (text && *text) {
        size_t length = strcspn(text, ",");
        size_t i = 0;
        while (i < COUNT_OF(words) &&
               (strlen(words[i].word) != length || memcmp(words[i].word, text, length) != 0))
            i++;
        if (i == COUNT_OF(words))
            return INSITU_FAIL(INSITU_E_ARGUMENT,
                               "INSITU_VULKAN_DISABLE has \"%.*s\", expected addresses, coherent, "
                               "small_storage, subgroups, timestamps or unified",
                               (int)length, text);
        *disabled |= words[i].features;
        text += length + (text[length] == ',');
    }
    return INSITU_OK;
}

insitu_status insitu_vk_list_extensions(const insitu_vk_instance *instance,
                                        VkPhysicalDevice physical, insitu_vk_extensions *extensions)
{
    *extensions = (insitu_vk_extensions){0};
    VkResult result =
        instance->EnumerateDeviceExtensionProperties(physical, NULL, &extensions->count, NULL);
    if (result == VK_SUCCESS)
        extensions->items = calloc(extensions->count + 1, sizeof *extensions->items);
    if (extensions->items &&
        instance->EnumerateDeviceExtensionProperties(physical, NULL, &extensions->count,
                                                     extensions->items) >= VK_SUCCESS)
        return INSITU_OK;
    free(extensions->items);
    *extensions = (insitu_vk_extensions){0};
    return INSITU_OUT_OF_MEMORY();
}

bool insitu_vk_has_extension(const insitu_vk_extensions *extensions, const char *name)
{
    for (uint32_t i = 0; i < extensions->count; i++)
        if (strcmp(extensions->items[i].extensionName, name) == 0)
            return true;
    return false;
}

/* A NULL name is part of Vulkan 1.1, and a zero type has no features to turn on. */
static const struct {
    const char *name;
    VkStructureType type;
} wanted[] = {
    {"VK_KHR_buffer_device_address", TYPE(BUFFER_DEVICE_ADDRESS_FEATURES)},
    {NULL, TYPE(16BIT_STORAGE_FEATURES)},
    {NULL, TYPE(VARIABLE_POINTERS_FEATURES)},
    {"VK_KHR_8bit_storage", TYPE(8BIT_STORAGE_FEATURES)},
    {"VK_KHR_maintenance4", TYPE(MAINTENANCE_4_FEATURES)},
    {"VK_KHR_portability_subset"},
    {"VK_KHR_shader_atomic_int64", TYPE(SHADER_ATOMIC_INT64_FEATURES)},
    {"VK_KHR_shader_float16_int8", TYPE(SHADER_FLOAT16_INT8_FEATURES)},
    {"VK_KHR_shader_float_controls"},
    {"VK_KHR_shader_integer_dot_product", TYPE(SHADER_INTEGER_DOT_PRODUCT_FEATURES)},
    {"VK_KHR_shader_non_semantic_info"},
    {"VK_KHR_shader_subgroup_extended_types", TYPE(SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES)},
    {"VK_KHR_vulkan_memory_model", TYPE(VULKAN_MEMORY_MODEL_FEATURES)},
    {"VK_EXT_scalar_block_layout", TYPE(SCALAR_BLOCK_LAYOUT_FEATURES)},
    {"VK_EXT_subgroup_size_control", TYPE(SUBGROUP_SIZE_CONTROL_FEATURES)},
};

/* Room for any of those structs. */
typedef union feature_struct {
    VkBaseOutStructure base;
    VkPhysicalDeviceBufferDeviceAddressFeatures addresses;
    VkPhysicalDevice16BitStorageFeatures largest;
} feature_struct;

VkResult insitu_vk_create_device(const insitu_vk_instance *instance, VkPhysicalDevice physical,
                                 const insitu_vk_extensions *offered,
                                 const VkDeviceQueueCreateInfo *queues, insitu_vk_features *enabled,
                                 VkDevice *device)
{
    const char *names[COUNT_OF(wanted)];
    feature_struct structs[COUNT_OF(wanted)];
    memset(structs, 0, sizeof structs);
    VkPhysicalDeviceFeatures2 all = {.sType = TYPE(FEATURES_2)};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = &all,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = queues,
                               .ppEnabledExtensionNames = names};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if (wanted[i].name && !insitu_vk_has_extension(offered, wanted[i].name))
            continue;
        if (wanted[i].name)
            names[info.enabledExtensionCount++] = wanted[i].name;
        if (wanted[i].type) {
            structs[i].base = (VkBaseOutStructure){wanted[i].type, all.pNext};
            all.pNext = &structs[i];
        }
    }
    instance->GetPhysicalDeviceFeatures2(physical, &all);
    /* The others, such as robust access, would only cost time. */
    all.features = (VkPhysicalDeviceFeatures){.shaderInt16 = all.features.shaderInt16,
                                              .shaderInt64 = all.features.shaderInt64,
                                              .shaderFloat64 = all.features.shaderFloat64};
    structs[0].addresses.bufferDeviceAddressCaptureReplay = VK_FALSE;
    structs[0].addresses.bufferDeviceAddressMultiDevice = VK_FALSE;
    *enabled = insitu_vk_enabled_features(&info);
    return instance->CreateDevice(physical, &info, NULL, device);
}

/* By SPIR-V's numbers. */
static const struct {
    uint32_t capability;
    insitu_vk_feature feature;
} capabilities[] = {
    {9, INSITU_VK_FLOAT16},
    {10, INSITU_VK_FLOAT64},
    {11, INSITU_VK_INT64},
    {12, INSITU_VK_ATOMICS64},
    {22, INSITU_VK_INT16},
    {39, INSITU_VK_INT8},
    {4433, INSITU_VK_STORAGE16},
    {4434, INSITU_VK_UNIFORM16},
    {4441, INSITU_VK_VARIABLE_POINTERS},
    {4442, INSITU_VK_VARIABLE_POINTERS},
    {4448, INSITU_VK_STORAGE8},
    {4449, INSITU_VK_UNIFORM8},
    {5345, INSITU_VK_MEMORY_MODEL},
    {5346, INSITU_VK_MEMORY_MODEL},
    {5347, INSITU_VK_ADDRESSES},
    {6016, INSITU_VK_DOT_PRODUCT},
    {6017, INSITU_VK_DOT_PRODUCT},
    {6018, INSITU_VK_DOT_PRODUCT},
    {6019, INSITU_VK_DOT_PRODUCT},
};

enum {
    CAPABILITY_SHADER = 1,
    CAPABILITY_FIRST_SUBGROUP = 61, /* then in the order of VkSubgroupFeatureFlagBits */
    CAPABILITY_LAST_SUBGROUP = 68,
    CAPABILITY_FIRST_FLOAT_CONTROL = 4464,
    CAPABILITY_LAST_FLOAT_CONTROL = 4468,
};

static const char *name_of(insitu_vk_feature feature)
{
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (flags[i].feature == feature)
            return flags[i].name;
    return feature == INSITU_VK_INT16   ? "shaderInt16"
           : feature == INSITU_VK_INT64 ? "shaderInt64"
                                        : "shaderFloat64";
}

const char *insitu_vk_missing_for(uint32_t capability, insitu_vk_features features,
                                  VkSubgroupFeatureFlags subgroup_operations, bool *known)
{
    *known = true;
    for (size_t i = 0; i < COUNT_OF(capabilities); i++)
        if (capabilities[i].capability == capability)
            return features & INSITU_VK_BIT(capabilities[i].feature)
                       ? NULL
                       : name_of(capabilities[i].feature);
    if (capability >= CAPABILITY_FIRST_SUBGROUP && capability <= CAPABILITY_LAST_SUBGROUP)
        return subgroup_operations >> (capability - CAPABILITY_FIRST_SUBGROUP) & 1
                   ? NULL
                   : "a kind of subgroup operation";
    *known = capability <= CAPABILITY_SHADER || (capability >= CAPABILITY_FIRST_FLOAT_CONTROL &&
                                                 capability <= CAPABILITY_LAST_FLOAT_CONTROL);
    return NULL;
}
