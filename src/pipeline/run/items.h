/* The caller's views as items: an array for each input, then one for each output. */
#ifndef INSITU_PIPELINE_RUN_ITEMS_H
#define INSITU_PIPELINE_RUN_ITEMS_H

#include "pipeline/compiler.h"
#include "pipeline/run/launch.h"
#include "runtime/batch.h"

typedef struct insitu_pipe_items {
    uint32_t count;
    uint32_t input_count; /* in an item, as is the next */
    uint32_t array_count;
    insitu_pipe_array *arrays;
    insitu_pipe_origin *origins; /* of each array. The outputs' slots follow the inputs' */
} insitu_pipe_items;

typedef struct insitu_pipe_views {
    insitu_batch inputs;
    insitu_batch outputs;
    insitu_pipe_items items; /* without their alignment, which depends on where the slots end up */
} insitu_pipe_views;

/* Call insitu_pipe_views_free afterwards, whatever the outcome. */
insitu_status insitu_pipe_views_init(insitu_pipe_views *views, const insitu_pipeline *pipeline,
                                     const insitu_view *inputs, const insitu_view *outputs,
                                     size_t count);
void insitu_pipe_views_free(insitu_pipe_views *views);

#endif
