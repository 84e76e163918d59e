/* The host's share of a JPEG encode: checks, geometry, tables and headers, for all back ends. */
#ifndef INSITU_JPEG_PLAN_H
#define INSITU_JPEG_PLAN_H

#include "jpeg/item.h"
#include "jpeg/options.h"
#include "runtime/batch.h"
#include "runtime/output.h"

#include <insitu/jpeg.h>

typedef struct insitu_jpeg_plan {
    uint32_t item_count;
    insitu_jpeg_item *items; /* the back end fills in their tiles */
    insitu_jpeg_tables tables;
    uint8_t *headers;
    uint32_t header_bytes;
    uint32_t restart_interval;
    bool optimize;
    uint64_t bound;
} insitu_jpeg_plan;

/* Checks the items. Call insitu_jpeg_plan_free afterwards, whatever the outcome. */
insitu_status insitu_jpeg_plan_init(insitu_jpeg_plan *plan, const insitu_batch *batch,
                                    const insitu_jpeg_options *options);
void insitu_jpeg_plan_free(insitu_jpeg_plan *plan);

/* The same checks with no tables or headers: a capacity for the batch if each block takes at most
 * `block_bytes` of the file. */
insitu_status insitu_jpeg_capacity(const insitu_batch *batch, const insitu_jpeg_options *options,
                                   uint32_t block_bytes, uint64_t *capacity);

/* What holds any block, even with every byte stuffed. */
#define INSITU_JPEG_BLOCK_BYTES ((2U * INSITU_JPEG_BLOCK_BITS + 7U) / 8U)

/* Each back end appends its launches from inside the operation's record hook. `batch` is staged. */
insitu_status insitu_jpeg_record_cpu(insitu_sequence *sequence, insitu_jpeg_plan *plan,
                                     const insitu_batch *batch, const insitu_sink *sink);
insitu_status insitu_jpeg_record_cuda(insitu_sequence *sequence, insitu_jpeg_plan *plan,
                                      const insitu_batch *batch, const insitu_sink *sink);
insitu_status insitu_jpeg_record_vulkan(insitu_sequence *sequence, insitu_jpeg_plan *plan,
                                        const insitu_batch *batch, const insitu_sink *sink);

#endif
