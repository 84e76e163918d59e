/* A VECTOR loop gets as many lanes as its widest values have in one register. Scalar N is vN, and
 * vector N is wN_COPY. */
#include "pipeline/cpu/c.h"
#include "pipeline/cpu/lanes.h"

#define PRINT(...) insitu_code_print(writer->out, __VA_ARGS__)

#define MOST_COPIED 16 /* instructions */

bool insitu_c_is_x86(const insitu_c_writer *writer)
{
    return writer->level == INSITU_CPU_AVX2 || writer->level == INSITU_CPU_AVX512;
}

uint32_t insitu_c_register_bytes(const insitu_c_writer *writer)
{
    return writer->level == INSITU_CPU_AVX512 ? 64 : writer->level == INSITU_CPU_AVX2 ? 32 : 16;
}

insitu_snippet insitu_c_vector_type(const insitu_c_writer *writer, insitu_ir_type type)
{
    return insitu_snippet_of("%sx%u", insitu_c_types[type], writer->lanes);
}

insitu_snippet insitu_c_vector(const insitu_c_writer *writer, uint32_t value)
{
    if (writer->varying[value])
        return insitu_snippet_of("w%u_%u", value, writer->copy);
    /* Subtracting zero keeps the sign of a zero. */
    return insitu_snippet_of("(v%u - (%s){0})", value,
                             insitu_c_vector_type(writer, writer->code[value].type).text);
}

insitu_snippet insitu_c_temporary(insitu_c_writer *writer, insitu_ir_type type)
{
    PRINT("%s t%u = ", insitu_c_vector_type(writer, type).text, writer->temporaries);
    return insitu_snippet_of("t%u", writer->temporaries++);
}

/* How x86 names a size of integer. */
static char suffix(uint32_t bytes)
{
    return bytes == 1 ? 'b' : bytes == 2 ? 'w' : 'd';
}

insitu_snippet insitu_c_convert(insitu_c_writer *writer, insitu_snippet vector, insitu_ir_type from,
                                insitu_ir_type to)
{
    if (from == to)
        return vector;
    const uint32_t had = insitu_ir_bytes(from), wanted = insitu_ir_bytes(to);
    const bool extends = insitu_c_is_x86(writer) && had < wanted;
    const bool narrows = writer->level == INSITU_CPU_AVX512 && had > wanted;
    if (!extends && !narrows && (had == 4 * wanted || wanted == 4 * had)) {
        /* GCC converts lane by lane unless it is given one step at a time. */
        insitu_ir_type half = insitu_ir_integer(2, insitu_ir_signed(from));
        return insitu_c_convert(writer, insitu_c_convert(writer, vector, from, half), half, to);
    }
    const insitu_snippet type = insitu_c_vector_type(writer, to);
    const insitu_snippet name = insitu_c_temporary(writer, to);
    if (extends)
        PRINT("EXTEND(\"vpmov%cx%c%c\", %s, %s);\n", insitu_ir_signed(from) ? 's' : 'z',
              suffix(had), suffix(wanted), type.text, vector.text);
    else if (narrows)
        PRINT("NARROW(\"vpmov%c%c\", %s, %s);\n", suffix(had), suffix(wanted), type.text,
              vector.text);
    else
        PRINT("__builtin_convertvector(%s, %s);\n", vector.text, type.text);
    return name;
}

static insitu_snippet mask(insitu_c_writer *writer, uint32_t value, insitu_ir_type type)
{
    if (writer->varying[value])
        return insitu_c_convert(writer, insitu_c_vector(writer, value), writer->masks[value], type);
    return insitu_snippet_of("((%s){0} - (%s)v%u)", insitu_c_vector_type(writer, type).text,
                             insitu_c_types[type], value);
}

static insitu_ir_type mask_type(insitu_ir_type type)
{
    return insitu_ir_integer(insitu_ir_bytes(type), true);
}

/* Whether the x86 instruction can be named for vectors of this type. */
static bool has_assembly(const insitu_c_writer *writer, insitu_ir_type type)
{
    return insitu_c_is_x86(writer) && writer->lanes * insitu_ir_bytes(type) >= 16;
}

static void print_blend(insitu_c_writer *writer, insitu_ir_type type, const char *condition,
                        const char *yes, const char *no)
{
    const insitu_snippet bits = insitu_c_vector_type(writer, mask_type(type));
    PRINT("(%s)(((%s)%s & %s) | ((%s)%s & ~%s))", insitu_c_vector_type(writer, type).text,
          bits.text, yes, condition, bits.text, no, condition);
}

static void print_extreme(insitu_c_writer *writer, const insitu_ir *each, const char *a,
                          const char *b)
{
    const bool least = each->op == INSITU_IR_MIN;
    const insitu_snippet type = insitu_c_vector_type(writer, each->type);
    if (!has_assembly(writer, each->type))
        print_blend(writer, each->type,
                    insitu_snippet_of("(%s)(%s %c %s)",
                                      insitu_c_vector_type(writer, mask_type(each->type)).text, a,
                                      least ? '<' : '>', b)
                        .text,
                    a, b);
    else if (each->type == INSITU_IR_F32)
        PRINT("OP2(\"v%sps\", %s, %s, %s)", least ? "min" : "max", type.text, a, b);
    else
        PRINT("OP2(\"vp%s%c%c\", %s, %s, %s)", least ? "min" : "max",
              insitu_ir_signed(each->type) ? 's' : 'u', suffix(insitu_ir_bytes(each->type)),
              type.text, a, b);
}

static void print_lane_by_lane(insitu_c_writer *writer, insitu_ir_type type, const char *lane)
{
    PRINT("({ %s r = {0}; for (int l = 0; l < %u; l++) r[l] = %s; r; })",
          insitu_c_vector_type(writer, type).text, writer->lanes, lane);
}

static void print_high_product(insitu_c_writer *writer, const insitu_ir *each, const char *a,
                               const char *b)
{
    const insitu_snippet type = insitu_c_vector_type(writer, each->type);
    if (!has_assembly(writer, each->type)) {
        print_lane_by_lane(writer, each->type,
                           insitu_snippet_of("(unsigned long long)%s[l] * %s[l] >> %u", a, b,
                                             8 * insitu_ir_bytes(each->type))
                               .text);
    } else if (each->type == INSITU_IR_U16) {
        PRINT("OP2(\"vpmulhuw\", %s, %s, %s)", type.text, a, b);
    } else {
        const char *t = type.text;
        PRINT("({ %s x = %s, y = %s, even = OP2(\"vpmuludq\", %s, x, y), "
              "xh = OP1(\"vpsrlq $32,\", %s, x), yh = OP1(\"vpsrlq $32,\", %s, y), "
              "odd = OP2(\"vpmuludq\", %s, xh, yh); SHUFFLE(%s, even, odd",
              t, a, b, t, t, t, t, t);
        for (uint32_t lane = 0; lane < writer->lanes; lane++)
            PRINT(", %u", lane % 2 ? writer->lanes + lane : lane + 1);
        PRINT("); })");
    }
}

static void print_float_function(insitu_c_writer *writer, insitu_ir_op op, const char *a)
{
    static const struct {
        const char *scalar, *avx2, *avx512, *neon;
    } names[] = {
        {"__builtin_sqrtf", "vsqrtps", "vsqrtps", "fsqrt"},
        {"round_down", "vroundps $9,", "vrndscaleps $9,", "frintm"},
        {"round_even", "vroundps $8,", "vrndscaleps $8,", "frintn"},
    };
    const size_t which = op - INSITU_IR_SQRT;
    const insitu_snippet type = insitu_c_vector_type(writer, INSITU_IR_F32);
    if (insitu_c_is_x86(writer))
        PRINT("OP1(\"%s\", %s, %s)",
              writer->level == INSITU_CPU_AVX2 ? names[which].avx2 : names[which].avx512, type.text,
              a);
    else if (writer->level == INSITU_CPU_NEON)
        PRINT("({ f32x4 r; __asm__(\"%s %%0.4s, %%1.4s\" : \"=w\"(r) : \"w\"(%s)); r; })",
              names[which].neon, a);
    else
        print_lane_by_lane(writer, INSITU_IR_F32,
                           insitu_snippet_of("%s(%s[l])", names[which].scalar, a).text);
}

static void emit_condition(insitu_c_writer *writer, uint32_t at)
{
    const insitu_ir *each = &writer->code[at];
    const insitu_ir_type compared = writer->code[each->a].type;
    const bool logical = compared == INSITU_IR_BOOL;
    const insitu_ir_type type =
        logical ? writer->masks[writer->varying[each->a] ? each->a : each->b] : mask_type(compared);
    insitu_snippet a = logical ? mask(writer, each->a, type) : insitu_c_vector(writer, each->a);
    insitu_snippet b = logical ? mask(writer, each->b, type) : insitu_c_vector(writer, each->b);
    const insitu_snippet name = insitu_c_vector_type(writer, type);
    writer->masks[at] = (uint8_t)type;
    PRINT("%s %s = (%s)(%s %s %s);\n", name.text, insitu_c_vector(writer, at).text, name.text,
          a.text, insitu_c_operator(each->op), b.text);
}

static insitu_snippet first_operand(insitu_c_writer *writer, const insitu_ir *each)
{
    if (each->op == INSITU_IR_SELECT)
        return mask(writer, each->a, mask_type(each->type));
    const insitu_ir *source = &writer->code[each->a];
    const insitu_snippet a = insitu_c_vector(writer, each->a);
    if (each->op != INSITU_IR_CAST)
        return a;
    /* Before AVX-512 only signed integers become floats in one step. */
    if (source->type == INSITU_IR_U32 && each->type == INSITU_IR_F32 && source->high <= INT32_MAX)
        return insitu_c_convert(writer, insitu_c_convert(writer, a, INSITU_IR_U32, INSITU_IR_I32),
                                INSITU_IR_I32, INSITU_IR_F32);
    return insitu_c_convert(writer, a, source->type, each->type);
}

static void emit_number(insitu_c_writer *writer, uint32_t at)
{
    const insitu_ir *each = &writer->code[at];
    const insitu_snippet type = insitu_c_vector_type(writer, each->type);
    const insitu_snippet a = first_operand(writer, each);
    insitu_snippet b = each->b == INSITU_IR_NONE ? a : insitu_c_vector(writer, each->b);
    PRINT("%s %s = ", type.text, insitu_c_vector(writer, at).text);
    switch (each->op) {
    case INSITU_IR_MIN:
    case INSITU_IR_MAX:
        print_extreme(writer, each, a.text, b.text);
        break;
    case INSITU_IR_MULHI:
        print_high_product(writer, each, a.text, b.text);
        break;
    case INSITU_IR_SQRT:
    case INSITU_IR_FLOOR:
    case INSITU_IR_ROUND:
        print_float_function(writer, each->op, a.text);
        break;
    case INSITU_IR_SELECT:
        print_blend(writer, each->type, a.text, b.text, insitu_c_vector(writer, each->c).text);
        break;
    case INSITU_IR_CAST:
    case INSITU_IR_BITCAST:
    case INSITU_IR_PART:
    case INSITU_IR_VARIABLE:
        PRINT("(%s)%s", type.text, a.text);
        break;
    default:
        if ((each->op == INSITU_IR_SHL || each->op == INSITU_IR_SHR) && !writer->varying[each->b])
            b = insitu_snippet_of("v%u", each->b);
        PRINT("%s %s %s", a.text, insitu_c_operator(each->op), b.text);
    }
    PRINT(";\n");
}

static void emit_instruction(insitu_c_writer *writer, uint32_t at)
{
    const insitu_ir *each = &writer->code[at];
    if (each->op == INSITU_IR_STORE)
        insitu_c_vector_store(writer, at);
    else if (each->op == INSITU_IR_ASSIGN)
        PRINT("%s = %s;\n", insitu_c_vector(writer, each->a).text,
              insitu_c_vector(writer, each->b).text);
    else if (!writer->held[at])
        return;
    else if (each->op == INSITU_IR_LOAD)
        insitu_c_vector_load(writer, at);
    else if (each->type == INSITU_IR_BOOL)
        emit_condition(writer, at);
    else
        emit_number(writer, at);
}

static void hold(insitu_c_writer *writer, uint32_t value)
{
    if (value != INSITU_IR_NONE && writer->varying[value])
        writer->held[value] = true;
}

/* Finds the values that need registers, and returns the size of the widest. */
static uint32_t find_held(insitu_c_writer *writer)
{
    uint32_t widest = 1;
    for (uint32_t at = writer->end - 1; at > writer->loop; at--) {
        const insitu_ir *each = &writer->code[at];
        const bool is_access = each->op == INSITU_IR_LOAD || each->op == INSITU_IR_STORE;
        const bool acts = each->op == INSITU_IR_STORE || each->op == INSITU_IR_ASSIGN;
        if (!writer->varying[at] || !(acts || writer->held[at]))
            continue;
        uint32_t bytes = is_access ? insitu_ir_bytes(each->stored)
                         : each->type == INSITU_IR_BOOL
                             ? (writer->code[each->a].type == INSITU_IR_BOOL
                                    ? 1
                                    : insitu_ir_bytes(writer->code[each->a].type))
                         : acts ? 1
                                : insitu_ir_bytes(each->type);
        hold(writer, each->a);
        hold(writer, each->c);
        if (!is_access) {
            hold(writer, each->b);
        } else if (each->b != writer->loop && each->b != INSITU_IR_NONE) {
            hold(writer, insitu_c_index_of(writer, each));
            bytes = bytes < 2 ? 2 : bytes;
        }
        widest = bytes > widest ? bytes : widest;
    }
    return writer->held[writer->loop] ? 4 : widest;
}

/* Zero if the loop is better left scalar. */
static uint32_t choose_lanes(insitu_c_writer *writer)
{
    if (!insitu_pipe_find_varying(writer->kernel, writer->loop, writer->varying))
        return 0;
    const insitu_ir *loop = &writer->code[writer->loop];
    const uint32_t fewest = insitu_c_register_bytes(writer) == 16 ? 4 : 8;
    uint32_t lanes = insitu_c_register_bytes(writer) / find_held(writer);
    int64_t longest = writer->code[loop->b].high - writer->code[loop->a].low;
    while (lanes > fewest && (lanes > longest || (loop->count != 0 && lanes > loop->count)))
        lanes /= 2;
    return lanes <= longest ? lanes : 0;
}

/* An inner loop does little in each step but count and find addresses, and each waits for the sum
 * before. Several vectors side by side share the first and hide the second. */
static uint32_t choose_copies(const insitu_c_writer *writer)
{
    uint32_t vectors = 0;
    bool loops = false;
    for (uint32_t at = writer->loop + 1; at < writer->end; at++) {
        vectors += writer->varying[at];
        loops = loops || writer->code[at].op == INSITU_IR_LOOP;
    }
    const insitu_ir *loop = &writer->code[writer->loop];
    const int64_t longest = writer->code[loop->b].high - writer->code[loop->a].low;
    return loops && vectors <= MOST_COPIED && loop->count == 0 &&
                   longest >= 8 * (int64_t)writer->lanes
               ? 4
               : 1;
}

static void emit_vectors(insitu_c_writer *writer, uint32_t copies)
{
    const uint32_t start = writer->loop, lanes = writer->lanes, step = copies * lanes;
    const uint32_t first = writer->code[start].a, limit = writer->code[start].b;
    /* The last turn moves inwards, and repeats some of the work of the one before. */
    PRINT("if ((i64)v%u - v%u >= %u) for (i64 i = 0, last = (i64)v%u - v%u - %u;; "
          "i = i + %u < last ? i + %u : last) {\n",
          limit, first, step, limit, first, step, step, step);
    for (writer->copy = 0; writer->held[start] && writer->copy < copies; writer->copy++) {
        PRINT("i32x%u %s = (i32)(v%u + i) + (i32x%u)", lanes, insitu_c_vector(writer, start).text,
              first, lanes);
        for (uint32_t lane = 0; lane < lanes; lane++)
            PRINT("%s%u", lane ? ", " : "{", writer->copy * lanes + lane);
        PRINT("};\n");
    }
    for (uint32_t at = start + 1; at < writer->end; at++) {
        if (!writer->varying[at])
            insitu_c_scalar(writer, at);
        for (writer->copy = 0; writer->varying[at] && writer->copy < copies; writer->copy++)
            emit_instruction(writer, at);
    }
    PRINT("if (i == last) break;\n} else ");
}

void insitu_c_vector_loop(insitu_c_writer *writer, uint32_t start)
{
    const uint32_t first = writer->code[start].a, limit = writer->code[start].b;
    writer->loop = start;
    writer->end = insitu_ir_end_of(writer->kernel, start);
    writer->lanes = choose_lanes(writer);
    if (writer->lanes != 0)
        emit_vectors(writer, choose_copies(writer));
    PRINT("for (i32 v%u = v%u; v%u < v%u; v%u++) {\n", start, first, start, limit, start);
}
