/* Random pipelines and schedules, as text. */
#ifndef INSITU_TESTS_PIPELINE_GENERATE_H
#define INSITU_TESTS_PIPELINE_GENERATE_H

#include "support/support.h"

#define MOST_GENERATED_FUNCTIONS 6

typedef struct generator {
    uint64_t seed;
    char text[32768];
    size_t length;
    int function_count; /* named f0, f1, ...; the last is an output */
    int first_output;
    int dimensions[MOST_GENERATED_FUNCTIONS];
    insitu_type types[MOST_GENERATED_FUNCTIONS];
    bool stencils_only;
    int windows;
} generator;

/* The pipeline has two inputs, of three and two dimensions, and the parameters n (0..3) and t. */
void generate_algorithm(generator *making);

/* Appends a schedule. It is often, but not always, a possible one. */
void generate_schedule(generator *making, bool gpu);

int generate_below(generator *making, int limit);

#endif
