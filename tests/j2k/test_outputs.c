/* Capacity, waves, replay, threads, verification and reports. */
#include "j2k/check.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define GUARD 64

static insitu_sequence *record(const job *batch, insitu_output *output)
{
    insitu_sequence *sequence;
    assert_ok(insitu_sequence_create(test_device, NULL, &sequence));
    assert_ok(insitu_record_j2k(sequence, batch->views, batch->count, &batch->params, output));
    return sequence;
}

static insitu_j2k_report report_of(const insitu_sequence *sequence)
{
    insitu_j2k_report report = {.struct_size = sizeof report};
    assert_ok(insitu_sequence_j2k_report(sequence, 0, &report));
    return report;
}

static void check_capacity(const job *batch, uint64_t capacity)
{
    uint8_t guard[GUARD];
    uint8_t after[GUARD];
    memset(guard, 0xA5, GUARD);
    insitu_buffer *data;
    insitu_output *output;
    assert_ok(insitu_buffer_create(test_device, INSITU_MEMORY_DEVICE, capacity + GUARD, &data));
    assert_ok(insitu_buffer_upload(data, capacity, guard, GUARD));
    assert_ok(insitu_output_create(
        test_device, INSITU_OUTPUT(.capacity = capacity, .count = batch->count, .data = data),
        &output));
    assert_fails(insitu_run_j2k(test_device, batch->views, batch->count, &batch->params, output,
                                INSITU_OWN_STREAM),
                 INSITU_E_CAPACITY, "does not fit");
    job_check_output(batch, output, capacity);
    assert_ok(insitu_buffer_download(data, capacity, after, GUARD));
    assert_memory_equal(after, guard, GUARD);
    insitu_output_destroy(output);
    insitu_buffer_destroy(data);
}

static void a_short_output_keeps_the_items_that_fit(void **state)
{
    (void)state;
    const picture_spec specs[] = {{40, 20}, {50, 33, CONTENT_NOISE, 1}, {3, 3}};
    job batch;
    job_init(&batch, specs, COUNT_OF(specs),
             INSITU_J2K(.tlm = true, .plt = true, .tile = {32, 32}, .levels = 2));
    uint64_t first = batch.files[0].size;
    const uint64_t capacities[] = {1,          first - 1,   first,
                                   first + 80, first + 900, batch.total_size - 1};
    for (size_t i = 0; i < COUNT_OF(capacities); i++)
        check_capacity(&batch, capacities[i]);
    job_free(&batch);
}

static void the_output_may_be_pinned(void **state)
{
    (void)state;
    job batch;
    insitu_output *output;
    job_init(&batch, (picture_spec[]){{41, 20}, {33, 30}}, 2, INSITU_J2K(.tlm = true));
    assert_ok(insitu_output_create(
        test_device,
        INSITU_OUTPUT(.capacity = batch.total_size, .count = 2, .memory = INSITU_MEMORY_PINNED),
        &output));
    assert_ok(
        insitu_run_j2k(test_device, batch.views, 2, &batch.params, output, INSITU_OWN_STREAM));
    job_check_output(&batch, output, batch.total_size);
    insitu_output_destroy(output);
    job_free(&batch);
}

static void metadata_goes_with_its_item(void **state)
{
    (void)state;
    static uint8_t blob[70001];
    uint64_t random = 1;
    test_random_bytes(&random, blob, sizeof blob);
    const insitu_metadata metadata[] = {{sizeof *metadata, .icc = blob, .icc_size = sizeof blob},
                                        {sizeof *metadata},
                                        {sizeof *metadata, .exif = blob + 1, .exif_size = 333}};
    job batch;
    job_init(&batch, (picture_spec[]){{9, 9}, {9, 9}, {9, 9}}, 3,
             INSITU_J2K(.container = true, .tlm = true, .metadata = metadata, .metadata_count = 3));
    assert_non_null(memmem(batch.files[0].bytes, batch.files[0].size, blob, sizeof blob));
    assert_non_null(memmem(batch.files[2].bytes, batch.files[2].size, blob + 1, 333));
    assert_int_equal(batch.files[2].size, batch.files[1].size + 24 + 333);
    job_check(&batch);
    job_free(&batch);
}

/* The least budget that the device takes, which its refusal names. */
static uint64_t least_budget(job *batch, insitu_output *output)
{
    batch->params.memory_budget = 1;
    assert_fails(insitu_run_j2k(test_device, batch->views, batch->count, &batch->params, output,
                                INSITU_OWN_STREAM),
                 INSITU_E_LIMIT, "one tile needs ");
    const char *figure = strstr(insitu_error_message(), "needs ");
    return figure ? strtoull(figure + strlen("needs "), NULL, 10) : 0;
}

static void a_budget_makes_waves_and_the_same_bytes(void **state)
{
    (void)state;
    const picture_spec specs[] = {{scaled(150, 100), scaled(100, 40)},
                                  {20, 20, .channels = 1},
                                  {130, 33, .channels = 1, .type = INSITU_U16, .depth = 10},
                                  {64, 32, CONTENT_NOISE}};
    job batch;
    job_init(&batch, specs, COUNT_OF(specs),
             INSITU_J2K(.tile = {64, 32}, .tlm = true, .levels = 2));
    picture_store(&batch.pictures[2], 0, 0, 0, 1024); /* in an item's first wave */
    job_refresh(&batch);
    insitu_output *output = job_create_output(&batch, batch.total_size);
    insitu_sequence *whole = record(&batch, output);
    assert_ok(insitu_sequence_end(whole));
    uint64_t least = least_budget(&batch, output);
    for (uint64_t budget = least; budget < 3 * least; budget += least + least / 2) {
        batch.params.memory_budget = budget;
        insitu_sequence *waves = record(&batch, output);
        for (int run = 0; run < 2; run++) {
            assert_fails(insitu_sequence_run(waves, INSITU_OWN_STREAM), INSITU_E_DATA, "item 2");
            job_check_output(&batch, output, batch.total_size);
        }
        /* Tables are not part of the budget. */
        assert_in_range(report_of(waves).scratch_bytes, 1, budget + 200000);
        if (budget == least)
            assert_true(report_of(waves).blocks.dispatches > report_of(whole).blocks.dispatches);
        insitu_sequence_destroy(waves);
    }
    insitu_sequence_destroy(whole);
    insitu_output_destroy(output);
    job_free(&batch);
}

/* Each run finds the scratch as the one before left it. */
static void replay_with_new_contents(void **state)
{
    (void)state;
    static const content shown[] = {CONTENT_NOISE, CONTENT_SPARSE, CONTENT_NOISE, CONTENT_MIDDLE,
                                    CONTENT_SCENE};
    picture_spec specs[] = {
        {scaled(300, 70), scaled(140, 30)},
        {35, 20, .type = INSITU_U16, .depth = 12, .memory = INSITU_MEMORY_HOST}};
    job recorded;
    uint64_t bound;
    job_init(&recorded, specs, 2, INSITU_J2K(.plt = true, .levels = 3, .block = {32, 16}));
    assert_ok(insitu_j2k_bound(recorded.views, 2, &recorded.params, &bound));
    insitu_output *output = job_create_output(&recorded, bound);
    insitu_sequence *sequence = record(&recorded, output);
    job next[COUNT_OF(shown)];
    for (size_t run = 0; run < COUNT_OF(shown); run++) {
        specs[0].content = specs[1].content = shown[run];
        specs[1].dirty = run == 2;
        job_init(&next[run], specs, 2, &recorded.params);
        const job *previous = run ? &next[run - 1] : &recorded;
        for (size_t i = 0; i < 2; i++)
            assert_ok(insitu_sequence_rebind(sequence, previous->views[i].buffer,
                                             next[run].views[i].buffer));
        assert_int_equal(insitu_sequence_run(sequence, INSITU_OWN_STREAM),
                         run == 2 ? INSITU_E_DATA : INSITU_OK);
        job_check_output(&next[run], output, next[run].total_size);
    }
    for (size_t run = 0; run < COUNT_OF(shown); run++)
        job_free(&next[run]);
    insitu_sequence_destroy(sequence);
    insitu_output_destroy(output);
    job_free(&recorded);
}

static void submit_returns_and_wait_collects(void **state)
{
    (void)state;
    job batches[2];
    insitu_output *outputs[2];
    insitu_sequence *pending[2];
    for (uint32_t i = 0; i < 2; i++) {
        job_init(&batches[i], (picture_spec[]){{60, 40, .seed = i}, {7, 50}}, 2, NULL);
        outputs[i] = job_create_output(&batches[i], 20000);
        assert_ok(insitu_submit_j2k(test_device, batches[i].views, 2, &batches[i].params,
                                    outputs[i], INSITU_OWN_STREAM, &pending[i]));
    }
    for (size_t i = 0; i < 2; i++) {
        assert_ok(insitu_sequence_wait(pending[i], INSITU_FOREVER));
        assert_true(report_of(pending[i]).blocks.dispatches > 0);
        job_check_output(&batches[i], outputs[i], batches[i].total_size);
        insitu_sequence_destroy(pending[i]);
        insitu_output_destroy(outputs[i]);
        job_free(&batches[i]);
    }
}

static void *encode_repeatedly(void *argument)
{
    const job *batch = argument;
    bool same = true;
    for (int round = 0; same && round < scaled(10, 2); round++) {
        void *bytes;
        size_t size;
        same = insitu_encode_j2k(test_device, batch->views, &batch->params, INSITU_OWN_STREAM,
                                 &bytes, &size) == INSITU_OK &&
               size == batch->total_size && memcmp(bytes, batch->files->bytes, size) == 0;
        insitu_free(bytes);
    }
    return same ? argument : NULL;
}

static void several_threads_at_once(void **state)
{
    (void)state;
    job batches[4];
    pthread_t threads[COUNT_OF(batches)];
    for (uint32_t i = 0; i < COUNT_OF(batches); i++)
        job_init(&batches[i], &(picture_spec){scaled(260, 40), scaled(200, 20), .seed = i}, 1,
                 INSITU_J2K(.levels = 2 + i % 2));
    for (size_t i = 0; i < COUNT_OF(batches); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, encode_repeatedly, &batches[i]), 0);
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(batches); i++) {
        void *outcome;
        pthread_join(threads[i], &outcome);
        failures += outcome == NULL;
        job_free(&batches[i]);
    }
    assert_int_equal(failures, 0);
}

static void one_call_outgrows_its_first_guess(void **state)
{
    (void)state;
    job batch;
    job_init(&batch, &(picture_spec){64, 48, CONTENT_NOISE, 1, .depth = 4}, 1,
             INSITU_J2K(.levels = INSITU_J2K_NO_LEVELS, .precincts = {{2, 2}}, .tile = {4, 4}));
    assert_true(batch.total_size > 64 * 48 * 6 / 8 + 4096);
    assert_non_null(encode_repeatedly(&batch));
    job_free(&batch);
}

static insitu_status decode_nothing(void *user, const void *bytes, size_t size,
                                    const insitu_j2k_info *expected, int32_t *samples)
{
    (void)user, (void)bytes, (void)size, (void)expected, (void)samples;
    return insitu_fail(INSITU_E_IO, "no decoder here");
}

static void verification_finds_one_wrong_sample(void **state)
{
    (void)state;
    const picture_spec specs[] = {
        {30, 20, .color = INSITU_COLOR_BGR, .flip_y = true},
        {21, 17, CONTENT_NOISE, 2, INSITU_I16, 12, .planar = true, .dirty = true, .offset = 3}};
    job batch;
    job_init(&batch, specs, 2,
             INSITU_J2K(.mask_high_bits = true, .encoded_sizes = &(insitu_j2k_size){32, 32},
                        .padding_value = 9, .container = true));
    insitu_output *output = job_create_output(&batch, batch.total_size);
    assert_fails(insitu_j2k_verify(batch.views, 2, &batch.params, output, openjpeg_decoder()),
                 INSITU_E_STATE, "no run has written");
    assert_ok(
        insitu_run_j2k(test_device, batch.views, 2, &batch.params, output, INSITU_OWN_STREAM));
    assert_ok(insitu_j2k_verify(batch.views, 2, &batch.params, output, openjpeg_decoder()));
    assert_fails(insitu_j2k_verify(batch.views, 2, &batch.params, output,
                                   INSITU_J2K_DECODER(.decode = decode_nothing)),
                 INSITU_E_IO, "item 0: no decoder here");

    picture *changed = &batch.pictures[1];
    picture_store(changed, 20, 16, 1, picture_value(changed, 20, 16, 1) ^ 1);
    picture_upload(changed, test_device);
    assert_fails(insitu_j2k_verify(batch.views, 2, &batch.params, output, openjpeg_decoder()),
                 INSITU_E_DATA, "item 1: component 1 at (20, 16)");
    batch.params.depth = 7;
    assert_fails(insitu_j2k_verify(batch.views, 2, &batch.params, output, openjpeg_decoder()),
                 INSITU_E_DATA, "depth");
    insitu_output_destroy(output);
    job_free(&batch);
}

static void check_report(insitu_memory memory)
{
    insitu_device_info device = {.struct_size = sizeof device};
    assert_ok(insitu_device_describe(test_device, &device));
    bool on_gpu = device.kind != INSITU_DEVICE_CPU;
    job batch;
    job_init(&batch, &(picture_spec){100, 40, .memory = memory}, 1, NULL);
    insitu_j2k_report report = {.struct_size = sizeof report};
    void *bytes;
    size_t size;
    assert_ok(insitu_encode_j2k_with(test_device, batch.views, &batch.params, openjpeg_decoder(),
                                     INSITU_OWN_STREAM, &bytes, &size, &report));
    assert_int_equal(size, batch.total_size);
    assert_string_equal(report.device, device.name);
    assert_int_equal(report.input_copied, on_gpu && memory == INSITU_MEMORY_HOST);
    assert_int_equal(report.uploaded_bytes, report.input_copied ? batch.pictures->size : 0);
    assert_int_equal(report.downloaded_bytes, on_gpu ? size : 0);
    assert_true(report.coefficients.on_device && report.blocks.on_device &&
                report.packets.on_device && report.assembly.on_device);
    assert_true(report.blocks.dispatches > 0 && report.assembly.dispatches > 0);
    assert_true(!on_gpu || (report.coefficients.dispatches > 0 && report.packets.dispatches > 0));
    assert_true(report.device_ns >= report.blocks.time_ns && report.device_ns > 0);
    assert_true(report.encode_ns > 0 && report.validation_ns > 0 && report.scratch_bytes > 0);
    insitu_free(bytes);
    job_free(&batch);
}

static void the_report_tells_what_ran(void **state)
{
    (void)state;
    check_report(INSITU_MEMORY_DEVICE);
    check_report(INSITU_MEMORY_HOST);
}

int run_output_tests(void)
{
    const struct CMUnitTest outputs[] = {
        cmocka_unit_test(a_short_output_keeps_the_items_that_fit),
        cmocka_unit_test(the_output_may_be_pinned),
        cmocka_unit_test(metadata_goes_with_its_item),
        cmocka_unit_test(a_budget_makes_waves_and_the_same_bytes),
        cmocka_unit_test(replay_with_new_contents),
        cmocka_unit_test(submit_returns_and_wait_collects),
        cmocka_unit_test(several_threads_at_once),
        cmocka_unit_test(one_call_outgrows_its_first_guess),
        cmocka_unit_test(verification_finds_one_wrong_sample),
        cmocka_unit_test(the_report_tells_what_ran),
    };
    return cmocka_run_group_tests(outputs, NULL, NULL);
}
