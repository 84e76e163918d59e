/* Runs lowered kernels with no compiler. A VECTOR loop goes a strip at a time, each instruction
 * over the whole strip, so that the cost of decoding is shared and the inner loops are SIMD. */
#ifndef INSITU_PIPELINE_CPU_INTERPRET_H
#define INSITU_PIPELINE_CPU_INTERPRET_H

#include "pipeline/run/emitter.h"

typedef struct insitu_interpreter insitu_interpreter;

/* NULL if memory ran out; free it with free(). It borrows the kernel. */
insitu_interpreter *insitu_interpreter_create(const insitu_ir_kernel *kernel);

/* The memory that one run needs, aligned to 64 bytes. */
uint64_t insitu_interpreter_memory(const insitu_interpreter *interpreter);

void insitu_interpreter_run(const insitu_interpreter *interpreter, const uint32_t *words,
                            char *const *buffers, int32_t group, void *memory);

#endif
