/* The public calls. */
#include "jpeg/plan.h"
#include "runtime/builtin.h"
#include "runtime/call.h"
#include "runtime/error.h"
#include "runtime/metadata.h"

static const char operation[] = "jpeg";

typedef struct request {
    insitu_batch batch;
    insitu_jpeg_options options;
    insitu_output *output;
} request;

static insitu_status record_launches(insitu_sequence *sequence, insitu_jpeg_plan *plan,
                                     const request *asked)
{
    insitu_sink sink;
    INSITU_TRY(insitu_output_bind(asked->output, sequence, plan->item_count, &sink));
    switch (insitu_sequence_traits(sequence)->kind) {
    case INSITU_DEVICE_CPU:
        return insitu_jpeg_record_cpu(sequence, plan, &asked->batch, &sink);
#if INSITU_HAVE_CUDA
    case INSITU_DEVICE_CUDA:
        return insitu_jpeg_record_cuda(sequence, plan, &asked->batch, &sink);
#endif
#if INSITU_HAVE_VULKAN
    case INSITU_DEVICE_VULKAN:
        return insitu_jpeg_record_vulkan(sequence, plan, &asked->batch, &sink);
#endif
    default:
        return INSITU_FAIL(INSITU_E_UNSUPPORTED, "jpeg: this build has no kernels for the device");
    }
}

static insitu_status record(void *context, insitu_sequence *sequence)
{
    request *asked = context;
    INSITU_TRY(insitu_batch_stage(&asked->batch, sequence));
    insitu_jpeg_plan plan;
    insitu_status status = insitu_jpeg_plan_init(&plan, &asked->batch, &asked->options);
    if (status == INSITU_OK)
        status = record_launches(sequence, &plan, asked);
    insitu_jpeg_plan_free(&plan);
    return status;
}

/* Checks only what the key does not cover. The rest is checked when a plan is made. */
static insitu_status dispatch(request *asked, insitu_target target)
{
    const insitu_jpeg_options *options = &asked->options;
    INSITU_TRY(insitu_output_check(asked->output, operation, asked->batch.count));

    insitu_call call;
    const uint32_t settings[] = {options->quality, options->subsampling, options->optimize,
                                 options->restart_interval, options->metadata_count};
    insitu_call_begin(&call, operation, target);
    insitu_call_add_key(&call, settings, sizeof settings);
    for (uint32_t index = 0; index < options->metadata_count; index++) {
        insitu_metadata metadata = insitu_jpeg_options_metadata(options, index);
        insitu_call_add_metadata(&call, &metadata);
    }
    insitu_call_add_batch(&call, &asked->batch);
    insitu_call_add_output(&call, asked->output);
    return insitu_call_finish(&call, record, asked);
}

static insitu_status encode_batch(insitu_target target, const insitu_view *images, size_t count,
                                  const insitu_jpeg_params *params, insitu_output *output)
{
    request asked = {.output = output};
    insitu_status status = insitu_batch_init(&asked.batch, operation, images, count);
    if (status == INSITU_OK)
        status = insitu_jpeg_options_init(&asked.options, params, asked.batch.count);
    if (status == INSITU_OK)
        status = dispatch(&asked, target);
    insitu_batch_free(&asked.batch);
    return status;
}

insitu_status insitu_record_jpeg(insitu_sequence *sequence, const insitu_view *images, size_t count,
                                 const insitu_jpeg_params *params, insitu_output *output)
{
    INSITU_REQUIRE(sequence);
    INSITU_REQUIRE(images);
    INSITU_REQUIRE(output);
    return encode_batch(insitu_target_record(sequence), images, count, params, output);
}

insitu_status insitu_run_jpeg(insitu_device *device, const insitu_view *images, size_t count,
                              const insitu_jpeg_params *params, insitu_output *output,
                              insitu_stream stream)
{
    INSITU_REQUIRE(device);
    INSITU_REQUIRE(images);
    INSITU_REQUIRE(output);
    return encode_batch(insitu_target_run(device, stream), images, count, params, output);
}

insitu_status insitu_submit_jpeg(insitu_device *device, const insitu_view *images, size_t count,
                                 const insitu_jpeg_params *params, insitu_output *output,
                                 insitu_stream stream, insitu_sequence **pending)
{
    insitu_target target = insitu_target_submit(device, stream, pending);
    INSITU_REQUIRE(device);
    INSITU_REQUIRE(images);
    INSITU_REQUIRE(output);
    return encode_batch(target, images, count, params, output);
}

insitu_status insitu_jpeg_bound(const insitu_view *images, size_t count,
                                const insitu_jpeg_params *params, uint64_t *bound)
{
    INSITU_REQUIRE(bound);
    *bound = 0;
    INSITU_REQUIRE(images);
    insitu_batch batch;
    insitu_jpeg_options options;
    insitu_status status = insitu_batch_init_shapes(&batch, operation, images, count);
    if (status == INSITU_OK)
        status = insitu_jpeg_options_init(&options, params, batch.count);
    if (status == INSITU_OK)
        status = insitu_jpeg_capacity(&batch, &options, INSITU_JPEG_BLOCK_BYTES, bound);
    insitu_batch_free(&batch);
    return status;
}

typedef struct encoding {
    request *asked;
    insitu_target target;
} encoding;

static insitu_status run_into(void *context, insitu_output *output)
{
    const encoding *e = context;
    e->asked->output = output;
    return dispatch(e->asked, e->target);
}

static insitu_status encode_one(insitu_device *device, insitu_stream stream, request *asked,
                                const insitu_jpeg_params *params, void **bytes, size_t *size)
{
    if (asked->batch.count != 1)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "insitu_encode_jpeg: the view stacks %" PRIu32
                           " items, expected 1; insitu_run_jpeg takes a batch",
                           asked->batch.count);
    INSITU_TRY(insitu_jpeg_options_init(&asked->options, params, 1));

    /* Little but noise takes more than this for a block of 64 samples. */
    uint32_t block_bytes = asked->options.quality > 90 ? 64 : 32;
    uint64_t estimate;
    INSITU_TRY(insitu_jpeg_capacity(&asked->batch, &asked->options, block_bytes, &estimate));

    encoding e = {asked, insitu_target_run(device, stream)};
    insitu_output *output;
    insitu_status status = insitu_output_fit(device, estimate, run_into, &e, &output);
    if (status == INSITU_OK)
        status = insitu_output_take(output, 0, bytes, size);
    insitu_output_destroy(output);
    return status;
}

insitu_status insitu_encode_jpeg(insitu_device *device, const insitu_view *image,
                                 const insitu_jpeg_params *params, insitu_stream stream,
                                 void **bytes, size_t *size)
{
    INSITU_REQUIRE(bytes);
    *bytes = NULL;
    INSITU_REQUIRE(size);
    *size = 0;
    INSITU_REQUIRE(device);
    INSITU_REQUIRE(image);
    request asked;
    insitu_status status = insitu_batch_init(&asked.batch, operation, image, 1);
    if (status == INSITU_OK)
        status = encode_one(device, stream, &asked, params, bytes, size);
    insitu_batch_free(&asked.batch);
    return status;
}
