#include "backend/vulkan/loader.h"

#include "os/os.h"
#include "runtime/error.h"

#include <stdlib.h>
#include <string.h>

typedef struct function_row {
    const char *name;
    size_t offset;
} function_row;

static const function_row instance_rows[] = {
#define ROW(name) {"vk" #name, offsetof(insitu_vk_instance, name)},
    INSITU_VK_INSTANCE_FUNCTIONS(ROW)
#undef ROW
};

static const function_row device_rows[] = {
#define ROW(name) {"vk" #name, offsetof(insitu_vk_functions, name)},
    INSITU_VK_DEVICE_FUNCTIONS(ROW)
#undef ROW
};

static insitu_status store(void *table, const function_row *row, PFN_vkVoidFunction function)
{
    if (!function)
        return INSITU_FAIL(INSITU_E_NO_DEVICE,
                           "the Vulkan driver lacks %s; insitu needs Vulkan 1.1", row->name);
    memcpy((char *)table + row->offset, &function, sizeof function);
    return INSITU_OK;
}

insitu_status insitu_vk_load_instance(insitu_vk_instance *instance, PFN_vkGetInstanceProcAddr find)
{
    for (size_t i = 0; i < sizeof instance_rows / sizeof *instance_rows; i++)
        INSITU_TRY(
            store(instance, &instance_rows[i], find(instance->handle, instance_rows[i].name)));
    return INSITU_OK;
}

insitu_status insitu_vk_load_device(insitu_vk_functions *functions,
                                    const insitu_vk_instance *instance, VkDevice device)
{
    PFN_vkGetDeviceProcAddr find = instance->GetDeviceProcAddr;
    for (size_t i = 0; i < sizeof device_rows / sizeof *device_rows; i++)
        INSITU_TRY(store(functions, &device_rows[i], find(device, device_rows[i].name)));
    PFN_vkVoidFunction address = find(device, "vkGetBufferDeviceAddressKHR");
    functions->GetBufferDeviceAddress =
        (PFN_vkGetBufferDeviceAddress)(address ? address
                                               : find(device, "vkGetBufferDeviceAddress"));
    return INSITU_OK;
}

insitu_status insitu_vk_open_loader(PFN_vkGetInstanceProcAddr *find)
{
    const char *reason = "it has no vkGetInstanceProcAddr";
    void *library = insitu_library_open("libvulkan.so.1", &reason);
    void *symbol = library ? insitu_library_symbol(library, "vkGetInstanceProcAddr") : NULL;
    if (!symbol)
        return INSITU_FAIL(INSITU_E_NO_DEVICE,
                           "no Vulkan loader was found (%s); install it (Debian: libvulkan1) and "
                           "your GPU's Vulkan driver",
                           reason);
    memcpy(find, &symbol, sizeof symbol);
    return INSITU_OK;
}

/* Without this extension the loader hides drivers such as MoltenVK. */
static bool offers_portability(PFN_vkGetInstanceProcAddr find)
{
    PFN_vkEnumerateInstanceExtensionProperties list =
        (PFN_vkEnumerateInstanceExtensionProperties)find(NULL,
                                                         "vkEnumerateInstanceExtensionProperties");
    uint32_t count = 128;
    VkExtensionProperties *extensions = malloc(count * sizeof *extensions);
    bool found = false;
    if (extensions && list(NULL, &count, extensions) >= VK_SUCCESS)
        for (uint32_t i = 0; i < count; i++)
            found |= strcmp(extensions[i].extensionName, "VK_KHR_portability_enumeration") == 0;
    free(extensions);
    return found;
}

insitu_status insitu_vk_create_instance(insitu_vk_instance *instance)
{
    PFN_vkGetInstanceProcAddr find;
    INSITU_TRY(insitu_vk_open_loader(&find));
    if (!find(NULL, "vkEnumerateInstanceVersion"))
        return INSITU_FAIL(INSITU_E_NO_DEVICE,
                           "the loader is for Vulkan 1.0, and insitu needs 1.1; update it");
    const uint32_t enumerate_portability = 1;
    bool portability = offers_portability(find);
    insitu_vk_instance made = {.version = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .flags = portability ? enumerate_portability : 0,
        .pApplicationInfo = &(VkApplicationInfo){.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                                 .pEngineName = "insitu",
                                                 .apiVersion = made.version},
        .enabledExtensionCount = portability,
        .ppEnabledExtensionNames = (const char *[]){"VK_KHR_portability_enumeration"},
    };
    VkResult result =
        ((PFN_vkCreateInstance)find(NULL, "vkCreateInstance"))(&info, NULL, &made.handle);
    if (result != VK_SUCCESS)
        return INSITU_FAIL(INSITU_E_NO_DEVICE,
                           "no Vulkan driver started (%s); install your GPU's (Debian: "
                           "mesa-vulkan-drivers), and check vulkaninfo",
                           insitu_vk_result_name(result));
    insitu_status status = insitu_vk_load_instance(&made, find);
    if (status == INSITU_OK)
        *instance = made;
    else if (made.DestroyInstance)
        made.DestroyInstance(made.handle, NULL);
    return status;
}

const char *insitu_vk_result_name(VkResult result)
{
#define NAME(constant)                                                                             \
    case constant:                                                                                 \
        return #constant
    switch (result) {
        NAME(VK_NOT_READY);
        NAME(VK_ERROR_OUT_OF_HOST_MEMORY);
        NAME(VK_ERROR_OUT_OF_DEVICE_MEMORY);
        NAME(VK_ERROR_INITIALIZATION_FAILED);
        NAME(VK_ERROR_DEVICE_LOST);
        NAME(VK_ERROR_MEMORY_MAP_FAILED);
        NAME(VK_ERROR_LAYER_NOT_PRESENT);
        NAME(VK_ERROR_EXTENSION_NOT_PRESENT);
        NAME(VK_ERROR_FEATURE_NOT_PRESENT);
        NAME(VK_ERROR_INCOMPATIBLE_DRIVER);
        NAME(VK_ERROR_TOO_MANY_OBJECTS);
        NAME(VK_ERROR_OUT_OF_POOL_MEMORY);
    default:
        return "an unknown Vulkan error";
    }
#undef NAME
}
