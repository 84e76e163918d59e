/* Outputs, filled by hand so that no encoder is involved. */
#include "fixture.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TEXT,
    TOO_LARGE,
    BAD_DATA,
    OUT_OF_BOUNDS,
    ITEMS
};

static insitu_output *new_filled_output(void)
{
    const insitu_result results[ITEMS] = {
        [TEXT] = {3, 7, 7, INSITU_OK},
        [TOO_LARGE] = {10, 0, 5000, INSITU_E_CAPACITY},
        [BAD_DATA] = {10, 0, 0, INSITU_E_DATA},
        [OUT_OF_BOUNDS] = {UINT64_MAX - 1, 4, 4, INSITU_OK},
    };
    insitu_output *output = new_output(10, ITEMS);
    assert_ok(insitu_buffer_upload(insitu_output_data(output), 0, "---insitu", 10));
    assert_ok(insitu_buffer_upload(insitu_output_results(output), 0, results, sizeof results));
    return output;
}

TEST(an_output_makes_its_buffers_or_takes_yours)
{
    insitu_output *output;
    assert_ok(insitu_output_create(
        device, INSITU_OUTPUT(.capacity = 50, .memory = INSITU_MEMORY_PINNED), &output));
    assert_int_equal(insitu_buffer_size(insitu_output_data(output)), 50);
    assert_int_equal(insitu_buffer_size(insitu_output_results(output)), sizeof(insitu_result));
    assert_non_null(insitu_buffer_host_pointer(insitu_output_data(output)));
    insitu_output_destroy(output);

    insitu_buffer *data = new_words(25, 0);
    insitu_buffer *results = new_words(3 * sizeof(insitu_result) / 4, 0);
    insitu_result got[3];
    assert_ok(
        insitu_output_create(device, INSITU_OUTPUT(.data = data, .results = results), &output));
    assert_ptr_equal(insitu_output_data(output), data);
    assert_ok(insitu_output_get_results(output, 0, 3, got));
    assert_fails(insitu_output_get_results(output, 1, 3, got), INSITU_E_ARGUMENT, NULL);
    assert_fails(insitu_output_get_results(output, SIZE_MAX, 2, got), INSITU_E_ARGUMENT, NULL);
    insitu_output_destroy(output);

    insitu_buffer *odd;
    assert_ok(insitu_buffer_wrap(
        device,
        INSITU_WRAP(.pointer = (char *)insitu_buffer_device_address(results) + 4, .size = 64),
        &odd));
    assert_fails(insitu_output_create(
                     device, INSITU_OUTPUT(.data = data, .results = keep_buffer(odd)), &output),
                 INSITU_E_ARGUMENT, "align");
    assert_fails(
        insitu_output_create(device, INSITU_OUTPUT(.data = data, .capacity = 101), &output),
        INSITU_E_ARGUMENT, "101");
    assert_fails(insitu_output_create(
                     device, INSITU_OUTPUT(.data = data, .results = results, .count = 4), &output),
                 INSITU_E_ARGUMENT, NULL);
    assert_int_not_equal(
        insitu_output_create(device, INSITU_OUTPUT(.data = data, .count = UINT64_C(1) << 59),
                             &output),
        INSITU_OK);
    assert_null(output);
}

TEST(reading_an_item_reports_its_size_or_its_failure)
{
    insitu_output *output = new_filled_output();
    char text[8] = "unread";
    size_t length = 0;
    assert_fails(insitu_output_read(output, TEXT, text, 6, &length), INSITU_E_CAPACITY, "7");
    assert_int_equal(length, 7);
    assert_fails(insitu_output_read(output, TOO_LARGE, text, 8, &length), INSITU_E_CAPACITY,
                 "5000");
    assert_int_equal(length, 5000);
    assert_fails(insitu_output_read(output, BAD_DATA, text, 8, &length), INSITU_E_DATA, "2");
    assert_fails(insitu_output_read(output, ITEMS, text, 8, &length), INSITU_E_ARGUMENT, "item");
    assert_int_not_equal(insitu_output_read(output, OUT_OF_BOUNDS, text, 8, &length), INSITU_OK);
    assert_string_equal(text, "unread");
    assert_ok(insitu_output_read(output, TEXT, text, 7, &length));
    assert_string_equal(text, "insitu");
}

typedef struct sink {
    char text[8];
    size_t size;
} sink;

static int64_t take_two(void *user, const void *data, size_t size)
{
    sink *s = user;
    size_t taken = size < 2 ? size : 2;
    assert_true(s->size + size <= sizeof s->text);
    memcpy(s->text + s->size, data, taken);
    s->size += taken;
    return (int64_t)taken;
}

static int64_t claim(void *answer, const void *data, size_t size)
{
    (void)data;
    (void)size;
    return *(int64_t *)answer;
}

TEST(a_write_callback_may_take_part_of_the_bytes)
{
    insitu_output *output = new_filled_output();
    sink s = {0};
    assert_fails(insitu_output_write(output, BAD_DATA, take_two, &s), INSITU_E_DATA, NULL);
    assert_ok(insitu_output_write(output, TEXT, take_two, &s));
    assert_int_equal(s.size, 7);
    assert_string_equal(s.text, "insitu");
    int64_t answers[] = {0, -1, 8};
    for (size_t i = 0; i < COUNT_OF(answers); i++)
        assert_fails(insitu_output_write(output, TEXT, claim, &answers[i]), INSITU_E_IO, NULL);
}

static void assert_reads(int file, const char *wanted)
{
    char text[32] = "";
    assert_true(read(file, text, sizeof text - 1) > 0);
    assert_string_equal(text, wanted);
    close(file);
}

TEST(saving_replaces_a_file_whole_and_writes_a_pipe_in_place)
{
    insitu_output *output = new_filled_output();
    char folder[] = "/tmp/insitu-test-XXXXXX";
    char path[64];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/absent/item", folder);
    assert_fails(insitu_output_save(output, TEXT, path), INSITU_E_IO, path);

    snprintf(path, sizeof path, "%s/item", folder);
    int old = open(path, O_CREAT | O_RDWR, 0600);
    assert_int_equal(pwrite(old, "a longer, older file", 20, 0), 20);
    assert_fails(insitu_output_save(output, TOO_LARGE, path), INSITU_E_CAPACITY, NULL);
    assert_reads(open(path, O_RDONLY), "a longer, older file");
    assert_ok(insitu_output_save(output, TEXT, path));
    assert_reads(open(path, O_RDONLY), "insitu");
    assert_reads(old, "a longer, older file");
    assert_int_equal(unlink(path), 0);

    assert_int_equal(mkfifo(path, 0600), 0);
    int reader = open(path, O_RDONLY | O_NONBLOCK);
    assert_ok(insitu_output_save(output, TEXT, path));
    assert_reads(reader, "insitu");
    assert_int_equal(unlink(path), 0);
    assert_int_equal(rmdir(folder), 0); /* so nothing was left behind */
}
