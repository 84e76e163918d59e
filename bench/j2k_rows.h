/* The JPEG 2000 work that is measured on every device, and our side of it. */
#ifndef INSITU_BENCH_J2K_ROWS_H
#define INSITU_BENCH_J2K_ROWS_H

#include "harness.h"
#include "j2k_images.h"

typedef struct j2k_row {
    const char *name;
    j2k_workload workload;
    insitu_j2k_coder coder;
    double cuda_target;
    double cpu_target;
} j2k_row;

extern const j2k_row j2k_rows[];
extern const size_t j2k_row_count;

/* A row's inputs on a device, and an output for them. */
typedef struct j2k_job {
    const j2k_row *row;
    insitu_device *device;
    const j2k_image *images;
    size_t count;
    insitu_view *views;
    insitu_output *output;
    size_t bytes; /* of all the codestreams, once measured */
} j2k_job;

j2k_job j2k_job_open(insitu_device *device, const j2k_row *row, const char *photos);
void j2k_job_close(j2k_job *job);

/* One call of insitu_run_j2k. */
void j2k_job_run(void *job);

/* Times the call and checks its codestreams. The row lacks its peer and target, and its note lasts
 * until the next call. */
bench_row j2k_job_measure(j2k_job *job);

#endif
