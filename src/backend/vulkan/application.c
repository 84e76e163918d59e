/* The calls of insitu/vulkan.h. */
#include "backend/vulkan/commands.h"
#include "backend/vulkan/devices.h"
#include "runtime/sequence.h"

#include <stdlib.h>

static insitu_status open_wrapped(insitu_vk_context *context,
                                  const insitu_vulkan_device_params *vulkan,
                                  const insitu_device_params *params, insitu_device **device)
{
    if (context->version < VK_API_VERSION_1_1)
        return INSITU_FAIL(INSITU_E_UNSUPPORTED,
                           "the instance or the device is for Vulkan 1.0, and insitu needs 1.1");
    insitu_device_info info = {.kind = INSITU_DEVICE_VULKAN, .name = "vulkan:wrapped"};
    INSITU_TRY(insitu_vk_describe_physical(&context->instance, context->physical, &info));
    INSITU_TRY(insitu_vk_context_wrap(context, vulkan));
    INSITU_TRY(insitu_device_new(&insitu_vulkan_backend, &info, params, device));
    insitu_vk_attach(*device, context);
    return INSITU_OK;
}

insitu_status insitu_vulkan_device_wrap(const insitu_vulkan_device_params *vulkan,
                                        const insitu_device_params *params, insitu_device **device)
{
    INSITU_REQUIRE(device);
    *device = NULL;
    INSITU_REQUIRE(vulkan);
    insitu_vulkan_device_params theirs;
    insitu_device_params ours;
    INSITU_TRY(INSITU_READ_STRUCT(insitu_vulkan_device_params, &theirs, vulkan));
    INSITU_TRY(INSITU_READ_STRUCT(insitu_device_params, &ours, params));
    if (!theirs.instance || !theirs.physical_device || !theirs.device || !theirs.create_info ||
        !theirs.queue)
        return INSITU_FAIL(
            INSITU_E_ARGUMENT,
            "wrap: instance, physical_device, device, create_info and queue are all required");
    if (!theirs.lock_queue != !theirs.unlock_queue)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "wrap: lock_queue and unlock_queue go together");
    insitu_vk_instance instance = {.handle = theirs.instance,
                                   .version = theirs.api_version ? theirs.api_version
                                                                 : VK_API_VERSION_1_1};
    PFN_vkGetInstanceProcAddr find = theirs.get_instance_proc_addr;
    insitu_vk_features disabled;
    if (!find)
        INSITU_TRY(insitu_vk_open_loader(&find));
    INSITU_TRY(insitu_vk_load_instance(&instance, find));
    INSITU_TRY(insitu_vk_disabled_features(&disabled));
    insitu_vk_context *context = insitu_vk_context_new(&instance, theirs.physical_device, disabled);
    if (!context)
        return INSITU_OUT_OF_MEMORY();
    insitu_status status = open_wrapped(context, &theirs, &ours, device);
    if (status != INSITU_OK)
        insitu_vk_context_destroy(context);
    return status;
}

static insitu_status require_wrapped(insitu_device *device, const char *what)
{
    if (device->backend != &insitu_vulkan_backend ||
        !((insitu_vk_context *)device->state)->is_wrapped)
        return INSITU_FAIL(
            INSITU_E_ARGUMENT,
            "your %s belongs to your VkDevice; use insitu_vulkan_device_wrap, not %s", what,
            device->info.name);
    return insitu_vk_enter(device);
}

insitu_status insitu_vulkan_buffer_wrap(insitu_device *device,
                                        const insitu_vulkan_buffer_params *params,
                                        insitu_buffer **buffer)
{
    INSITU_REQUIRE(buffer);
    *buffer = NULL;
    INSITU_REQUIRE(device);
    INSITU_REQUIRE(params);
    insitu_vulkan_buffer_params ours;
    INSITU_TRY(INSITU_READ_STRUCT(insitu_vulkan_buffer_params, &ours, params));
    INSITU_TRY(require_wrapped(device, "VkBuffer"));
    if (!ours.buffer || ours.usage == 0)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "wrap: buffer and usage are required");
    insitu_block block;
    INSITU_TRY(insitu_vk_adopt_foreign(device->state, &ours, &block));
    /* An empty wrap adopts nothing, and leaves the block to us. */
    insitu_status status =
        insitu_buffer_wrap(device, INSITU_WRAP(.release = ours.release, .user = ours.user), buffer);
    if (status != INSITU_OK) {
        free(block.handle);
        return status;
    }
    (*buffer)->block = block;
    (*buffer)->size = block.size;
    return INSITU_OK;
}

insitu_status insitu_vulkan_buffer_locate(const insitu_buffer *buffer, VkBuffer *handle,
                                          uint64_t *offset)
{
    INSITU_REQUIRE(handle);
    *handle = VK_NULL_HANDLE;
    INSITU_REQUIRE(offset);
    INSITU_REQUIRE(buffer);
    const insitu_vk_store *store = buffer->block.handle;
    if (!store)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "the buffer is not in a Vulkan device's own or pinned memory");
    *handle = store->buffer;
    *offset = buffer->block.offset;
    return INSITU_OK;
}

/* Zero for a format that we do not copy. */
static uint32_t texel_bytes(uint32_t format)
{
    static const struct {
        VkFormat first;
        VkFormat last;
        uint32_t bytes;
    } runs[] = {
        {VK_FORMAT_R8_UNORM, VK_FORMAT_R8_SRGB, 1},
        {VK_FORMAT_R8G8_UNORM, VK_FORMAT_R8G8_SRGB, 2},
        {VK_FORMAT_R8G8B8A8_UNORM, VK_FORMAT_A2B10G10R10_SINT_PACK32, 4},
        {VK_FORMAT_R16_UNORM, VK_FORMAT_R16_SFLOAT, 2},
        {VK_FORMAT_R16G16_UNORM, VK_FORMAT_R16G16_SFLOAT, 4},
        {VK_FORMAT_R16G16B16A16_UNORM, VK_FORMAT_R16G16B16A16_SFLOAT, 8},
        {VK_FORMAT_R32_UINT, VK_FORMAT_R32_SFLOAT, 4},
        {VK_FORMAT_R32G32_UINT, VK_FORMAT_R32G32_SFLOAT, 8},
        {VK_FORMAT_R32G32B32A32_UINT, VK_FORMAT_R32G32B32A32_SFLOAT, 16},
        {VK_FORMAT_B10G11R11_UFLOAT_PACK32, VK_FORMAT_E5B9G9R9_UFLOAT_PACK32, 4},
        {VK_FORMAT_R10X6_UNORM_PACK16, VK_FORMAT_R10X6_UNORM_PACK16, 2},
        {VK_FORMAT_R10X6G10X6_UNORM_2PACK16, VK_FORMAT_R10X6G10X6_UNORM_2PACK16, 4},
    };
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++)
        if (format >= runs[i].first && format <= runs[i].last)
            return runs[i].bytes;
    return 0;
}

static insitu_status check_image(const insitu_vk_context *context, const insitu_vulkan_image *image)
{
    uint64_t largest = context->properties.limits.maxImageDimension2D;
    if (!image->image)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "image copy: image is NULL");
    if (texel_bytes(image->format) == 0)
        return INSITU_FAIL(INSITU_E_UNSUPPORTED,
                           "image copy: VkFormat %" PRIu32
                           " is not uncompressed colour of 1, 2, 4, 8 or 16 bytes",
                           image->format);
    if (image->layout == VK_IMAGE_LAYOUT_UNDEFINED ||
        image->layout == VK_IMAGE_LAYOUT_PREINITIALIZED)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "image copy: layout must be one that the image can be left in");
    if (image->aspect != VK_IMAGE_ASPECT_COLOR_BIT &&
        image->aspect != VK_IMAGE_ASPECT_PLANE_0_BIT &&
        image->aspect != VK_IMAGE_ASPECT_PLANE_1_BIT &&
        image->aspect != VK_IMAGE_ASPECT_PLANE_2_BIT)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "image copy: aspect is %#" PRIx32 ", expected colour or one plane",
                           image->aspect);
    if (image->width == 0 || image->height == 0 || (uint64_t)image->x + image->width > largest ||
        (uint64_t)image->y + image->height > largest)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "image copy: %" PRIu32 " x %" PRIu32 " at (%" PRIu32 ", %" PRIu32
                           ") is empty, or outside any image of the device",
                           image->width, image->height, image->x, image->y);
    return INSITU_OK;
}

typedef struct image_request {
    insitu_range to;
    insitu_vulkan_image from;
} image_request;

static insitu_status add_image_copy(void *context, insitu_sequence *sequence)
{
    const image_request *request = context;
    INSITU_TRY(require_wrapped(sequence->device, "VkImage"));
    INSITU_TRY(check_image(sequence->device->state, &request->from));
    INSITU_TRY(insitu_range_check_reach(request->to, sequence->device, "image copy"));
    uint32_t texel = texel_bytes(request->from.format);
    insitu_step step = {.kind = INSITU_STEP_IMAGE_COPY,
                        .size = (uint64_t)request->from.width * request->from.height * texel,
                        .binding_count = 1};
    if (request->to.size < step.size)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "image copy: the destination's %" PRIu64
                           " bytes are smaller than the texels' %" PRIu64,
                           request->to.size, step.size);
    const insitu_vk_image_copy copy = {request->from, texel > 4 ? texel : 4};
    memcpy(step.args.constants, &copy, sizeof copy);
    const insitu_binding to = {{request->to.buffer, request->to.offset, step.size}, INSITU_WRITE};
    return insitu_sequence_add_step(sequence, &step, &to, NULL);
}

insitu_status insitu_vulkan_record_image_copy(insitu_sequence *sequence, insitu_range to,
                                              const insitu_vulkan_image *from)
{
    INSITU_REQUIRE(sequence);
    INSITU_REQUIRE(from);
    image_request request = {.to = to};
    INSITU_TRY(INSITU_READ_STRUCT(insitu_vulkan_image, &request.from, from));
    if (request.from.aspect == 0)
        request.from.aspect = VK_IMAGE_ASPECT_COLOR_BIT;
    return insitu_record_built_in(sequence, "image copy", add_image_copy, &request);
}
