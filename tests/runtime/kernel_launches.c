/* Kernels, and what a launch hands them. */
#include "fixture.h"

#include <dlfcn.h>

static insitu_kernel_args echo(insitu_buffer *out)
{
    insitu_kernel_args args;
    assert_ok(insitu_buffer_download(out, 0, &args, sizeof args));
    return args;
}

TEST(a_kernel_gets_every_binding_slot_and_constant)
{
    insitu_buffer *out = new_buffer(INSITU_MEMORY_DEVICE, sizeof(insitu_kernel_args));
    insitu_buffer *bytes = new_buffer(INSITU_MEMORY_PINNED, 100);
    insitu_binding bindings[INSITU_MAX_BINDINGS] = {{whole(out), INSITU_WRITE}};
    for (uint64_t i = 2; i < INSITU_MAX_BINDINGS; i++)
        bindings[i] = (insitu_binding){{bytes, i, 1}, INSITU_READ};
    uint32_t constants[INSITU_MAX_CONSTANT_BYTES / 4];
    test_random_bytes(&(uint64_t){1}, constants, sizeof constants);

    insitu_sequence *sequence = new_sequence();
    assert_ok(insitu_record_launch(
        sequence, INSITU_LAUNCH(.kernel = kernels[KERNEL_ECHO], .group_count = 7,
                                .bindings = bindings, .binding_count = INSITU_MAX_BINDINGS,
                                .slots = bindings + 1, .slot_count = INSITU_INLINE_SLOTS,
                                .constants = constants, .constant_bytes = sizeof constants)));
    memset(bindings, 0, sizeof bindings);
    memset(constants, 0, sizeof constants);
    assert_ok(insitu_sequence_run(sequence, OWN));

    insitu_kernel_args args = echo(out);
    assert_int_equal(args.group_count, 7);
    assert_int_equal((uintptr_t)args.binding[0], insitu_buffer_device_address(out));
    assert_null(args.binding[1]);
    for (uint64_t i = 2; i < INSITU_MAX_BINDINGS; i++)
        assert_int_equal((uintptr_t)args.binding[i], insitu_buffer_device_address(bytes) + i);
    assert_memory_equal(args.inline_slot, args.binding + 1, sizeof args.inline_slot);
    test_random_bytes(&(uint64_t){1}, constants, sizeof constants);
    assert_memory_equal(args.constants, constants, sizeof constants);
}

static insitu_status record_echo_of_odd_sizes(void *out, insitu_sequence *sequence)
{
    insitu_binding bindings[INSITU_MAX_BINDINGS] = {{whole(out), INSITU_WRITE}};
    for (uint64_t i = 1; i < INSITU_MAX_BINDINGS; i++) {
        bindings[i].access = INSITU_READ;
        assert_ok(i % 2 ? insitu_sequence_scratch(sequence, 13 * i, &bindings[i].range)
                        : insitu_sequence_table(sequence, NULL, 13 * i, &bindings[i].range));
    }
    static const char constants[INSITU_MAX_CONSTANT_BYTES];
    return insitu_record_launch(
        sequence, INSITU_LAUNCH(.kernel = kernels[KERNEL_ECHO], .group_count = 1,
                                .bindings = bindings, .binding_count = INSITU_MAX_BINDINGS,
                                .constants = constants, .constant_bytes = sizeof constants));
}

TEST(scratch_and_tables_are_aligned_and_apart)
{
    insitu_buffer *out = new_buffer(INSITU_MEMORY_DEVICE, sizeof(insitu_kernel_args));
    assert_ok(insitu_run_operation(
        device, INSITU_OPERATION(.user = out, .record = record_echo_of_odd_sizes), OWN));
    insitu_kernel_args args = echo(out);
    for (uint64_t i = 1; i < INSITU_MAX_BINDINGS; i++) {
        assert_non_null(args.binding[i]);
        assert_int_equal((uintptr_t)args.binding[i] % 64, 0);
        for (uint64_t j = 1; j < INSITU_MAX_BINDINGS; j++)
            assert_true(i == j ||
                        (uintptr_t)args.binding[j] - (uintptr_t)args.binding[i] >= 13 * i);
    }
}

TEST(a_kernel_may_have_more_than_48_kib_of_shared_memory)
{
    if (on_vulkan)
        skip();
    static uint32_t before[REVERSE_WORDS];
    static uint32_t after[REVERSE_WORDS];
    insitu_buffer *words = new_noise(INSITU_MEMORY_DEVICE, sizeof before, 3);
    assert_ok(insitu_buffer_download(words, 0, before, sizeof before));
    const insitu_binding binding = {whole(words), INSITU_READ | INSITU_WRITE};
    insitu_sequence *sequence = new_sequence();
    assert_ok(insitu_record_launch(sequence, INSITU_LAUNCH(.kernel = kernels[KERNEL_REVERSE],
                                                           .group_count = 1, .bindings = &binding,
                                                           .binding_count = 1)));
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_ok(insitu_buffer_download(words, 0, after, sizeof after));
    for (size_t i = 0; i < REVERSE_WORDS; i++)
        assert_int_equal(after[i], before[REVERSE_WORDS - 1 - i]);
}

TEST(a_grid_has_three_dimensions)
{
    static const char constants[INSITU_MAX_CONSTANT_BYTES];
    insitu_buffer *out = new_buffer(INSITU_MEMORY_DEVICE, sizeof(insitu_kernel_args));
    insitu_launch launch =
        *INSITU_LAUNCH(.kernel = kernels[KERNEL_ECHO], .group_count = 2,
                       .bindings = &(insitu_binding){whole(out), INSITU_WRITE}, .binding_count = 1,
                       .constants = constants, .constant_bytes = sizeof constants,
                       .group_count_y = 3, .group_count_z = 5);
    insitu_sequence *sequence = new_sequence();
    assert_ok(insitu_record_launch(sequence, &launch));
    assert_ok(insitu_sequence_run(sequence, OWN));
    insitu_kernel_args args = echo(out);
    assert_int_equal(args.group_count, 30);
    assert_memory_equal(args.grid, ((uint32_t[]){2, 3, 5, 0}), sizeof args.grid);

    launch.group_count_y = 65536;
    assert_fails(insitu_record_launch(sequence, &launch), INSITU_E_LIMIT, "group_count_y");
    launch.group_count_y = launch.group_count_z = 65535;
    assert_fails(insitu_record_launch(sequence, &launch), INSITU_E_LIMIT, "8589672450 groups");
}

TEST(constants_can_change_between_runs)
{
    insitu_buffer *words = new_words(100, 0);
    insitu_sequence *sequence = new_sequence();
    assert_ok(insitu_record_fill(sequence, whole(words), 0));
    for (int i = 0; i < 5; i++)
        assert_ok(record_add(sequence, words, words, 1));
    /* Enough runs for a GPU's graph to be built again. */
    for (uint32_t run = 0; run < 60; run++) {
        assert_ok(insitu_sequence_set_constants(sequence, 3, 0, (uint32_t[]){run / 20, 100}, 8));
        assert_ok(insitu_sequence_run(sequence, OWN));
        assert_words(words, 4 + run / 20);
    }
    const uint32_t constants[3] = {0};
    assert_fails(insitu_sequence_set_constants(sequence, 3, 0, constants, 12), INSITU_E_ARGUMENT,
                 "has 8 bytes");
    assert_fails(insitu_sequence_set_constants(sequence, 0, 0, constants, 8), INSITU_E_ARGUMENT,
                 "no launch 0");
    assert_fails(insitu_sequence_set_constants(sequence, 6, 0, constants, 8), INSITU_E_ARGUMENT,
                 "has 6");
    insitu_view image = new_image(8, 8, 1);
    assert_ok(insitu_record_jpeg(sequence, &image, 1, NULL, new_output(4096, 1)));
    assert_fails(insitu_sequence_set_constants(sequence, 6, 0, constants, 8), INSITU_E_ARGUMENT,
                 "built-in");
    assert_ok(insitu_sequence_submit(sequence, OWN));
    assert_fails(insitu_sequence_set_constants(sequence, 3, 0, constants, 8), INSITU_E_STATE,
                 "running");
}

TEST(a_launch_must_give_what_its_kernel_says_it_takes)
{
    insitu_buffer *words = new_words(1, 0);
    const insitu_binding bindings[] = {{whole(words), INSITU_WRITE}, {whole(words), INSITU_READ}};
    insitu_launch launch =
        *INSITU_LAUNCH(.kernel = kernels[KERNEL_ADD], .group_count = 1, .bindings = bindings,
                       .binding_count = 1, .constants = (uint32_t[3]){0}, .constant_bytes = 8);
    assert_fails(insitu_record_launch(new_sequence(), &launch), INSITU_E_ARGUMENT,
                 "binding_count is 1, and the kernel takes 2");
    launch.binding_count = 2;
    launch.constant_bytes = 12;
    assert_fails(insitu_record_launch(new_sequence(), &launch), INSITU_E_ARGUMENT,
                 "constant_bytes is 12, and the kernel takes 8");
    insitu_kernel *kernel;
    if (!on_vulkan)
        assert_fails(
            insitu_kernel_create(device,
                                 INSITU_KERNEL(.name = "special", .specialization = &(uint32_t){1},
                                               .specialization_count = 1),
                                 &kernel),
            INSITU_E_UNSUPPORTED, "SPIR-V");
}

TEST(zero_groups_launch_nothing)
{
    insitu_buffer *out = new_words(sizeof(insitu_kernel_args) / 4, 5);
    const insitu_binding binding = {whole(out), INSITU_WRITE};
    insitu_sequence *sequence = new_sequence();
    assert_ok(
        insitu_record_launch(sequence, INSITU_LAUNCH(.kernel = kernels[KERNEL_ECHO],
                                                     .bindings = &binding, .binding_count = 1)));
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_words(out, 5);
}

TEST(wrong_launches_are_refused)
{
    insitu_buffer *words = new_words(4, 0);
    insitu_sequence *sequence = new_sequence();
    const insitu_binding none[INSITU_MAX_BINDINGS + 1] = {0};
    const insitu_binding past = {{words, 8, 9}, INSITU_READ};
    const insitu_binding wrapping = {{words, 8, UINT64_MAX - 3}, INSITU_READ};
    const insitu_binding unknown_access = {whole(words), 4};
    const insitu_binding host = {whole(new_buffer(INSITU_MEMORY_HOST, 4)), INSITU_READ};
    const insitu_launch wrong[] = {
        {.bindings = none, .binding_count = INSITU_MAX_BINDINGS + 1},
        {.binding_count = 1},
        {.slot_count = 1},
        {.constant_bytes = 4},
        {.constants = none, .constant_bytes = INSITU_MAX_CONSTANT_BYTES + 1},
        {.bindings = &past, .binding_count = 1},
        {.slots = &past, .slot_count = 1},
        {.bindings = &wrapping, .binding_count = 1},
        {.bindings = &unknown_access, .binding_count = 1},
        {.bindings = &host, .binding_count = 1}, /* wrong only on a GPU */
    };
    for (size_t i = 0; i < COUNT_OF(wrong) - !on_gpu; i++) {
        insitu_launch launch = wrong[i];
        launch.struct_size = sizeof launch;
        launch.kernel = kernels[KERNEL_ECHO];
        launch.group_count = 1;
        insitu_status status = insitu_record_launch(sequence, &launch);
        if (status != INSITU_E_ARGUMENT && status != INSITU_E_LIMIT)
            fail_msg("launch %zu gave %s", i, insitu_status_name(status));
    }
    assert_fails(insitu_record_launch(sequence, NULL), INSITU_E_ARGUMENT, "launch");
    assert_fails(insitu_record_launch(sequence, INSITU_LAUNCH(.group_count = 1)), INSITU_E_ARGUMENT,
                 "kernel");
    assert_fails(insitu_record_launch(sequence, INSITU_LAUNCH(.kernel = kernels[KERNEL_ADD],
                                                              .group_count = 1U << 31)),
                 INSITU_E_LIMIT, "group");
    assert_int_equal(insitu_sequence_operation_count(sequence), 0);
}

TEST(wrong_kernels_are_refused)
{
    insitu_kernel *kernel = kernels[0];
    assert_fails(
        insitu_kernel_create(device, INSITU_KERNEL(.name = "empty", .group_size = 32), &kernel),
        INSITU_E_ARGUMENT, on_gpu ? "code" : "function");
    assert_null(kernel);
#if TEST_HAVE_CUDA
    extern const unsigned char test_kernel_code[];
    extern const size_t test_kernel_code_size;
    const insitu_kernel_params wrong[] = {
        {.name = "test_absent", .group_size = 32},
        {.name = "test_add", .group_size = 0},
        {.name = "test_add", .group_size = 1025},
        {.name = "test_add", .group_size = 32, .shared_bytes = 1 << 20},
        {.name = "test_add", .group_size = 32, .code = "not code", .code_size = 3},
    };
    for (size_t i = 0; on_gpu && !on_vulkan && i < COUNT_OF(wrong); i++) {
        insitu_kernel_params params = wrong[i];
        params.struct_size = sizeof params;
        if (!params.code) {
            params.code = test_kernel_code;
            params.code_size = test_kernel_code_size;
        }
        assert_int_not_equal(insitu_kernel_create(device, &params, &kernel), INSITU_OK);
        assert_non_null(strstr(insitu_error_message(), params.name));
        assert_null(kernel);
    }
#endif
}

TEST(a_cuda_entry_is_checked_by_a_driver_that_can)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (!on_gpu || on_vulkan || !dlsym(driver, "cuFuncGetParamInfo"))
        skip();
    static const char code[] =
        ".version 6.3\n.target sm_75\n.address_size 64\n"
        ".visible .entry pointer(.param .u64 p) { ret; }\n"
        ".visible .entry two(.param .align 8 .b8 a[320], .param .u32 n) { ret; }\n"
        ".visible .entry narrow(.param .align 8 .b8 a[320]) .maxntid 64 { ret; }\n";
    insitu_kernel_params params = *INSITU_KERNEL(.name = "pointer", .code = code,
                                                 .code_size = sizeof code, .group_size = 128);
    insitu_kernel *kernel;
    assert_fails(insitu_kernel_create(device, &params, &kernel), INSITU_E_ARGUMENT,
                 "one insitu_kernel_args");
    params.name = "two";
    assert_fails(insitu_kernel_create(device, &params, &kernel), INSITU_E_ARGUMENT,
                 "one insitu_kernel_args");
    params.name = "narrow";
    assert_fails(insitu_kernel_create(device, &params, &kernel), INSITU_E_LIMIT, "64 threads");
    params.group_size = 64;
    assert_ok(insitu_kernel_create(device, &params, &kernel));
    insitu_kernel_destroy(kernel);
}

enum {
    GROUPS = 400,
    THREADS = 3
};
static atomic_int visits[GROUPS];
static atomic_int occupants[THREADS];
static atomic_int broken_promises;

/* Waits for the group before it, which only works if groups start in order. */
static void visit(const insitu_kernel_args *args, uint32_t group, uint32_t worker)
{
    if (worker >= THREADS || args->group_count != GROUPS) {
        broken_promises++;
        return;
    }
    broken_promises += occupants[worker]++ != 0;
    if (group % 40 == 1)
        sleep_ns(MILLISECOND);
    visits[group]++;
    if (group > 0 && !broken_promises)
        broken_promises += !becomes(&visits[group - 1], visits[group]);
    occupants[worker]--;
}

TEST(cpu_groups_start_in_order_and_own_their_worker)
{
    if (on_gpu)
        skip();
    reopen_device(INSITU_DEVICE(.threads = THREADS));
    insitu_kernel *kernel;
    assert_ok(
        insitu_kernel_create(device, INSITU_KERNEL(.name = "visit", .function = visit), &kernel));
    insitu_sequence *sequence = new_sequence();
    assert_ok(
        insitu_record_launch(sequence, INSITU_LAUNCH(.kernel = kernel, .group_count = GROUPS)));
    insitu_kernel_destroy(kernel);
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_ok(insitu_sequence_submit(sequence, OWN));
    assert_ok(insitu_sequence_wait(sequence, INSITU_FOREVER));
    assert_int_equal(broken_promises, 0);
    for (int i = 0; i < GROUPS; i++)
        assert_int_equal(visits[i], 2);
}
