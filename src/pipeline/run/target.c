/* What lowering must know of a device. */
#include "pipeline/compiler.h"
#include "pipeline/cpu/code.h"
#include "pipeline/cuda/ptx.h"
#include "runtime/device.h"

#include <string.h>

enum {
    UNTRIED,
    FLUSHES_AS_DEFINED,
    FLUSHES_OTHERWISE
};

/* Operands, and then their product and their sum as a pipeline defines them. */
static const uint32_t corners[][4] = {
    {0x00800000, 0x3F7FFFFF, 0x00000000, 0x3F7FFFFF}, /* as a denormal it would round up */
    {0x00800001, 0x3F7FFFFE, 0x00800000, 0x3F7FFFFE}, /* rounds up to the least normal */
    {0x80800001, 0x3F7FFFFE, 0x80800000, 0x3F7FFFFE},
    {0x80800000, 0x3F000000, 0x80000000, 0x3F000000},
    {0x00C00000, 0x80800000, 0x80000000, 0x00000000},
    {0x80C00000, 0x00800000, 0x80000000, 0x80000000},
};
#define CORNER_COUNT (sizeof corners / sizeof *corners)

static insitu_status run_on(insitu_device *device, const insitu_pipeline *pipeline, uint32_t *words)
{
    insitu_view views[2] = {*INSITU_VIEW(.type = INSITU_F32, .width = CORNER_COUNT, .height = 1,
                                         .channels = 2, .x_stride = sizeof *corners)};
    INSITU_TRY(insitu_buffer_wrap(
        device, INSITU_WRAP(.memory = INSITU_MEMORY_HOST, .pointer = words, .size = sizeof corners),
        &views[0].buffer));
    views[1] = views[0];
    views[1].offset = 2 * sizeof *words;
    insitu_sequence *sequence;
    insitu_status status = insitu_sequence_create(device, NULL, &sequence);
    if (status == INSITU_OK)
        status = insitu_record_pipeline(sequence, pipeline, &views[0], &views[1], 1, NULL);
    if (status == INSITU_OK)
        status = insitu_sequence_run(sequence, INSITU_OWN_STREAM);
    insitu_sequence_destroy(sequence);
    insitu_buffer_destroy(views[0].buffer);
    return status;
}

static _Thread_local bool trying;

/* Vulkan does not say what becomes of the least results, and putting them right takes several
 * times the arithmetic. Most devices get them right unasked, so each is tried once. */
static bool flushes_as_defined(insitu_device *device)
{
    static const char text[] = "pipe 1\ninput in(x, y, c): f32\noutput out(x, y, c): f32\n"
                               "out(x, y, c) = select(c == 0, in(x, y, 0) * in(x, y, 1), "
                               "in(x, y, 0) + in(x, y, 1))\n";
    if (trying || !device->traits.float_controls)
        return trying;
    if (device->flushing == UNTRIED) {
        uint32_t words[CORNER_COUNT][4];
        memset(words, 0xFF, sizeof words);
        for (size_t i = 0; i < CORNER_COUNT; i++)
            memcpy(words[i], corners[i], 2 * sizeof **words);
        insitu_pipeline *pipeline;
        trying = true;
        const bool right =
            insitu_pipeline_parse(text, sizeof text - 1, NULL, &pipeline) == INSITU_OK &&
            run_on(device, pipeline, *words) == INSITU_OK &&
            memcmp(words, corners, sizeof words) == 0;
        trying = false;
        for (size_t i = 0; i < CORNER_COUNT; i++)
            INSITU_TRACE("%s: %08x and %08x give the product %08x and the sum %08x",
                         device->info.name, words[i][0], words[i][1], words[i][2], words[i][3]);
        insitu_pipeline_destroy(pipeline);
        int untried = UNTRIED;
        atomic_compare_exchange_strong(&device->flushing, &untried,
                                       right ? FLUSHES_AS_DEFINED : FLUSHES_OTHERWISE);
        insitu_log(INSITU_LOG_INFO, "%s: denormals are flushed by %s", device->info.name,
                   right ? "the device" : "a pipeline's own code");
    }
    return device->flushing == FLUSHES_AS_DEFINED;
}

insitu_pipe_target insitu_pipe_target_of(insitu_device *device)
{
    const insitu_device_traits *traits = &device->traits;
    if (traits->kind == INSITU_DEVICE_CPU)
        return (insitu_pipe_target){.rough_flush = !INSITU_PIPE_CPU_FLUSHES};
    if (traits->kind == INSITU_DEVICE_CUDA)
        return (insitu_pipe_target){.gpu = true,
                                    .max_threads = INSITU_PIPE_PTX_THREADS,
                                    .shared_bytes = INSITU_PIPE_PTX_SHARED_BYTES};
    return (insitu_pipe_target){.gpu = true,
                                .max_threads = traits->largest_group,
                                .shared_bytes = traits->shared_bytes,
                                .rough_divide = true,
                                .rough_flush = !flushes_as_defined(device)};
}
