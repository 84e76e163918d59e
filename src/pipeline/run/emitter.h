/* What the emitters share. */
#ifndef INSITU_PIPELINE_RUN_EMITTER_H
#define INSITU_PIPELINE_RUN_EMITTER_H

#include "pipeline/run/direct.h"
#include "runtime/array.h"
#include "runtime/error.h"

/* Generated code. A zeroed one is empty. Running out of memory is noted, for one check at the end.
 */
typedef struct insitu_code {
    INSITU_ARRAY(char) bytes;
    bool failed;
} insitu_code;

void insitu_code_append(insitu_code *code, const void *data, size_t size);
void insitu_code_print(insitu_code *code, const char *format, ...) INSITU_PRINTF(2, 3);

/* A short piece of code, passed by value. */
typedef struct insitu_snippet {
    char text[120];
} insitu_snippet;

insitu_snippet insitu_snippet_of(const char *format, ...) INSITU_PRINTF(1, 2);

static inline uint32_t insitu_ir_bytes(uint32_t type)
{
    return type <= INSITU_IR_I8 ? 1 : type <= INSITU_IR_I16 ? 2 : type == INSITU_IR_I64 ? 8 : 4;
}

static inline bool insitu_ir_signed(uint32_t type)
{
    return type == INSITU_IR_I8 || type == INSITU_IR_I16 || type == INSITU_IR_I32 ||
           type == INSITU_IR_I64;
}

static inline insitu_ir_type insitu_ir_integer(uint32_t bytes, bool is_signed)
{
    return (bytes == 1 ? INSITU_IR_U8 : bytes == 2 ? INSITU_IR_U16 : INSITU_IR_U32) + is_signed;
}

/* Whether k can be added after a is widened, so that neighbouring accesses share an address. An
 * offset of 32 bits stays within 2^30, so then neither sum wraps. */
static inline bool insitu_ir_offset_is_near(const insitu_ir *access)
{
    return access->k > -(1 << 23) && access->k < 1 << 23;
}

static inline bool insitu_ir_is(const insitu_ir *code, uint32_t value, int64_t constant)
{
    return code[value].op == INSITU_IR_CONST && code[value].k == constant;
}

/* Whether a GPU's value is one byte of another, `*word`, counting from its lowest. */
bool insitu_ir_is_byte_of(const insitu_ir *code, uint32_t value, uint32_t *word, uint32_t *byte);

/* The END of the LOOP, VECTOR or IF at `start`. */
uint32_t insitu_ir_end_of(const insitu_ir_kernel *kernel, uint32_t start);

#endif
