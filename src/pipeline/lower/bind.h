/* The host's part of running a program on one item. */
#ifndef INSITU_PIPELINE_LOWER_BIND_H
#define INSITU_PIPELINE_LOWER_BIND_H

#include "pipeline/lower/lowering.h"

/* Runs the script, and makes the checks. Free `*values` with free(), whatever the outcome. */
insitu_status insitu_lowering_evaluate(const insitu_lowering *lowering,
                                       const insitu_pipe_settings *settings,
                                       const insitu_pipe_array *item, int64_t **values);

#endif
