#include "pipeline/cpu/c.h"

#include <stdlib.h>

#define PRINT(...) insitu_code_print(writer->out, __VA_ARGS__)

const char *const insitu_c_types[] = {
    [INSITU_IR_U8] = "u8",   [INSITU_IR_I8] = "i8",    [INSITU_IR_U16] = "u16",
    [INSITU_IR_I16] = "i16", [INSITU_IR_U32] = "u32",  [INSITU_IR_I32] = "i32",
    [INSITU_IR_F32] = "f32", [INSITU_IR_BOOL] = "i32", [INSITU_IR_I64] = "i64",
};

/* Rounding by a sum needs no maths library. GCC makes poor code for conversions that widen, so
 * EXTEND names the instruction; Clang's is good, and it refuses short vectors in assembly. */
static const char prelude[] =
    "#define VECTOR(t, n) typedef t t##x##n __attribute__((vector_size(n * sizeof(t)), "
    "aligned(1)));\n"
    "#define TYPE(c, t) typedef c t; typedef t t##_ __attribute__((aligned(1))); "
    "VECTOR(t, 4) VECTOR(t, 8) VECTOR(t, 16) VECTOR(t, 32) VECTOR(t, 64)\n"
    "TYPE(unsigned char, u8) TYPE(signed char, i8) TYPE(unsigned short, u16) TYPE(short, i16)\n"
    "TYPE(unsigned, u32) TYPE(int, i32) TYPE(float, f32) TYPE(long long, i64)\n"
    "#define BITS(from, to, x) ((union { from a; to b; }){x}.b)\n"
    "#define OP1(name, t, a) ({ t r; __asm__(name \" %1,%0\" : \"=v\"(r) : \"v\"(a)); r; })\n"
    "#define OP2(name, t, a, b) ({ t r; __asm__(name \" %2,%1,%0\" : \"=v\"(r) : \"v\"(a), "
    "\"v\"(b)); r; })\n"
    "#ifdef __clang__\n"
    "#define SHUFFLE(m, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)\n"
    "#define EXTEND(name, t, a) __builtin_convertvector(a, t)\n"
    "#define NARROW EXTEND\n"
    "#else\n"
    "#define SHUFFLE(m, a, b, ...) __builtin_shuffle(a, b, (m){__VA_ARGS__})\n"
    "#define EXTEND(name, t, a) ({ t r; __asm__(name \" %1,%0\" : \"=v\"(r) : \"vm\"(a)); r; })\n"
    "#define NARROW OP1\n"
    "#endif\n"
    "static inline f32 round_even(f32 x) { f32 m = __builtin_fabsf(x); return m < 0x1p23f ? "
    "__builtin_copysignf(m + 0x1p23f - 0x1p23f, x) : x; }\n"
    "static inline f32 round_down(f32 x) { f32 r = round_even(x); return r > x ? r - 1 : r; }\n";

const char *insitu_c_operator(insitu_ir_op op)
{
    static const char *const operators[INSITU_IR_OP_COUNT] = {
        [INSITU_IR_ADD] = "+",  [INSITU_IR_SUB] = "-", [INSITU_IR_MUL] = "*",
        [INSITU_IR_DIV] = "/",  [INSITU_IR_AND] = "&", [INSITU_IR_OR] = "|",
        [INSITU_IR_XOR] = "^",  [INSITU_IR_EQ] = "==", [INSITU_IR_NE] = "!=",
        [INSITU_IR_LT] = "<",   [INSITU_IR_LE] = "<=", [INSITU_IR_SHL] = "<<",
        [INSITU_IR_SHR] = ">>",
    };
    return operators[op];
}

insitu_snippet insitu_c_offset(const insitu_c_writer *writer, const insitu_ir *access,
                               const char *index)
{
    insitu_snippet parts[2] = {insitu_snippet_of("%" PRId64, access->k), {""}}; /* I32, then I64 */
    if (access->a != INSITU_IR_NONE) {
        insitu_snippet *part = &parts[writer->code[access->a].type == INSITU_IR_I64];
        *part = insitu_snippet_of("%s + v%u", part->text, access->a);
    }
    if (access->b != INSITU_IR_NONE) {
        insitu_snippet *part = &parts[writer->code[access->b].type == INSITU_IR_I64];
        *part = insitu_snippet_of("%s + %s * %d", part->text, index, access->scale);
    }
    return insitu_snippet_of("(i32)(%s)%s", parts[0].text, parts[1].text);
}

static insitu_snippet place(const insitu_c_writer *writer, const insitu_ir *access)
{
    return insitu_snippet_of(
        "*(%s_ *)(b%u + %s)", insitu_c_types[access->stored], access->buffer,
        insitu_c_offset(writer, access, insitu_snippet_of("v%u", access->b).text).text);
}

static insitu_snippet expression(const insitu_c_writer *writer, const insitu_ir *each)
{
    const char *type = insitu_c_types[each->type];
    const uint32_t a = each->a, b = each->b;
    switch (each->op) {
    case INSITU_IR_CONST:
        return each->type == INSITU_IR_F32
                   ? insitu_snippet_of("BITS(u32, f32, 0x%" PRIx32 "u)", (uint32_t)each->k)
                   : insitu_snippet_of("(%s)0x%" PRIx64 "ull", type, (uint64_t)each->k);
    case INSITU_IR_WORD:
        return each->type == INSITU_IR_F32 || each->type == INSITU_IR_I64
                   ? insitu_snippet_of("*(const %s_ *)(words + %" PRId64 ")", type, each->k)
                   : insitu_snippet_of("words[%" PRId64 "]", each->k);
    case INSITU_IR_GROUP:
        return insitu_snippet_of("group");
    case INSITU_IR_MULHI:
        return insitu_snippet_of("(unsigned long long)v%u * v%u >> %u", a, b,
                                 8 * insitu_ir_bytes(each->type));
    case INSITU_IR_MIN:
    case INSITU_IR_MAX:
        return insitu_snippet_of("v%u %c v%u ? v%u : v%u", a, each->op == INSITU_IR_MIN ? '<' : '>',
                                 b, a, b);
    case INSITU_IR_SQRT:
        return insitu_snippet_of("__builtin_sqrtf(v%u)", a);
    case INSITU_IR_FLOOR:
        return insitu_snippet_of("round_down(v%u)", a);
    case INSITU_IR_ROUND:
        return insitu_snippet_of("round_even(v%u)", a);
    case INSITU_IR_SELECT:
        return insitu_snippet_of("v%u ? v%u : v%u", a, b, each->c);
    case INSITU_IR_CAST:
    case INSITU_IR_PART:
    case INSITU_IR_VARIABLE:
        return insitu_snippet_of("v%u", a);
    case INSITU_IR_BITCAST:
        return insitu_snippet_of("BITS(%s, %s, v%u)", insitu_c_types[writer->code[a].type], type,
                                 a);
    case INSITU_IR_LOAD:
        return place(writer, each);
    default:
        return insitu_snippet_of("v%u %s v%u", a, insitu_c_operator(each->op), b);
    }
}

void insitu_c_scalar(insitu_c_writer *writer, uint32_t at)
{
    const insitu_ir *each = &writer->code[at];
    switch (each->op) {
    case INSITU_IR_STORE:
        PRINT("%s = v%u;\n", place(writer, each).text, each->c);
        break;
    case INSITU_IR_ASSIGN:
        PRINT("v%u = v%u;\n", each->a, each->b);
        break;
    case INSITU_IR_LOOP:
        PRINT("for (i32 v%u = v%u; v%u < v%u; v%u += %" PRId64 ") {\n", at, each->a, at, each->b,
              at, each->k);
        break;
    case INSITU_IR_VECTOR:
        insitu_c_vector_loop(writer, at);
        break;
    case INSITU_IR_IF:
        PRINT("if (v%u) {\n", each->a);
        break;
    case INSITU_IR_END:
        PRINT("}\n");
        break;
    default:
        PRINT("%s v%u = %s;\n", insitu_c_types[each->type], at, expression(writer, each).text);
    }
}

static void emit_kernel(insitu_c_writer *writer, uint32_t index)
{
    const insitu_ir_kernel *kernel = writer->kernel = &writer->program->kernels[index];
    const size_t length = kernel->length;
    uint32_t *notes = calloc(2 * length + 1, sizeof *notes);
    if (!notes) {
        writer->out->failed = true;
        return;
    }
    writer->code = kernel->code;
    writer->leaders = notes;
    writer->varying = (bool *)(notes + length);
    writer->held = writer->varying + length;
    writer->masks = (uint8_t *)(writer->held + length);
    PRINT("void kernel_%u(const u32 *words, char *const *buffers, i32 group) {\n", index);
    for (uint32_t i = 0; i < writer->program->buffer_count; i++)
        if (kernel->access[i])
            PRINT("char *const b%u = buffers[%u];\n", i, i);
    for (uint32_t at = 0; at < length; at++)
        insitu_c_scalar(writer, at);
    PRINT("}\n");
    free(notes);
}

void insitu_pipe_emit_c(insitu_code *out, const insitu_program *program, const bool *wanted,
                        insitu_cpu_level level)
{
    insitu_c_writer writer = {.out = out, .program = program, .level = level};
    insitu_code_append(out, prelude, sizeof prelude - 1);
    for (uint32_t i = 0; i < program->kernel_count; i++)
        if (wanted[i])
            emit_kernel(&writer, i);
}
