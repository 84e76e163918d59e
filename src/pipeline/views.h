/* Checks of the caller's views against a pipeline's ports. */
#ifndef INSITU_PIPELINE_VIEWS_H
#define INSITU_PIPELINE_VIEWS_H

#include "pipeline/language/model.h"

/* Reads `count` views from `first` on, without their buffers. `*stacked` is the first one's count.
 */
insitu_status insitu_pipe_read_shapes(const insitu_pipeline *pipeline, const insitu_view *views,
                                      size_t first, uint32_t count, insitu_pipe_array *arrays,
                                      int64_t *stacked);

insitu_status insitu_pipe_check_array(const insitu_port *port, const insitu_pipe_array *array);

#endif
