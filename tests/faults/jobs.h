/* Small jobs of every operation, in every call form. Each makes all that it needs, gives it all
 * back, and returns the first error. */
#ifndef INSITU_TESTS_FAULTS_JOBS_H
#define INSITU_TESTS_FAULTS_JOBS_H

#include "support/support.h"

typedef enum job_kind {
    JOB_JPEG,
    JOB_HT,
    JOB_CLASSIC,
    JOB_MEL,
    JOB_MEL_STREAM, /* two pushes, then normalising */
    JOB_PARSED_PIPELINE,
    JOB_BUILT_PIPELINE,
    JOB_KIND_COUNT
} job_kind;

typedef enum job_form {
    FORM_RUN,
    FORM_SUBMIT,
    FORM_DETACH,
    FORM_RECORD,
    FORM_TO_HOST, /* insitu_encode_X or insitu_compute_mel; a pipeline is explained, then run */
    FORM_COUNT
} job_form;

typedef struct job {
    job_kind kind;
    job_form form;
    uint32_t variant; /* picks the size, the samples, their memory and the options */
    uint64_t budget;  /* JPEG 2000's memory_budget */
} job;

extern const char *const job_kind_names[JOB_KIND_COUNT];

/* The hash of the result depends on the kind and the variant, and for log-mel on the device. */
insitu_status run_job(insitu_device *device, job what, uint64_t *hash);

/* The least budget that a JPEG 2000 job takes, so that it runs in waves. Zero for other jobs. */
uint64_t least_job_budget(insitu_device *device, job what);

#endif
