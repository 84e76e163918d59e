/* Clips and features for the tests, in any layout, and the checks on them. */
#ifndef INSITU_TESTS_MEL_CLIP_H
#define INSITU_TESTS_MEL_CLIP_H

#include "support/support.h"

#define TOLERANCE 1e-4

extern insitu_device *test_device;

/* Noise that swells and fades by more than the floor's 80 dB, over a hum. Every value is also an
 * i16. Free it with free. */
float *make_sound(size_t length, uint64_t seed);

typedef struct arrangement {
    insitu_type type;
    insitu_memory memory;
    uint32_t offset; /* bytes before the first value. The last one ends its buffer */
    uint32_t gap;    /* bytes between values */
    bool reversed;
    bool transposed; /* features only */
} arrangement;
#define PACKED_F32 ((arrangement){INSITU_F32})

/* Destroy each view's buffer afterwards. The features' buffer starts as UNTOUCHED bytes. */
#define UNTOUCHED 0x5A
insitu_view upload_clip(const float *samples, size_t length, arrangement how);
insitu_view make_features(uint64_t frames, uint32_t bands, arrangement how);

/* Packs the first `frames` columns as f32, and checks that nothing else in the buffer changed. */
float *download_features(const insitu_view *features, uint64_t frames);

insitu_mel_shape measure(size_t length, const insitu_mel_params *params);

/* One clip through insitu_run_mel. */
float *run_clip(const float *samples, size_t length, const insitu_mel_params *params,
                arrangement input, arrangement output);

void assert_near_reference(const float *features, const float *samples, size_t length,
                           const insitu_mel_params *params);

/* Fails unless `got` is `want` rounded to `type`, to nearest with ties to even. */
void assert_rounded(const float *got, const float *want, size_t count, insitu_type type);

int run_feature_tests(void);
int run_stream_tests(void);
int run_error_tests(void);

#endif
