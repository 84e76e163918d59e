/* Recording once and running many times, with new contents or other buffers. A GPU replays a long
 * sequence as a graph and a short one step by step, so each case tries both. */
#include "fixture.h"

enum {
    SHORT = 1,
    LONG = 6,
    MANY_RUNS = 20 /* enough for a graph to be rebuilt after a rebinding */
};

static insitu_sequence *new_chain(insitu_buffer *to, insitu_buffer *from, uint32_t steps)
{
    insitu_sequence *sequence = new_sequence();
    for (uint32_t i = 0; i < steps; i++)
        assert_ok(record_add(sequence, to, i ? to : from, 1));
    return sequence;
}

static void run_many_times(insitu_sequence *sequence)
{
    for (int i = 0; i < MANY_RUNS; i++)
        assert_ok(insitu_sequence_run(sequence, OWN));
}

TEST(a_replay_sees_new_contents_and_appended_operations)
{
    for (uint32_t steps = SHORT; steps <= LONG; steps++) {
        insitu_buffer *from = new_words(70, 0);
        insitu_buffer *to = new_words(70, 0);
        insitu_sequence *sequence = new_chain(to, from, steps);
        for (uint32_t i = 0; i < MANY_RUNS; i++) {
            set_words(from, 100 * i);
            assert_ok(insitu_sequence_run(sequence, OWN));
            assert_words(to, 100 * i + steps);
        }
        set_words(from, 0);
        assert_ok(record_add(sequence, to, to, 50));
        run_many_times(sequence);
        assert_words(to, steps + 50);
    }
}

TEST(rebinding_works_after_many_replays)
{
    for (uint32_t steps = SHORT; steps <= LONG; steps += LONG - SHORT) {
        insitu_buffer *from[] = {new_words(70, 100), new_words(70, 200)};
        insitu_buffer *to[] = {new_words(70, 0), new_words(70, 0)};
        insitu_sequence *sequence = new_chain(to[0], from[0], steps);
        for (uint32_t now = 1, round = 0; round < 6; round++, now ^= 1) {
            if (round % 3 != 1)
                run_many_times(sequence);
            set_words(to[0], 0);
            set_words(to[1], 0);
            assert_ok(insitu_sequence_rebind(sequence, from[!now], from[now]));
            assert_ok(insitu_sequence_rebind(sequence, to[!now], to[now]));
            assert_ok(insitu_sequence_run(sequence, OWN));
            assert_words(to[now], 100 * (now + 1) + steps);
            assert_words(to[!now], 0);
        }
    }
}

TEST(rebinding_reaches_every_slot)
{
    static const uint32_t counts[] = {1, INSITU_INLINE_SLOTS, INSITU_INLINE_SLOTS + 1, 40};
    for (size_t c = 0; c < 2 * COUNT_OF(counts); c++) {
        uint32_t count = counts[c / 2];
        insitu_buffer *words[40];
        uint32_t wanted = 0;
        for (uint32_t i = 0; i < count; i++) {
            words[i] = new_words(1, 1);
            wanted += i + 1;
        }
        insitu_buffer *sum = new_words(1, 0);
        insitu_sequence *sequence = new_chain(sum, sum, c % 2 ? LONG : 0);
        assert_ok(record_weigh_slots(sequence, sum, words, count));
        run_many_times(sequence);
        assert_words(sum, wanted);
        for (uint32_t i = 0; i < count; i++) {
            assert_ok(insitu_sequence_rebind(sequence, words[i], new_words(1, 3)));
            drop(words[i]);
            wanted += 2 * (i + 1);
            assert_ok(insitu_sequence_run(sequence, OWN));
            assert_words(sum, wanted);
        }
        run_many_times(sequence);
        assert_words(sum, wanted);
    }
}

TEST(rebinding_moves_the_references)
{
    static atomic_int releases[2];
    insitu_buffer *from = new_watched_words(4, 10, &releases[0]);
    insitu_buffer *replacement = new_watched_words(4, 20, &releases[1]);
    insitu_buffer *to = new_words(4, 0);
    insitu_sequence *sequence = new_chain(to, from, LONG);
    run_many_times(sequence);
    assert_ok(insitu_sequence_rebind(sequence, from, from));
    assert_ok(insitu_sequence_rebind(sequence, from, replacement));
    drop(from);
    drop(replacement);
    assert_int_equal(releases[0], 1);
    assert_int_equal(releases[1], 0);
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_words(to, 20 + LONG);
    drop(sequence);
    assert_int_equal(releases[1], 1);
}

TEST(two_buffers_in_use_can_be_swapped)
{
    insitu_buffer *a = new_words(10, 0);
    insitu_buffer *b = new_words(10, 0);
    insitu_sequence *sequence = new_chain(b, a, SHORT);
    for (int i = 0; i < 6; i++) {
        assert_ok(insitu_sequence_run(sequence, OWN));
        assert_ok(insitu_sequence_rebind_many(sequence, (insitu_buffer *[]){a, b},
                                              (insitu_buffer *[]){b, a}, 2));
    }
    assert_words(a, 6);
    assert_words(b, 5);
}

TEST(a_replacement_needs_only_the_bytes_in_use)
{
    insitu_buffer *from = new_words(100, 1);
    insitu_buffer *to = new_words(4, 0);
    insitu_sequence *sequence = new_sequence();
    assert_ok(insitu_record_copy(sequence, whole(to), (insitu_range){from, 24, 16}));
    assert_fails(insitu_sequence_rebind(sequence, from, new_words(9, 2)), INSITU_E_ARGUMENT,
                 "too small");
    assert_ok(insitu_sequence_rebind(sequence, from, new_words(10, 3)));
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_words(to, 3);
}

TEST(a_refused_rebinding_changes_nothing)
{
    insitu_buffer *from = new_words(10, 1);
    insitu_buffer *to = new_words(10, 0);
    insitu_buffer *good = new_words(10, 7);
    insitu_sequence *sequence = new_chain(to, from, SHORT);
    assert_fails(insitu_sequence_rebind(sequence, good, from), INSITU_E_ARGUMENT, NULL);
    assert_fails(insitu_sequence_rebind(sequence, from, NULL), INSITU_E_ARGUMENT, NULL);
    assert_fails(insitu_sequence_rebind(sequence, NULL, good), INSITU_E_ARGUMENT, NULL);
    assert_fails(insitu_sequence_rebind_many(sequence, (insitu_buffer *[]){from, to},
                                             (insitu_buffer *[]){good, new_words(9, 0)}, 2),
                 INSITU_E_ARGUMENT, NULL);
    if (on_gpu)
        assert_fails(insitu_sequence_rebind(sequence, from, new_buffer(INSITU_MEMORY_HOST, 40)),
                     INSITU_E_ARGUMENT, "memory");
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_words(to, 2);
}

TEST(a_replay_reads_and_writes_host_memory_anew)
{
    for (insitu_memory memory = INSITU_MEMORY_PINNED; memory <= INSITU_MEMORY_HOST; memory++) {
        insitu_buffer *from = new_buffer(memory, 400);
        insitu_buffer *to = new_buffer(memory, 400);
        insitu_buffer *words = new_words(100, 0);
        insitu_sequence *sequence = new_sequence();
        assert_ok(insitu_record_copy(sequence, whole(words), whole(from)));
        for (int i = 0; i < LONG; i++)
            assert_ok(record_add(sequence, words, words, 1));
        assert_ok(insitu_record_copy(sequence, whole(to), whole(words)));
        for (uint32_t i = 0; i < MANY_RUNS; i++) {
            set_words(from, 100 * i);
            assert_ok(insitu_sequence_run(sequence, OWN));
            assert_words(to, 100 * i + LONG);
        }
    }
}

TEST(a_sequence_that_overflowed_its_output_can_run_again_with_another)
{
    insitu_view noise = new_image(64, 64, 1);
    insitu_buffer *flat = new_words(64 * 64 * 3 / 4, 0);
    insitu_output *outputs[] = {new_output(1024, 1), new_output(1024, 1)};
    insitu_sequence *sequence = new_sequence();
    assert_ok(insitu_record_fill(sequence, whole(flat), 0));
    assert_ok(insitu_record_jpeg(sequence, &noise, 1, NULL, outputs[0]));
    assert_fails(insitu_sequence_run(sequence, OWN), INSITU_E_CAPACITY,
                 "operation 1 (jpeg): item 0");

    insitu_buffer *const bound[] = {noise.buffer, insitu_output_data(outputs[0]),
                                    insitu_output_results(outputs[0])};
    insitu_buffer *const replacements[] = {flat, insitu_output_data(outputs[1]),
                                           insitu_output_results(outputs[1])};
    assert_ok(insitu_sequence_rebind_many(sequence, bound, replacements, COUNT_OF(bound)));
    assert_ok(insitu_sequence_run(sequence, OWN));
    uint8_t bytes[1024];
    size_t length;
    assert_fails(insitu_output_read(outputs[0], 0, bytes, sizeof bytes, &length), INSITU_E_CAPACITY,
                 NULL);
    assert_ok(insitu_output_read(outputs[1], 0, bytes, sizeof bytes, &length));
    assert_memory_equal(bytes + length - 2, "\xFF\xD9", 2);
}

TEST(a_replay_neither_allocates_nor_waits)
{
    insitu_buffer *words[12];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = new_words(1, 1);
    insitu_buffer *spare = new_words(1, 2);
    insitu_view images[] = {new_image(40, 24, 1), new_image(40, 24, 2)};
    insitu_output *output = new_output(8192, 1);
    insitu_sequence *sequence = new_sequence();
    assert_ok(record_gate(sequence));
    assert_ok(record_weigh_slots(sequence, new_words(1, 0), words, COUNT_OF(words)));
    assert_ok(insitu_record_jpeg(sequence, &images[0], 1, NULL, output));
    assert_ok(insitu_sequence_end(sequence));

    for (int i = 0; i < MANY_RUNS; i++) {
        close_gate();
        start_log(INSITU_LOG_TRACE);
        if (i == MANY_RUNS / 2) {
            assert_ok(insitu_sequence_rebind(sequence, words[11], spare));
            assert_ok(insitu_sequence_rebind(sequence, images[0].buffer, images[1].buffer));
        }
        assert_ok(insitu_sequence_submit(sequence, OWN));
        assert_int_equal(count_log("wait", NULL), 0);
        open_gate();
        assert_ok(insitu_sequence_wait(sequence, INSITU_FOREVER));
        assert_int_equal(count_log("alloc", NULL), 0);
        assert_int_equal(count_log("launch", "test_weigh_slots"), 1);
        assert_true(holds_jpeg_of(output, 40, 24, i < MANY_RUNS / 2 ? 1 : 2));
    }
}
