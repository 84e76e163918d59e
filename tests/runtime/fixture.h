/* Gives each test a fresh device with the test kernels, and cleans up after it. */
#ifndef INSITU_TESTS_RUNTIME_FIXTURE_H
#define INSITU_TESTS_RUNTIME_FIXTURE_H

#include "kernels.h"
#include "support/support.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(__typeof__(*(array))))
#define MILLISECOND UINT64_C(1000000)
#define OWN INSITU_OWN_STREAM

/* Declares code that the build embeds. */
#define TEST_CODE(symbol)                                                                          \
    extern const size_t symbol##_size;                                                             \
    extern const unsigned char(symbol)[]

/* Defines a test and adds it to those that run_registered_tests runs. */
#define TEST(name)                                                                                 \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        register_test(#name, name);                                                                \
    }                                                                                              \
    static void name(__attribute__((unused)) void **state)
void register_test(const char *name, CMUnitTestFunction function);

/* An argument, if there is one, is a pattern that picks tests by name. */
int run_registered_tests(int argc, char **argv);

extern insitu_device *device;
extern insitu_kernel *kernels[KERNEL_COUNT];
extern bool on_gpu;
extern bool on_vulkan;

/* Replaces `device` and `kernels`, and drops all that was made on the old device. */
void reopen_device(const insitu_device_params *params);
void close_device(void);

/* What these return is destroyed after the test, unless it is dropped before. */
insitu_buffer *keep_buffer(insitu_buffer *buffer);
insitu_buffer *new_buffer(insitu_memory memory, uint64_t size);
insitu_buffer *new_words(size_t count, uint32_t value);
insitu_buffer *new_noise(insitu_memory memory, uint64_t size, uint64_t seed);
insitu_sequence *new_sequence_with(const insitu_sequence_params *params);
insitu_sequence *new_sequence(void);
insitu_output *new_output(uint64_t capacity, uint64_t count);
void drop(void *handle);

/* Wraps a new buffer of words, and adds one to `*releases` when the library lets go of it. */
insitu_buffer *new_watched_words(size_t count, uint32_t value, atomic_int *releases);

insitu_range whole(insitu_buffer *buffer);
void set_words(insitu_buffer *buffer, uint32_t value);
bool all_words_are(insitu_buffer *buffer, uint32_t value);
#define assert_words(buffer, value) assert_true(all_words_are(buffer, value))

/* An RGB image of noise in device memory. */
insitu_view new_image(int64_t width, int64_t height, uint64_t seed);

/* Whether item 0 is what the CPU device makes of new_image(width, height, seed) by default. */
bool holds_jpeg_of(const insitu_output *output, int64_t width, int64_t height, uint64_t seed);

insitu_status record_add_ranges(insitu_sequence *sequence, insitu_range to, insitu_range from,
                                uint32_t amount);
insitu_status record_add(insitu_sequence *sequence, insitu_buffer *to, insitu_buffer *from,
                         uint32_t amount);
insitu_status record_weigh_slots(insitu_sequence *sequence, insitu_buffer *sum,
                                 insitu_buffer *const *words, uint32_t count);

/* Each test has one gate, closed at first. A run stops at it until it opens. Until then do not
 * free memory or load kernels: a GPU would wait for the run. */
insitu_status record_gate(insitu_sequence *sequence);
void open_gate(void);
void close_gate(void);
bool gate_is_open(void);

/* Opens it from another thread, late enough that a call which should block has begun to. */
void open_gate_soon(void);

/* Collects the log from now on, without what came before. */
void start_log(insitu_log_level level);

/* How many of those lines hold both phrases. `other` may be NULL. */
size_t count_log(const char *phrase, const char *other);

insitu_device_info described(void);
bool is_lavapipe(void);

/* Sets a variable of the environment, and returns what restore_variable needs to undo that. */
char *swap_variable(const char *name, const char *value);
void restore_variable(const char *name, char *before);

uint64_t cached_bytes(void);
uint64_t now_ns(void);
void sleep_ns(uint64_t duration);

/* Waits a few seconds at most for another thread to bring `*counter` to `value`. */
bool becomes(atomic_int *counter, int value);

#endif
