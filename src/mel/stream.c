/* The public calls for streams. A stream's position lives on the device, so a push's plan depends
 * only on its views and can be replayed. The host counts along, to tell the caller and to refuse
 * what would lose frames. */
#include "mel/plan.h"
#include "mel/tables.h"
#include "runtime/error.h"

#include <stdatomic.h>
#include <stdlib.h>

static const char operation[] = "mel_push";

struct insitu_mel_stream {
    atomic_uint references;
    insitu_mel_options options; /* its filters are the copy below */
    insitu_buffer *state;
    uint64_t samples;
    bool finished;
    float filters[];
};

/* What one push does to the host's count. */
typedef struct advance {
    insitu_mel_stream *stream;
    uint64_t samples;
    uint64_t room; /* frames */
    bool finishes;
} advance;

typedef struct advances {
    size_t count;
    advance at[];
} advances;

typedef struct push_request {
    insitu_mel_request request;
    advances *advances;
    insitu_mel_carry *carries;
    insitu_view *views; /* the chunks, then the frames */
    insitu_pointer_set streams;
} push_request;

static insitu_status check_filters(const insitu_mel_options *options)
{
    insitu_mel_filters *filters;
    INSITU_TRY(insitu_mel_filters_create(options, &filters));
    free(filters);
    return INSITU_OK;
}

insitu_status insitu_mel_stream_create(insitu_device *device, const insitu_mel_params *params,
                                       insitu_mel_stream **stream)
{
    INSITU_REQUIRE(stream);
    *stream = NULL;
    INSITU_REQUIRE(device);
    insitu_mel_options options;
    INSITU_TRY(insitu_mel_options_init(&options, params));
    if (options.filters)
        INSITU_TRY(check_filters(&options));
    insitu_mel_stream *made = calloc(1, sizeof *made + insitu_mel_filter_bytes(&options));
    if (!made)
        return INSITU_OUT_OF_MEMORY();
    atomic_init(&made->references, 1);
    made->options = options;
    made->options.raw = true;
    if (options.filters)
        made->options.filters =
            memcpy(made->filters, options.filters, insitu_mel_filter_bytes(&options));
    insitu_status status =
        insitu_buffer_create(device, INSITU_MEMORY_DEVICE, sizeof(insitu_mel_state), &made->state);
    if (status == INSITU_OK)
        status = insitu_mel_stream_reset(made);
    if (status == INSITU_OK)
        *stream = made;
    else
        insitu_mel_stream_destroy(made);
    return status;
}

void insitu_mel_stream_destroy(insitu_mel_stream *stream)
{
    if (!stream || atomic_fetch_sub(&stream->references, 1) != 1)
        return;
    insitu_buffer_destroy(stream->state);
    free(stream);
}

insitu_status insitu_mel_stream_reset(insitu_mel_stream *stream)
{
    INSITU_REQUIRE(stream);
    static const insitu_mel_state empty;
    INSITU_TRY(insitu_buffer_upload(stream->state, 0, &empty, offsetof(insitu_mel_state, samples)));
    stream->samples = 0;
    stream->finished = false;
    return INSITU_OK;
}

uint64_t insitu_mel_stream_samples(const insitu_mel_stream *stream)
{
    return stream ? stream->samples : 0;
}

static uint64_t complete_frames(const insitu_mel_stream *stream, uint64_t samples)
{
    if (stream->options.style == INSITU_MEL_HF && samples > INSITU_MEL_30_S_SAMPLES)
        samples = INSITU_MEL_30_S_SAMPLES;
    if (samples <= INSITU_MEL_HALF_WINDOW)
        return 0;
    return (samples - INSITU_MEL_HALF_WINDOW) / INSITU_MEL_STEP + 1;
}

static insitu_status count_new_frames(const insitu_mel_stream *stream, uint64_t samples,
                                      bool finishes, uint64_t *frames)
{
    if (stream->finished)
        return INSITU_FAIL(INSITU_E_STATE, "the stream is finished; reset it first");
    INSITU_TRY(insitu_mel_check_length(samples));
    insitu_mel_shape shape = {.frames = complete_frames(stream, stream->samples + samples)};
    if (finishes)
        INSITU_TRY(insitu_mel_shape_of(&stream->options, stream->samples + samples, &shape));
    *frames = shape.frames - complete_frames(stream, stream->samples);
    return INSITU_OK;
}

insitu_status insitu_mel_stream_frames(const insitu_mel_stream *stream, uint64_t samples,
                                       bool finish, uint64_t *frames)
{
    INSITU_REQUIRE(frames);
    *frames = 0;
    INSITU_REQUIRE(stream);
    insitu_status status = count_new_frames(stream, samples, finish, frames);
    return status == INSITU_OK ? status : INSITU_FAIL(status, "mel: %s", insitu_error_message());
}

static insitu_status blame_push(insitu_status status, size_t index)
{
    return INSITU_FAIL(status, "%s: push %zu: %s", operation, index, insitu_error_message());
}

static insitu_status check_advances(const advances *all)
{
    for (size_t i = 0; i < all->count; i++) {
        const advance *next = &all->at[i];
        uint64_t frames = 0;
        insitu_status status =
            count_new_frames(next->stream, next->samples, next->finishes, &frames);
        if (status == INSITU_OK && frames > next->room)
            status = INSITU_FAIL(INSITU_E_CAPACITY,
                                 "it completes %" PRIu64 " frames, but there is room for %" PRIu64,
                                 frames, next->room);
        if (status != INSITU_OK)
            return blame_push(status, i);
    }
    return INSITU_OK;
}

static void apply_advances(const advances *all)
{
    for (const advance *next = all->at; next < all->at + all->count; next++) {
        next->stream->samples += next->samples;
        next->stream->finished = next->finishes;
    }
}

static insitu_status before_recorded_run(void *user, insitu_sequence *sequence)
{
    (void)sequence;
    INSITU_TRY(check_advances(user));
    apply_advances(user);
    return INSITU_OK;
}

static void release_advances(void *user)
{
    advances *all = user;
    for (size_t i = 0; i < all->count; i++)
        insitu_mel_stream_destroy(all->at[i].stream);
    free(all);
}

/* The sequence takes the advances over, to count each of its runs. */
static insitu_status record_with_hooks(void *context, insitu_sequence *sequence)
{
    push_request *pushed = context;
    INSITU_TRY(insitu_mel_record(&pushed->request, sequence));
    advances *all = pushed->advances;
    pushed->advances = NULL;
    for (size_t i = 0; i < all->count; i++)
        atomic_fetch_add(&all->at[i].stream->references, 1);
    return insitu_record_operation(sequence,
                                   INSITU_OPERATION(.user = all, .before_run = before_recorded_run,
                                                    .destroy = release_advances));
}

static bool are_alike(const insitu_mel_options *a, const insitu_mel_options *b)
{
    size_t bytes = insitu_mel_filter_bytes(a);
    return a->style == b->style && a->bands == b->bands && bytes == insitu_mel_filter_bytes(b) &&
           (bytes == 0 || memcmp(a->filters, b->filters, bytes) == 0);
}

/* An absent view becomes an empty one. */
static insitu_status read_view(insitu_view *ours, const insitu_view *theirs,
                               const insitu_mel_stream *stream, uint32_t height)
{
    const insitu_view *empty =
        INSITU_VIEW(.type = INSITU_F32, .buffer = stream->state, .height = height);
    INSITU_TRY(INSITU_READ_STRUCT(insitu_view, ours, theirs ? theirs : empty));
    ours->struct_size = sizeof *ours;
    if (ours->count > 1)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "a view stacks %" PRId64 " items, expected 1",
                           ours->count);
    return INSITU_OK;
}

static insitu_status read_push(push_request *pushed, const insitu_mel_push *pushes, size_t index)
{
    const insitu_mel_push *theirs = insitu_struct_at(pushes, index);
    if (theirs->struct_size != pushes->struct_size)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "its struct_size differs from the first's");
    insitu_mel_push push;
    INSITU_TRY(INSITU_READ_STRUCT(insitu_mel_push, &push, theirs));
    if (!push.stream)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "stream is NULL");
    uint32_t number = insitu_pointer_set_add(&pushed->streams, push.stream);
    if (number == INSITU_NOT_FOUND)
        return INSITU_OUT_OF_MEMORY();
    if (number != index)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "push %" PRIu32 " has the same stream", number);
    if (index == 0)
        pushed->request.options = push.stream->options;
    else if (!are_alike(&pushed->request.options, &push.stream->options))
        return INSITU_FAIL(INSITU_E_ARGUMENT, "its stream's params differ from the first's");

    insitu_view *chunk = &pushed->views[index];
    insitu_view *frames = chunk + pushed->advances->count;
    INSITU_TRY(read_view(chunk, push.chunk, push.stream, 1));
    INSITU_TRY(read_view(frames, push.frames, push.stream, push.stream->options.bands));
    pushed->advances->at[index] =
        (advance){push.stream, (uint64_t)chunk->width, (uint64_t)frames->width, push.finish != 0};
    pushed->carries[index] =
        (insitu_mel_carry){{push.stream->state, 0, sizeof(insitu_mel_state)}, push.finish != 0};
    return INSITU_OK;
}

static insitu_status dispatch(push_request *pushed, insitu_target target,
                              const insitu_mel_push *pushes, size_t count)
{
    pushed->advances->count = count;
    for (size_t i = 0; i < count; i++) {
        insitu_status status = read_push(pushed, pushes, i);
        if (status != INSITU_OK)
            return blame_push(status, i);
    }
    insitu_mel_request *request = &pushed->request;
    request->carries = pushed->carries;
    INSITU_TRY(
        insitu_mel_request_init(request, pushed->views, count, pushed->views + count, count));
    if (!target.record)
        INSITU_TRY(check_advances(pushed->advances));
    insitu_call call;
    insitu_mel_call_begin(&call, request, target);
    if (target.record)
        return insitu_call_finish(&call, record_with_hooks, pushed);
    INSITU_TRY(insitu_call_finish(&call, insitu_mel_record, request));
    apply_advances(pushed->advances);
    return INSITU_OK;
}

static insitu_status push_all(insitu_target target, const insitu_mel_push *pushes, size_t count)
{
    if (count == 0)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "%s: count is 0; a batch needs an item", operation);
    if (count > INSITU_MAX_BATCH)
        return INSITU_FAIL(INSITU_E_LIMIT, "%s: count is %zu, past the limit of %d items",
                           operation, count, INSITU_MAX_BATCH);
    push_request pushed = {.request.operation = operation,
                           .advances = malloc(sizeof(advances) + count * sizeof(advance)),
                           .carries = malloc(count * sizeof *pushed.carries),
                           .views = malloc(2 * count * sizeof *pushed.views)};
    insitu_status status = pushed.advances && pushed.carries && pushed.views
                               ? dispatch(&pushed, target, pushes, count)
                               : INSITU_OUT_OF_MEMORY();
    insitu_mel_request_free(&pushed.request);
    insitu_pointer_set_free(&pushed.streams);
    free(pushed.advances);
    free(pushed.carries);
    free(pushed.views);
    return status;
}

insitu_status insitu_record_mel_push(insitu_sequence *sequence, const insitu_mel_push *pushes,
                                     size_t count)
{
    INSITU_REQUIRE(sequence);
    INSITU_REQUIRE(pushes);
    return push_all(insitu_target_record(sequence), pushes, count);
}

insitu_status insitu_run_mel_push(insitu_device *device, const insitu_mel_push *pushes,
                                  size_t count, insitu_stream stream)
{
    INSITU_REQUIRE(device);
    INSITU_REQUIRE(pushes);
    return push_all(insitu_target_run(device, stream), pushes, count);
}

insitu_status insitu_submit_mel_push(insitu_device *device, const insitu_mel_push *pushes,
                                     size_t count, insitu_stream stream, insitu_sequence **pending)
{
    insitu_target target = insitu_target_submit(device, stream, pending);
    INSITU_REQUIRE(device);
    INSITU_REQUIRE(pushes);
    return push_all(target, pushes, count);
}
