#include "fixture.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum {
    MAX_TESTS = 200,
    MAX_KEPT = 1024,
    MAX_SLOTS = 100,
    MAX_LINES = 4096,
    LINE_BYTES = 256
};

/* In the order in which they are destroyed. */
typedef enum handle_kind {
    SEQUENCE,
    OUTPUT,
    BUFFER
} handle_kind;

insitu_device *device;
insitu_kernel *kernels[KERNEL_COUNT];
bool on_gpu;
bool on_vulkan;

static struct CMUnitTest tests[MAX_TESTS];
static size_t test_count;

static struct {
    void *handle;
    handle_kind kind;
} kept[MAX_KEPT];
static size_t kept_count;

static insitu_buffer *gate;
static _Atomic uint32_t *gate_flags;
static bool gate_timed_out;
static pthread_t opener;
static bool opener_started;

static char lines[MAX_LINES][LINE_BYTES];
static atomic_size_t line_count;

uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * (1000 * MILLISECOND) + now.tv_nsec;
}

void sleep_ns(uint64_t duration)
{
    const uint64_t second = 1000 * MILLISECOND;
    nanosleep(&(struct timespec){duration / second, duration % second}, NULL);
}

bool becomes(atomic_int *counter, int value)
{
    for (int i = 0; i < 4000 && *counter != value; i++)
        sleep_ns(MILLISECOND);
    return *counter == value;
}

static void *keep(void *handle, handle_kind kind)
{
    assert_true(kept_count < MAX_KEPT);
    kept[kept_count].handle = handle;
    kept[kept_count++].kind = kind;
    return handle;
}

void drop(void *handle)
{
    size_t i = 0;
    while (i < kept_count && kept[i].handle != handle)
        i++;
    assert_true(i < kept_count);
    handle_kind kind = kept[i].kind;
    kept[i] = kept[--kept_count];
    kept[kept_count].handle = NULL; /* or it would hide a leak from LeakSanitizer */
    if (kind == SEQUENCE)
        insitu_sequence_destroy(handle);
    else if (kind == OUTPUT)
        insitu_output_destroy(handle);
    else
        insitu_buffer_destroy(handle);
}

insitu_buffer *keep_buffer(insitu_buffer *buffer)
{
    return keep(buffer, BUFFER);
}

insitu_buffer *new_buffer(insitu_memory memory, uint64_t size)
{
    insitu_buffer *buffer;
    assert_ok(insitu_buffer_create(device, memory, size, &buffer));
    return keep_buffer(buffer);
}

insitu_buffer *new_words(size_t count, uint32_t value)
{
    insitu_buffer *buffer = new_buffer(INSITU_MEMORY_DEVICE, count * sizeof value);
    set_words(buffer, value);
    return buffer;
}

insitu_buffer *new_noise(insitu_memory memory, uint64_t size, uint64_t seed)
{
    insitu_buffer *buffer = new_buffer(memory, size);
    void *bytes = test_malloc(size);
    test_random_bytes(&seed, bytes, size);
    assert_ok(insitu_buffer_upload(buffer, 0, bytes, size));
    test_free(bytes);
    return buffer;
}

static void count_release(void *releases)
{
    ++*(atomic_int *)releases;
}

insitu_buffer *new_watched_words(size_t count, uint32_t value, atomic_int *releases)
{
    insitu_buffer *memory = new_words(count, value);
    insitu_buffer *buffer;
    *releases = 0;
    assert_ok(insitu_buffer_wrap(
        device,
        INSITU_WRAP(.pointer = (void *)insitu_buffer_device_address(memory),
                    .size = insitu_buffer_size(memory), .release = count_release, .user = releases),
        &buffer));
    return keep_buffer(buffer);
}

insitu_sequence *new_sequence_with(const insitu_sequence_params *params)
{
    insitu_sequence *sequence;
    assert_ok(insitu_sequence_create(device, params, &sequence));
    return keep(sequence, SEQUENCE);
}

insitu_sequence *new_sequence(void)
{
    return new_sequence_with(NULL);
}

insitu_output *new_output(uint64_t capacity, uint64_t count)
{
    insitu_output *output;
    assert_ok(
        insitu_output_create(device, INSITU_OUTPUT(.capacity = capacity, .count = count), &output));
    return keep(output, OUTPUT);
}

insitu_range whole(insitu_buffer *buffer)
{
    return (insitu_range){buffer, 0, insitu_buffer_size(buffer)};
}

void set_words(insitu_buffer *buffer, uint32_t value)
{
    uint64_t size = insitu_buffer_size(buffer);
    uint32_t *words = test_malloc(size);
    for (size_t i = 0; i < size / sizeof value; i++)
        words[i] = value;
    assert_ok(insitu_buffer_upload(buffer, 0, words, size));
    test_free(words);
}

/* Asserts nothing, so that any thread may call it. */
bool all_words_are(insitu_buffer *buffer, uint32_t value)
{
    uint64_t size = insitu_buffer_size(buffer);
    uint32_t *words = malloc(size);
    bool equal = words && insitu_buffer_download(buffer, 0, words, size) == INSITU_OK;
    for (size_t i = 0; equal && i < size / sizeof value; i++) {
        equal = words[i] == value;
        if (!equal)
            fprintf(stderr, "word %zu is %u, wanted %u\n", i, words[i], value);
    }
    free(words);
    return equal;
}

insitu_view new_image(int64_t width, int64_t height, uint64_t seed)
{
    return *INSITU_VIEW(.buffer = new_noise(INSITU_MEMORY_DEVICE, width * height * 3, seed),
                        .width = width, .height = height, .channels = 3);
}

bool holds_jpeg_of(const insitu_output *output, int64_t width, int64_t height, uint64_t seed)
{
    insitu_device *cpu;
    insitu_view image = *INSITU_VIEW(.width = width, .height = height, .channels = 3);
    void *wanted;
    size_t wanted_size;
    assert_ok(insitu_device_open("cpu", &cpu));
    assert_ok(insitu_buffer_create(cpu, INSITU_MEMORY_HOST, width * height * 3, &image.buffer));
    test_random_bytes(&seed, insitu_buffer_host_pointer(image.buffer), width * height * 3);
    assert_ok(insitu_encode_jpeg(cpu, &image, NULL, OWN, &wanted, &wanted_size));
    insitu_buffer_destroy(image.buffer);
    insitu_device_close(cpu);

    void *got = test_malloc(wanted_size);
    size_t size;
    bool equal = insitu_output_read(output, 0, got, wanted_size, &size) == INSITU_OK &&
                 size == wanted_size && memcmp(got, wanted, size) == 0;
    test_free(got);
    insitu_free(wanted);
    return equal;
}

insitu_status record_add_ranges(insitu_sequence *sequence, insitu_range to, insitu_range from,
                                uint32_t amount)
{
    const insitu_binding bindings[] = {{to, INSITU_WRITE}, {from, INSITU_READ}};
    const uint32_t constants[] = {amount, to.size / sizeof amount};
    return insitu_record_launch(
        sequence, INSITU_LAUNCH(.kernel = kernels[KERNEL_ADD],
                                .group_count = (constants[1] + GROUP_SIZE - 1) / GROUP_SIZE,
                                .bindings = bindings, .binding_count = 2, .constants = constants,
                                .constant_bytes = sizeof constants));
}

insitu_status record_add(insitu_sequence *sequence, insitu_buffer *to, insitu_buffer *from,
                         uint32_t amount)
{
    return record_add_ranges(sequence, whole(to), whole(from), amount);
}

insitu_status record_weigh_slots(insitu_sequence *sequence, insitu_buffer *sum,
                                 insitu_buffer *const *words, uint32_t count)
{
    insitu_binding slots[MAX_SLOTS];
    assert_true(count <= MAX_SLOTS);
    for (uint32_t i = 0; i < count; i++)
        slots[i] = (insitu_binding){whole(words[i]), INSITU_READ};
    const insitu_binding binding = {whole(sum), INSITU_WRITE};
    return insitu_record_launch(sequence, INSITU_LAUNCH(.kernel = kernels[KERNEL_WEIGH_SLOTS],
                                                        .group_count = 1, .bindings = &binding,
                                                        .binding_count = 1, .slots = slots,
                                                        .slot_count = count, .constants = &count,
                                                        .constant_bytes = sizeof count));
}

insitu_status record_gate(insitu_sequence *sequence)
{
    const insitu_binding binding = {whole(gate), INSITU_READ | INSITU_WRITE};
    return insitu_record_launch(sequence,
                                INSITU_LAUNCH(.kernel = kernels[KERNEL_GATE], .group_count = 1,
                                              .bindings = &binding, .binding_count = 1));
}

static void join_opener(void)
{
    if (opener_started)
        pthread_join(opener, NULL);
    opener_started = false;
}

void open_gate(void)
{
    gate_flags[GATE_OPEN] = 1;
}

void close_gate(void)
{
    join_opener();
    gate_flags[GATE_OPEN] = 0;
}

bool gate_is_open(void)
{
    return gate_flags[GATE_OPEN];
}

static void *open_after_a_pause(void *unused)
{
    sleep_ns(30 * MILLISECOND);
    open_gate();
    return unused;
}

void open_gate_soon(void)
{
    join_opener();
    assert_int_equal(pthread_create(&opener, NULL, open_after_a_pause, NULL), 0);
    opener_started = true;
}

static void collect_line(void *user, insitu_log_level level, const char *line)
{
    (void)user;
    (void)level;
    if (line_count == MAX_LINES)
        return;
    snprintf(lines[line_count], LINE_BYTES, "%s", line);
    line_count++;
}

void start_log(insitu_log_level level)
{
    insitu_set_log(level, NULL, NULL);
    line_count = 0;
    insitu_set_log(level, collect_line, NULL);
}

size_t count_log(const char *phrase, const char *other)
{
    assert_true(line_count < MAX_LINES);
    size_t found = 0;
    for (size_t i = 0; i < line_count; i++)
        found += strstr(lines[i], phrase) && (!other || strstr(lines[i], other));
    return found;
}

insitu_device_info described(void)
{
    insitu_device_info info = {.struct_size = sizeof info};
    assert_ok(insitu_device_describe(device, &info));
    return info;
}

bool is_lavapipe(void)
{
    insitu_device_info info = described();
    return strstr(info.description, "llvmpipe") != NULL;
}

uint64_t cached_bytes(void)
{
    return described().cached_bytes;
}

char *swap_variable(const char *name, const char *value)
{
    const char *before = getenv(name);
    char *copy = before ? strdup(before) : NULL;
    setenv(name, value, 1);
    return copy;
}

void restore_variable(const char *name, char *before)
{
    if (before)
        setenv(name, before, 1);
    else
        unsetenv(name);
    free(before);
}

void close_device(void)
{
    join_opener();
    if (gate)
        open_gate();
    for (handle_kind kind = SEQUENCE; kind <= BUFFER; kind++)
        for (size_t i = kept_count; i-- > 0;)
            if (kept[i].kind == kind)
                drop(kept[i].handle);
    for (int i = 0; i < KERNEL_COUNT; i++) {
        insitu_kernel_destroy(kernels[i]);
        kernels[i] = NULL;
    }
    insitu_device_close(device);
    device = NULL;
    gate_timed_out |= gate && gate_flags[GATE_TIMED_OUT];
    insitu_buffer_destroy(gate);
    gate = NULL;
}

void reopen_device(const insitu_device_params *params)
{
    close_device();
    device = test_open_device(params);
    on_gpu = strcmp(test_device_name(), "cpu") != 0;
    on_vulkan = strncmp(test_device_name(), "vulkan", strlen("vulkan")) == 0;
    for (int i = 0; i < KERNEL_COUNT; i++)
        assert_ok(create_kernel(device, i, &kernels[i]));
    assert_ok(
        insitu_buffer_create(device, INSITU_MEMORY_PINNED, GATE_WORDS * sizeof(uint32_t), &gate));
    gate_flags = insitu_buffer_host_pointer(gate);
    gate_flags[GATE_OPEN] = 0;
    gate_flags[GATE_TIMED_OUT] = 0;
}

static int set_up(void **state)
{
    (void)state;
    gate_timed_out = false;
    /* Whatever the machine, a gate must leave threads for other sequences. */
    reopen_device(INSITU_DEVICE(.threads = 4));
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    insitu_set_log(INSITU_LOG_ERROR, NULL, NULL);
    close_device();
    if (gate_timed_out)
        print_error("the gate timed out: a call waited that should not have\n");
    return gate_timed_out;
}

void register_test(const char *name, CMUnitTestFunction function)
{
    if (test_count == MAX_TESTS)
        abort();
    tests[test_count++] = (struct CMUnitTest){name, function, set_up, tear_down, NULL};
}

int run_registered_tests(int argc, char **argv)
{
    /* Streams that share one of a GPU's queues would stop at each other's gates. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    /* Held open, so that a GPU's context is made once and not for each test. */
    insitu_device *anchor = test_open_device(NULL);
    int failures = _cmocka_run_group_tests(argv[0], tests, test_count, NULL, NULL);
    insitu_device_close(anchor);
    return failures != 0;
}
