#include "pipeline/run/compiled.h"

#include "os/cache.h"
#include "pipeline/cuda/ptx.h"
#include "pipeline/vulkan/spirv.h"
#include "runtime/device.h"

#include <stdlib.h>
#include <string.h>

static void destroy(insitu_kept *kept)
{
    insitu_pipe_compiled *compiled = (insitu_pipe_compiled *)kept;
    for (uint32_t i = 0; compiled->kernels && i < compiled->program->kernel_count; i++)
        insitu_kernel_destroy(compiled->kernels[i]);
    insitu_pipe_cpu_release(compiled->cpu);
    free(compiled->kernels);
    free(compiled->ahead);
    free(compiled);
}

/* A table that depends on no sample is the same in every run. Notes the buffers that it fills. */
static bool runs_ahead(insitu_pipe_compiled *compiled, const insitu_ir_kernel *kernel)
{
    const insitu_program *program = compiled->program;
    if (kernel->threads != 0 || !kernel->reads_no_input)
        return false;
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        const insitu_ir_space space = program->buffers[i].space;
        if (kernel->access[i] && space != INSITU_IR_LOCAL &&
            !(space == INSITU_IR_SCRATCH &&
              (kernel->access[i] & INSITU_WRITE || compiled->ahead[i])))
            return false;
    }
    for (uint32_t i = 0; i < program->buffer_count; i++)
        compiled->ahead[i] |= kernel->access[i] && program->buffers[i].space == INSITU_IR_SCRATCH;
    return true;
}

/* Reports show the function's name, which the code never holds. */
static insitu_status label(insitu_pipe_compiled *compiled, uint32_t index, const char *note)
{
    char *name = strdup(
        insitu_snippet_of("%s%s", insitu_program_kernel_name(compiled->program, index), note).text);
    if (!name)
        return INSITU_OUT_OF_MEMORY();
    free((char *)compiled->kernels[index]->params.name);
    compiled->kernels[index]->params.name = name;
    return INSITU_OK;
}

static insitu_status create_gpu_kernel(insitu_pipe_compiled *compiled, insitu_device *device,
                                       uint32_t index, const void *code, size_t size)
{
    const bool cuda = device->traits.kind == INSITU_DEVICE_CUDA;
    return insitu_generated_kernel(
        device,
        INSITU_KERNEL(.name = cuda ? INSITU_PIPE_PTX_ENTRY : "main", .code = code,
                      .code_size = size, .group_size = compiled->program->kernels[index].threads),
        &compiled->kernels[index]);
}

/* The key is the PTX, and then the chip. */
static insitu_status load_ptx(insitu_pipe_compiled *compiled, insitu_device *device, uint32_t index,
                              insitu_code *key)
{
    static const char kind[] = "pipeline-cuda";
    insitu_code_print(key, "%s", device->info.architecture);
    if (key->failed)
        return INSITU_OUT_OF_MEMORY();
    void *binary = NULL;
    size_t size = 0;
    bool cached =
        insitu_disk_cache_read(kind, key->bytes.items, key->bytes.count, &binary, &size) &&
        create_gpu_kernel(compiled, device, index, binary, size) == INSITU_OK;
    free(binary);
    if (cached)
        return INSITU_OK;
    compiled->cached = false;
    INSITU_TRY(device->backend->assemble(device, key->bytes.items, &binary, &size));
    insitu_status status = create_gpu_kernel(compiled, device, index, binary, size);
    if (status == INSITU_OK)
        insitu_disk_cache_write(kind, key->bytes.items, key->bytes.count, binary, size);
    free(binary);
    return status;
}

static insitu_status load_gpu_kernel(insitu_pipe_compiled *compiled, insitu_device *device,
                                     uint32_t index)
{
    insitu_code code = {0};
    insitu_pipe_direct layout;
    const insitu_pipe_direct *direct =
        insitu_pipe_is_direct(compiled, index, &layout) ? &layout : NULL;
    insitu_status status;
    if (device->traits.kind == INSITU_DEVICE_CUDA) {
        compiled->engines |= INSITU_ENGINE_PTX;
        insitu_pipe_emit_ptx(&code, compiled->program, index, direct);
        status = load_ptx(compiled, device, index, &code);
    } else {
        compiled->engines |= INSITU_ENGINE_SPIRV;
        compiled->cached = false; /* the back end's own cache does not say */
        insitu_pipe_emit_spirv(&code, compiled->program, index, direct, &device->traits);
        status = code.failed ? INSITU_OUT_OF_MEMORY()
                             : create_gpu_kernel(compiled, device, index, code.bytes.items,
                                                 code.bytes.count);
    }
    free(code.bytes.items);
    return status == INSITU_OK ? label(compiled, index, "") : status;
}

static insitu_status load_cpu_kernels(insitu_pipe_compiled *compiled, insitu_device *cpu,
                                      const bool *wanted)
{
    insitu_pipe_build build;
    INSITU_TRY(insitu_pipe_cpu_compile(compiled->cpu, wanted, cpu->traits.cpu_level, &build));
    compiled->engines |= build.native ? INSITU_ENGINE_NATIVE : INSITU_ENGINE_INTERPRETER;
    compiled->cached &= build.cached;
    compiled->cpu_workers = cpu->traits.processors;
    for (uint32_t i = 0; i < compiled->program->kernel_count; i++) {
        if (!wanted[i])
            continue;
        INSITU_TRY(insitu_generated_kernel(
            cpu, INSITU_KERNEL(.name = "pipeline", .function = insitu_pipe_cpu_run),
            &compiled->kernels[i]));
        compiled->kernels[i]->beside_gpu = true;
        compiled->kernels[i]->release = insitu_pipe_cpu_release;
        compiled->kernels[i]->owner = insitu_pipe_cpu_retain(compiled->cpu);
        INSITU_TRY(label(compiled, i, build.native ? "" : " (interpreted)"));
    }
    return INSITU_OK;
}

/* The CPU that works for a GPU, so that all its pipelines share one pool of threads. */
typedef struct helper {
    insitu_kept kept;
    insitu_device *cpu;
} helper;

static void destroy_helper(insitu_kept *kept)
{
    insitu_device_close(((helper *)kept)->cpu);
    free(kept);
}

static insitu_status load_beside_gpu(insitu_pipe_compiled *compiled, insitu_device *gpu,
                                     const bool *wanted)
{
    static const char key[] = "cpu";
    helper *host = (helper *)insitu_kept_find(gpu, key, sizeof key);
    insitu_status status = INSITU_OK;
    if (!host) {
        if (!(host = malloc(sizeof *host)))
            return INSITU_OUT_OF_MEMORY();
        *host = (helper){{1, key, sizeof key, destroy_helper}};
        status = insitu_device_open("cpu", &host->cpu);
        if (status == INSITU_OK)
            insitu_kept_offer(gpu, &host->kept);
    }
    if (status == INSITU_OK)
        status = load_cpu_kernels(compiled, host->cpu, wanted);
    insitu_kept_release(&host->kept);
    return status;
}

static insitu_status load_kernels(insitu_pipe_compiled *compiled, insitu_device *device)
{
    const insitu_program *program = compiled->program;
    compiled->kernels = calloc(program->kernel_count + 1, sizeof(insitu_kernel *));
    compiled->ahead = calloc(program->buffer_count + program->kernel_count, sizeof(bool));
    if (!compiled->kernels || !compiled->ahead)
        return INSITU_OUT_OF_MEMORY();
    bool *on_cpu = compiled->ahead + program->buffer_count, any_on_cpu = false;
    for (uint32_t i = 0; i < program->kernel_count; i++) {
        if (program->kernels[i].threads != 0)
            INSITU_TRY(load_gpu_kernel(compiled, device, i));
        else if (!runs_ahead(compiled, &program->kernels[i]))
            any_on_cpu = on_cpu[i] = true;
    }
    if (!any_on_cpu)
        return INSITU_OK;
    return device->traits.kind == INSITU_DEVICE_CPU ? load_cpu_kernels(compiled, device, on_cpu)
                                                    : load_beside_gpu(compiled, device, on_cpu);
}

static insitu_status build(insitu_pipe_compiled *compiled, insitu_device *device,
                           const insitu_pipeline *pipeline)
{
    const insitu_pipe_target target = insitu_pipe_target_of(device);
    insitu_program *program;
    INSITU_TRY(insitu_pipe_lower(pipeline, &target, &compiled->key.variant, &program));
    INSITU_TRY(insitu_pipe_cpu_create(program, &compiled->cpu));
    compiled->program = program;
    return load_kernels(compiled, device);
}

insitu_status insitu_pipe_compile(insitu_sequence *sequence, const insitu_pipeline *pipeline,
                                  const insitu_pipe_variant *variant, bool alone,
                                  insitu_pipe_compiled **compiled, bool *fresh)
{
    insitu_device *device = insitu_sequence_device(sequence);
    insitu_pipe_compiled wanted = {.key.variant = *variant, .cached = true};
    wanted.key.alone = alone && device->traits.kind != INSITU_DEVICE_CPU;
    memcpy(wanted.key.digest, insitu_pipeline_digest(pipeline), sizeof wanted.key.digest);
    *compiled = (insitu_pipe_compiled *)insitu_kept_find(device, &wanted.key, sizeof wanted.key);
    *fresh = !*compiled;
    if (*compiled)
        return INSITU_OK;

    insitu_pipe_compiled *made = malloc(sizeof *made);
    if (!made)
        return INSITU_OUT_OF_MEMORY();
    *made = wanted;
    made->kept = (insitu_kept){1, &made->key, sizeof made->key, destroy};
    insitu_outcome outcome = {0};
    insitu_outcome_keep(&outcome, build(made, device, pipeline));
    if (outcome.status != INSITU_OK) {
        destroy(&made->kept);
        return insitu_outcome_raise(&outcome);
    }
    insitu_kept_offer(device, &made->kept);
    *compiled = made;
    return INSITU_OK;
}
