/* The plain evaluator: a pipeline as written, one sample at a time, with no schedule. */
#ifndef INSITU_PIPELINE_REFERENCE_H
#define INSITU_PIPELINE_REFERENCE_H

#include "pipeline/compiler.h"

/* `origins` has the host address of each array of the item. Reading outside an input is an error.
 */
insitu_status insitu_pipe_reference(const insitu_pipeline *pipeline,
                                    const insitu_pipe_settings *settings,
                                    const insitu_pipe_array *item, uint8_t *const *origins);

#endif
