#include "backend/vulkan/pipeline.h"

#include "os/cache.h"

#include <stdlib.h>
#include <string.h>

#define CAPABILITY_SUBGROUPS 61
#define CACHE_KIND "vulkan"

/* One module of a kernel's code, on its way to a pipeline. */
typedef struct build {
    insitu_vk_context *context;
    const insitu_kernel *kernel;
    insitu_vk_pipeline *pipeline;
    const uint32_t *words;
    size_t word_count;
    bool needs_full_subgroups;
} build;

static insitu_status check_capabilities(build *b)
{
    const insitu_vk_context *context = b->context;
    const insitu_spirv_interface *interface = &b->pipeline->interface;
    const char *device = b->kernel->device->info.name;
    uint32_t newest = context->version >= VK_API_VERSION_1_3   ? 6
                      : context->version >= VK_API_VERSION_1_2 ? 5
                                                               : 3;
    if (interface->version > (0x10000 | newest << 8))
        return INSITU_FAIL(INSITU_E_UNSUPPORTED,
                           "it is SPIR-V %" PRIu32 ".%" PRIu32 ", and %s takes up to 1.%" PRIu32,
                           interface->version >> 16, interface->version >> 8 & 0xFF, device,
                           newest);
    b->needs_full_subgroups = false;
    for (uint32_t i = 0; i < interface->capability_count; i++) {
        uint32_t capability = interface->capabilities[i];
        bool known;
        const char *missing = insitu_vk_missing_for(capability, context->features,
                                                    context->subgroup_operations, &known);
        if (missing)
            return INSITU_FAIL(INSITU_E_UNSUPPORTED,
                               context->is_wrapped
                                   ? "it needs %s, which your VkDevice (%s) was created without"
                                   : "it needs %s, which %s lacks",
                               missing, device);
        if (!known && !context->is_wrapped)
            return INSITU_FAIL(
                INSITU_E_UNSUPPORTED,
                "it needs SPIR-V capability %" PRIu32
                ", which insitu does not turn on; create a VkDevice that has it, and wrap that",
                capability);
        b->needs_full_subgroups |= capability == CAPABILITY_SUBGROUPS &&
                                   interface->has_subgroup_size && interface->has_launch_block;
    }
    return INSITU_OK;
}

static insitu_status check_group(const build *b)
{
    const insitu_vk_context *context = b->context;
    const VkPhysicalDeviceLimits *limits = &context->properties.limits;
    const insitu_spirv_interface *interface = &b->pipeline->interface;
    const char *device = b->kernel->device->info.name;
    const uint32_t *size = interface->group_size;
    uint64_t threads = 1;
    for (int axis = 0; axis < 3; axis++)
        threads *= size[axis] <= limits->maxComputeWorkGroupSize[axis] ? size[axis] : 0;
    if (threads == 0 || threads > limits->maxComputeWorkGroupInvocations)
        return INSITU_FAIL(INSITU_E_LIMIT,
                           "its group is %" PRIu32 " x %" PRIu32 " x %" PRIu32
                           ", and %s takes 1..%" PRIu32 " threads",
                           size[0], size[1], size[2], device,
                           limits->maxComputeWorkGroupInvocations);
    if (b->kernel->params.group_size != 0 && b->kernel->params.group_size != threads)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "group_size is %" PRIu32 ", and the shader's is %" PRIu64,
                           b->kernel->params.group_size, threads);
    if (interface->shared_bytes > limits->maxComputeSharedMemorySize)
        return INSITU_FAIL(INSITU_E_LIMIT,
                           "it needs %" PRIu64 " bytes of shared memory, and %s has %" PRIu32,
                           interface->shared_bytes, device, limits->maxComputeSharedMemorySize);
    if (b->needs_full_subgroups &&
        (context->subgroup_size == 0 || size[0] % context->subgroup_size != 0 ||
         (context->most_subgroups != 0 &&
          threads / context->subgroup_size > context->most_subgroups)))
        return INSITU_FAIL(INSITU_E_UNSUPPORTED, "it needs full subgroups, which %s cannot promise",
                           device);
    if (interface->constant_bytes > INSITU_MAX_CONSTANT_BYTES)
        return INSITU_FAIL(INSITU_E_LIMIT,
                           "its push constants take %" PRIu64 " bytes, past the limit of %d",
                           interface->constant_bytes, INSITU_MAX_CONSTANT_BYTES);
    return INSITU_OK;
}

/* Takes the first module that the device can run. A failure is the last module's. */
static insitu_status choose_module(build *b, const uint32_t *words, size_t count)
{
    for (;;) {
        b->words = words;
        INSITU_TRY(insitu_spirv_measure(words, count, &b->word_count));
        INSITU_TRY(insitu_spirv_reflect(words, b->word_count, &b->kernel->params,
                                        b->context->subgroup_size, &b->pipeline->interface));
        insitu_status status = check_capabilities(b);
        if (status == INSITU_OK)
            status = check_group(b);
        words += b->word_count;
        count -= b->word_count;
        if (status == INSITU_OK || count == 0)
            return status;
    }
}

static insitu_status create_layouts(insitu_vk_context *context, insitu_vk_pipeline *pipeline)
{
    VkDescriptorSetLayoutBinding bindings[INSITU_MAX_BINDINGS];
    uint32_t storage_count = 0;
    for (uint32_t i = 0; i < INSITU_MAX_BINDINGS; i++) {
        const insitu_spirv_binding *binding = &pipeline->interface.bindings[i];
        if (!binding->is_used)
            continue;
        storage_count += !binding->is_uniform;
        bindings[pipeline->descriptor_count++] =
            (VkDescriptorSetLayoutBinding){i,
                                           binding->is_uniform ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                                               : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                           1, VK_SHADER_STAGE_COMPUTE_BIT};
    }
    uint32_t most = context->properties.limits.maxPerStageDescriptorStorageBuffers;
    if (storage_count > most)
        return INSITU_FAIL(INSITU_E_LIMIT,
                           "it binds %" PRIu32 " storage buffers, and the device takes %" PRIu32,
                           storage_count, most);
    const VkDescriptorSetLayoutCreateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = pipeline->descriptor_count,
        .pBindings = bindings};
    VkDescriptorSetLayout sets[] = {VK_NULL_HANDLE, context->launch_layout};
    INSITU_VK_TRY(context,
                  context->vk.CreateDescriptorSetLayout(context->handle, &set, NULL, &sets[0]),
                  "creating a layout");
    pipeline->set_layout = sets[0];
    const VkPipelineLayoutCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = pipeline->interface.has_launch_block ? 2 : 1,
        .pSetLayouts = sets,
        .pushConstantRangeCount = pipeline->interface.constant_bytes != 0,
        .pPushConstantRanges =
            &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, INSITU_MAX_CONSTANT_BYTES},
    };
    VkPipelineLayout layout;
    INSITU_VK_TRY(context, context->vk.CreatePipelineLayout(context->handle, &info, NULL, &layout),
                  "creating a layout");
    pipeline->layout = layout;
    return INSITU_OK;
}

static insitu_status compile_module(const build *b, VkShaderModule module, VkPipelineCache cache)
{
    insitu_vk_context *context = b->context;
    const insitu_kernel_params *params = &b->kernel->params;
    uint32_t count = params->specialization_count;
    uint32_t values[INSITU_SPIRV_SUBGROUP_SIZE + 2];
    VkSpecializationMapEntry entries[INSITU_SPIRV_SUBGROUP_SIZE + 2];
    for (uint32_t i = 0; i < count + 2; i++) {
        entries[i] =
            (VkSpecializationMapEntry){i < count ? i : INSITU_SPIRV_SUBGROUP_SIZE + i - count,
                                       i * sizeof *values, sizeof *values};
        values[i] = i < count    ? params->specialization[i]
                    : i == count ? context->subgroup_size
                                 : b->kernel->device->traits.loop_limit != 0;
    }
    count += b->pipeline->interface.has_launch_block ? 2 : 0;
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = context->subgroup_size};
    const VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .pNext =
                      b->needs_full_subgroups && context->most_subgroups != 0 ? &subgroups : NULL,
                  .flags = b->needs_full_subgroups
                               ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT
                               : 0,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = b->pipeline->interface.entry,
                  .pSpecializationInfo =
                      &(VkSpecializationInfo){count, entries, count * sizeof *values, values}},
        .layout = b->pipeline->layout,
    };
    VkPipeline handle;
    INSITU_VK_TRY(
        context,
        context->vk.CreateComputePipelines(context->handle, cache, 1, &info, NULL, &handle),
        "compiling it");
    b->pipeline->handle = handle;
    return INSITU_OK;
}

static insitu_status compile(const build *b, VkPipelineCache cache)
{
    insitu_vk_context *context = b->context;
    const VkShaderModuleCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                           .codeSize = b->word_count * sizeof *b->words,
                                           .pCode = b->words};
    VkShaderModule module;
    INSITU_VK_TRY(context, context->vk.CreateShaderModule(context->handle, &info, NULL, &module),
                  "loading its code");
    insitu_status status = compile_module(b, module, cache);
    context->vk.DestroyShaderModule(context->handle, module, NULL);
    return status;
}

/* All that the compiled code depends on. NULL if memory ran out. */
static void *make_key(const build *b, size_t *size)
{
    const VkPhysicalDeviceProperties *device = &b->context->properties;
    const insitu_kernel_params *params = &b->kernel->params;
    const uint32_t numbers[] = {device->vendorID, device->deviceID, device->driverVersion,
                                b->context->features, params->specialization_count};
    const struct {
        const void *bytes;
        size_t size;
    } parts[] = {
        {numbers, sizeof numbers},
        {device->pipelineCacheUUID, VK_UUID_SIZE},
        {params->specialization, params->specialization_count * sizeof(uint32_t)},
        {b->pipeline->interface.entry, strlen(b->pipeline->interface.entry) + 1},
        {b->words, b->word_count * sizeof *b->words},
    };
    size_t total = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        total += parts[i].size;
    char *key = malloc(total);
    *size = 0;
    for (size_t i = 0; key && i < sizeof parts / sizeof *parts; *size += parts[i++].size)
        if (parts[i].size != 0)
            memcpy(key + *size, parts[i].bytes, parts[i].size);
    return key;
}

static void save_cache(const insitu_vk_context *context, VkPipelineCache cache, const void *key,
                       size_t key_size)
{
    size_t size = 0;
    if (context->vk.GetPipelineCacheData(context->handle, cache, &size, NULL) != VK_SUCCESS ||
        size == 0)
        return;
    void *data = malloc(size);
    if (data && context->vk.GetPipelineCacheData(context->handle, cache, &size, data) == VK_SUCCESS)
        insitu_disk_cache_write(CACHE_KIND, key, key_size, data, size);
    free(data);
}

/* A cache that cannot be had only costs time. */
static insitu_status compile_cached(const build *b)
{
    const insitu_vk_context *context = b->context;
    size_t key_size;
    void *key = make_key(b, &key_size);
    void *data = NULL;
    size_t size = 0;
    bool found = key && insitu_disk_cache_read(CACHE_KIND, key, key_size, &data, &size);
    const VkPipelineCacheCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                            .initialDataSize = found ? size : 0,
                                            .pInitialData = data};
    VkPipelineCache cache;
    if (!key || context->vk.CreatePipelineCache(context->handle, &info, NULL, &cache) != VK_SUCCESS)
        cache = VK_NULL_HANDLE;
    if (found)
        insitu_log(INSITU_LOG_INFO, "%s: the disk cache has kernel %s",
                   b->kernel->device->info.name, b->kernel->params.name);
    insitu_status status = compile(b, cache);
    if (status == INSITU_OK && cache && !found)
        save_cache(context, cache, key, key_size);
    context->vk.DestroyPipelineCache(context->handle, cache, NULL);
    free(data);
    free(key);
    return status;
}

static void destroy_pipeline(const insitu_vk_context *context, insitu_vk_pipeline *pipeline)
{
    if (pipeline && !insitu_vk_forked(context)) {
        context->vk.DestroyPipeline(context->handle, pipeline->handle, NULL);
        context->vk.DestroyPipelineLayout(context->handle, pipeline->layout, NULL);
        context->vk.DestroyDescriptorSetLayout(context->handle, pipeline->set_layout, NULL);
    }
    free(pipeline);
}

void insitu_vk_kernel_unload(insitu_kernel *kernel)
{
    if (!kernel->built_in)
        destroy_pipeline(kernel->device->state, kernel->module);
}

void insitu_vk_destroy_built_ins(insitu_vk_context *context)
{
    while (context->built_ins) {
        insitu_vk_pipeline *pipeline = context->built_ins;
        context->built_ins = pipeline->next;
        destroy_pipeline(context, pipeline);
    }
}

static insitu_vk_pipeline *find_built_in(const insitu_vk_context *context,
                                         const insitu_kernel_params *params)
{
    size_t count = params->specialization_count;
    insitu_vk_pipeline *pipeline = context->built_ins;
    while (pipeline && (pipeline->code != params->code || pipeline->specialization_count != count ||
                        (count != 0 && memcmp(pipeline->specialization, params->specialization,
                                              count * sizeof(uint32_t)) != 0)))
        pipeline = pipeline->next;
    return pipeline;
}

static void add_built_in(insitu_vk_context *context, insitu_vk_pipeline *pipeline,
                         const insitu_kernel_params *params)
{
    pipeline->code = params->code;
    pipeline->specialization_count = params->specialization_count;
    for (uint32_t i = 0; i < params->specialization_count; i++)
        pipeline->specialization[i] = params->specialization[i];
    pipeline->next = context->built_ins;
    context->built_ins = pipeline;
}

static insitu_status build_pipeline(build *b, uint32_t *words, size_t size)
{
    memcpy(words, b->kernel->params.code, size);
    INSITU_TRY(choose_module(b, words, size / sizeof *words));
    INSITU_TRY(create_layouts(b->context, b->pipeline));
    INSITU_TRY(compile_cached(b));
    b->pipeline->interface.entry = NULL;
    return INSITU_OK;
}

insitu_status insitu_vk_kernel_load(insitu_kernel *kernel)
{
    INSITU_TRY(insitu_vk_enter(kernel->device));
    uint64_t size = kernel->params.code_size;
    if (!kernel->params.code || size == 0 || size > INT32_MAX || size % sizeof(uint32_t) != 0)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "Vulkan needs SPIR-V code, and its code_size, which is a multiple of 4");
    build b = {.context = kernel->device->state, .kernel = kernel};
    kernel->module = kernel->built_in ? find_built_in(b.context, &kernel->params) : NULL;
    if (kernel->module)
        return INSITU_OK;
    b.pipeline =
        calloc(1, sizeof *b.pipeline + kernel->params.specialization_count * sizeof(uint32_t));
    kernel->module = b.pipeline;
    uint32_t *aligned = malloc(size);
    insitu_status status =
        aligned && b.pipeline ? build_pipeline(&b, aligned, size) : INSITU_OUT_OF_MEMORY();
    free(aligned);
    if (status != INSITU_OK)
        destroy_pipeline(b.context, b.pipeline);
    else if (kernel->built_in)
        add_built_in(b.context, b.pipeline, &kernel->params);
    return insitu_vk_leave(kernel->device, status);
}
