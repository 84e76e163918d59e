/* Lowered kernels as C, for GCC and Clang: scalar code in c.c, VECTOR loops in c_vector.c, and
 * their loads and stores in c_memory.c. The text includes no header, since those take longer to
 * compile than a pipeline does. */
#ifndef INSITU_PIPELINE_CPU_C_H
#define INSITU_PIPELINE_CPU_C_H

#include "pipeline/run/emitter.h"
#include "runtime/builtin.h"

/* Defines kernel_N, an insitu_pipe_cpu_fn, for each N that is `wanted`. */
void insitu_pipe_emit_c(insitu_code *out, const insitu_program *program, const bool *wanted,
                        insitu_cpu_level level);

typedef struct insitu_c_writer {
    insitu_code *out;
    const insitu_program *program;
    const insitu_ir_kernel *kernel;
    const insitu_ir *code;
    insitu_cpu_level level;
    uint32_t temporaries;

    /* The VECTOR loop that is being widened. */
    uint32_t loop;
    uint32_t end;
    uint32_t lanes;
    uint32_t copy; /* which of the vectors that one turn of the loop does */
    bool *varying;
    bool *held;        /* the value is needed in a vector register */
    uint32_t *leaders; /* of an access: the first of those that it moves together with, or 0 */
    uint8_t *masks;    /* a varying BOOL's type in registers: a signed integer, 0 or -1 */
} insitu_c_writer;

extern const char *const insitu_c_types[];

/* Scalar code for one instruction, and the offset in bytes of a LOAD or STORE whose b is `index`.
 */
void insitu_c_scalar(insitu_c_writer *writer, uint32_t at);
insitu_snippet insitu_c_offset(const insitu_c_writer *writer, const insitu_ir *access,
                               const char *index);
const char *insitu_c_operator(insitu_ir_op op);

/* Opens the VECTOR loop at `start` as a scalar loop, after a vector loop that takes every row that
 * is long enough. */
void insitu_c_vector_loop(insitu_c_writer *writer, uint32_t start);

/* These return names of types or of vectors, which have the loop's lanes. */
insitu_snippet insitu_c_vector_type(const insitu_c_writer *writer, insitu_ir_type type);
insitu_snippet insitu_c_vector(const insitu_c_writer *writer, uint32_t value);
insitu_snippet insitu_c_convert(insitu_c_writer *writer, insitu_snippet vector, insitu_ir_type from,
                                insitu_ir_type to);
/* Begins the definition of a new vector, up to its equals sign. */
insitu_snippet insitu_c_temporary(insitu_c_writer *writer, insitu_ir_type type);

bool insitu_c_is_x86(const insitu_c_writer *writer);
uint32_t insitu_c_register_bytes(const insitu_c_writer *writer);

/* The value whose lanes a gather or scatter reads: its b, or the narrower value that b extends. */
uint32_t insitu_c_index_of(const insitu_c_writer *writer, const insitu_ir *access);
void insitu_c_vector_load(insitu_c_writer *writer, uint32_t at);
void insitu_c_vector_store(insitu_c_writer *writer, uint32_t at);

#endif
