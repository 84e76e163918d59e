/* Users' SPIR-V: what reaches it, and what is refused. */
#include "shaders.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

insitu_status create_scale(insitu_device *owner, uint32_t factor, insitu_kernel **kernel)
{
    return insitu_kernel_create(
        owner,
        SHADER(scale, .specialization = (uint32_t[]){8, 0, factor}, .specialization_count = 3),
        kernel);
}

insitu_status record_scale(insitu_sequence *sequence, insitu_kernel *kernel, insitu_range to,
                           insitu_range from, uint32_t offset)
{
    const insitu_binding bindings[] = {{to, INSITU_WRITE}, {{0}}, {from, INSITU_READ}};
    return insitu_record_launch(
        sequence,
        INSITU_LAUNCH(.kernel = kernel, .group_count = (uint32_t)to.size / 32, .bindings = bindings,
                      .binding_count = 3, .constants = &offset, .constant_bytes = sizeof offset));
}

TEST(a_shader_gets_descriptors_and_both_kinds_of_constant)
{
    insitu_kernel *twice;
    insitu_kernel *thrice;
    assert_ok(create_scale(device, 2, &twice));
    assert_ok(create_scale(device, 3, &thrice));
    insitu_buffer *a = new_words(64, 10);
    insitu_buffer *b = new_words(128, 0);
    insitu_buffer *c = new_words(64, 0);
    const insitu_range half = {b, 256, 256};
    insitu_sequence *sequence = new_sequence();
    assert_ok(record_scale(sequence, twice, half, whole(a), 1));
    assert_ok(record_scale(sequence, thrice, whole(a), half, 1));
    assert_ok(record_add(sequence, a, a, 6));
    assert_ok(record_scale(sequence, thrice, whole(c), whole(a), 2));
    assert_ok(record_scale(sequence, thrice, whole(c), whole(a), 5));
    insitu_kernel_destroy(twice);
    insitu_kernel_destroy(thrice);
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_words(c, 215);

    insitu_buffer *other = new_words(64, 0);
    assert_ok(insitu_sequence_rebind(sequence, a, other));
    assert_ok(insitu_sequence_set_constants(sequence, 0, 0, &(uint32_t){2}, 4));
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_words(c, 44);
    assert_words(a, 70);
}

TEST(a_uniform_buffer_sees_what_a_kernel_wrote)
{
    insitu_kernel *kernel;
    assert_ok(insitu_kernel_create(device, SHADER(uniform, .group_size = 4), &kernel));
    insitu_buffer *sum = new_words(1, 0);
    insitu_buffer *terms = new_words(16, 0);
    insitu_binding bindings[] = {{whole(sum), INSITU_READ | INSITU_WRITE},
                                 {whole(terms), INSITU_READ}};
    const insitu_launch *launch =
        INSITU_LAUNCH(.kernel = kernel, .group_count = 1, .bindings = bindings, .binding_count = 2);
    insitu_sequence *sequence = new_sequence();
    for (int i = 0; i < 2; i++) {
        assert_ok(record_add(sequence, terms, terms, 5));
        assert_ok(insitu_record_launch(sequence, launch));
    }
    bindings[1].range.size = 60;
    assert_fails(insitu_record_launch(sequence, launch), INSITU_E_ARGUMENT, "block takes 64");
    bindings[0].access = INSITU_READ;
    assert_fails(insitu_record_launch(sequence, launch), INSITU_E_ARGUMENT,
                 "binding 0: the shader writes");
    insitu_kernel_destroy(kernel);
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_words(sum, 60);
}

TEST(a_launch_that_does_not_fit_its_shader_is_refused)
{
    insitu_kernel *kernel;
    assert_ok(create_scale(device, 1, &kernel));
    insitu_buffer *words = new_words(64, 0);
    const insitu_binding to = {whole(words), INSITU_WRITE};
    const insitu_binding from = {whole(words), INSITU_READ};
    const struct {
        insitu_binding bindings[4];
        uint32_t slot_count;
        uint32_t constant_bytes;
        const char *phrase;
    } wrong[] = {
        {{to}, 0, 4, "binding 2: the shader uses it"},
        {{to, from, from}, 0, 4, "binding 1: the shader has no such"},
        {{to, {{0}}, from, from}, 0, 4, "binding 3: the shader has no such"},
        {{from, {{0}}, from}, 0, 4, "INSITU_WRITE"},
        {{to, {{0}}, {{words, 1, 64}, INSITU_READ}}, 0, 4, "aligned"},
        {{to, {{0}}, {{words, 0, 0}, INSITU_READ}}, 0, 4, "no bytes"},
        {{to, {{0}}, from}, 1, 4, "slot 0"},
        {{to, {{0}}, from}, 0, 0, "push constants take 4"},
        {{to, {{0}}, from}, 0, 12, "push constants take 4"},
    };
    insitu_sequence *sequence = new_sequence();
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_fails(insitu_record_launch(
                         sequence, INSITU_LAUNCH(.kernel = kernel, .group_count = 1,
                                                 .bindings = wrong[i].bindings, .binding_count = 4,
                                                 .slots = &from, .slot_count = wrong[i].slot_count,
                                                 .constants = (uint32_t[3]){0},
                                                 .constant_bytes = wrong[i].constant_bytes)),
                     INSITU_E_ARGUMENT, wrong[i].phrase);
    assert_int_equal(insitu_sequence_operation_count(sequence), 0);

    /* Rebinding can break the alignment too. */
    insitu_buffer *odd;
    insitu_buffer *large = new_words(100, 0);
    assert_ok(insitu_buffer_wrap(
        device,
        INSITU_WRAP(.pointer = (char *)insitu_buffer_device_address(large) + 1, .size = 256),
        &odd));
    assert_ok(record_scale(sequence, kernel, whole(words), whole(words), 1));
    insitu_kernel_destroy(kernel);
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_ok(insitu_sequence_rebind(sequence, words, keep_buffer(odd)));
    assert_fails(insitu_sequence_run(sequence, OWN), INSITU_E_ARGUMENT, "aligned");
    assert_ok(insitu_sequence_rebind(sequence, odd, words));
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_words(words, 2);
}

TEST(a_shader_that_the_device_cannot_run_is_refused)
{
    insitu_kernel *kernel;
    assert_fails(insitu_kernel_create(device, SHADER(image), &kernel), INSITU_E_UNSUPPORTED,
                 "binding 3 is an image");
    assert_fails(create_scale(device, 1 << 16, &kernel), INSITU_E_LIMIT,
                 "2097152 bytes of shared memory");
    assert_fails(insitu_kernel_create(device,
                                      SHADER(scale, .specialization = &(uint32_t){1 << 20},
                                             .specialization_count = 1),
                                      &kernel),
                 INSITU_E_LIMIT, "1048576 x 1 x 1");
    assert_fails(insitu_kernel_create(
                     device,
                     SHADER(scale, .specialization = (uint32_t[]){8, 0}, .specialization_count = 2),
                     &kernel),
                 INSITU_E_ARGUMENT, "no constant_id 1");
    assert_fails(insitu_kernel_create(device, SHADER(scale, .specialization_count = 1), &kernel),
                 INSITU_E_ARGUMENT, "specialization is NULL");
    assert_fails(insitu_kernel_create(device, SHADER(uniform, .group_size = 2), &kernel),
                 INSITU_E_ARGUMENT, "the shader's is 4");
    assert_fails(
        insitu_kernel_create(
            device,
            INSITU_KERNEL(.name = "text", .code = "#version 450 void main(){}  ", .code_size = 28),
            &kernel),
        INSITU_E_ARGUMENT, "not SPIR-V");
    assert_fails(
        insitu_kernel_create(
            device, INSITU_KERNEL(.name = "short", .code = scale_code, .code_size = 24), &kernel),
        INSITU_E_ARGUMENT, "cut short");
    assert_fails(
        insitu_kernel_create(
            device, INSITU_KERNEL(.name = "empty", .code = scale_code, .code_size = 20), &kernel),
        INSITU_E_ARGUMENT, "no compute entry");
    assert_null(kernel);
}

TEST(a_row_longer_than_one_dispatch_is_split)
{
    enum {
        GROUPS = 2 * 65535 + 7
    };
    insitu_kernel *kernel;
    assert_ok(insitu_kernel_create(device, SHADER(addressed), &kernel));
    insitu_buffer *words = new_buffer(INSITU_MEMORY_PINNED, GROUPS * sizeof(uint32_t));
    insitu_sequence *sequence = new_sequence();
    assert_ok(insitu_record_launch(
        sequence, INSITU_LAUNCH(.kernel = kernel, .group_count = GROUPS,
                                .bindings = &(insitu_binding){whole(words), INSITU_WRITE},
                                .binding_count = 1)));
    insitu_kernel_destroy(kernel);
    assert_ok(insitu_sequence_run(sequence, OWN));
    const uint32_t *written = insitu_buffer_host_pointer(words);
    for (uint32_t i = 0; i < GROUPS; i++)
        assert_int_equal(written[i], i + GROUPS);
}

TEST(addresses_reach_past_the_range_of_a_descriptor)
{
    const uint64_t size = (UINT64_C(1) << 27) + 4096;
    insitu_buffer *large = new_buffer(INSITU_MEMORY_DEVICE, size);
    insitu_buffer *last = new_words(64, 0);
    const insitu_binding bindings[] = {{{large, size - 256, 256}, INSITU_WRITE},
                                       {whole(last), INSITU_READ}};
    insitu_sequence *sequence = new_sequence();
    assert_ok(record_add_ranges(sequence, bindings[0].range, whole(last), 3));
    assert_ok(record_add_ranges(sequence, whole(last), bindings[0].range, 4));
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_words(last, 7);

    if (!is_lavapipe())
        return;
    insitu_kernel *kernel;
    assert_ok(create_scale(device, 1, &kernel));
    assert_fails(record_scale(sequence, kernel, whole(last), whole(large), 0), INSITU_E_LIMIT,
                 "by address");
    assert_fails(record_scale(sequence, kernel, (insitu_range){large, 0, 32 << 16}, whole(last), 0),
                 INSITU_E_LIMIT, "group_count_y");
    insitu_kernel_destroy(kernel);
}

static size_t remove_files(const char *folder)
{
    size_t count = 0;
    DIR *entries = opendir(folder);
    assert_non_null(entries);
    for (const struct dirent *entry; (entry = readdir(entries));)
        count += unlinkat(dirfd(entries), entry->d_name, 0) == 0;
    closedir(entries);
    return count;
}

TEST(pipelines_are_cached_on_disk_by_their_constants)
{
    char folder[] = "/tmp/insitu-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    char *before = swap_variable("INSITU_CACHE_DIR", folder);
    static const uint32_t factors[] = {5, 6, 5};
    insitu_buffer *from = new_words(8, 1);
    insitu_buffer *to = new_words(8, 0);
    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        insitu_kernel *kernel;
        insitu_sequence *sequence = new_sequence();
        start_log(INSITU_LOG_INFO);
        assert_ok(create_scale(device, factors[i], &kernel));
        assert_int_equal(count_log("disk cache", NULL), i == 2);
        assert_ok(record_scale(sequence, kernel, whole(to), whole(from), 0));
        insitu_kernel_destroy(kernel);
        assert_ok(insitu_sequence_run(sequence, OWN));
        assert_words(to, factors[i]);
    }
    restore_variable("INSITU_CACHE_DIR", before);
    assert_int_equal(remove_files(folder), 2);
    assert_int_equal(rmdir(folder), 0);
}
