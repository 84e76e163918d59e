/* A program's CPU kernels, ready to run: compiled by the system's C compiler, or interpreted. */
#ifndef INSITU_PIPELINE_CPU_CODE_H
#define INSITU_PIPELINE_CPU_CODE_H

#include "pipeline/run/launch.h"
#include "runtime/builtin.h"

typedef void (*insitu_pipe_cpu_fn)(const uint32_t *words, char *const *buffers, int32_t group);

typedef struct insitu_pipe_cpu_code insitu_pipe_cpu_code;

/* Takes over the program, even on failure. Every CPU kernel starts as an interpreted one. */
insitu_status insitu_pipe_cpu_create(insitu_program *program, insitu_pipe_cpu_code **code);
insitu_pipe_cpu_code *insitu_pipe_cpu_retain(insitu_pipe_cpu_code *code);
void insitu_pipe_cpu_release(void *owner);

typedef struct insitu_pipe_build {
    bool native; /* false if there is no compiler that works */
    bool cached;
} insitu_pipe_build;

/* Replaces the `wanted` kernels with native ones. Only a compiler that INSITU_CC names can make
 * this fail. */
insitu_status insitu_pipe_cpu_compile(insitu_pipe_cpu_code *code, const bool *wanted,
                                      insitu_cpu_level level, insitu_pipe_build *build);

/* The start of each worker's memory is the code's own. LOCAL buffers follow this many bytes. */
uint64_t insitu_pipe_cpu_reserved(const insitu_pipe_cpu_code *code);

/* The function of every launch, whose constants are insitu_pipe_constants. */
void insitu_pipe_cpu_run(const insitu_kernel_args *args, uint32_t group, uint32_t worker);

/* Arm flushes before it rounds, which is not what a pipeline means. */
#if defined(__x86_64__)
#define INSITU_PIPE_CPU_FLUSHES true
#else
#define INSITU_PIPE_CPU_FLUSHES false
#endif

#endif
