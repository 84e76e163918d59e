/* The one-call forms, and the cache behind them. */
#include "fixture.h"

#include <pthread.h>

static atomic_int finished_runs;

static insitu_status record_only_a_gate(void *user, insitu_sequence *sequence)
{
    (void)user;
    return record_gate(sequence);
}

static insitu_status count_run(void *message, insitu_sequence *sequence)
{
    (void)sequence;
    finished_runs++;
    return message ? insitu_fail(INSITU_E_DATA, "%s", (const char *)message) : INSITU_OK;
}

#define GATED INSITU_OPERATION(.record = record_only_a_gate, .after_run = count_run)

TEST(a_pending_call_is_a_running_sequence)
{
    insitu_buffer *words = new_words(100, 0);
    insitu_buffer *copy = new_words(100, 0);
    insitu_sequence *pending;
    for (uint8_t value = 1; value <= 3; value++) {
        assert_ok(insitu_submit_fill(device, whole(words), value, OWN, &pending));
        assert_true(insitu_sequence_is_running(pending));
        assert_ok(insitu_sequence_wait(pending, INSITU_FOREVER));
        insitu_sequence_destroy(pending);
        assert_ok(insitu_submit_copy(device, whole(copy), whole(words), OWN, &pending));
        insitu_sequence_destroy(pending);
        assert_words(copy, 0x01010101U * value);
    }
    assert_fails(insitu_submit_fill(device, (insitu_range){words, 1, 400}, 0, OWN, &pending),
                 INSITU_E_ARGUMENT, NULL);
    assert_null(pending);
}

TEST(changing_a_pending_sequence_does_not_spoil_the_cache)
{
    insitu_buffer *words = new_words(4, 0);
    insitu_buffer *other = new_words(4, 0);
    for (int change = 0; change < 3; change++) {
        insitu_sequence *pending;
        assert_ok(insitu_submit_fill(device, whole(words), 0, OWN, &pending));
        assert_ok(insitu_sequence_wait(pending, INSITU_FOREVER));
        assert_ok(change == 0   ? record_add(pending, words, words, 1)
                  : change == 1 ? insitu_sequence_clear(pending)
                                : insitu_sequence_rebind(pending, words, other));
        insitu_sequence_destroy(pending);
        set_words(words, 7);
        set_words(other, 7);
        assert_ok(insitu_run_fill(device, whole(words), 0, OWN));
        assert_words(words, 0);
        assert_words(other, 7);
    }
}

TEST(a_dependency_does_not_follow_a_plan_into_the_cache)
{
    insitu_buffer *words = new_words(4, 0);
    insitu_sequence *gate = new_sequence();
    insitu_sequence *pending;
    assert_ok(record_gate(gate));
    assert_ok(insitu_submit_fill(device, whole(words), 1, OWN, &pending));
    assert_ok(insitu_sequence_wait(pending, INSITU_FOREVER));
    assert_ok(insitu_sequence_submit(gate, OWN));
    assert_ok(insitu_sequence_after(pending, gate));
    insitu_sequence_destroy(pending);
    assert_ok(insitu_run_fill(device, whole(words), 1, OWN));
    assert_fails(insitu_sequence_wait(gate, 0), INSITU_E_TIMEOUT, NULL);
}

TEST(an_equal_call_reuses_the_plan_with_other_buffers)
{
    for (uint64_t seed = 0; seed < 8; seed++) {
        insitu_view image = new_image(50, 30, seed);
        insitu_output *output = new_output(8192, 1);
        start_log(INSITU_LOG_TRACE);
        assert_ok(insitu_run_jpeg(device, &image, 1, NULL, output, OWN));
        assert_int_equal(count_log("alloc", NULL) > 0, seed == 0);
        assert_true(holds_jpeg_of(output, 50, 30, seed));
    }
}

TEST(the_cache_tells_one_buffer_used_twice_from_two_buffers)
{
    insitu_buffer *a = new_words(2, 1);
    insitu_buffer *b = new_words(2, 2);
    insitu_buffer *c = new_words(2, 3);
    assert_ok(insitu_run_copy(device, (insitu_range){a, 0, 4}, (insitu_range){a, 4, 4}, OWN));
    assert_ok(insitu_run_copy(device, (insitu_range){b, 0, 4}, (insitu_range){c, 4, 4}, OWN));
    assert_ok(insitu_run_copy(device, (insitu_range){b, 4, 4}, (insitu_range){b, 0, 4}, OWN));
    assert_words(b, 3);
}

TEST(the_cache_keeps_no_buffer_alive)
{
    static atomic_int releases;
    insitu_buffer *words = new_watched_words(100, 0, &releases);
    insitu_view image = *INSITU_VIEW(.buffer = words, .width = 20, .height = 20);
    assert_ok(insitu_run_fill(device, whole(words), 1, OWN));
    assert_ok(insitu_run_jpeg(device, &image, 1, NULL, new_output(4096, 1), OWN));
    assert_ok(insitu_submit_fill(device, whole(words), 1, OWN, NULL));
    assert_ok(insitu_device_wait(device));
    drop(words);
    assert_int_equal(releases, 1);
}

static void encode_many_sizes(uint64_t bound)
{
    insitu_output *output = new_output(1 << 16, 1);
    for (int64_t width = 8; width < 200; width += 8) {
        insitu_view image = new_image(width, 48, 1);
        assert_ok(insitu_run_jpeg(device, &image, 1, NULL, output, OWN));
        drop(image.buffer);
        assert_in_range(cached_bytes(), 0, bound);
    }
    assert_true(holds_jpeg_of(output, 192, 48, 1));
}

TEST(the_cache_is_bounded_and_can_be_trimmed)
{
    encode_many_sizes(UINT64_C(1) << 30);
    uint64_t unbounded = cached_bytes();
    assert_true(unbounded > 0);
    insitu_device_trim(device);
    assert_int_equal(cached_bytes(), 0);
    encode_many_sizes(UINT64_C(1) << 30);

    reopen_device(INSITU_DEVICE(.cache_bytes = unbounded / 4));
    encode_many_sizes(unbounded / 4);
    reopen_device(INSITU_DEVICE(.cache_bytes = INSITU_NO_CACHE));
    encode_many_sizes(0);
}

TEST(trimming_spares_what_is_running)
{
    insitu_view image = new_image(64, 64, 1);
    insitu_output *output = new_output(1 << 14, 1);
    insitu_sequence *pending;
    assert_ok(insitu_submit_jpeg(device, &image, 1, NULL, output, OWN, &pending));
    insitu_device_trim(device);
    assert_ok(insitu_sequence_wait(pending, INSITU_FOREVER));
    insitu_sequence_destroy(pending);
    assert_true(holds_jpeg_of(output, 64, 64, 1));

    set_words(insitu_output_data(output), 0);
    assert_ok(insitu_submit_jpeg(device, &image, 1, NULL, output, OWN, NULL));
    insitu_device_trim(device);
    assert_ok(insitu_device_wait(device));
    assert_true(holds_jpeg_of(output, 64, 64, 1));
}

TEST(the_device_waits_for_the_calls_left_to_it)
{
    enum {
        CALLS = 200
    };
    insitu_buffer *bytes = new_words(CALLS / 4, 0);
    for (uint64_t i = 0; i < CALLS; i++)
        assert_ok(insitu_submit_fill(device, (insitu_range){bytes, i, 1}, 1, OWN, NULL));
    finished_runs = 0;
    assert_ok(insitu_submit_operation(device, GATED, OWN, NULL));
    open_gate_soon();
    assert_ok(insitu_device_wait(device));
    assert_int_equal(finished_runs, 1);
    assert_words(bytes, 0x01010101);

    close_gate();
    assert_ok(insitu_submit_operation(device, GATED, OWN, NULL));
    open_gate_soon();
    insitu_device_close(device);
    device = NULL;
    assert_int_equal(finished_runs, 2);
}

TEST(the_device_reports_the_first_failure_once)
{
    char messages[][8] = {"first", "second"};
    for (int i = 0; i < 2; i++) {
        assert_ok(insitu_submit_operation(
            device, INSITU_OPERATION(.user = messages[i], .after_run = count_run), OWN, NULL));
        sleep_ns(5 * MILLISECOND);
    }
    assert_ok(insitu_run_fill(device, whole(new_words(1, 0)), 0, OWN));
    assert_fails(insitu_device_wait(device), INSITU_E_DATA, "first");
    assert_ok(insitu_device_wait(device));
}

TEST(the_65th_unfinished_call_waits_for_the_oldest)
{
    finished_runs = 0;
    for (int i = 0; i < 64; i++)
        assert_ok(insitu_submit_operation(device, GATED, OWN, NULL));
    open_gate_soon();
    assert_ok(insitu_submit_operation(device, GATED, OWN, NULL));
    assert_true(gate_is_open());
    assert_ok(insitu_device_wait(device));
    assert_int_equal(finished_runs, 65);
}

static insitu_status record_hungry_gate(void *user, insitu_sequence *sequence)
{
    (void)user;
    insitu_range scratch;
    assert_ok(insitu_sequence_scratch(sequence, 2 << 20, &scratch));
    return record_gate(sequence);
}

TEST(unfinished_calls_hold_no_more_scratch_than_the_cache)
{
    reopen_device(INSITU_DEVICE(.cache_bytes = 1 << 20));
    const insitu_operation *hungry = INSITU_OPERATION(.record = record_hungry_gate);
    assert_ok(insitu_submit_operation(device, hungry, OWN, NULL));
    open_gate_soon();
    assert_ok(insitu_submit_operation(device, hungry, OWN, NULL));
    assert_true(gate_is_open());
}

enum {
    THREADS = 8
};

typedef struct worker {
    pthread_t thread;
    insitu_view image;
    insitu_output *output;
    uint32_t index;
    bool succeeded;
} worker;

/* Every thread makes the same calls, so that they compete for the same cached plans. */
static bool work_once(worker *w, uint32_t round)
{
    insitu_buffer *words = NULL;
    insitu_sequence *sequence = NULL;
    insitu_sequence *pending = NULL;
    insitu_device_info info = {.struct_size = sizeof info};
    bool succeeded = !insitu_buffer_create(device, INSITU_MEMORY_DEVICE, 1000, &words) &&
                     !insitu_submit_fill(device, whole(words), 9, OWN, NULL) &&
                     !insitu_device_wait(device) && all_words_are(words, 0x09090909) &&
                     !insitu_submit_fill(device, whole(words), 0, OWN, &pending) &&
                     !insitu_sequence_create(device, NULL, &sequence) &&
                     !record_add(sequence, words, words, w->index) &&
                     !insitu_sequence_after(sequence, pending) &&
                     !insitu_sequence_run(sequence, OWN) && all_words_are(words, w->index) &&
                     !insitu_run_jpeg(device, &w->image, 1, NULL, w->output, OWN) &&
                     !insitu_device_describe(device, &info);
    if (!succeeded)
        print_message("thread %u: %s\n", w->index, insitu_error_message());
    if (round % THREADS == w->index)
        insitu_device_trim(device);
    insitu_buffer_destroy(words);
    insitu_sequence_destroy(pending);
    insitu_sequence_destroy(sequence);
    return succeeded;
}

static void *work(void *argument)
{
    worker *w = argument;
    for (uint32_t round = 0; round < 40 && w->succeeded; round++)
        w->succeeded = work_once(w, round);
    return NULL;
}

TEST(one_device_serves_many_threads)
{
    worker workers[THREADS];
    for (uint32_t i = 0; i < THREADS; i++)
        workers[i] = (worker){.index = i,
                              .image = new_image(33, 17, i),
                              .output = new_output(4096, 1),
                              .succeeded = true};
    for (uint32_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    for (uint32_t i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    for (uint32_t i = 0; i < THREADS; i++) {
        assert_true(workers[i].succeeded);
        assert_true(holds_jpeg_of(workers[i].output, 33, 17, i));
    }
}
