/* Versions, error messages and the log. */
#include "fixture.h"

#include <pthread.h>
#include <stdio.h>

TEST(the_version_and_status_names_match_the_header)
{
    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", INSITU_VERSION_MAJOR, INSITU_VERSION_MINOR,
             INSITU_VERSION_PATCH);
    assert_string_equal(insitu_version(), version);
    static const char *const names[] = {
        "OK",      "E_ARGUMENT", "E_STATE",   "E_NO_DEVICE", "E_UNSUPPORTED", "E_MEMORY",
        "E_LIMIT", "E_CAPACITY", "E_TIMEOUT", "E_DEVICE",    "E_IO",          "E_DATA"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(insitu_status_name((insitu_status)i) + strlen("INSITU_"), names[i]);
    assert_non_null(insitu_status_name((insitu_status)-1));
    assert_non_null(insitu_status_name((insitu_status)1000));
}

static void *fail_elsewhere(void *started_empty)
{
    *(bool *)started_empty = !*insitu_error_message();
    insitu_fail(INSITU_E_IO, "another thread's");
    return NULL;
}

TEST(a_message_belongs_to_its_thread_and_can_quote_itself)
{
    assert_int_equal(insitu_fail(INSITU_E_DATA, "item %d", 7), INSITU_E_DATA);
    pthread_t thread;
    bool started_empty = false;
    assert_int_equal(pthread_create(&thread, NULL, fail_elsewhere, &started_empty), 0);
    pthread_join(thread, NULL);
    assert_true(started_empty);
    insitu_fail(INSITU_E_DATA, "outer: %s!", insitu_error_message());
    assert_string_equal(insitu_error_message(), "outer: item 7!");
    insitu_fail(INSITU_E_DATA, "long%100000s", "");
    assert_memory_equal(insitu_error_message(), "long ", 5);
}

TEST(the_trace_shows_launches_allocations_waits_and_copies)
{
    start_log(INSITU_LOG_TRACE);
    insitu_buffer *words = new_words(77 * GROUP_SIZE, 1);
    const char *bytes = "19712";
    assert_int_equal(count_log("alloc", bytes), 1);
    assert_words(words, 1);
    if (on_gpu) {
        assert_int_equal(count_log("upload", bytes), 1);
        assert_int_equal(count_log("download", bytes), 1);
    }
    insitu_sequence *sequence = new_sequence_with(INSITU_SEQUENCE(.label = "traced"));
    assert_ok(record_add(sequence, words, words, 1));
    assert_ok(insitu_record_copy(sequence, whole(new_buffer(INSITU_MEMORY_PINNED, 999)),
                                 (insitu_range){words, 0, 999}));
    start_log(INSITU_LOG_TRACE);
    assert_ok(insitu_sequence_submit(sequence, OWN));
    assert_ok(insitu_sequence_wait(sequence, INSITU_FOREVER));
    assert_int_equal(count_log("test_add", "77"), 1);
    assert_int_equal(count_log(on_gpu ? "download" : "copy", "999"), 1);
    assert_int_equal(count_log("wait", NULL), 1);
    assert_true(count_log("launch", "traced") > 0);
    assert_int_equal(count_log("\n", NULL), 0);
}

TEST(the_log_stops_at_its_level)
{
    start_log(INSITU_LOG_INFO);
    insitu_device_close(test_open_device(NULL));
    assert_true(count_log(test_device_name(), NULL) > 0);
    start_log(INSITU_LOG_INFO);
    assert_words(new_words(1, 1), 1);
    assert_int_equal(count_log("", NULL), 0);
    start_log(INSITU_LOG_WARNING);
    insitu_device_close(test_open_device(NULL));
    assert_int_equal(count_log("", NULL), 0);
}

static atomic_int inside;
static atomic_int overlaps;
static atomic_int heard;
static atomic_bool stop;

static void dawdle(void *user, insitu_log_level level, const char *line)
{
    (void)level;
    (void)line;
    overlaps += inside++ != 0 || user != &inside;
    heard++;
    sleep_ns(MILLISECOND / 10);
    inside--;
}

static void *make_noise(void *words)
{
    while (!stop && insitu_run_fill(device, whole(words), 0, OWN) == INSITU_OK)
        sleep_ns(MILLISECOND / 10);
    return NULL;
}

TEST(the_callback_is_called_by_one_thread_at_a_time_and_not_after_its_removal)
{
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, make_noise, new_words(1, 0)), 0);
    int late = 0;
    for (int i = 0; i < 20; i++) {
        insitu_set_log(INSITU_LOG_TRACE, dawdle, &inside);
        sleep_ns(3 * MILLISECOND);
        insitu_set_log(INSITU_LOG_TRACE, NULL, NULL);
        int before = heard;
        late += inside;
        sleep_ns(MILLISECOND);
        late += heard - before;
    }
    stop = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_true(heard > 0);
    assert_int_equal(overlaps, 0);
    assert_int_equal(late, 0);
}
