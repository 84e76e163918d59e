/* Halide's pipelines, compiled ahead of time by peers/halide_pipelines.py. */
#ifndef INSITU_BENCH_PIPELINE_HALIDE_H
#define INSITU_BENCH_PIPELINE_HALIDE_H

#include "pictures.h"

/* Zero where there is no such schedule for the device. */
typedef struct halide_times {
    double tutorial_ms;
    double best_ms;
    const char *best_schedule;
} halide_times;

const char *halide_version(void);

/* Times every schedule of the pipeline, and exits unless each gives `expected`: exactly for
 * sharpen, and else within one level, since Halide fuses and reorders floating point. */
halide_times halide_time(const char *name, const insitu_device_info *device, const picture *input,
                         const picture *expected);

#endif
