/* Operations of one's own: hooks, scratch and tables. */
#include "fixture.h"

#include <stdio.h>

/* An operation that adds `amount` to `words`, and notes each call of a hook in `calls`. */
typedef struct probe {
    char name;
    char failing_hook; /* 'r', 'b' or 'a' */
    insitu_buffer *words;
    uint32_t amount;
} probe;

static char calls[256];

static insitu_status note(const probe *p, char hook)
{
    size_t length = strlen(calls);
    snprintf(calls + length, sizeof calls - length, "%s%c%c", length ? " " : "", hook, p->name);
    return p->failing_hook == hook ? insitu_fail(INSITU_E_DATA, "hook %c refused", hook)
                                   : INSITU_OK;
}

#define assert_calls(wanted)                                                                       \
    do {                                                                                           \
        assert_string_equal(calls, wanted);                                                        \
        calls[0] = '\0';                                                                           \
    } while (0)

static insitu_status probe_record(void *user, insitu_sequence *sequence)
{
    probe *p = user;
    assert_ok(record_add(sequence, p->words, p->words, p->amount));
    return note(p, 'r');
}

static insitu_status probe_before(void *user, insitu_sequence *sequence)
{
    assert_non_null(sequence);
    return note(user, 'b');
}

static insitu_status probe_after(void *user, insitu_sequence *sequence)
{
    assert_non_null(sequence);
    return note(user, 'a');
}

static void probe_destroy(void *user)
{
    note(user, 'd');
}

#define PROBE(p)                                                                                   \
    INSITU_OPERATION(.name = "probe", .user = (p), .record = probe_record,                         \
                     .before_run = probe_before, .after_run = probe_after,                         \
                     .destroy = probe_destroy)

/* Static, because a test that fails leaves its operations to the fixture. */
static probe first;
static probe second;

static insitu_buffer *reset_probes(void)
{
    insitu_buffer *words = new_words(10, 0);
    first = (probe){.name = '1', .words = words, .amount = 1};
    second = (probe){.name = '2', .words = words, .amount = 10};
    calls[0] = '\0';
    return words;
}

static insitu_sequence *new_probed_sequence(void)
{
    insitu_sequence *sequence = new_sequence();
    assert_ok(insitu_record_operation(sequence, PROBE(&first)));
    assert_ok(insitu_record_operation(sequence, PROBE(&second)));
    assert_calls("r1 r2");
    return sequence;
}

TEST(hooks_are_called_in_order_and_once)
{
    insitu_buffer *words = reset_probes();
    insitu_sequence *sequence = new_probed_sequence();
    assert_ok(insitu_sequence_end(sequence));
    assert_ok(insitu_sequence_wait(sequence, 0));
    assert_calls("");
    assert_ok(insitu_sequence_submit(sequence, OWN));
    sleep_ns(5 * MILLISECOND);
    assert_calls("b1 b2");
    assert_ok(insitu_sequence_wait(sequence, INSITU_FOREVER));
    assert_ok(insitu_sequence_wait(sequence, INSITU_FOREVER));
    assert_calls("a1 a2");

    assert_ok(insitu_sequence_submit(sequence, OWN));
    for (bool finished = false; !finished;)
        assert_ok(insitu_sequence_poll(sequence, &finished));
    assert_calls("b1 b2 a1 a2");
    assert_words(words, 22);

    assert_ok(insitu_sequence_clear(sequence));
    assert_true(strcmp(calls, "d1 d2") == 0 || strcmp(calls, "d2 d1") == 0);
    calls[0] = '\0';
    drop(sequence);
    assert_calls("");
}

TEST(a_time_out_calls_no_hook_and_destroy_calls_the_rest)
{
    reset_probes();
    insitu_sequence *sequence = new_sequence();
    assert_ok(record_gate(sequence));
    assert_ok(insitu_record_operation(sequence, PROBE(&first)));
    assert_ok(insitu_sequence_submit(sequence, OWN));
    assert_fails(insitu_sequence_wait(sequence, MILLISECOND), INSITU_E_TIMEOUT, NULL);
    assert_fails(insitu_record_operation(sequence, PROBE(&second)), INSITU_E_STATE, "running");
    assert_calls("r1 b1 d2");
    open_gate();
    drop(sequence);
    assert_calls("a1 d1");
}

TEST(every_hook_is_optional)
{
    insitu_sequence *sequence = new_sequence();
    assert_ok(insitu_record_operation(sequence, INSITU_OPERATION(.name = NULL)));
    assert_ok(insitu_sequence_rerecord(sequence));
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_int_equal(insitu_sequence_operation_count(sequence), 1);
    assert_fails(insitu_record_operation(sequence, NULL), INSITU_E_ARGUMENT, "operation");
}

TEST(a_failed_record_hook_leaves_the_sequence_as_it_was)
{
    static atomic_int releases;
    insitu_buffer *words = reset_probes();
    second.words = new_watched_words(10, 0, &releases);
    second.failing_hook = 'r';
    insitu_sequence *sequence = new_sequence();
    assert_ok(insitu_record_operation(sequence, PROBE(&first)));
    assert_fails(insitu_record_operation(sequence, PROBE(&second)), INSITU_E_DATA,
                 "hook r refused");
    assert_calls("r1 r2 d2");
    assert_int_equal(insitu_sequence_operation_count(sequence), 1);
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_calls("b1 a1");
    assert_words(words, 1);
    assert_words(second.words, 0);
    drop(second.words);
    assert_int_equal(releases, 1);
}

TEST(a_failed_before_run_hook_cancels_the_run)
{
    insitu_buffer *words = reset_probes();
    insitu_sequence *sequence = new_probed_sequence();
    first.failing_hook = 'b';
    assert_fails(insitu_sequence_submit(sequence, OWN), INSITU_E_DATA, "hook b refused");
    assert_false(insitu_sequence_is_running(sequence));
    assert_calls("b1");
    assert_words(words, 0);
    first.failing_hook = 0;
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_calls("b1 b2 a1 a2");
    assert_words(words, 11);
}

TEST(a_failed_after_run_hook_stays_until_the_next_submit_or_clear)
{
    reset_probes();
    insitu_sequence *sequence = new_probed_sequence();
    first.failing_hook = 'a';
    start_log(INSITU_LOG_ERROR);
    assert_fails(insitu_sequence_run(sequence, OWN), INSITU_E_DATA, "hook a refused");
    assert_calls("b1 b2 a1 a2");
    assert_int_equal(count_log("hook a refused", NULL), 1);
    insitu_fail(INSITU_E_IO, "something else");
    assert_fails(insitu_sequence_wait(sequence, 0), INSITU_E_DATA, "hook a refused");
    bool finished = false;
    assert_fails(insitu_sequence_poll(sequence, &finished), INSITU_E_DATA, "probe");
    assert_true(finished);
    assert_true(insitu_sequence_is_usable(sequence));

    first.failing_hook = 0;
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_ok(insitu_sequence_wait(sequence, 0));
    first.failing_hook = 'a';
    assert_fails(insitu_sequence_run(sequence, OWN), INSITU_E_DATA, NULL);
    assert_ok(insitu_sequence_clear(sequence));
    assert_ok(insitu_sequence_wait(sequence, 0));
}

TEST(errors_name_the_sequence_by_its_label)
{
    reset_probes();
    char label[] = "thumbnails";
    insitu_sequence *sequence = new_sequence_with(INSITU_SEQUENCE(.label = label));
    label[0] = '\0';
    first.failing_hook = 'a';
    assert_ok(insitu_record_operation(sequence, PROBE(&first)));
    assert_fails(insitu_sequence_run(sequence, OWN), INSITU_E_DATA, "thumbnails");
}

TEST(rerecording_replaces_own_steps_and_keeps_built_in_ones)
{
    insitu_buffer *words = reset_probes();
    insitu_view image = new_image(24, 24, 1);
    insitu_output *output = new_output(4096, 1);
    insitu_sequence *sequence = new_sequence();
    assert_ok(insitu_record_fill(sequence, whole(words), 0));
    assert_ok(insitu_record_operation(sequence, PROBE(&first)));
    assert_ok(record_add(sequence, words, words, 1000));
    assert_ok(insitu_record_jpeg(sequence, &image, 1, NULL, output));
    assert_ok(insitu_record_operation(sequence, PROBE(&second)));
    for (int i = 0; i < 6; i++)
        assert_ok(insitu_sequence_run(sequence, OWN));
    assert_words(words, 1011);

    calls[0] = '\0';
    first.amount = 2;
    second.amount = 20;
    second.failing_hook = 'r';
    assert_fails(insitu_sequence_rerecord(sequence), INSITU_E_DATA, "hook r refused");
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_calls("r1 r2 b1 b2 a1 a2");
    assert_words(words, 1011);

    second.failing_hook = 0;
    assert_ok(insitu_sequence_rerecord(sequence));
    set_words(insitu_output_data(output), 0);
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_calls("r1 r2 b1 b2 a1 a2");
    assert_words(words, 1022);
    assert_true(holds_jpeg_of(output, 24, 24, 1));
    assert_int_equal(insitu_sequence_operation_count(sequence), 5);
}

static insitu_status record_both_probes(void *user, insitu_sequence *sequence)
{
    (void)user;
    assert_ok(insitu_record_operation(sequence, PROBE(&first)));
    second.failing_hook = 'r';
    assert_fails(insitu_record_operation(sequence, PROBE(&second)), INSITU_E_DATA, NULL);
    return INSITU_OK;
}

TEST(an_operation_inside_another_keeps_its_hooks)
{
    insitu_buffer *words = reset_probes();
    insitu_sequence *sequence = new_sequence();
    assert_ok(insitu_record_operation(sequence, INSITU_OPERATION(.record = record_both_probes)));
    assert_int_equal(insitu_sequence_operation_count(sequence), 1);
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_calls("r1 r2 d2 b1 a1");
    assert_ok(insitu_sequence_rerecord(sequence));
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_calls("r1 r2 d2 d1 b1 a1");
    assert_words(words, 2);
    drop(sequence);
    assert_calls("d1");
}

static insitu_status misuse_own_sequence(void *user, insitu_sequence *sequence)
{
    assert_fails(insitu_sequence_submit(sequence, OWN), INSITU_E_STATE, "hook");
    assert_fails(insitu_sequence_wait(sequence, 0), INSITU_E_STATE, "hook");
    assert_fails(insitu_sequence_clear(sequence), INSITU_E_STATE, "hook");
    assert_fails(insitu_sequence_rerecord(sequence), INSITU_E_STATE, "hook");
    ++*(int *)user;
    return INSITU_OK;
}

TEST(a_hook_cannot_drive_its_own_sequence)
{
    int count = 0;
    assert_ok(insitu_run_operation(device,
                                   INSITU_OPERATION(.user = &count, .record = misuse_own_sequence,
                                                    .before_run = misuse_own_sequence,
                                                    .after_run = misuse_own_sequence),
                                   OWN));
    assert_int_equal(count, 3);
}

TEST(an_own_operation_has_the_one_call_forms)
{
    insitu_buffer *words = reset_probes();
    for (int i = 0; i < 2; i++) {
        assert_ok(insitu_run_operation(device, PROBE(&first), OWN));
        assert_calls("r1 b1 a1 d1");
    }
    insitu_sequence *pending;
    assert_ok(insitu_submit_operation(device, PROBE(&second), OWN, &pending));
    assert_calls("r2 b2");
    assert_ok(insitu_sequence_wait(pending, INSITU_FOREVER));
    insitu_sequence_destroy(pending);
    assert_calls("a2 d2");
    assert_words(words, 12);

    first.failing_hook = 'b';
    assert_fails(insitu_submit_operation(device, PROBE(&first), OWN, &pending), INSITU_E_DATA,
                 NULL);
    assert_null(pending);
    assert_calls("r1 b1 d1");
    assert_fails(insitu_run_operation(NULL, PROBE(&first), OWN), INSITU_E_ARGUMENT, "device");
    assert_calls("d1");
}

/* Each run adds one to a table of four words, and copies it out through scratch. */
static struct {
    const uint32_t *contents;
    const uint32_t *update; /* for word 1, before each run */
    insitu_buffer *out;
    insitu_range table;
} counter;

static insitu_status record_counter(void *user, insitu_sequence *sequence)
{
    (void)user;
    insitu_range scratch;
    assert_ok(insitu_sequence_table(sequence, counter.contents, 16, &counter.table));
    assert_ok(insitu_sequence_scratch(sequence, 16, &scratch));
    assert_int_equal(scratch.size, 16);
    assert_ok(record_add_ranges(sequence, scratch, counter.table, 1));
    assert_ok(insitu_record_copy(sequence, counter.table, scratch));
    assert_ok(insitu_record_fill(sequence, scratch, 0xEE));
    return insitu_record_copy(sequence, whole(counter.out), counter.table);
}

static insitu_range counter_word(uint64_t index)
{
    return (insitu_range){counter.table.buffer, counter.table.offset + 4 * index, 4};
}

static insitu_status update_counter(void *user, insitu_sequence *sequence)
{
    (void)user;
    return counter.update ? insitu_sequence_update_table(sequence, counter_word(1), counter.update)
                          : INSITU_OK;
}

static insitu_sequence *new_counter(const uint32_t *contents)
{
    counter.contents = contents;
    counter.update = NULL;
    counter.out = new_words(4, 0);
    insitu_sequence *sequence = new_sequence();
    assert_ok(insitu_record_operation(
        sequence, INSITU_OPERATION(.record = record_counter, .before_run = update_counter)));
    return sequence;
}

static void assert_run_gives(insitu_sequence *sequence, const uint32_t *wanted)
{
    uint32_t got[4];
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_ok(insitu_buffer_download(counter.out, 0, got, sizeof got));
    assert_memory_equal(got, wanted, sizeof got);
}

TEST(a_table_starts_as_zeros_and_keeps_what_runs_write)
{
    /* The second sequence gets memory that the first has used. */
    for (int i = 0; i < 2; i++) {
        insitu_sequence *sequence = new_counter(NULL);
        for (uint32_t run = 1; run <= 10; run++) {
            assert_ok(insitu_sequence_run(sequence, OWN));
            assert_words(counter.out, run);
            if (run == 5)
                assert_ok(insitu_record_fill(sequence, whole(new_words(1, 0)), 0));
        }
        drop(sequence);
    }
}

TEST(updating_a_table_restores_the_rest_of_it)
{
    uint32_t contents[] = {10, 20, 30, 40};
    insitu_sequence *sequence = new_counter(contents);
    memset(contents, 0, sizeof contents);
    for (uint32_t i = 1; i <= 6; i++)
        assert_run_gives(sequence, (uint32_t[]){10 + i, 20 + i, 30 + i, 40 + i});

    start_log(INSITU_LOG_TRACE);
    assert_ok(insitu_sequence_update_table(sequence, counter_word(3), &(uint32_t){400}));
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_int_equal(count_log("alloc", NULL), 0);
    assert_run_gives(sequence, (uint32_t[]){12, 22, 32, 402});
    counter.update = &(uint32_t){200};
    assert_run_gives(sequence, (uint32_t[]){11, 201, 31, 401});

    assert_fails(insitu_sequence_update_table(sequence, counter_word(4), contents),
                 INSITU_E_ARGUMENT, "table");
    assert_fails(insitu_sequence_update_table(sequence, whole(counter.out), contents),
                 INSITU_E_ARGUMENT, "table");
}

static insitu_status ask_for_too_much(void *user, insitu_sequence *sequence)
{
    insitu_range range;
    return insitu_sequence_scratch(sequence, *(uint64_t *)user, &range);
}

TEST(scratch_is_for_record_hooks_and_has_limits)
{
    insitu_sequence *sequence = new_sequence();
    insitu_range range;
    assert_fails(insitu_sequence_scratch(sequence, 16, &range), INSITU_E_STATE, "hook");
    assert_fails(insitu_sequence_table(sequence, NULL, 16, &range), INSITU_E_STATE, "hook");
    uint64_t size = UINT64_MAX - 5;
    assert_fails(insitu_run_operation(
                     device, INSITU_OPERATION(.user = &size, .record = ask_for_too_much), OWN),
                 INSITU_E_MEMORY, NULL);
}
