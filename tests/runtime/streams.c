/* Work on the caller's CUDA streams and in the caller's graphs. */
#include "cuda_sim/client.h"
#include "fixture.h"

#include <pthread.h>

enum {
    WIDTH = 72,
    HEIGHT = 40,
    CAPACITY = 1 << 14
};

static CUcontext context;
static CUstream capturing_stream;

static CUstream new_stream(unsigned flags)
{
    CUstream stream;
    assert_cu(cu.stream_create(&stream, flags));
    return stream;
}

static CUdeviceptr address_of(const insitu_buffer *buffer)
{
    return insitu_buffer_device_address(buffer);
}

static void queue_copy(insitu_buffer *to, insitu_buffer *from, CUstream stream)
{
    assert_cu(cu.copy(address_of(to), address_of(from), insitu_buffer_size(from), stream));
}

static insitu_sequence *new_gate(void)
{
    insitu_sequence *gate = new_sequence();
    assert_ok(record_gate(gate));
    assert_ok(insitu_sequence_end(gate));
    return gate;
}

static void for_each_kind_of_stream(void (*check)(CUstream stream))
{
    CUstream streams[] = {new_stream(CU_STREAM_NON_BLOCKING), new_stream(CU_STREAM_DEFAULT), NULL,
                          CU_STREAM_LEGACY, CU_STREAM_PER_THREAD};
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        check(streams[i]);
    assert_cu(cu.stream_destroy(streams[0]));
    assert_cu(cu.stream_destroy(streams[1]));
}

static void check_stream_order(CUstream stream)
{
    insitu_buffer *source = new_words(100, 0);
    insitu_buffer *words = new_words(100, 0);
    insitu_buffer *result = new_words(100, 0);
    insitu_sequence *gate = new_gate();
    insitu_sequence *sequence = new_sequence();
    for (int i = 0; i < 5; i++)
        assert_ok(record_add(sequence, words, words, 1));
    assert_ok(insitu_sequence_end(sequence));

    for (uint32_t round = 0; round < 3; round++) {
        set_words(source, 100 * round);
        close_gate();
        assert_ok(insitu_sequence_submit(gate, INSITU_CUDA_STREAM(stream)));
        queue_copy(words, source, stream);
        assert_ok(insitu_sequence_submit(sequence, INSITU_CUDA_STREAM(stream)));
        queue_copy(result, words, stream);
        assert_fails(insitu_sequence_wait(sequence, MILLISECOND), INSITU_E_TIMEOUT, NULL);
        open_gate();
        assert_cu(cu.stream_synchronize(stream));
        assert_words(result, 100 * round + 5);
        assert_ok(insitu_sequence_wait(sequence, 0));
        assert_ok(insitu_sequence_wait(gate, 0));
    }
}

TEST(a_run_takes_its_place_in_the_callers_stream)
{
    for_each_kind_of_stream(check_stream_order);
}

static void check_input_being_written(CUstream stream)
{
    insitu_view source = new_image(WIDTH, HEIGHT, 1);
    insitu_view image = new_image(WIDTH, HEIGHT, 2);
    insitu_output *output = new_output(CAPACITY, 1);
    insitu_sequence *gate = new_gate();
    assert_ok(insitu_run_jpeg(device, &image, 1, NULL, output, INSITU_CUDA_STREAM(stream)));

    close_gate();
    assert_ok(insitu_sequence_submit(gate, INSITU_CUDA_STREAM(stream)));
    queue_copy(image.buffer, source.buffer, stream);
    assert_ok(
        insitu_submit_jpeg(device, &image, 1, NULL, output, INSITU_CUDA_STREAM(stream), NULL));
    open_gate_soon();
    assert_ok(insitu_device_wait(device));
    assert_true(holds_jpeg_of(output, WIDTH, HEIGHT, 1));
}

TEST(input_still_being_written_on_the_stream_is_encoded_correctly)
{
    for_each_kind_of_stream(check_input_being_written);
}

TEST(queued_calls_on_one_stream_do_not_share_their_tables)
{
    enum {
        CALLS = 5
    };
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    insitu_view images[CALLS];
    insitu_output *outputs[CALLS];
    for (int i = 0; i < CALLS; i++) {
        images[i] = new_image(WIDTH, HEIGHT, i);
        outputs[i] = new_output(CAPACITY, 1);
    }
    assert_ok(insitu_run_jpeg(device, &images[1], 1, NULL, outputs[0], OWN));
    assert_ok(insitu_sequence_submit(new_gate(), INSITU_CUDA_STREAM(stream)));
    open_gate_soon();
    for (int i = 0; i < CALLS; i++)
        assert_ok(insitu_submit_jpeg(device, &images[i], 1, NULL, outputs[i],
                                     INSITU_CUDA_STREAM(stream), NULL));
    assert_cu(cu.stream_destroy(stream)); /* CUDA lets its work finish */
    assert_ok(insitu_device_wait(device));
    for (int i = 0; i < CALLS; i++)
        assert_true(holds_jpeg_of(outputs[i], WIDTH, HEIGHT, i));
}

TEST(a_wait_covers_the_run_and_not_what_follows_it_on_the_stream)
{
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    insitu_buffer *words = new_words(1, 0);
    insitu_sequence *gate = new_gate();
    insitu_sequence *sequence = new_sequence();
    assert_ok(record_add(sequence, words, words, 1));
    assert_ok(insitu_sequence_submit(sequence, INSITU_CUDA_STREAM(stream)));
    assert_ok(insitu_sequence_submit(gate, INSITU_CUDA_STREAM(stream)));
    assert_ok(insitu_sequence_wait(sequence, INSITU_FOREVER));
    assert_int_equal(cu.stream_query(stream), CUDA_ERROR_NOT_READY);
    assert_cu(cu.stream_destroy(stream));
}

TEST(the_own_stream_does_not_wait_for_the_legacy_stream)
{
    insitu_buffer *words = new_words(1, 0);
    insitu_sequence *sequence = new_sequence();
    assert_ok(record_add(sequence, words, words, 1));
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_words(words, 1);
    assert_ok(insitu_sequence_submit(new_gate(), INSITU_CUDA_STREAM(0)));
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_words(words, 2);
    assert_int_equal(cu.stream_query(NULL), CUDA_ERROR_NOT_READY);
}

static void check_context_is_kept(CUcontext wanted)
{
    CUcontext current;
    insitu_buffer *buffer;
    reopen_device(NULL);
    insitu_view image = new_image(WIDTH, HEIGHT, 1);
    insitu_output *output = new_output(CAPACITY, 1);
    assert_ok(insitu_run_jpeg(device, &image, 1, NULL, output, INSITU_CUDA_STREAM(0)));
    assert_true(holds_jpeg_of(output, WIDTH, HEIGHT, 1));
    assert_fails(insitu_buffer_create(device, INSITU_MEMORY_DEVICE, UINT64_C(1) << 44, &buffer),
                 INSITU_E_MEMORY, NULL);
    insitu_device_trim(device);
    close_device();
    assert_cu(cu.context_current(&current));
    assert_ptr_equal(current, wanted);
}

TEST(the_callers_context_and_capture_mode_are_left_as_they_were)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
    assert_cu(cu.exchange_capture_mode(&mode));
    check_context_is_kept(context);
    assert_cu(cu.exchange_capture_mode(&mode));
    assert_int_equal(mode, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);

    assert_cu(cu.context_pop(NULL));
    check_context_is_kept(NULL);
    CUcontext other;
    if (cu.context_retain(&other, 1) == CUDA_SUCCESS) {
        assert_cu(cu.context_push(other));
        check_context_is_kept(other);
        assert_cu(cu.context_pop(NULL));
        assert_cu(cu.context_release(1));
    }
    assert_cu(cu.context_push(context));
}

/* Global mode, the strictest, is what PyTorch uses. */
static CUstream begin_capture(void)
{
    /* A capture that a failed test left open would fail the later ones too. */
    CUgraph abandoned;
    if (capturing_stream)
        cu.capture_end(capturing_stream, &abandoned);
    capturing_stream = new_stream(CU_STREAM_NON_BLOCKING);
    assert_cu(cu.capture_begin(capturing_stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    return capturing_stream;
}

static CUgraphExec end_capture(CUstream stream)
{
    CUgraph graph;
    CUgraphExec exec;
    capturing_stream = NULL;
    assert_cu(cu.capture_end(stream, &graph));
    assert_cu(cu.graph_instantiate(&exec, graph, 0));
    assert_cu(cu.graph_destroy(graph));
    assert_cu(cu.stream_destroy(stream));
    return exec;
}

static CUgraphExec capture(insitu_sequence *sequence)
{
    CUstream stream = begin_capture();
    assert_ok(insitu_sequence_submit(sequence, INSITU_CUDA_STREAM(stream)));
    assert_false(insitu_sequence_is_running(sequence));
    return end_capture(stream);
}

static void replay(CUgraphExec exec)
{
    assert_cu(cu.graph_launch(exec, NULL));
    assert_cu(cu.stream_synchronize(NULL));
}

static insitu_status count_call(void *count, insitu_sequence *sequence)
{
    (void)sequence;
    ++*(int *)count;
    return INSITU_OK;
}

TEST(a_captured_sequence_runs_only_with_the_graph)
{
    static int before_runs;
    static int after_runs;
    insitu_buffer *words = new_words(100, 0);
    for (int timestamps = 0; timestamps < 2; timestamps++) {
        insitu_sequence *sequence = new_sequence_with(INSITU_SEQUENCE(.timestamps = timestamps));
        for (int i = 0; i < 5; i++)
            assert_ok(record_add(sequence, words, words, 1));
        assert_ok(insitu_record_operation(
            sequence, INSITU_OPERATION(.user = &before_runs, .before_run = count_call)));
        assert_ok(insitu_record_operation(
            sequence, INSITU_OPERATION(.user = &after_runs, .after_run = count_call)));
        for (int i = 0; i < 6; i++)
            assert_ok(insitu_sequence_run(sequence, OWN));

        set_words(words, 0);
        before_runs = after_runs = 0;
        CUgraphExec exec = capture(sequence);
        assert_ok(insitu_sequence_wait(sequence, INSITU_FOREVER));
        assert_words(words, 0);
        replay(exec);
        replay(exec);
        assert_int_equal(before_runs, 1);
        assert_int_equal(after_runs, 0);
        assert_ok(insitu_sequence_run(sequence, OWN));
        assert_words(words, 15);
        assert_cu(cu.graph_exec_destroy(exec));
    }
}

TEST(calls_that_would_wait_refuse_a_capturing_stream_and_spare_the_capture)
{
    insitu_view image = new_image(WIDTH, HEIGHT, 1);
    insitu_buffer *words = new_words(1, 0);
    insitu_sequence *sequence = new_sequence();
    void *bytes;
    size_t size;
    assert_ok(record_add(sequence, words, words, 1));
    CUstream stream = begin_capture();
    insitu_stream capturing = INSITU_CUDA_STREAM(stream);
    assert_fails(insitu_sequence_run(sequence, capturing), INSITU_E_STATE, "captur");
    assert_fails(insitu_run_fill(device, whole(words), 7, capturing), INSITU_E_STATE, "captur");
    assert_fails(insitu_encode_jpeg(device, &image, NULL, capturing, &bytes, &size), INSITU_E_STATE,
                 "captur");
    assert_ok(insitu_sequence_submit(sequence, capturing));
    CUgraphExec exec = end_capture(stream);
    replay(exec);
    assert_words(words, 1);
    assert_cu(cu.graph_exec_destroy(exec));
}

TEST(a_one_call_encode_is_captured_with_a_cold_cache)
{
    insitu_view sources[] = {new_image(WIDTH, HEIGHT, 0), new_image(WIDTH, HEIGHT, 1)};
    insitu_view image = new_image(WIDTH, HEIGHT, 9);
    insitu_output *outputs[] = {new_output(CAPACITY, 1), new_output(CAPACITY, 1),
                                new_output(64, 1)};
    insitu_sequence *pending;
    CUstream stream = begin_capture();
    insitu_stream capturing = INSITU_CUDA_STREAM(stream);
    assert_ok(insitu_submit_jpeg(device, &image, 1, NULL, outputs[0], capturing, NULL));
    assert_ok(insitu_submit_jpeg(device, &image, 1, NULL, outputs[1], capturing, &pending));
    insitu_sequence_destroy(pending);
    assert_ok(insitu_submit_jpeg(device, &image, 1, NULL, outputs[2], capturing, NULL));
    CUgraphExec exec = end_capture(stream);
    assert_ok(insitu_device_wait(device));

    for (uint64_t round = 0; round < 4; round++) {
        queue_copy(image.buffer, sources[round % 2].buffer, NULL);
        replay(exec);
        assert_true(holds_jpeg_of(outputs[0], WIDTH, HEIGHT, round % 2));
        assert_true(holds_jpeg_of(outputs[1], WIDTH, HEIGHT, round % 2));
        /* Neither the cache's next user nor its end may disturb the graph. */
        assert_ok(insitu_run_jpeg(device, &sources[0], 1, NULL, new_output(CAPACITY, 1), OWN));
        insitu_device_trim(device);
    }
    insitu_result result;
    assert_ok(insitu_output_get_results(outputs[2], 0, 1, &result));
    assert_int_equal(result.status, INSITU_E_CAPACITY);
    assert_cu(cu.graph_exec_destroy(exec));
}

TEST(a_graph_outlives_the_sequence_its_buffers_and_the_device)
{
    static atomic_int releases;
    insitu_buffer *watched = new_watched_words(1, 5, &releases);
    insitu_view image = new_image(WIDTH, HEIGHT, 1);
    insitu_output *output = new_output(CAPACITY, 1);
    insitu_buffer *sum = new_words(1, 0);
    insitu_sequence *sequence = new_sequence();
    assert_ok(insitu_record_jpeg(sequence, &image, 1, NULL, output));
    assert_ok(record_add(sequence, sum, watched, 1));
    CUgraphExec exec = capture(sequence);
    drop(sequence);
    drop(watched);
    drop(image.buffer);
    insitu_kernel_destroy(kernels[KERNEL_ADD]);
    kernels[KERNEL_ADD] = NULL;
    insitu_device_trim(device);
    new_image(WIDTH, HEIGHT, 2); /* would land on memory that was freed too early */
    insitu_device_close(device);
    device = NULL;

    replay(exec);
    assert_true(holds_jpeg_of(output, WIDTH, HEIGHT, 1));
    assert_words(sum, 6);
    assert_int_equal(releases, 0);
    assert_cu(cu.graph_exec_destroy(exec));
    assert_cu(cu.context_synchronize());
    insitu_device *any = test_open_device(NULL);
    for (int i = 0; i < 4000 && !releases; i++) {
        sleep_ns(MILLISECOND);
        insitu_device_trim(any);
    }
    insitu_device_close(any);
    assert_int_equal(releases, 1);
}

TEST(a_cached_plan_survives_new_memory_at_an_old_address)
{
    insitu_output *output = new_output(CAPACITY, 1);
    insitu_view image = *INSITU_VIEW(.width = WIDTH, .height = HEIGHT);
    insitu_wrap_params wrap = *INSITU_WRAP(.memory = INSITU_MEMORY_PINNED, .size = WIDTH * HEIGHT);
    for (int i = 0; i < 4; i++) {
        /* So large that the simulator's heap, too, maps it anew at the same place. */
        assert_cu(cu.allocate_pinned(&wrap.pointer, 40 << 20, CU_MEMHOSTALLOC_DEVICEMAP));
        memset(wrap.pointer, i, wrap.size);
        assert_ok(insitu_buffer_wrap(device, &wrap, &image.buffer));
        assert_ok(insitu_run_j2k(device, &image, 1, NULL, output, OWN));
        insitu_buffer_destroy(image.buffer);
        assert_cu(cu.free_pinned(wrap.pointer));
    }
}

static atomic_bool synchronizing;

static void *synchronize_again_and_again(void *result)
{
    CUresult *first_error = result;
    *first_error = cu.context_push(context);
    while (synchronizing && *first_error == CUDA_SUCCESS)
        *first_error = cu.context_synchronize();
    CUcontext popped;
    cu.context_pop(&popped);
    return NULL;
}

TEST(another_thread_may_synchronize_the_device_while_graphs_are_built)
{
    insitu_buffer *words = new_words(1, 0);
    insitu_sequence *sequence = new_sequence();
    CUresult result;
    pthread_t thread;
    synchronizing = true;
    assert_int_equal(pthread_create(&thread, NULL, synchronize_again_and_again, &result), 0);
    insitu_status status = INSITU_OK;
    for (int i = 0; i < 200 && !status; i++) {
        status = record_add(sequence, words, words, 1);
        if (!status)
            status = insitu_sequence_end(sequence);
    }
    synchronizing = false;
    pthread_join(thread, NULL);
    assert_ok(status);
    assert_cu(result);
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_words(words, 200);
}

TEST(capturing_again_frees_what_destroyed_graphs_held)
{
    static atomic_int releases;
    insitu_buffer *watched = new_watched_words(1, 0, &releases);
    insitu_sequence *sequence = new_sequence();
    assert_ok(record_add(sequence, watched, watched, 1));
    assert_cu(cu.graph_exec_destroy(capture(sequence)));
    assert_ok(insitu_sequence_rebind(sequence, watched, new_words(1, 0)));
    drop(watched);
    for (int i = 0; i < 500 && !releases; i++) {
        sleep_ns(MILLISECOND);
        assert_cu(cu.graph_exec_destroy(capture(sequence)));
    }
    assert_int_equal(releases, 1);
}

TEST(a_graph_cannot_take_a_dependency_on_work_outside_it)
{
    insitu_buffer *words = new_words(1, 0);
    insitu_sequence *gate = new_gate();
    insitu_sequence *sequence = new_sequence();
    assert_ok(record_add(sequence, words, words, 1));
    assert_ok(insitu_sequence_submit(gate, OWN));
    assert_ok(insitu_sequence_after(sequence, gate));
    open_gate();
    CUstream stream = begin_capture();
    assert_cu(cu.fill(address_of(words), 0, 4, stream));
    insitu_status status = insitu_sequence_submit(sequence, INSITU_CUDA_STREAM(stream));
    assert_cu(cu.graph_exec_destroy(end_capture(stream)));
    assert_fails(status, INSITU_E_STATE, NULL);
}

static insitu_status record_count_of_runs(void *out, insitu_sequence *sequence)
{
    insitu_range table;
    assert_ok(insitu_sequence_table(sequence, &(uint32_t){100}, 4, &table));
    assert_ok(record_add_ranges(sequence, table, table, 1));
    return insitu_record_copy(sequence, whole(out), table);
}

TEST(two_graphs_from_one_sequence_have_their_own_bindings_and_tables)
{
    enum {
        SLOTS = 10
    };
    insitu_buffer *words[SLOTS];
    for (int i = 0; i < SLOTS; i++)
        words[i] = new_words(1, 0);
    insitu_buffer *sum = new_words(1, 0);
    insitu_buffer *runs = new_words(1, 0);
    insitu_sequence *sequence = new_sequence();
    assert_ok(record_weigh_slots(sequence, sum, words, SLOTS));
    assert_ok(insitu_record_operation(
        sequence, INSITU_OPERATION(.user = runs, .record = record_count_of_runs)));
    CUgraphExec execs[2];
    for (uint32_t i = 0; i < 2; i++) {
        set_words(words[SLOTS - 1], i + 1);
        execs[i] = capture(sequence);
        insitu_buffer *next = new_words(1, 3);
        assert_ok(insitu_sequence_rebind(sequence, words[SLOTS - 1], next));
        words[SLOTS - 1] = next;
    }
    for (uint32_t round = 1; round <= 2; round++) {
        for (uint32_t i = 0; i < 3; i++) {
            if (i < 2)
                replay(execs[i]);
            else
                assert_ok(insitu_sequence_run(sequence, OWN));
            assert_words(sum, SLOTS * (i + 1));
            assert_words(runs, 100 + round);
        }
    }
    assert_cu(cu.graph_exec_destroy(execs[0]));
    assert_cu(cu.graph_exec_destroy(execs[1]));
}

static void *use_a_device_from_scratch(void *succeeded)
{
    insitu_device *own = test_open_device(INSITU_DEVICE(.cache_bytes = INSITU_NO_CACHE));
    insitu_view image = *INSITU_VIEW(.width = 16, .height = 16);
    void *bytes = NULL;
    size_t size;
    *(bool *)succeeded = !insitu_buffer_create(own, INSITU_MEMORY_DEVICE, 256, &image.buffer) &&
                         !insitu_run_fill(own, whole(image.buffer), 0, OWN) &&
                         !insitu_encode_jpeg(own, &image, NULL, OWN, &bytes, &size);
    insitu_free(bytes);
    insitu_buffer_destroy(image.buffer);
    insitu_device_close(own);
    return NULL;
}

TEST(other_work_does_not_break_a_global_capture)
{
    insitu_buffer *words = new_words(1, 0);
    bool succeeded[2] = {false, false};
    pthread_t thread;
    CUstream stream = begin_capture();
    assert_cu(cu.fill(address_of(words), 1, 4, stream));
    assert_int_equal(pthread_create(&thread, NULL, use_a_device_from_scratch, &succeeded[0]), 0);
    pthread_join(thread, NULL);
    use_a_device_from_scratch(&succeeded[1]);
    CUgraphExec exec = end_capture(stream);
    assert_true(succeeded[0] && succeeded[1]);
    replay(exec);
    assert_words(words, 0x01010101);
    assert_cu(cu.graph_exec_destroy(exec));
}

int main(int argc, char **argv)
{
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0); /* as run_registered_tests does, but in time */
    context = test_load_driver();
    return cu.context_push(context) != CUDA_SUCCESS || run_registered_tests(argc, argv);
}
