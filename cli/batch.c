#include "cli/batch.h"

#include <stdlib.h>

void residency_merge(residency *total, const residency *more)
{
    total->submissions += more->submissions;
    total->launches += more->launches;
    total->uploaded_bytes += more->uploaded_bytes;
    total->downloaded_bytes += more->downloaded_bytes;
    total->readback_seconds += more->readback_seconds;
    if (more->scratch_bytes > total->scratch_bytes)
        total->scratch_bytes = more->scratch_bytes;
}

void residency_add(residency *total, const insitu_sequence *sequence)
{
    residency run = {.submissions = 1};
    for (size_t i = 0; i < insitu_sequence_operation_count(sequence); i++) {
        insitu_operation_report report = {.struct_size = sizeof report};
        if (insitu_sequence_report(sequence, i, &report) != INSITU_OK)
            continue;
        run.launches += report.launch_count;
        run.uploaded_bytes += report.uploaded_bytes;
        run.downloaded_bytes += report.downloaded_bytes;
        run.scratch_bytes += report.scratch_bytes;
    }
    residency_merge(total, &run);
}

insitu_status batch_place_results(insitu_output *output, insitu_view *views, size_t count)
{
    insitu_result *results = calloc(count, sizeof *results);
    if (!results)
        return insitu_fail(INSITU_E_MEMORY, "out of memory");
    uint64_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        insitu_view *view = &views[i];
        uint64_t size =
            (uint64_t)(view->width * view->height * view->channels) * insitu_type_size(view->type);
        view->buffer = insitu_output_data(output);
        view->offset = offset;
        results[i] = (insitu_result){offset, size, size};
        offset += (size + BATCH_ALIGNMENT - 1) / BATCH_ALIGNMENT * BATCH_ALIGNMENT;
    }
    insitu_status status =
        insitu_buffer_upload(insitu_output_results(output), 0, results, count * sizeof *results);
    free(results);
    return status;
}

static insitu_status make_buffer(insitu_device *device, const io_blob *samples, bool resident,
                                 insitu_buffer **buffer)
{
    if (!resident)
        return insitu_buffer_wrap(device,
                                  INSITU_WRAP(.memory = INSITU_MEMORY_HOST,
                                              .pointer = samples->data, .size = samples->size),
                                  buffer);
    insitu_status status =
        insitu_buffer_create(device, INSITU_MEMORY_DEVICE, samples->size, buffer);
    return status ? status : insitu_buffer_upload(*buffer, 0, samples->data, samples->size);
}

static insitu_status attempt(const job *work, job_device *device, insitu_sequence *sequence,
                             const insitu_view *views, const insitu_metadata *metadata,
                             size_t count, uint64_t capacity, insitu_output **output)
{
    insitu_status status = insitu_output_create(
        device->handle, INSITU_OUTPUT(.capacity = capacity, .count = count), output);
    if (status == INSITU_OK)
        status = work->command->record(sequence, views, metadata, count, *output);
    if (status != INSITU_OK)
        return status;
    status = insitu_sequence_run(sequence, INSITU_OWN_STREAM);
    if (status == INSITU_OK || status == INSITU_E_CAPACITY)
        residency_add(&device->residency, sequence);
    if (work->command->after_run)
        status = work->command->after_run(status, sequence, views, metadata, count, *output);
    return status;
}

static insitu_status run_views(const job *work, job_device *device, insitu_sequence *sequence,
                               const insitu_view *views, const insitu_metadata *metadata,
                               size_t count, uint64_t capacity, insitu_output **output)
{
    insitu_status status =
        attempt(work, device, sequence, views, metadata, count, capacity, output);
    if (status != INSITU_E_CAPACITY)
        return status;
    insitu_result last;
    status = insitu_output_get_results(*output, count - 1, 1, &last);
    if (status == INSITU_OK)
        status = insitu_sequence_clear(sequence);
    if (status != INSITU_OK)
        return status;
    insitu_output_destroy(*output);
    return attempt(work, device, sequence, views, metadata, count, last.offset + last.needed,
                   output);
}

insitu_status batch_run(const job *work, job_device *device, insitu_sequence *sequence,
                        payload *const *payloads, size_t count, bool resident,
                        insitu_output **output)
{
    *output = NULL;
    insitu_view *views = calloc(count, sizeof *views);
    insitu_metadata *metadata = calloc(count, sizeof *metadata);
    if (!views || !metadata) {
        free(views);
        free(metadata);
        return insitu_fail(INSITU_E_MEMORY, "out of memory");
    }
    insitu_status status = INSITU_OK;
    uint64_t capacity = 0;
    for (size_t i = 0; i < count && status == INSITU_OK; i++) {
        const payload *item = payloads[i];
        views[i] = item->view;
        metadata[i] = *INSITU_METADATA(.icc = item->icc.data, .icc_size = item->icc.size,
                                       .exif = item->exif.data, .exif_size = item->exif.size);
        capacity += item->output_estimate;
        status = make_buffer(device->handle, &item->samples, resident, &views[i].buffer);
    }
    if (status == INSITU_OK)
        status = run_views(work, device, sequence, views, metadata, count, capacity, output);

    for (size_t i = 0; i < count; i++)
        insitu_buffer_destroy(views[i].buffer);
    free(views);
    free(metadata);
    if (status != INSITU_OK) {
        insitu_output_destroy(*output);
        *output = NULL;
    }
    return status;
}
