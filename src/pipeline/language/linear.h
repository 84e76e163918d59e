/* An i32 expression as a constant plus a sum of multiples. Wrapping keeps such sums exact. */
#ifndef INSITU_PIPELINE_LANGUAGE_LINEAR_H
#define INSITU_PIPELINE_LANGUAGE_LINEAR_H

#include "pipeline/language/graph.h"

#define INSITU_LINEAR_TERMS 12

typedef struct insitu_term {
    expr atom;
    int64_t factor;
} insitu_term;

/* Terms are sorted with the least deeply nested first, so that partial sums can be hoisted. */
typedef struct insitu_linear {
    insitu_term terms[INSITU_LINEAR_TERMS];
    int count;
    int64_t constant;
} insitu_linear;

/* Adds factor * a. False, leaving the sum useless, if there are too many terms. */
bool insitu_linear_add(insitu_linear *sum, expr a, int64_t factor);

/* If `a` has too many terms, it is the only one. */
insitu_linear insitu_linear_of(expr a);

/* Removes the terms that use any of the slots in `mask`, and returns them. */
insitu_linear insitu_linear_take(insitu_linear *sum, uint64_t mask);

expr insitu_linear_build(insitu_graph *graph, const insitu_linear *sum);

/* True if the sum, worked out without wrapping, always fits i32. */
bool insitu_linear_fits(const insitu_linear *sum);

/* A constant that high - low never passes, given that neither wraps; or INT64_MAX. */
int64_t insitu_pipe_widest(expr low, expr high);

#endif
