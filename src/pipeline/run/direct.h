/* A GPU kernel for one item alone needs no records: it gets its words as constants and its origins
 * as bindings. Those cost no registers, and a group does not start with a chain of loads. */
#ifndef INSITU_PIPELINE_RUN_DIRECT_H
#define INSITU_PIPELINE_RUN_DIRECT_H

#include "pipeline/run/launch.h"

#include <insitu/kernel_args.h>

#define INSITU_PIPE_DIRECT_WORDS (INSITU_MAX_CONSTANT_BYTES / 4)

typedef struct insitu_pipe_direct {
    uint32_t words[INSITU_PIPE_DIRECT_WORDS]; /* which word each constant is */
    uint32_t buffers[INSITU_MAX_BINDINGS];    /* and which buffer each binding */
    uint32_t word_count;
    uint32_t buffer_count;
} insitu_pipe_direct;

/* False if the kernel is the CPU's, or needs more than a launch can give. */
bool insitu_pipe_direct_init(insitu_pipe_direct *direct, const insitu_program *program,
                             uint32_t kernel);

/* Fills all INSITU_PIPE_DIRECT_WORDS constants from an item's record. */
void insitu_pipe_direct_constants(const insitu_pipe_direct *direct, const insitu_program *program,
                                  const char *record, uint32_t *constants);

/* `count` if it is not there. */
uint32_t insitu_pipe_position(const uint32_t *list, uint32_t count, uint32_t wanted);

#endif
