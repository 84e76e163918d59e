/* What the libFuzzer targets share. */
#ifndef INSITU_TESTS_FUZZ_FUZZ_H
#define INSITU_TESTS_FUZZ_FUZZ_H

#include <insitu/insitu.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void report_failure(const char *file, int line, const char *claim);
#define EXPECT(claim) ((claim) ? (void)0 : report_failure(__FILE__, __LINE__, #claim))

/* The fuzzer's bytes, read as decisions. Zero is the plainest, and follows the last byte. */
typedef struct choices {
    const uint8_t *data;
    size_t size;
} choices;

uint32_t choose_below(choices *from, uint32_t limit);
bool choose_rarely(choices *from);

/* Mostly `least` to `most`, and otherwise a number near a limit or a power of two. */
int64_t choose_number(choices *from, int64_t least, int64_t most);

/* The same, but mostly zero, which means the default. */
int64_t choose_option(choices *from, int64_t least, int64_t most);

/* Any kind of float. */
double choose_real(choices *from);

/* On one thread, so that a run can be repeated. Never closed. */
insitu_device *open_cpu(bool scalar);

/* Has exactly `size` bytes, so that the sanitizer sees one too many. `seed` picks their values. */
insitu_buffer *exact_buffer(insitu_device *device, uint64_t size, uint32_t seed);

/* Gives a view buffers that end where its samples do. False if it is wrong, or they are vast. */
bool attach_buffers(insitu_device *device, insitu_view *view, uint32_t seed);
void destroy_buffers(insitu_view *views, size_t count);

/* Lowers it for every kind of device and, if that is little work, runs it beside the plain
 * evaluator. Then destroys it. */
void exercise_pipeline(insitu_pipeline *pipeline, choices *from);

#endif
