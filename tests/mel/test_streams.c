/* Streams give the whole clip's raw frames, however the clip is cut. */
#include "mel/clip.h"

#include <stdlib.h>

#define STREAMS 5

/* One clip on its way through a stream, into one array of frames. */
typedef struct feed {
    insitu_mel_stream *stream;
    insitu_view clip;
    insitu_view frames;
    insitu_view chunk;
    insitu_view room;
    float *want;
    uint64_t written;
    bool finished;
} feed;

static void feed_open(feed *fed, size_t length, const insitu_mel_params *params, insitu_type input,
                      insitu_type output)
{
    float *samples = make_sound(length, length + 1);
    *fed = (feed){.stream = fed->stream,
                  .clip = upload_clip(samples, length, (arrangement){input}),
                  .frames = make_features(measure(length, params).frames, params->bands,
                                          (arrangement){output}),
                  .want = run_clip(samples, length, params, PACKED_F32, PACKED_F32)};
    free(samples);
}

static void feed_check(feed *fed)
{
    assert_int_equal(fed->written, (uint64_t)fed->frames.width);
    assert_int_equal(insitu_mel_stream_samples(fed->stream), (uint64_t)fed->clip.width);
    float *got = download_features(&fed->frames, fed->written);
    assert_rounded(got, fed->want, fed->written * (size_t)fed->frames.height, fed->frames.type);
    free(got);
    free(fed->want);
    insitu_buffer_destroy(fed->clip.buffer);
    insitu_buffer_destroy(fed->frames.buffer);
}

/* The last chunk finishes the stream, unless `linger` leaves that to an empty one. */
static insitu_mel_push feed_next(feed *fed, uint64_t size, bool linger)
{
    uint64_t done = insitu_mel_stream_samples(fed->stream);
    uint64_t left = (uint64_t)fed->clip.width - done;
    size = size < left ? size : left;
    fed->finished = left == 0 || (size == left && !linger);
    uint64_t count;
    assert_ok(insitu_mel_stream_frames(fed->stream, size, fed->finished, &count));
    assert_true(fed->finished || count <= size / INSITU_MEL_HOP + 1);
    fed->chunk = fed->clip;
    fed->chunk.offset = done * (uint64_t)fed->clip.x_stride;
    fed->chunk.width = (int64_t)size;
    fed->room = fed->frames;
    fed->room.offset = fed->written * (uint64_t)fed->frames.x_stride;
    fed->room.width -= (int64_t)fed->written;
    fed->written += count;
    return *INSITU_MEL_PUSH(.stream = fed->stream, .finish = fed->finished,
                            .chunk = size ? &fed->chunk : NULL,
                            .frames = count ? &fed->room : NULL);
}

static void feed_together(feed *feeds, uint64_t *seed)
{
    const uint64_t sizes[] = {0, 1, 39, 159, 160, 200, 201, 320, 777, 2000, 6001};
    for (;;) {
        insitu_mel_push pushes[STREAMS];
        size_t count = 0;
        for (int i = 0; i < STREAMS; i++)
            if (!feeds[i].finished)
                pushes[count++] = feed_next(
                    &feeds[i], sizes[test_random(seed) % (sizeof sizes / sizeof *sizes)], i % 2);
        if (count == 0)
            return;
        assert_ok(insitu_run_mel_push(test_device, pushes, count, INSITU_OWN_STREAM));
    }
}

static void many_streams_in_chunks_of_any_size(void **state)
{
    (void)state;
    uint64_t seed = 11;
    for (uint32_t style = 0; style <= INSITU_MEL_WHISPER_CPP; style++) {
        const insitu_mel_params *params =
            INSITU_MEL(.style = style, .bands = style ? 7 : 80, .raw = true);
        feed feeds[STREAMS];
        for (int i = 0; i < STREAMS; i++)
            assert_ok(insitu_mel_stream_create(test_device, params, &feeds[i].stream));
        for (int round = 0; round < (test_is_slow() ? 2 : 8); round++) {
            const size_t shortest[] = {style ? 0 : 201, style ? 200 : 320};
            for (int i = 0; i < STREAMS; i++)
                feed_open(&feeds[i], i < 2 ? shortest[i] : 201 + test_random(&seed) % 12000, params,
                          i % 2 ? INSITU_I16 : INSITU_F32, i == 4 ? INSITU_F16 : INSITU_F32);
            feed_together(feeds, &seed);
            for (int i = 0; i < STREAMS; i++) {
                feed_check(&feeds[i]);
                assert_ok(insitu_mel_stream_reset(feeds[i].stream));
            }
        }
        for (int i = 0; i < STREAMS; i++)
            insitu_mel_stream_destroy(feeds[i].stream);
    }
}

static void an_hf_stream_stops_at_30_seconds(void **state)
{
    (void)state;
    const insitu_mel_params *params = INSITU_MEL(.style = INSITU_MEL_HF, .bands = 4, .raw = true);
    feed fed;
    assert_ok(insitu_mel_stream_create(test_device, params, &fed.stream));
    feed_open(&fed, 481000, params, INSITU_I16, INSITU_F32);
    for (uint64_t size = 479500; !fed.finished; size = 333) {
        insitu_mel_push push = feed_next(&fed, size, true);
        insitu_sequence *pending;
        assert_ok(insitu_submit_mel_push(test_device, &push, 1, INSITU_OWN_STREAM, &pending));
        assert_ok(insitu_sequence_wait(pending, INSITU_FOREVER));
        insitu_sequence_destroy(pending);
    }
    feed_check(&fed);
    insitu_mel_stream_destroy(fed.stream);
}

static void a_recorded_push_advances_at_each_run(void **state)
{
    (void)state;
    enum {
        CHUNK = 250,
        CHUNKS = 12,
        LENGTH = CHUNK * CHUNKS,
        FRAMES = LENGTH / 160
    };
    const insitu_mel_params *params = INSITU_MEL(.raw = true);
    float *samples = make_sound(LENGTH, 4);
    float *want = run_clip(samples, LENGTH, params, PACKED_F32, PACKED_F32);
    insitu_view chunk = upload_clip(samples, CHUNK, (arrangement){INSITU_F32, INSITU_MEMORY_HOST});
    insitu_view room = make_features(2, 80, PACKED_F32);
    insitu_mel_stream *stream;
    insitu_sequence *sequence;
    assert_ok(insitu_mel_stream_create(test_device, NULL, &stream));
    assert_ok(insitu_sequence_create(test_device, NULL, &sequence));
    assert_ok(insitu_record_mel_push(
        sequence, INSITU_MEL_PUSH(.stream = stream, .chunk = &chunk, .frames = &room), 1));
    uint64_t written = 0;
    for (size_t i = 0; i < CHUNKS; i++) {
        uint64_t count;
        assert_ok(insitu_mel_stream_frames(stream, CHUNK, false, &count));
        assert_ok(
            insitu_buffer_upload(chunk.buffer, 0, samples + i * CHUNK, sizeof(float) * CHUNK));
        assert_ok(insitu_run_fill(test_device, (insitu_range){room.buffer, 0, sizeof(float[2][80])},
                                  UNTOUCHED, INSITU_OWN_STREAM));
        assert_ok(insitu_sequence_run(sequence, INSITU_OWN_STREAM));
        float *got = download_features(&room, count);
        for (size_t band = 0; band < 80; band++)
            assert_rounded(got + band * count, want + band * FRAMES + written, count, INSITU_F32);
        written += count;
        free(got);
    }
    assert_int_equal(written, FRAMES);
    assert_ok(insitu_run_mel_push(test_device, INSITU_MEL_PUSH(.stream = stream, .finish = true), 1,
                                  INSITU_OWN_STREAM));
    insitu_mel_stream_destroy(stream);
    assert_fails(insitu_sequence_run(sequence, INSITU_OWN_STREAM), INSITU_E_STATE, "finished");
    insitu_sequence_destroy(sequence);
    insitu_buffer_destroy(chunk.buffer);
    insitu_buffer_destroy(room.buffer);
    free(want);
    free(samples);
}

int run_stream_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_streams_in_chunks_of_any_size),
        cmocka_unit_test(an_hf_stream_stops_at_30_seconds),
        cmocka_unit_test(a_recorded_push_advances_at_each_run),
    };
    return cmocka_run_group_tests_name("streams", tests, NULL, NULL);
}
