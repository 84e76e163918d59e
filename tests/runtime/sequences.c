/* A sequence's states, waits, dependencies and lifetime. */
#include "fixture.h"

static insitu_sequence *new_gated_add(insitu_buffer *to, insitu_buffer *from, uint32_t amount)
{
    insitu_sequence *sequence = new_sequence();
    assert_ok(record_gate(sequence));
    assert_ok(record_add(sequence, to, from, amount));
    assert_ok(insitu_sequence_end(sequence));
    return sequence;
}

TEST(an_idle_sequence_is_harmless)
{
    insitu_sequence *sequence = new_sequence();
    bool finished = false;
    assert_ptr_equal(insitu_sequence_device(sequence), device);
    assert_true(insitu_sequence_is_usable(sequence));
    assert_false(insitu_sequence_is_recording(sequence));
    assert_false(insitu_sequence_is_running(sequence));
    assert_ok(insitu_sequence_wait(sequence, 0));
    assert_ok(insitu_sequence_wait(sequence, INSITU_FOREVER));
    assert_ok(insitu_sequence_poll(sequence, &finished));
    assert_true(finished);
    assert_ok(insitu_sequence_end(sequence));
    assert_ok(insitu_sequence_rerecord(sequence));
    assert_ok(insitu_sequence_clear(sequence));
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_ok(insitu_sequence_submit(sequence, OWN));
    assert_ok(insitu_sequence_wait(sequence, INSITU_FOREVER));
    assert_int_equal(insitu_sequence_operation_count(sequence), 0);
}

TEST(record_implies_begin_and_submit_implies_end)
{
    insitu_buffer *words = new_words(100, 0);
    insitu_sequence *sequence = new_sequence();
    assert_ok(record_add(sequence, words, words, 1));
    assert_true(insitu_sequence_is_recording(sequence));
    assert_words(words, 0);
    assert_ok(insitu_sequence_submit(sequence, OWN));
    assert_false(insitu_sequence_is_recording(sequence));
    assert_ok(insitu_sequence_wait(sequence, INSITU_FOREVER));
    assert_words(words, 1);

    for (int i = 0; i < 2; i++) {
        assert_ok(insitu_sequence_begin(sequence));
        assert_true(insitu_sequence_is_recording(sequence));
    }
    assert_ok(record_add(sequence, words, words, 10));
    for (int i = 0; i < 2; i++) {
        assert_ok(insitu_sequence_end(sequence));
        assert_false(insitu_sequence_is_recording(sequence));
    }
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_words(words, 12);
}

TEST(each_operation_sees_what_the_ones_before_it_wrote)
{
    insitu_buffer *a = new_words(3001, 0);
    insitu_buffer *b = new_words(3001, 0);
    insitu_sequence *sequence = new_sequence();
    assert_ok(insitu_record_fill(sequence, whole(a), 1));
    for (int i = 0; i < 10; i++) {
        assert_ok(record_add(sequence, b, a, 3));
        assert_ok(insitu_record_copy(sequence, whole(a), whole(b)));
    }
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_words(a, 0x01010101 + 30);
}

TEST(a_wait_that_times_out_can_be_repeated)
{
    insitu_buffer *words = new_words(1, 0);
    insitu_sequence *sequence = new_gated_add(words, words, 1);
    assert_ok(insitu_sequence_submit(sequence, OWN));
    for (uint64_t timeout = 0; timeout <= 10 * MILLISECOND; timeout += 5 * MILLISECOND) {
        uint64_t start = now_ns();
        assert_fails(insitu_sequence_wait(sequence, timeout), INSITU_E_TIMEOUT, "running");
        assert_true(now_ns() - start >= timeout);
        bool finished = true;
        assert_ok(insitu_sequence_poll(sequence, &finished));
        assert_false(finished);
        assert_true(insitu_sequence_is_running(sequence));
    }
    open_gate_soon();
    assert_ok(insitu_sequence_wait(sequence, INSITU_FOREVER - 1)); /* a deadline that overflows */
    assert_false(insitu_sequence_is_running(sequence));
    assert_words(words, 1);
}

TEST(polling_alone_finishes_a_run)
{
    reopen_device(INSITU_DEVICE(.threads = 1));
    insitu_buffer *words = new_words(500, 0);
    insitu_sequence *sequence = new_gated_add(words, words, 1);
    assert_ok(insitu_sequence_submit(sequence, OWN));
    open_gate();
    bool finished = false;
    for (int i = 0; i < 4000 && !finished; i++) {
        assert_true(insitu_sequence_is_running(sequence));
        sleep_ns(MILLISECOND);
        assert_ok(insitu_sequence_poll(sequence, &finished));
    }
    assert_false(insitu_sequence_is_running(sequence));
    assert_words(words, 1);
}

TEST(a_running_sequence_refuses_changes)
{
    insitu_buffer *words = new_words(1, 0);
    insitu_buffer *other = new_words(1, 0);
    insitu_sequence *earlier = new_sequence();
    insitu_sequence *sequence = new_gated_add(words, words, 1);
    assert_ok(insitu_sequence_submit(sequence, OWN));
    /* The second time the work has ended, but no wait has seen that. */
    for (int i = 0; i < 2; i++) {
        assert_fails(insitu_sequence_submit(sequence, OWN), INSITU_E_STATE, "running");
        assert_fails(insitu_sequence_run(sequence, OWN), INSITU_E_STATE, "running");
        assert_fails(insitu_sequence_begin(sequence), INSITU_E_STATE, "running");
        assert_fails(record_add(sequence, words, words, 1), INSITU_E_STATE, "running");
        assert_fails(insitu_record_fill(sequence, whole(words), 1), INSITU_E_STATE, "running");
        assert_fails(insitu_sequence_clear(sequence), INSITU_E_STATE, "running");
        assert_fails(insitu_sequence_rerecord(sequence), INSITU_E_STATE, "running");
        assert_fails(insitu_sequence_rebind(sequence, words, other), INSITU_E_STATE, "running");
        assert_fails(insitu_sequence_after(sequence, earlier), INSITU_E_STATE, "running");
        open_gate();
        sleep_ns(10 * MILLISECOND);
    }
    assert_ok(insitu_sequence_wait(sequence, INSITU_FOREVER));
    assert_words(words, 1);
    assert_words(other, 0);
}

TEST(clear_drops_the_operations_and_their_buffers)
{
    static atomic_int releases;
    insitu_buffer *from = new_watched_words(8, 5, &releases);
    insitu_buffer *to = new_words(8, 0);
    insitu_sequence *sequence = new_sequence();
    for (int i = 0; i < 5; i++)
        assert_ok(record_add(sequence, to, from, 1));
    drop(from);
    for (int i = 0; i < 5; i++)
        assert_ok(insitu_sequence_run(sequence, OWN));
    assert_int_equal(releases, 0);
    assert_ok(insitu_sequence_clear(sequence));
    assert_int_equal(releases, 1);
    assert_int_equal(insitu_sequence_operation_count(sequence), 0);

    set_words(to, 100);
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_ok(record_add(sequence, to, to, 2));
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_words(to, 102);
}

TEST(destroying_a_running_sequence_or_its_buffer_is_safe)
{
    static atomic_int releases;
    insitu_buffer *from = new_watched_words(1000, 41, &releases);
    insitu_buffer *to = new_words(1000, 0);
    insitu_sequence *sequence = new_gated_add(to, from, 1);
    assert_ok(insitu_sequence_submit(sequence, OWN));
    drop(from);
    assert_int_equal(releases, 0);
    open_gate_soon();
    drop(sequence);
    assert_true(gate_is_open());
    assert_int_equal(releases, 1);
    assert_words(to, 42);
}

TEST(sequences_run_side_by_side)
{
    insitu_buffer *slow_words = new_words(1, 0);
    insitu_buffer *words = new_words(1000, 0);
    insitu_sequence *slow = new_gated_add(slow_words, slow_words, 1);
    insitu_sequence *quick = new_sequence();
    assert_ok(record_add(quick, words, words, 1));
    assert_ok(insitu_sequence_run(quick, OWN));
    assert_words(words, 1);

    assert_ok(insitu_sequence_submit(slow, OWN));
    assert_ok(insitu_sequence_submit(quick, OWN));
    assert_ok(insitu_sequence_wait(quick, INSITU_FOREVER));
    assert_words(words, 2);
    assert_fails(insitu_sequence_wait(slow, 0), INSITU_E_TIMEOUT, NULL);
}

TEST(a_sequence_waits_for_several_others_on_the_device)
{
    insitu_buffer *parts[] = {new_words(1, 0), new_words(1, 0)};
    insitu_buffer *sum = new_words(1, 0);
    insitu_sequence *slow = new_gated_add(parts[0], parts[0], 100);
    insitu_sequence *quick = new_sequence();
    insitu_sequence *last = new_sequence();
    assert_ok(record_add(quick, parts[1], parts[1], 1));
    assert_ok(record_weigh_slots(last, sum, parts, 2));
    assert_ok(insitu_sequence_end(quick));
    assert_ok(insitu_sequence_end(last));

    for (uint32_t round = 1; round <= 2; round++) {
        close_gate();
        assert_ok(insitu_sequence_submit(slow, OWN));
        assert_ok(insitu_sequence_submit(quick, OWN));
        assert_ok(insitu_sequence_after(last, slow));
        assert_ok(insitu_sequence_after(last, quick));
        assert_ok(insitu_sequence_submit(last, OWN));
        assert_fails(insitu_sequence_wait(last, 10 * MILLISECOND), INSITU_E_TIMEOUT, NULL);
        open_gate();
        assert_ok(insitu_sequence_wait(last, INSITU_FOREVER));
        assert_words(sum, 102 * round);
        assert_ok(insitu_sequence_wait(slow, INSITU_FOREVER));
        assert_ok(insitu_sequence_wait(quick, INSITU_FOREVER));
    }

    /* A dependency holds for one run only. */
    close_gate();
    assert_ok(insitu_sequence_submit(slow, OWN));
    assert_ok(insitu_sequence_run(last, OWN));
    assert_words(sum, 204);
}

TEST(a_dependency_is_on_the_run_and_not_on_the_sequence)
{
    insitu_buffer *first = new_words(1, 0);
    insitu_buffer *second = new_words(1, 0);
    insitu_sequence *earlier = new_gated_add(first, first, 1);
    insitu_sequence *later = new_sequence();
    assert_ok(record_add(later, second, second, 1));
    assert_ok(insitu_sequence_after(later, earlier)); /* which has never run */
    assert_ok(insitu_sequence_run(later, OWN));

    assert_ok(insitu_sequence_submit(earlier, OWN));
    assert_ok(insitu_sequence_after(later, earlier));
    open_gate();
    assert_ok(insitu_sequence_wait(earlier, INSITU_FOREVER));
    close_gate();
    assert_ok(insitu_sequence_submit(earlier, OWN));
    assert_ok(insitu_sequence_run(later, OWN));

    assert_ok(insitu_sequence_after(later, earlier));
    open_gate();
    drop(earlier);
    assert_ok(insitu_sequence_run(later, OWN));
    assert_words(second, 3);
}

TEST(a_chain_of_dependencies_passes_through_an_empty_sequence)
{
    reopen_device(INSITU_DEVICE(.threads = 1));
    insitu_buffer *first = new_words(1, 0);
    insitu_buffer *last = new_words(1, 0);
    insitu_sequence *chain[] = {new_gated_add(first, first, 1), new_sequence(), new_sequence()};
    assert_ok(record_add(chain[2], last, first, 10));
    assert_ok(insitu_sequence_submit(chain[0], OWN));
    assert_ok(insitu_sequence_after(chain[1], chain[0]));
    assert_ok(insitu_sequence_submit(chain[1], OWN));
    assert_ok(insitu_sequence_after(chain[2], chain[1]));
    open_gate_soon();
    assert_ok(insitu_sequence_run(chain[2], OWN));
    assert_words(last, 11);
}

TEST(wrong_arguments_to_a_sequence_are_refused)
{
    insitu_sequence *sequence = new_sequence();
    insitu_sequence *made = sequence;
    assert_fails(insitu_sequence_create(NULL, NULL, &made), INSITU_E_ARGUMENT, "device");
    assert_null(made);
    assert_fails(insitu_sequence_create(device, NULL, NULL), INSITU_E_ARGUMENT, "sequence");
    assert_fails(insitu_sequence_begin(NULL), INSITU_E_ARGUMENT, "sequence");
    assert_fails(insitu_sequence_end(NULL), INSITU_E_ARGUMENT, "sequence");
    assert_fails(insitu_sequence_clear(NULL), INSITU_E_ARGUMENT, "sequence");
    assert_fails(insitu_sequence_submit(NULL, OWN), INSITU_E_ARGUMENT, "sequence");
    assert_fails(insitu_sequence_wait(NULL, 0), INSITU_E_ARGUMENT, "sequence");
    assert_fails(insitu_sequence_poll(sequence, NULL), INSITU_E_ARGUMENT, "finished");
    assert_fails(insitu_sequence_after(sequence, NULL), INSITU_E_ARGUMENT, "earlier");
    assert_fails(insitu_record_fill(NULL, whole(new_words(1, 0)), 0), INSITU_E_ARGUMENT, "NULL");
    assert_fails(insitu_sequence_submit(sequence, (insitu_stream){99, NULL}), INSITU_E_ARGUMENT,
                 "stream");
    if (!on_gpu)
        assert_fails(insitu_sequence_submit(sequence, INSITU_CUDA_STREAM(0)), INSITU_E_ARGUMENT,
                     "stream");
    assert_false(insitu_sequence_is_running(sequence));
}
