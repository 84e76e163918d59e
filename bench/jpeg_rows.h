/* The JPEG work that is measured on every device, and our side of it. */
#ifndef INSITU_BENCH_JPEG_ROWS_H
#define INSITU_BENCH_JPEG_ROWS_H

#include "harness.h"
#include "pictures.h"

typedef enum jpeg_workload {
    WORK_FRAME,
    WORK_FRAMES_IN_TURN, /* more of them than a GPU's cache holds */
    WORK_ODD_FRAME,
    WORK_TEXT_FRAME,
    WORK_FLAT_FRAME,
    WORK_NOISE_FRAME,
    WORK_TILES,
    WORK_ONE_TILE,
} jpeg_workload;

typedef struct jpeg_row {
    const char *name;
    jpeg_workload workload;
    picture_form form;
    insitu_jpeg_params params;
    double cuda_target;
    double cpu_target;
} jpeg_row;

extern const jpeg_row jpeg_rows[];
extern const size_t jpeg_row_count;

/* A row's inputs on a device, and an output for them. */
typedef struct jpeg_job {
    const jpeg_row *row;
    insitu_device *device;
    const picture *pictures; /* one for each image of a call */
    size_t count;            /* images in a call */
    size_t turns;            /* sets of them, used in turn */
    size_t turn;
    insitu_view *views;
    insitu_output *output;
} jpeg_job;

jpeg_job jpeg_job_open(insitu_device *device, const jpeg_row *row, const char *photos);
void jpeg_job_close(jpeg_job *job);

/* The views of the next turn. */
const insitu_view *jpeg_job_next(jpeg_job *job);

/* One call of insitu_run_jpeg. */
void jpeg_job_run(void *job);

/* Times the call and checks its files. The row lacks its peer and target, and its note lasts until
 * the next call. */
bench_row jpeg_job_measure(jpeg_job *job);

#endif
