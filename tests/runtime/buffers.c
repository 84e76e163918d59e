/* Buffers of each kind of memory, copies and fills. */
#include "fixture.h"

#define EACH_MEMORY(name) for (insitu_memory name = 0; (name) <= INSITU_MEMORY_HOST; (name)++)

static void assert_holds_noise(insitu_buffer *buffer, uint64_t offset, uint64_t size, uint64_t seed)
{
    void *wanted = test_malloc(size);
    void *got = test_malloc(size);
    test_random_bytes(&seed, wanted, size);
    assert_ok(insitu_buffer_download(buffer, offset, got, size));
    assert_int_equal(memcmp(got, wanted, size), 0);
    test_free(wanted);
    test_free(got);
}

TEST(a_buffer_says_who_can_reach_it)
{
    EACH_MEMORY(memory)
    {
        insitu_buffer *buffer = new_buffer(memory, 77);
        uintptr_t host = (uintptr_t)insitu_buffer_host_pointer(buffer);
        uint64_t address = insitu_buffer_device_address(buffer);
        assert_int_equal(insitu_buffer_size(buffer), 77);
        assert_int_equal(insitu_buffer_memory(buffer), memory);
        assert_int_equal(host == 0, on_gpu && memory == INSITU_MEMORY_DEVICE);
        assert_int_equal(address == 0, on_gpu && memory == INSITU_MEMORY_HOST);
        assert_int_equal((host | address) % 64, 0);
    }
}

TEST(uploads_and_downloads_arrive_at_every_size)
{
    static const uint64_t sizes[] = {1, 4097, (9 << 20) + 3};
    EACH_MEMORY(memory)
    {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            insitu_buffer *buffer = new_noise(memory, sizes[i], i);
            assert_holds_noise(buffer, 0, sizes[i], i);
            drop(buffer);
        }
        char text[8];
        insitu_buffer *buffer = new_buffer(memory, 8);
        assert_ok(insitu_buffer_upload(buffer, 0, "abcdefg", 8));
        assert_ok(insitu_buffer_upload(buffer, 3, "XY", 2));
        assert_ok(insitu_buffer_download(buffer, 1, text, 7));
        assert_string_equal(text, "bcXYfg");
    }
}

TEST(copies_work_between_all_kinds_of_memory)
{
    uint64_t seed = 0;
    EACH_MEMORY(to_memory)
    {
        EACH_MEMORY(from_memory)
        {
            insitu_buffer *to = new_buffer(to_memory, 5000);
            assert_ok(insitu_buffer_copy(to, 3, new_noise(from_memory, 1001, ++seed), 0, 1001));
            assert_ok(insitu_buffer_copy(to, 1004, to, 3, 1001));
            assert_holds_noise(to, 1004, 1001, seed);

            insitu_range from = whole(new_noise(from_memory, 1001, ++seed));
            assert_ok(insitu_run_copy(device, (insitu_range){to, 3, 2002}, from, OWN));
            assert_holds_noise(to, 3, 1001, seed);
            assert_holds_noise(to, 1004, 1001, seed - 1);
        }
    }
}

TEST(a_fill_sets_its_range_and_no_more)
{
    for (insitu_memory memory = 0; memory <= INSITU_MEMORY_PINNED; memory++) {
        enum {
            SIZE = (1 << 20) + 77
        };
        static uint8_t bytes[SIZE];
        insitu_buffer *buffer = new_buffer(memory, SIZE);
        assert_ok(insitu_run_fill(device, whole(buffer), 1, OWN));
        assert_ok(insitu_run_fill(device, (insitu_range){buffer, 3, SIZE - 4}, 200, OWN));
        assert_ok(insitu_buffer_download(buffer, 0, bytes, SIZE));
        size_t wrong = 0;
        for (size_t i = 0; i < SIZE; i++)
            wrong += bytes[i] != (i < 3 || i == SIZE - 1 ? 1 : 200);
        assert_int_equal(wrong, 0);
    }
    if (on_gpu)
        assert_fails(insitu_run_fill(device, whole(new_buffer(INSITU_MEMORY_HOST, 4)), 0, OWN),
                     INSITU_E_ARGUMENT, "reach");
}

TEST(empty_buffers_and_ranges_are_harmless)
{
    EACH_MEMORY(memory)
    {
        insitu_buffer *empty = new_buffer(memory, 0);
        insitu_buffer *words = new_words(2, 9);
        insitu_range end = {words, 8, 0};
        assert_ok(insitu_buffer_upload(empty, 0, NULL, 0));
        assert_ok(insitu_buffer_download(empty, 0, NULL, 0));
        assert_ok(insitu_buffer_copy(words, 8, empty, 0, 0));
        assert_ok(insitu_run_copy(device, end, whole(empty), OWN));
        assert_ok(insitu_run_fill(device, end, 0, OWN));
        assert_words(words, 9);
    }
}

TEST(ranges_outside_a_buffer_are_refused)
{
    static const uint64_t ranges[][2] = {
        {0, 17}, {16, 1}, {17, 0}, {UINT64_MAX, 2}, {2, UINT64_MAX}};
    insitu_buffer *words = new_words(4, 9);
    insitu_buffer *large = new_words(100, 1);
    char bytes[32] = {0};
    /* Puts a plan in the cache, which a later call must not run unchecked. */
    assert_ok(insitu_run_fill(device, (insitu_range){large, 0, 17}, 0, OWN));
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        uint64_t offset = ranges[i][0];
        uint64_t size = ranges[i][1];
        insitu_range range = {words, offset, size};
        assert_fails(insitu_buffer_upload(words, offset, bytes, size), INSITU_E_ARGUMENT, "16");
        assert_fails(insitu_buffer_download(words, offset, bytes, size), INSITU_E_ARGUMENT, "16");
        assert_fails(insitu_buffer_copy(words, offset, large, 0, size), INSITU_E_ARGUMENT, NULL);
        assert_fails(insitu_buffer_copy(large, 0, words, offset, size), INSITU_E_ARGUMENT, NULL);
        assert_fails(insitu_run_fill(device, range, 0, OWN), INSITU_E_ARGUMENT, "16");
        assert_fails(insitu_run_copy(device, whole(large), range, OWN), INSITU_E_ARGUMENT, "16");
    }
    assert_fails(insitu_run_copy(device, whole(words), whole(large), OWN), INSITU_E_ARGUMENT, NULL);
    assert_fails(insitu_buffer_copy(words, 0, words, 7, 8), INSITU_E_ARGUMENT, "overlap");
    assert_fails(
        insitu_run_copy(device, (insitu_range){words, 7, 8}, (insitu_range){words, 0, 8}, OWN),
        INSITU_E_ARGUMENT, "overlap");
    assert_fails(insitu_run_fill(device, (insitu_range){NULL, 0, 1}, 0, OWN), INSITU_E_ARGUMENT,
                 NULL);
    assert_fails(insitu_buffer_upload(words, 0, NULL, 1), INSITU_E_ARGUMENT, "data");
    assert_words(words, 9);
}

TEST(impossible_buffers_are_refused)
{
    insitu_buffer *buffer = new_words(1, 0);
    EACH_MEMORY(memory)
    {
        assert_fails(insitu_buffer_create(device, memory, UINT64_MAX - 9, &buffer), INSITU_E_MEMORY,
                     NULL);
        assert_null(buffer);
    }
    if (on_gpu)
        assert_fails(insitu_buffer_create(device, INSITU_MEMORY_DEVICE, UINT64_C(1) << 44, &buffer),
                     INSITU_E_MEMORY, "17592186044416");
    assert_fails(insitu_buffer_create(device, (insitu_memory)3, 1, &buffer), INSITU_E_ARGUMENT,
                 "memory");
    assert_fails(insitu_buffer_create(NULL, INSITU_MEMORY_HOST, 1, &buffer), INSITU_E_ARGUMENT,
                 "device");
    assert_words(new_words(1, 3), 3);
}

TEST(wrapping_copies_nothing)
{
    EACH_MEMORY(memory)
    {
        insitu_buffer *owner = new_buffer(memory, 8);
        char *start = insitu_buffer_host_pointer(owner);
        if (!start)
            start = (char *)insitu_buffer_device_address(owner);
        insitu_buffer *wrapped;
        assert_ok(insitu_buffer_upload(owner, 0, "abcdefg", 8));
        assert_ok(insitu_buffer_wrap(
            device, INSITU_WRAP(.memory = memory, .pointer = start + 1, .size = 3), &wrapped));
        keep_buffer(wrapped);
        assert_int_equal(insitu_buffer_memory(wrapped), memory);
        assert_ok(insitu_run_copy(device, whole(wrapped), (insitu_range){owner, 4, 3}, OWN));
        char text[8];
        assert_ok(insitu_buffer_download(owner, 0, text, 8));
        assert_string_equal(text, "aefgefg");
    }
}

TEST(a_wrapped_buffer_is_released_once_by_its_last_reference)
{
    static atomic_int releases;
    insitu_buffer *buffer = new_watched_words(4, 1, &releases);
    assert_ptr_equal(insitu_buffer_retain(buffer), buffer);
    drop(buffer);
    assert_int_equal(releases, 0);
    assert_words(buffer, 1);
    insitu_buffer_destroy(buffer);
    assert_int_equal(releases, 1);
}

static void never_release(void *user)
{
    (void)user;
    fail();
}

TEST(a_failed_wrap_releases_nothing)
{
    static char host[16];
    insitu_buffer *buffer;
    const insitu_wrap_params wrong[] = {
        {.memory = INSITU_MEMORY_HOST, .size = 1},
        {.memory = 3, .pointer = host, .size = 1},
        {.memory = INSITU_MEMORY_HOST, .pointer = host, .size = UINT64_MAX},
        /* On a GPU these would fault. */
        {.memory = INSITU_MEMORY_DEVICE, .pointer = host, .size = sizeof host},
        {.memory = INSITU_MEMORY_PINNED, .pointer = host, .size = sizeof host},
    };
    for (size_t i = 0; i < COUNT_OF(wrong) - (on_gpu ? 0 : 2); i++) {
        insitu_wrap_params params = wrong[i];
        params.struct_size = sizeof params;
        params.release = never_release;
        assert_fails(insitu_buffer_wrap(device, &params, &buffer), INSITU_E_ARGUMENT, NULL);
        assert_null(buffer);
    }
}
