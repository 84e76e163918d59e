#include "jobs.h"

#include <stdlib.h>
#include <string.h>

#define OWN INSITU_OWN_STREAM
#define TRY(call)                                                                                  \
    do {                                                                                           \
        insitu_status tried = (call);                                                              \
        if (tried != INSITU_OK)                                                                    \
            return tried;                                                                          \
    } while (0)

enum {
    BANDS = 8,
    MOST_BYTES = 16384
};

const char *const job_kind_names[] = {"JPEG",          "HTJ2K",      "classic JPEG 2000",
                                      "log-mel",       "mel stream", "parsed pipeline",
                                      "built pipeline"};

typedef struct work {
    insitu_device *device;
    job what;
    uint64_t hash;
    insitu_view in;
    insitu_view out;
    insitu_output *output;
    insitu_sequence *sequence;
    insitu_mel_stream *stream;
    insitu_builder *builder;
    insitu_pipeline *pipeline;
} work;

static uint64_t bytes_of(const insitu_view *view)
{
    return (uint64_t)(view->width * view->height * view->channels) * insitu_type_size(view->type);
}

static insitu_status make_input(work *w, insitu_type type, int64_t width, int64_t height,
                                int64_t channels)
{
    w->in = *INSITU_VIEW(.type = type, .width = width, .height = height, .channels = channels);
    uint8_t samples[MOST_BYTES];
    const uint64_t size = bytes_of(&w->in);
    uint64_t seed = w->what.variant;
    test_random_bytes(&seed, samples, size);
    for (uint64_t i = 0; i < size; i++)
        samples[i] &= 0x87; /* fewer bits to code */
    TRY(insitu_buffer_create(w->device, w->what.variant % 3, size, &w->in.buffer));
    return insitu_buffer_upload(w->in.buffer, 0, samples, size);
}

static insitu_status make_image(work *w, int64_t channels)
{
    return make_input(w, INSITU_U8, 17 + w->what.variant % 16, 9 + w->what.variant % 7, channels);
}

static insitu_status make_result(work *w)
{
    return insitu_buffer_create(w->device, INSITU_MEMORY_DEVICE, bytes_of(&w->out), &w->out.buffer);
}

static insitu_status hash_result(work *w)
{
    uint8_t bytes[MOST_BYTES];
    TRY(insitu_buffer_download(w->out.buffer, 0, bytes, bytes_of(&w->out)));
    w->hash = test_hash(bytes, bytes_of(&w->out));
    return INSITU_OK;
}

static insitu_status hash_file(work *w)
{
    uint8_t bytes[MOST_BYTES];
    size_t size;
    TRY(insitu_output_read(w->output, 0, bytes, sizeof bytes, &size));
    w->hash = test_hash(bytes, size);
    return INSITU_OK;
}

static insitu_status hash_and_free(work *w, void *bytes, size_t size)
{
    w->hash = test_hash(bytes, size);
    insitu_free(bytes);
    return INSITU_OK;
}

static insitu_status begin_call(work *w)
{
    insitu_sequence_destroy(w->sequence);
    w->sequence = NULL;
    if (w->what.form != FORM_RECORD)
        return INSITU_OK;
    return insitu_sequence_create(w->device, INSITU_SEQUENCE(.timestamps = w->what.variant % 2),
                                  &w->sequence);
}

static insitu_status end_call(work *w)
{
    switch (w->what.form) {
    case FORM_SUBMIT:
        return insitu_sequence_wait(w->sequence, INSITU_FOREVER);
    case FORM_DETACH:
        return insitu_device_wait(w->device);
    case FORM_RECORD:
        if (!w->stream) /* which a second run would advance */
            TRY(insitu_sequence_run(w->sequence, OWN));
        return insitu_sequence_run(w->sequence, OWN);
    default:
        return INSITU_OK;
    }
}

/* Runs an operation to its end, in the job's form. */
#define CALL(w, operation, ...)                                                                    \
    do {                                                                                           \
        TRY(begin_call(w));                                                                        \
        const job_form form = (w)->what.form;                                                      \
        if (form == FORM_RECORD)                                                                   \
            TRY(insitu_record_##operation((w)->sequence, __VA_ARGS__));                            \
        else if (form == FORM_SUBMIT || form == FORM_DETACH)                                       \
            TRY(insitu_submit_##operation((w)->device, __VA_ARGS__, OWN,                           \
                                          form == FORM_SUBMIT ? &(w)->sequence : NULL));           \
        else                                                                                       \
            TRY(insitu_run_##operation((w)->device, __VA_ARGS__, OWN));                            \
        TRY(end_call(w));                                                                          \
    } while (0)

static const insitu_metadata metadata = {sizeof metadata, 0, "profile", 7, "exif", 4};

static insitu_status jpeg(work *w)
{
    const insitu_jpeg_params *params =
        INSITU_JPEG(.optimize = w->what.variant % 2, .restart_interval = w->what.variant / 4 % 2,
                    .metadata = &metadata);
    TRY(make_image(w, 3));
    if (w->what.form == FORM_TO_HOST) {
        void *bytes;
        size_t size;
        TRY(insitu_encode_jpeg(w->device, &w->in, params, OWN, &bytes, &size));
        return hash_and_free(w, bytes, size);
    }
    TRY(insitu_output_create(w->device, INSITU_OUTPUT(.capacity = MOST_BYTES), &w->output));
    CALL(w, jpeg, &w->in, 1, params, w->output);
    return hash_file(w);
}

static insitu_status j2k(work *w)
{
    const insitu_j2k_params *params =
        INSITU_J2K(.coder = w->what.kind == JOB_HT ? INSITU_J2K_HT : INSITU_J2K_CLASSIC,
                   .container = true, .levels = 1, .tile = {16, 16}, .tlm = w->what.variant % 2,
                   .metadata = &metadata, .memory_budget = w->what.budget);
    TRY(make_image(w, 1));
    if (w->what.form == FORM_TO_HOST) {
        void *bytes;
        size_t size;
        insitu_j2k_report report = {sizeof report};
        TRY(insitu_encode_j2k_with(w->device, &w->in, params, NULL, OWN, &bytes, &size,
                                   w->what.variant % 2 ? &report : NULL));
        return hash_and_free(w, bytes, size);
    }
    TRY(insitu_output_create(w->device, INSITU_OUTPUT(.capacity = MOST_BYTES), &w->output));
    CALL(w, j2k, &w->in, 1, params, w->output);
    return hash_file(w);
}

static insitu_status make_clip(work *w)
{
    TRY(make_input(w, INSITU_I16, 700 + 50 * (w->what.variant % 16), 1, 1));
    w->out = *INSITU_VIEW(.type = INSITU_F32, .width = w->in.width / INSITU_MEL_HOP,
                          .height = BANDS, .channels = 1);
    return make_result(w);
}

static insitu_status mel(work *w)
{
    const insitu_mel_params *params = INSITU_MEL(.bands = BANDS);
    TRY(make_clip(w));
    if (w->what.form == FORM_TO_HOST) {
        float *features;
        insitu_mel_shape shape = {sizeof shape};
        TRY(insitu_compute_mel(w->device, &w->in, params, OWN, &features, &shape));
        return hash_and_free(w, features, shape.frames * BANDS * sizeof *features);
    }
    CALL(w, mel, &w->in, 1, params, &w->out, 1);
    return hash_result(w);
}

static insitu_status mel_stream(work *w)
{
    TRY(make_clip(w));
    TRY(insitu_mel_stream_create(w->device, INSITU_MEL(.bands = BANDS), &w->stream));
    insitu_view chunk = w->in;
    insitu_view frames = w->out;
    frames.y_stride = w->out.width * (int64_t)sizeof(float);
    for (int part = 0; part < 2; part++) {
        chunk.width = w->in.width / 2;
        uint64_t count;
        TRY(insitu_mel_stream_frames(w->stream, (uint64_t)chunk.width, part, &count));
        CALL(w, mel_push,
             INSITU_MEL_PUSH(.finish = part, .stream = w->stream, .chunk = &chunk,
                             .frames = &frames),
             1);
        chunk.offset += bytes_of(&chunk);
        frames.offset += count * sizeof(float);
        frames.width -= (int64_t)count;
    }
    CALL(w, mel_normalize, &w->out, 1, &w->out, 1);
    return hash_result(w);
}

static insitu_status run_pipeline(work *w)
{
    const insitu_pipeline_value gain = {"gain", 1 + w->what.variant % 5};
    const insitu_pipeline_params *params = INSITU_PIPELINE(.values = &gain, .value_count = 1);
    TRY(make_image(w, 1));
    w->out = *INSITU_VIEW(.channels = 1);
    TRY(insitu_pipeline_output_shapes(w->pipeline, &w->in, &w->out, 1, params));
    TRY(make_result(w));
    if (w->what.form == FORM_TO_HOST) {
        char *text;
        TRY(insitu_pipeline_explain(w->device, w->pipeline, &w->in, &w->out, params, &text));
        insitu_free(text);
    }
    CALL(w, pipeline, w->pipeline, &w->in, &w->out, 1, params);
    return hash_result(w);
}

/* On a GPU the table is made ahead, and `across` is left to the CPU. */
static insitu_status parsed_pipeline(work *w)
{
    static const char text[] = "pipe 1\n"
                               "input in(x, y): u8, edge repeat\n"
                               "output out(x, y): u8\n"
                               "param gain: i32 = 1, range 1..5\n"
                               "weight(i) = gain + i * i\n"
                               "across(x, y) = sum(i = -1..1, weight(i) * i32(in(x + i, y)))\n"
                               "out(x, y) = u8((across(x, y - 1) + across(x, y + 1)) / 34)\n"
                               "schedule cpu\n"
                               "    weight.compute_root()\n"
                               "    out.split(y, yo, yi, 4).parallel(yo)\n"
                               "    across.compute_at(out, yo)\n"
                               "schedule gpu\n"
                               "    weight.compute_root()\n"
                               "    across.compute_root()\n"
                               "    out.gpu_tile(x, y, xo, yo, xi, yi, 8, 4)\n";
    TRY(insitu_pipeline_parse(text, sizeof text - 1, "job", &w->pipeline));
    return run_pipeline(w);
}

static insitu_status built_pipeline(work *w)
{
    TRY(insitu_builder_create(&w->builder));
    insitu_builder *b = w->builder;
    insitu_builder_input(b, "in", INSITU_U8, 2, INSITU_EDGE_NONE, 0);
    insitu_builder_param(b, "gain", INSITU_U8, 1, NULL);
    const insitu_expr place[] = {insitu_expr_variable(b, 0), insitu_expr_variable(b, 1)};
    const insitu_expr factors[] = {insitu_expr_apply(b, "in", place, 2),
                                   insitu_expr_name(b, "gain")};
    insitu_builder_define(b, "out", (const char *[]){"x", "y"}, 2,
                          insitu_expr_apply(b, "*", factors, 2));
    insitu_builder_output(b, "out", INSITU_U8, 2, NULL);
    insitu_builder_schedule(b, INSITU_SCHEDULE_FOR_CPU, "out.parallel(y)");
    TRY(insitu_builder_finish(b, &w->pipeline));
    return run_pipeline(w);
}

insitu_status run_job(insitu_device *device, job what, uint64_t *hash)
{
    static insitu_status (*const kinds[])(work *) = {
        jpeg, j2k, j2k, mel, mel_stream, parsed_pipeline, built_pipeline};
    work w = {device, what};
    const insitu_status status = kinds[what.kind](&w);
    insitu_pipeline_destroy(w.pipeline);
    insitu_builder_destroy(w.builder);
    insitu_mel_stream_destroy(w.stream);
    insitu_output_destroy(w.output);
    insitu_buffer_destroy(w.in.buffer);
    insitu_buffer_destroy(w.out.buffer);
    insitu_sequence_destroy(w.sequence);
    *hash = w.hash;
    return status;
}

uint64_t least_job_budget(insitu_device *device, job what)
{
    static const char phrase[] = "one tile needs ";
    if (what.kind != JOB_HT && what.kind != JOB_CLASSIC)
        return 0;
    uint64_t hash;
    what.budget = 1;
    assert_fails(run_job(device, what, &hash), INSITU_E_LIMIT, phrase);
    return strtoull(strstr(insitu_error_message(), phrase) + sizeof phrase - 1, NULL, 10);
}
