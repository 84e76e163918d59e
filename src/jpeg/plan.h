/* The host's share of a JPEG encode: checks, geometry, tables and headers, for all back ends. */
#ifndef INSITU_JPEG_PLAN_H
#define INSITU_JPEG_PLAN_H

#include "jpeg/item.h"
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

/* Each back end appends its launches from inside the operation's record hook. `batch` is staged. */
insitu_status insitu_jpeg_record_cpu(insitu_sequence *sequence, insitu_jpeg_plan *plan,
                                     const insitu_batch *batch, const insitu_sink *sink);
insitu_status insitu_jpeg_record_cuda(insitu_sequence *sequence, insitu_jpeg_plan *plan,
                                      const insitu_batch *batch, const insitu_sink *sink);

#endif
