/* Making a pipeline: what the parser and the builder share. Every call runs under the pipeline's
 * arena, and stops it for a mistake. */
#ifndef INSITU_PIPELINE_LANGUAGE_DECLARE_H
#define INSITU_PIPELINE_LANGUAGE_DECLARE_H

#include "pipeline/language/model.h"

/* NULL if memory ran out. */
insitu_pipeline *insitu_pipeline_create(void);

void insitu_declare_check_name(insitu_pipeline *pipeline, const char *name);
void insitu_declare_input(insitu_pipeline *pipeline, insitu_port port);
void insitu_declare_param(insitu_pipeline *pipeline, insitu_port port, const double *range);
void insitu_declare_output(insitu_pipeline *pipeline, insitu_port port, const expr *sizes);
void insitu_declare_function(insitu_pipeline *pipeline, const char *name,
                             const char *const *variables, uint32_t dimensions, expr body);
void insitu_declare_end(insitu_pipeline *pipeline, insitu_lexer *lexer);

/* An integer literal is an I64 constant until it meets a type. Settling makes it an i32. */
expr insitu_typed_literal(insitu_pipeline *pipeline, int64_t value);
expr insitu_typed_settle(expr a);

expr insitu_typed_coordinate(insitu_pipeline *pipeline, uint32_t dimension);
/* A parameter if `size` is NULL, else a size of an input or an output. */
expr insitu_typed_name(insitu_pipeline *pipeline, const char *name, const char *size);
expr insitu_typed_window(expr first, expr last);
expr insitu_typed_apply(insitu_pipeline *pipeline, const char *name, const expr *operands,
                        size_t count);

bool insitu_typed_is_builtin(const char *name);
bool insitu_typed_is_reduction(const char *name);
/* An insitu_type, or -1. */
int insitu_typed_find_type(const char *name);

#endif
