/* Payloads as one submission. */
#ifndef INSITU_CLI_BATCH_H
#define INSITU_CLI_BATCH_H

#include "cli/job.h"

/* Records the payloads in `sequence`, which is empty, and runs it. The output's capacity comes from
 * their estimates; if that is too little, the batch runs again with what it needs. With `resident`
 * the samples are first copied to the device, so that a replay uploads nothing. Otherwise the
 * payloads must outlive the recording. */
insitu_status batch_run(const job *work, job_device *device, insitu_sequence *sequence,
                        payload *const *payloads, size_t count, bool resident,
                        insitu_output **output);

/* For a `record` whose items have known sizes: lays them out in `output`, in order, and writes
 * their results. `views` are packed and have no buffer yet. Each item needs its size rounded up to
 * BATCH_ALIGNMENT, so that must be its payload's estimate at least. */
#define BATCH_ALIGNMENT 64
insitu_status batch_place_results(insitu_output *output, insitu_view *views, size_t count);

/* Adds one run of `sequence`. */
void residency_add(residency *total, const insitu_sequence *sequence);
void residency_merge(residency *total, const residency *more);

#endif
