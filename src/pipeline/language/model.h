/* A pipeline as it was written. A function can use only those before it. */
#ifndef INSITU_PIPELINE_LANGUAGE_MODEL_H
#define INSITU_PIPELINE_LANGUAGE_MODEL_H

#include "pipeline/language/schedule.h"
#include "pipeline/language/script.h"

#include <stdatomic.h>

/* In nodes, variants and spread items, output i is array INSITU_FIRST_OUTPUT + i. */
#define INSITU_FIRST_OUTPUT INSITU_PIPELINE_MAX_PORTS

typedef struct insitu_port {
    const char *name;
    insitu_type type;
    uint32_t dimensions;
    insitu_edge edge;
    double value; /* an input's constant edge, a parameter's default */
    double min, max;
    uint32_t function; /* an output's */
    bool sized;
    uint32_t sizes[4]; /* an output's, in the pipeline's script */
} insitu_port;

typedef struct insitu_function {
    const char *name;
    const char *variables[4];
    uint32_t dimensions;
    expr body;
    int output; /* or -1. The functions that use an output work it out again, inline */
    bool used;  /* by some output */
    uint64_t callees[INSITU_PIPELINE_MAX_FUNCTIONS / 64];
} insitu_function;

struct insitu_pipeline {
    insitu_graph graph;
    atomic_uint references;
    insitu_port inputs[INSITU_PIPELINE_MAX_PORTS];
    insitu_port outputs[INSITU_PIPELINE_MAX_PORTS];
    insitu_port params[INSITU_PIPELINE_MAX_PARAMS];
    uint32_t input_count;
    uint32_t output_count;
    uint32_t param_count;
    INSITU_ARRAY(insitu_function) functions;
    insitu_schedule schedules[2]; /* by insitu_schedule_kind */
    insitu_script sizes;
    uint8_t digest[INSITU_PIPELINE_DIGEST_SIZE];
};

static inline bool insitu_function_calls(const insitu_function *caller, uint32_t callee)
{
    return caller->callees[callee / 64] >> callee % 64 & 1;
}

/* The type that a port's samples have in expressions. */
static inline insitu_ir_type insitu_value_type(insitu_type type)
{
    return type >= INSITU_F16 ? INSITU_IR_F32 : (insitu_ir_type)type;
}

/* A checked parameter or edge constant, as a value. */
static inline int64_t insitu_port_value(const insitu_port *port, double value)
{
    return port->type >= INSITU_F16 ? insitu_pipe_from_float((float)value) : (int64_t)value;
}

/* "width", "height", "channels" and "count". */
extern const char *const insitu_pipe_size_names[4];

/* Each returns an index, or -1. */
int insitu_pipeline_find_function(const insitu_pipeline *pipeline, const char *name);
int insitu_pipeline_find_port(const insitu_port *ports, uint32_t count, const char *name);

/* Fails unless `value` is whole where it must be, and within the port's range. */
insitu_status insitu_port_check_value(const insitu_port *port, double value);

/* Copies an item's outputs to INSITU_FIRST_OUTPUT, and its inputs to the start. */
void insitu_pipe_spread(const insitu_pipeline *pipeline, const insitu_pipe_array *item,
                        insitu_pipe_array spread[INSITU_PIPE_MAX_ARRAYS]);

/* insitu_pipeline_destroy undoes it. */
insitu_pipeline *insitu_pipeline_retain(const insitu_pipeline *pipeline);

#endif
