/* Uniform expressions, laid out for the host to work out quickly for each item. */
#ifndef INSITU_PIPELINE_LANGUAGE_SCRIPT_H
#define INSITU_PIPELINE_LANGUAGE_SCRIPT_H

#include "pipeline/compiler.h"
#include "pipeline/language/graph.h"
#include "runtime/array.h"

typedef struct insitu_script_step {
    expr node;
    uint32_t index;
    uint32_t operands[3];
} insitu_script_step;

typedef struct insitu_script {
    INSITU_ARRAY(const insitu_script_step *) steps;
    insitu_map known;
} insitu_script;

/* Returns where the value will be. */
uint32_t insitu_script_add(insitu_script *script, expr uniform);

/* Returns the values, to be freed with free(), or NULL if memory ran out. */
int64_t *insitu_script_run(const insitu_script *script, const insitu_pipe_settings *settings,
                           const insitu_pipe_array *item);

/* The value of a parameter, an extent or a stride. */
int64_t insitu_pipe_leaf_value(expr leaf, const insitu_pipe_settings *settings,
                               const insitu_pipe_array *item);

#endif
