/* Listing and opening devices, several at once, and structs that grow. */
#include "fixture.h"

static insitu_device_info describe(insitu_device *which)
{
    insitu_device_info info = {.struct_size = sizeof info};
    assert_ok(insitu_device_describe(which, &info));
    return info;
}

TEST(listed_devices_open_by_name_and_auto_is_the_first)
{
    uint32_t count = insitu_device_count();
    insitu_device_info listed = {.struct_size = sizeof listed};
    assert_true(count >= 1U + on_gpu);
    assert_fails(insitu_device_list(count, &listed), INSITU_E_ARGUMENT, "position");
    while (listed.kind != INSITU_DEVICE_CPU) {
        assert_ok(insitu_device_list(--count, &listed));
        assert_true(listed.kind == INSITU_DEVICE_CPU || strstr(listed.architecture, "software"));
    }
    assert_string_equal(listed.name, "cpu");

    assert_ok(insitu_device_list(0, &listed));
    assert_true(listed.memory_bytes > 0);
    assert_true(listed.processors > 0 || listed.kind == INSITU_DEVICE_VULKAN);
    assert_true(listed.architecture[0] && listed.description[0]);
    if (on_gpu && !on_vulkan) {
        assert_string_equal(listed.name, "cuda:0");
        assert_memory_equal(listed.architecture, "sm_", 3);
    }
    const char *names[] = {listed.name, "auto", NULL};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        insitu_device *opened;
        assert_ok(insitu_device_open(names[i], &opened));
        insitu_device_info info = describe(opened);
        insitu_device_close(opened);
        assert_memory_equal(&info, &listed, offsetof(insitu_device_info, name));
        assert_string_equal(info.name, listed.name);
    }
}

TEST(wrong_and_missing_devices_are_explained)
{
    static const char *const wrong[] = {"", "gpu", "cpux", "cuda:", "cuda:x", "cuda:-1", "cuda:0x"};
    insitu_device *opened = device;
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_fails(insitu_device_open(wrong[i], &opened), INSITU_E_ARGUMENT, wrong[i]);
        assert_null(opened);
    }
    assert_int_not_equal(insitu_device_open("cuda:4294967296", &opened), INSITU_OK);
    assert_fails(insitu_device_open("cuda:99", &opened), INSITU_E_NO_DEVICE,
                 on_gpu ? "99" : "CUDA");
    assert_fails(insitu_device_open("vulkan:99", &opened), INSITU_E_NO_DEVICE, "vulkan:99");
    assert_fails(insitu_device_open("cpu", NULL), INSITU_E_ARGUMENT, "device");
}

TEST(the_cpu_takes_threads_and_an_architecture_and_a_gpu_ignores_them)
{
    reopen_device(INSITU_DEVICE(.threads = 1024, .architecture = "scalar"));
    insitu_device_info info = describe(device);
    assert_int_equal(info.processors == 1024, !on_gpu);
    assert_int_equal(strcmp(info.architecture, "scalar") == 0, !on_gpu);

    insitu_device *opened;
#ifdef __x86_64__
    const char *foreign = "neon";
#else
    const char *foreign = "avx2";
#endif
    assert_fails(insitu_device_open_with("cpu", INSITU_DEVICE(.threads = 1025), &opened),
                 INSITU_E_LIMIT, "1024");
    assert_fails(insitu_device_open_with("cpu", INSITU_DEVICE(.architecture = "mmx"), &opened),
                 INSITU_E_ARGUMENT, "mmx");
    assert_fails(insitu_device_open_with("cpu", INSITU_DEVICE(.architecture = foreign), &opened),
                 INSITU_E_UNSUPPORTED, foreign);
}

TEST(handles_can_be_given_up_in_any_order)
{
    enum {
        HANDLES = 4,
        ORDERS = 24
    };
    insitu_buffer *result = new_words(1, 0);
    for (int order = 0; order < ORDERS; order++) {
        insitu_device *owner = test_open_device(NULL);
        insitu_buffer *buffer;
        insitu_kernel *kernel;
        insitu_sequence *sequence;
        assert_ok(insitu_buffer_create(owner, INSITU_MEMORY_DEVICE, 4, &buffer));
        assert_ok(create_kernel(owner, KERNEL_ADD, &kernel));
        assert_ok(insitu_sequence_create(owner, NULL, &sequence));
        set_words(buffer, 0);
        const insitu_binding bindings[] = {{whole(buffer), INSITU_WRITE},
                                           {whole(buffer), INSITU_READ}};
        assert_ok(insitu_record_launch(
            sequence, INSITU_LAUNCH(.kernel = kernel, .group_count = 1, .bindings = bindings,
                                    .binding_count = 2, .constants = (uint32_t[]){1, 1},
                                    .constant_bytes = 8)));
        int left[HANDLES] = {0, 1, 2, 3};
        uint32_t runs = 0;
        for (int count = HANDLES, rest = order; count > 0; rest /= count--) {
            int chosen = left[rest % count];
            left[rest % count] = left[count - 1];
            if (chosen == 0) {
                insitu_device_close(owner);
            } else if (chosen == 1) {
                insitu_kernel_destroy(kernel);
            } else if (chosen == 2) {
                assert_ok(insitu_buffer_copy(result, 0, buffer, 0, 4));
                assert_words(result, runs);
                insitu_buffer_destroy(buffer);
            } else {
                insitu_sequence_destroy(sequence);
                sequence = NULL;
            }
            if (sequence) {
                assert_ok(insitu_sequence_run(sequence, OWN));
                runs++;
            }
        }
    }
    insitu_device_close(NULL);
    insitu_buffer_destroy(NULL);
    insitu_sequence_destroy(NULL);
    insitu_kernel_destroy(NULL);
    insitu_output_destroy(NULL);
    insitu_free(NULL);
}

/* Runs on `other` after a gated run on the fixture's device, or is refused if they differ in kind.
 */
static void check_dependency_across(insitu_device *other)
{
    insitu_sequence *earlier = new_sequence();
    insitu_sequence *later;
    assert_ok(insitu_sequence_create(other, NULL, &later));
    assert_ok(record_gate(earlier));
    close_gate();
    assert_ok(insitu_sequence_submit(earlier, OWN));
    open_gate_soon();
    if (describe(other).kind == describe(device).kind) {
        assert_ok(insitu_sequence_after(later, earlier));
        assert_ok(insitu_sequence_run(later, OWN));
        assert_true(gate_is_open());
    } else {
        assert_fails(insitu_sequence_after(later, earlier), INSITU_E_UNSUPPORTED, "kind");
    }
    assert_ok(insitu_sequence_wait(earlier, INSITU_FOREVER));
    insitu_sequence_destroy(later);
}

TEST(several_devices_work_together)
{
    const char *const names[] = {"cpu", test_device_name(), "cuda:1"};
    insitu_device_info second = {.struct_size = sizeof second};
    bool has_two = insitu_device_list(1, &second) == INSITU_OK && second.kind == INSITU_DEVICE_CUDA;
    size_t count = !on_gpu ? 1 : has_two ? 3 : 2;
    for (size_t i = 0; i < count; i++) {
        insitu_device *other;
        insitu_buffer *theirs;
        insitu_buffer *host;
        insitu_buffer *ours = new_words(3000, 7);
        assert_ok(insitu_device_open(names[i], &other));
        assert_ok(insitu_buffer_create(other, INSITU_MEMORY_DEVICE, 12000, &theirs));
        assert_ok(insitu_buffer_copy(keep_buffer(theirs), 0, ours, 0, 12000));
        assert_words(theirs, 7);
        assert_ok(insitu_run_fill(other, whole(theirs), 2, OWN));
        assert_ok(insitu_buffer_copy(ours, 0, theirs, 0, 12000));
        assert_words(ours, 0x02020202);

        for (insitu_memory memory = INSITU_MEMORY_PINNED; memory <= INSITU_MEMORY_HOST; memory++) {
            assert_ok(insitu_buffer_create(other, memory, 12000, &host));
            set_words(keep_buffer(host), memory);
            assert_ok(insitu_run_copy(device, whole(ours), whole(host), OWN));
            assert_words(ours, memory);
        }
        if (on_gpu && i != 1)
            assert_fails(insitu_run_fill(other, whole(ours), 0, OWN), INSITU_E_ARGUMENT,
                         test_device_name());
        check_dependency_across(other);
        insitu_device_close(other);
    }
}

TEST(an_older_callers_struct_is_read_and_written_only_as_far_as_it_goes)
{
    insitu_device_params params = {offsetof(insitu_device_params, architecture), 3, "unread"};
    insitu_device *cpu;
    assert_ok(insitu_device_open_with("cpu", &params, &cpu));
    insitu_device_info info = {.struct_size = offsetof(insitu_device_info, memory_bytes),
                               .memory_bytes = 5};
    assert_ok(insitu_device_describe(cpu, &info));
    insitu_device_close(cpu);
    assert_int_equal(info.struct_size, offsetof(insitu_device_info, memory_bytes));
    assert_int_equal(info.processors, 3);
    assert_int_equal(info.memory_bytes, 5);

    params.struct_size = 0;
    info.struct_size = 0;
    assert_fails(insitu_device_open_with("cpu", &params, &cpu), INSITU_E_ARGUMENT, "struct_size");
    assert_fails(insitu_device_describe(device, &info), INSITU_E_ARGUMENT, "struct_size");
}

TEST(a_newer_callers_struct_works_unless_it_uses_what_we_lack)
{
    struct {
        insitu_sequence_params known;
        uint64_t added;
    } params = {{sizeof params}};
    assert_non_null(new_sequence_with(&params.known));
    insitu_sequence *sequence;
    params.added = 1;
    assert_fails(insitu_sequence_create(device, &params.known, &sequence), INSITU_E_UNSUPPORTED,
                 NULL);

    struct {
        insitu_device_info known;
        uint64_t added;
    } info = {{sizeof info}};
    assert_ok(insitu_device_describe(device, &info.known));
    assert_int_equal(info.known.struct_size, sizeof info);
    assert_int_equal(info.known.kind, on_vulkan ? INSITU_DEVICE_VULKAN
                                      : on_gpu  ? INSITU_DEVICE_CUDA
                                                : INSITU_DEVICE_CPU);
    assert_int_equal(info.added, 0);
}
