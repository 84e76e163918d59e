#include "cli/j2k.h"

#include "cli/console.h"
#include "cli/images.h"

static bool load(const io_source *source, const part *which, payload *loaded, io_message *error)
{
    io_image *image;
    const part whole = {.offset = which->offset};
    bool read = image_open(source, &whole, &image, error) && j2k_read_whole(image, loaded, error);
    io_image_close(image);
    return read;
}

static insitu_j2k_params params_with(const insitu_metadata *metadata, size_t count)
{
    insitu_j2k_params params = j2k_params();
    params.metadata = metadata;
    params.metadata_count = metadata ? (uint32_t)count : 0;
    return params;
}

static insitu_status record(insitu_sequence *sequence, const insitu_view *views,
                            const insitu_metadata *metadata, size_t count, insitu_output *output)
{
    insitu_j2k_params params = params_with(metadata, count);
    return insitu_record_j2k(sequence, views, count, &params, output);
}

static insitu_status after_run(insitu_status status, const insitu_sequence *sequence,
                               const insitu_view *views, const insitu_metadata *metadata,
                               size_t count, const insitu_output *output)
{
    if (status != INSITU_OK)
        return status;
    insitu_j2k_report run = {.struct_size = sizeof run};
    insitu_j2k_params params = params_with(metadata, count);
    status = insitu_sequence_j2k_report(sequence, 0, &run);
    double start = now_seconds();
    if (status == INSITU_OK && j2k_decoder()) {
        status = insitu_j2k_verify(views, count, &params, output, j2k_decoder());
        run.validation_ns = (uint64_t)((now_seconds() - start) * 1e9);
    }
    j2k_report_add(&run);
    return status;
}

const command j2k_command = {
    .name = "j2k",
    .summary = "encode images as lossless HTJ2K or JPEG 2000",
    .ending = ".jph",
    .medium = &image_medium,
    .options = j2k_options,
    .cpu_samples_per_second = 2e8,
    .load = load,
    .record = record,
    .prepare = j2k_prepare,
    .examine = j2k_examine,
    .stream = j2k_stream,
    .after_run = after_run,
    .report = j2k_report,
    .report_file = j2k_report_file,
};
