/* Reports of operations and steps, with and without timestamps. */
#include "fixture.h"

static insitu_operation_report report_of(const insitu_sequence *sequence, size_t operation)
{
    insitu_operation_report report = {.struct_size = sizeof report};
    assert_ok(insitu_sequence_report(sequence, operation, &report));
    return report;
}

static insitu_step_report step_of(const insitu_sequence *sequence, size_t operation, size_t step)
{
    insitu_step_report report = {.struct_size = sizeof report};
    assert_ok(insitu_sequence_step_report(sequence, operation, step, &report));
    return report;
}

static insitu_status record_round_trip(void *pinned, insitu_sequence *sequence)
{
    insitu_range a;
    insitu_range b;
    assert_ok(insitu_sequence_scratch(sequence, 1024, &a));
    assert_ok(insitu_sequence_table(sequence, NULL, 1024, &b));
    assert_ok(insitu_record_fill(sequence, a, 0));
    assert_ok(insitu_record_copy(sequence, a, (insitu_range){pinned, 0, 100}));
    assert_ok(record_add_ranges(sequence, a, a, 1));
    assert_ok(insitu_record_copy(sequence, b, a));
    b.size = 60;
    return insitu_record_copy(sequence, whole(pinned), b);
}

TEST(a_report_lists_each_step_with_its_size)
{
    char name[] = "round trip";
    insitu_sequence *sequence = new_sequence();
    assert_ok(insitu_record_operation(
        sequence, INSITU_OPERATION(.name = name, .record = record_round_trip,
                                   .user = new_noise(INSITU_MEMORY_PINNED, 100, 1))));
    name[0] = '\0';
    assert_ok(insitu_sequence_run(sequence, OWN));

    insitu_operation_report report = report_of(sequence, 0);
    assert_string_equal(report.name, "round trip");
    assert_int_equal(report.step_count, 5);
    assert_int_equal(report.launch_count, 1);
    assert_int_equal(report.uploaded_bytes, on_gpu ? 100 : 0);
    assert_int_equal(report.downloaded_bytes, on_gpu ? 60 : 0);
    assert_int_equal(report.scratch_bytes, 2048);
    assert_int_equal(report.start_ns | report.end_ns, 0);

    const insitu_step_report wanted[] = {
        {0, INSITU_STEP_FILL, "fill", 1024},
        {0, on_gpu ? INSITU_STEP_UPLOAD : INSITU_STEP_COPY, on_gpu ? "upload" : "copy", 100},
        {0, INSITU_STEP_LAUNCH, "test_add", 1024 / 4 / GROUP_SIZE},
        {0, INSITU_STEP_COPY, "copy", 1024},
        {0, on_gpu ? INSITU_STEP_DOWNLOAD : INSITU_STEP_COPY, on_gpu ? "download" : "copy", 60},
    };
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        insitu_step_report step = step_of(sequence, 0, i);
        assert_int_equal(step.kind, wanted[i].kind);
        assert_string_equal(step.name, wanted[i].name);
        assert_int_equal(step.size, wanted[i].size);
        assert_int_equal(step.start_ns | step.end_ns, 0);
    }
    insitu_step_report step = {.struct_size = sizeof step};
    assert_fails(insitu_sequence_report(sequence, 1, &report), INSITU_E_ARGUMENT, "operation");
    assert_fails(insitu_sequence_step_report(sequence, 0, 5, &step), INSITU_E_ARGUMENT, "step");
}

TEST(timestamps_cover_hundreds_of_operations)
{
    enum {
        OPERATIONS = 600,
        GATED = 2
    };
    insitu_buffer *words = new_words(1, 0);
    insitu_sequence *sequence = new_sequence_with(INSITU_SEQUENCE(.timestamps = true));
    for (int i = 0; i < OPERATIONS; i++) {
        assert_ok(i == GATED ? record_gate(sequence) : record_add(sequence, words, words, 1));
        if (i == 1)
            assert_ok(insitu_sequence_run(sequence, OWN)); /* so the timestamps have to grow */
    }
    assert_int_equal(report_of(sequence, OPERATIONS - 1).end_ns, 0);
    open_gate();
    for (int i = 0; i < 4; i++)
        assert_ok(insitu_sequence_run(sequence, OWN));

    close_gate();
    uint64_t start = now_ns();
    open_gate_soon();
    assert_ok(insitu_sequence_run(sequence, OWN));
    uint64_t elapsed = now_ns() - start;
    assert_words(words, 2 + 5 * (OPERATIONS - 1));

    uint64_t previous_end = 0;
    for (size_t i = 0; i < OPERATIONS; i++) {
        insitu_operation_report report = report_of(sequence, i);
        insitu_step_report step = step_of(sequence, i, 0);
        assert_in_range(report.start_ns, previous_end, report.end_ns);
        assert_int_equal(step.start_ns, report.start_ns);
        assert_int_equal(step.end_ns, report.end_ns);
        previous_end = report.end_ns;
    }
    /* A hundredth more, for a GPU's clock that is not the host's. */
    assert_in_range(previous_end, report_of(sequence, GATED).end_ns + 1, elapsed + elapsed / 100);
}

TEST(timestamps_are_nanoseconds_and_not_for_a_running_sequence)
{
    insitu_buffer *words = new_words(1, 0);
    insitu_sequence *sequence = new_sequence_with(INSITU_SEQUENCE(.timestamps = true));

    assert_ok(record_add(sequence, words, words, 1));
    assert_ok(record_gate(sequence));
    assert_ok(insitu_record_operation(sequence, INSITU_OPERATION(.name = "empty")));
    assert_ok(insitu_sequence_submit(sequence, OWN));
    assert_fails(insitu_sequence_wait(sequence, 200 * MILLISECOND), INSITU_E_TIMEOUT, NULL);
    open_gate();
    assert_ok(insitu_sequence_wait(sequence, INSITU_FOREVER));
    insitu_operation_report gate = report_of(sequence, 1);
    assert_true(gate.end_ns - gate.start_ns > 10 * MILLISECOND);
    assert_int_equal(report_of(sequence, 2).start_ns, report_of(sequence, 2).end_ns);

    close_gate();
    assert_ok(insitu_sequence_submit(sequence, OWN));
    assert_fails(insitu_sequence_report(sequence, 1, &gate), INSITU_E_STATE, "running");
}
