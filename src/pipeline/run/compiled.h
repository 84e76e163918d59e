/* One variant of a pipeline, lowered and loaded on a device, which keeps it for the next call. */
#ifndef INSITU_PIPELINE_RUN_COMPILED_H
#define INSITU_PIPELINE_RUN_COMPILED_H

#include "pipeline/compiler.h"
#include "pipeline/cpu/code.h"
#include "pipeline/run/direct.h"
#include "runtime/kept.h"

typedef struct insitu_pipe_compiled {
    insitu_kept kept;
    struct {
        uint8_t digest[INSITU_PIPELINE_DIGEST_SIZE];
        insitu_pipe_variant variant;
        uint32_t alone; /* for one item on a GPU */
    } key;
    const insitu_program *program;
    insitu_pipe_cpu_code *cpu;
    insitu_kernel **kernels; /* NULL for one that runs ahead: once, when the pipeline is recorded */
    bool *ahead;             /* for each buffer: such a kernel fills it */
    uint32_t cpu_workers;
    uint32_t engines; /* insitu_pipeline_engine */
    bool cached;      /* on disk */
} insitu_pipe_compiled;

/* Whether that kernel is a direct one. */
static inline bool insitu_pipe_is_direct(const insitu_pipe_compiled *compiled, uint32_t kernel,
                                         insitu_pipe_direct *direct)
{
    return compiled->key.alone && insitu_pipe_direct_init(direct, compiled->program, kernel);
}

/* Let go of it with insitu_kept_release. `*fresh` is false if the device had it already. */
insitu_status insitu_pipe_compile(insitu_sequence *sequence, const insitu_pipeline *pipeline,
                                  const insitu_pipe_variant *variant, bool alone,
                                  insitu_pipe_compiled **compiled, bool *fresh);

#endif
