/* A small pipeline whose result is plain to work out, and images to run it on. */
#ifndef INSITU_TESTS_PIPELINE_RUN_FIXTURE_H
#define INSITU_TESTS_PIPELINE_RUN_FIXTURE_H

#include "support/support.h"

extern insitu_device *device;
bool on_gpu(void);

/* Has a parameter `gain`, a table, and two stages. `schedule` is appended to its text. */
insitu_pipeline *make_pipeline(const char *schedule);
#define DEFAULT_GAIN 3
#define ROOT_STAGES                                                                                \
    "schedule cpu\n curve.compute_root()\n pair.compute_root().parallel(y)\n"                      \
    "schedule gpu\n curve.compute_root().gpu_tile(i, block, thread, 32)\n"                         \
    " pair.compute_root().gpu_tile(x, y, xo, yo, xi, yi, 8, 4)\n"                                  \
    " out.gpu_tile(x, y, xo, yo, xi, yi, 8, 4)\n"

/* Both of u16, with random bytes everywhere in their buffers. */
typedef struct image_pair {
    insitu_view input;
    insitu_view output;
    uint8_t *input_bytes;
    uint8_t *output_bytes; /* before any run */
} image_pair;

typedef struct pair_shape {
    int64_t width, height, channels;
    insitu_memory memory;
    bool planar;
    uint64_t offset;
    int64_t padding; /* after each row */
    int64_t count;
} pair_shape;

image_pair pair_make(pair_shape shape, uint64_t seed);
/* Every sample is right, and every other byte is untouched. */
void pair_check(const image_pair *pair, int gain);
void pair_free(image_pair *pair);

insitu_pipeline_report report_of(const insitu_sequence *sequence);

int run_batch_tests(void);
int run_cache_tests(void);

#endif
