/* exp, log and pow, defined by f32 additions, multiplications and divisions alone. */
#ifndef INSITU_PIPELINE_LANGUAGE_ELEMENTARY_H
#define INSITU_PIPELINE_LANGUAGE_ELEMENTARY_H

#include "pipeline/language/graph.h"

expr insitu_pipe_exp(expr x);
expr insitu_pipe_log(expr x);
expr insitu_pipe_pow(expr x, expr y);

#endif
