#include "jpeg/check.h"

#include <stdlib.h>
#include <string.h>

insitu_device *test_device;
oracle test_oracle;

const uint32_t all_subsamplings[4] = {INSITU_SUBSAMPLING_444, INSITU_SUBSAMPLING_422,
                                      INSITU_SUBSAMPLING_420, INSITU_SUBSAMPLING_GREY};

int scaled(int usual, int slow)
{
    return test_is_slow() ? slow : usual;
}

static void print_case(const picture *image, const insitu_jpeg_params *params)
{
    print_error("  quality %d, subsampling %u, optimize %u, restart_interval %u\n", params->quality,
                params->subsampling, params->optimize, params->restart_interval);
    picture_print(image);
}

static void print_bytes(const char *name, file from, size_t first)
{
    print_error("  %s", name);
    for (size_t i = first; i < first + 12 && i < from.size; i++)
        print_error(" %02X", from.bytes[i]);
    print_error("\n");
}

bool same_file(const picture *image, const insitu_jpeg_params *params, file got, file want)
{
    if (got.size == want.size && memcmp(got.bytes, want.bytes, want.size) == 0)
        return true;
    size_t same = 0;
    while (same < got.size && same < want.size && got.bytes[same] == want.bytes[same])
        same++;
    print_error("got %zu bytes and wanted %zu; they differ from byte %zu on\n", got.size, want.size,
                same);
    print_bytes("got   ", got, same);
    print_bytes("wanted", want, same);
    print_case(image, params);
    return false;
}

void job_init(job *batch, insitu_device *device, const picture_spec *specs, size_t count,
              const insitu_jpeg_params *params)
{
    *batch = (job){
        .count = count,
        .pictures = calloc(count, sizeof *batch->pictures),
        .views = calloc(count, sizeof *batch->views),
        .files = calloc(count, sizeof *batch->files),
        .params = *params,
    };
    if (!batch->pictures || !batch->views || !batch->files)
        abort();
    for (size_t i = 0; i < count; i++) {
        insitu_jpeg_params own = *params;
        if (params->metadata_count > 1) {
            own.metadata += i;
            own.metadata_count = 1;
        }
        picture_init(&batch->pictures[i], &specs[i]);
        picture_upload(&batch->pictures[i], device);
        batch->views[i] = batch->pictures[i].view;
        batch->files[i] = test_oracle(&batch->pictures[i], &own);
        batch->total_size += batch->files[i].size;
    }
}

void job_free(job *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        picture_free(&batch->pictures[i]);
        free(batch->files[i].bytes);
    }
    free(batch->pictures);
    free(batch->views);
    free(batch->files);
}

insitu_output *job_create_output(const job *batch, insitu_device *device)
{
    insitu_output *output;
    assert_ok(insitu_output_create(
        device, INSITU_OUTPUT(.capacity = batch->total_size, .count = batch->count), &output));
    return output;
}

static bool same_item(const job *batch, size_t item, insitu_result got, uint64_t offset, file data)
{
    file want = batch->files[item];
    bool fits = offset + want.size <= data.size;
    if (fits && got.offset == offset) {
        size_t room = data.size - offset;
        file written = {data.bytes + offset, got.needed < room ? got.needed : room};
        if (!same_file(&batch->pictures[item], &batch->params, written, want))
            return false;
    }
    insitu_result right = {offset, fits ? want.size : 0, want.size,
                           fits ? INSITU_OK : INSITU_E_CAPACITY, 0};
    if (memcmp(&got, &right, sizeof got) == 0)
        return true;
    print_error("got offset %zu, length %zu, needed %zu, status %u; wanted %zu, %zu, %zu, %u\n",
                (size_t)got.offset, (size_t)got.length, (size_t)got.needed, got.status,
                (size_t)offset, (size_t)right.length, want.size, right.status);
    print_case(&batch->pictures[item], &batch->params);
    return false;
}

void job_check_output(const job *batch, const insitu_output *output, uint64_t capacity)
{
    insitu_result *results = calloc(batch->count, sizeof *results);
    file data = {malloc(capacity + 1), capacity};
    if (!results || !data.bytes)
        abort();
    assert_ok(insitu_output_get_results(output, 0, batch->count, results));
    assert_ok(insitu_buffer_download(insitu_output_data(output), 0, data.bytes, capacity));
    uint64_t offset = 0;
    for (size_t i = 0; i < batch->count; offset += batch->files[i++].size) {
        if (!same_item(batch, i, results[i], offset, data))
            fail_msg("item %zu of %zu, with a capacity of %zu", i, batch->count, data.size);
    }
    free(data.bytes);
    free(results);
}

void job_check(const job *batch, insitu_device *device)
{
    uint64_t bound;
    assert_ok(insitu_jpeg_bound(batch->views, batch->count, &batch->params, &bound));
    assert_true(bound >= batch->total_size);

    insitu_output *output = job_create_output(batch, device);
    insitu_status status = insitu_run_jpeg(device, batch->views, batch->count, &batch->params,
                                           output, INSITU_OWN_STREAM);
    if (status == INSITU_E_CAPACITY) /* some file is too long: this says which */
        job_check_output(batch, output, batch->total_size);
    assert_ok(status);
    job_check_output(batch, output, batch->total_size);
    insitu_output_destroy(output);
}

void check_batch(const picture_spec *specs, size_t count, const insitu_jpeg_params *params)
{
    job batch;
    job_init(&batch, test_device, specs, count, params);
    job_check(&batch, test_device);
    job_free(&batch);
}

insitu_jpeg_params random_params(uint64_t *random, const picture_spec *specs, size_t count)
{
    uint64_t bits = test_random(random);
    insitu_jpeg_params params = {.struct_size = sizeof params};
    params.quality = bits % 4 == 0 ? 100 : (int32_t)(1 + (bits >> 8) % 100);
    params.optimize = (bits >> 16) % 3 == 0;
    if ((bits >> 24) % 3 == 0)
        params.restart_interval = (uint32_t)(1 + (bits >> 32) % (1U << (bits >> 44) % 10));
    params.subsampling = all_subsamplings[bits >> 62];
    for (size_t i = 0; i < count; i++) {
        if (specs[i].arrangement >= NV12 && params.subsampling != INSITU_SUBSAMPLING_GREY)
            params.subsampling = INSITU_SUBSAMPLING_DEFAULT;
    }
    return params;
}
