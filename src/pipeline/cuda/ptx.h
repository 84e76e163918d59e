#ifndef INSITU_PIPELINE_CUDA_PTX_H
#define INSITU_PIPELINE_CUDA_PTX_H

#include "pipeline/run/emitter.h"

#define INSITU_PIPE_PTX_ENTRY "generated"

/* Static shared memory, which every chip has. */
#define INSITU_PIPE_PTX_SHARED_BYTES 49152
#define INSITU_PIPE_PTX_THREADS 1024

/* A module with that one entry, as text that ends in a zero. `direct` may be NULL. */
void insitu_pipe_emit_ptx(insitu_code *out, const insitu_program *program, uint32_t kernel,
                          const insitu_pipe_direct *direct);

#endif
