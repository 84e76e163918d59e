/* Which values of a VECTOR loop differ from lane to lane. */
#ifndef INSITU_PIPELINE_CPU_LANES_H
#define INSITU_PIPELINE_CPU_LANES_H

#include "pipeline/run/emitter.h"

/* Sets `varying` for the instructions of the loop at `start`, which must be false on entry. Returns
 * false if the loop has to run one lane at a time. */
bool insitu_pipe_find_varying(const insitu_ir_kernel *kernel, uint32_t start, bool *varying);

#endif
