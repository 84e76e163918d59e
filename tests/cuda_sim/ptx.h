/* Runs the PTX that pipelines generate, and no other: one entry, one statement a line. */
#ifndef INSITU_CUDA_SIM_PTX_H
#define INSITU_CUDA_SIM_PTX_H

#include <insitu/kernel_args.h>

typedef struct sim_ptx sim_ptx;

/* NULL, after saying why on standard error, if it meets anything that it does not know. */
sim_ptx *sim_ptx_parse(const char *text);
void sim_ptx_free(sim_ptx *program);

/* Its shared arrays lie in the block's dynamic shared memory. */
unsigned sim_ptx_shared_bytes(const sim_ptx *program);

/* Does the work of the current kernel thread. */
void sim_ptx_run(const sim_ptx *program, const insitu_kernel_args *args);

#endif
