/* Kernels as compute pipelines, and the checks of a launch against one. */
#ifndef INSITU_BACKEND_VULKAN_PIPELINE_H
#define INSITU_BACKEND_VULKAN_PIPELINE_H

#include "backend/vulkan/context.h"
#include "backend/vulkan/spirv.h"

/* What a kernel's `module` points to. */
struct insitu_vk_pipeline {
    insitu_spirv_interface interface;
    uint32_t descriptor_count;
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline handle;

    /* A built-in kernel's belongs to the context, and is found again by these. */
    insitu_vk_pipeline *next;
    const void *code;
    uint32_t specialization_count;
    uint32_t specialization[];
};

insitu_status insitu_vk_kernel_load(insitu_kernel *kernel);
void insitu_vk_kernel_unload(insitu_kernel *kernel);
void insitu_vk_destroy_built_ins(insitu_vk_context *context);

/* Whether the device can do the step with the buffers that it has now. */
insitu_status insitu_vk_check_step(insitu_device *device, const insitu_step *step);

#endif
