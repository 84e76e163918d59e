/* Checks a step against its shader and its buffers. A driver would crash, or quietly misread. */
#include "backend/vulkan/commands.h"
#include "backend/vulkan/pipeline.h"

static insitu_status check_descriptor(const insitu_vk_context *context,
                                      const insitu_spirv_binding *wanted, insitu_binding given)
{
    if (!given.range.buffer || given.range.size == 0)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "the shader uses it, and the launch gives it no bytes");
    if (wanted->is_written && !(given.access & INSITU_WRITE))
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "the shader writes it, and its access lacks INSITU_WRITE");
    insitu_vk_span span = insitu_vk_span_of(given.range);
    if (span.size < wanted->least_size)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "it has %" PRIu64 " bytes, and the shader's block takes %" PRIu64,
                           span.size, wanted->least_size);
    const VkPhysicalDeviceLimits *limits = &context->properties.limits;
    uint64_t alignment = wanted->is_uniform ? limits->minUniformBufferOffsetAlignment
                                            : limits->minStorageBufferOffsetAlignment;
    uint32_t largest =
        wanted->is_uniform ? limits->maxUniformBufferRange : limits->maxStorageBufferRange;
    if (span.offset % alignment != 0)
        return INSITU_FAIL(
            INSITU_E_ARGUMENT,
            "its start is not aligned to the %" PRIu64 " bytes that the device needs", alignment);
    if (span.size > largest)
        return INSITU_FAIL(INSITU_E_LIMIT,
                           "it has %" PRIu64 " bytes, and the device binds up to %" PRIu32
                           "; reach it by address, through the launch block",
                           span.size, largest);
    return insitu_vk_check_usage(span.store, wanted->is_uniform
                                                 ? VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
                                                 : VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
}

/* Bindings are numbered first, and then slots. */
static insitu_status check_use(const insitu_vk_context *context, const insitu_step *step,
                               uint32_t index, bool is_slot)
{
    const insitu_spirv_interface *shader =
        &((const insitu_vk_pipeline *)step->kernel->module)->interface;
    insitu_binding given = {0};
    if (is_slot || index < step->binding_count)
        given = step->uses[is_slot ? step->binding_count + index : index].binding;
    if (!is_slot && shader->bindings[index].is_used)
        return check_descriptor(context, &shader->bindings[index], given);
    if (!given.range.buffer || (!is_slot && shader->bindings[index].is_declared))
        return INSITU_OK;
    if (!shader->has_launch_block)
        return INSITU_FAIL(INSITU_E_ARGUMENT, is_slot
                                                  ? "the shader has no launch block to find it in"
                                                  : "the shader has no such binding");
    const insitu_vk_store *store = insitu_vk_span_of(given.range).store;
    return store && given.range.size != 0
               ? insitu_vk_check_usage(store, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)
               : INSITU_OK;
}

static insitu_status check_launch(const insitu_vk_context *context, const insitu_step *step)
{
    const insitu_spirv_interface *shader =
        &((const insitu_vk_pipeline *)step->kernel->module)->interface;
    /* A C struct may end in padding. */
    uint64_t most_bytes =
        shader->has_launch_block ? INSITU_MAX_CONSTANT_BYTES : (shader->constant_bytes + 7) / 8 * 8;
    if (step->constant_bytes < shader->constant_bytes || step->constant_bytes > most_bytes)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "constant_bytes is %" PRIu32
                           ", and the shader's push constants take %" PRIu64,
                           step->constant_bytes, shader->constant_bytes);
    uint32_t most = context->properties.limits.maxComputeWorkGroupCount[0];
    if (step->args.grid[0] > most && !shader->has_launch_block)
        return INSITU_FAIL(INSITU_E_LIMIT,
                           "group_count is %" PRIu32 ", and the device dispatches up to %" PRIu32
                           "; use group_count_y, or the launch block",
                           step->args.grid[0], most);
    for (uint32_t i = 0; i < INSITU_MAX_BINDINGS + step->slot_count; i++) {
        bool is_slot = i >= INSITU_MAX_BINDINGS;
        uint32_t index = is_slot ? i - INSITU_MAX_BINDINGS : i;
        insitu_status status = check_use(context, step, index, is_slot);
        if (status != INSITU_OK)
            return INSITU_FAIL(status, "%s %" PRIu32 ": %s", is_slot ? "slot" : "binding", index,
                               insitu_error_message());
    }
    return INSITU_OK;
}

static insitu_status check_transfer(const insitu_device *device, const insitu_step *step)
{
    if (step->kind == INSITU_STEP_IMAGE_COPY) {
        uint64_t alignment = insitu_vk_image_of(step).alignment;
        if (insitu_vk_span_of(step->uses[0].binding.range).offset % alignment != 0)
            return INSITU_FAIL(INSITU_E_ARGUMENT,
                               "its destination is not aligned to %" PRIu64 " bytes", alignment);
    }
    for (uint32_t i = 0; i < step->binding_count; i++) {
        insitu_range range = step->uses[i].binding.range;
        if (insitu_buffer_place(range.buffer, device) == INSITU_PLACE_OWN)
            INSITU_TRY(insitu_vk_check_usage(insitu_vk_span_of(range).store,
                                             i == 0 ? VK_BUFFER_USAGE_TRANSFER_DST_BIT
                                                    : VK_BUFFER_USAGE_TRANSFER_SRC_BIT));
    }
    return INSITU_OK;
}

insitu_status insitu_vk_check_step(insitu_device *device, const insitu_step *step)
{
    if (step->on_host)
        return INSITU_OK;
    insitu_status status =
        step->kernel ? check_launch(device->state, step) : check_transfer(device, step);
    if (status != INSITU_OK)
        return INSITU_FAIL(status, "%s%s: %s", step->kernel ? "launch of " : "",
                           insitu_step_name(step), insitu_error_message());
    return INSITU_OK;
}
