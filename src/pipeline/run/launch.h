/* How a launch describes its batch to a generated kernel, on every device.
 *
 * Each item has a record: an insitu_pipe_origin for each of the program's buffers, then its words.
 * The launch's groups are those of all items in a row. */
#ifndef INSITU_PIPELINE_RUN_LAUNCH_H
#define INSITU_PIPELINE_RUN_LAUNCH_H

#include "pipeline/lowered.h"

enum {
    INSITU_PIPE_RECORDS, /* the bindings */
    INSITU_PIPE_STARTS,  /* each item's first group, padded with UINT32_MAX to a power of two */
    INSITU_PIPE_WORKERS, /* CPU: the workers' own memory */
    INSITU_PIPE_BINDING_COUNT,
};

typedef struct insitu_pipe_origin {
    int64_t offset; /* from the start of the slot; for a CPU's LOCAL, of the worker's memory */
    uint32_t slot;
    uint32_t reserved;
} insitu_pipe_origin;

typedef struct insitu_pipe_constants {
    uint32_t first_step; /* of the binary search among the starts: half their number */
    uint32_t kernel;     /* the rest is for the CPU */
    uint64_t worker_size;
    const struct insitu_pipe_cpu_code *code;
} insitu_pipe_constants;

/* A CPU kernel may read this far past the end of SCRATCH and LOCAL, and ignores what it finds. */
#define INSITU_PIPE_SLACK 64

static inline uint64_t insitu_pipe_whole_lines(uint64_t size)
{
    return (size + 63) / 64 * 64;
}

static inline uint32_t insitu_pipe_words_offset(const insitu_program *program)
{
    return program->buffer_count * (uint32_t)sizeof(insitu_pipe_origin);
}

static inline uint32_t insitu_pipe_record_size(const insitu_program *program)
{
    return insitu_pipe_words_offset(program) + (program->word_count + 3) / 4 * 16;
}

#endif
