/* Every value but an I64 is held in 32 bits, extended by its own sign. */
#include "pipeline/cpu/interpret.h"

#include "pipeline/cpu/lanes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define STRIP 256
#define OPERANDS 3 /* the first strips hold operands that are the same in all lanes */
#define NO_STRIP 0

typedef union lane {
    uint32_t u;
    int32_t i;
    float f;
} lane;

typedef struct note {
    uint32_t strip; /* where a varying value lives */
    uint32_t end;   /* of a LOOP, VECTOR or IF */
} note;

struct insitu_interpreter {
    const insitu_ir_kernel *kernel;
    uint32_t strip_count;
    note notes[];
};

typedef struct machine {
    const insitu_ir *code;
    const note *notes;
    const uint32_t *words;
    char *const *buffers;
    int32_t group;
    lane (*strips)[STRIP];
    int64_t *scalars;
    uint32_t loop; /* the VECTOR loop that is running, and the lanes of this strip */
    uint32_t lanes;
    void (*step)(const struct machine *run, uint32_t at);
} machine;

/* A strip is used again once its value is dead, which keeps the strips in the cache. A value from
 * outside an inner loop must last until that loop ends. */
static void share_strips(insitu_interpreter *made, uint32_t start, const bool *varying,
                         uint32_t *last_use, uint32_t *holders)
{
    const insitu_ir *code = made->kernel->code;
    const uint32_t end = made->notes[start].end;
    for (uint32_t at = start + 1; at < end; at++) {
        const uint32_t operands[] = {code[at].a, code[at].b, code[at].c};
        for (size_t i = 0; i < 3; i++)
            if (code[at].op != INSITU_IR_END && operands[i] != INSITU_IR_NONE)
                last_use[operands[i]] = at;
    }
    for (uint32_t at = start + 1; at < end; at++)
        for (uint32_t value = start; code[at].op == INSITU_IR_LOOP && value < at; value++)
            if (last_use[value] > at && last_use[value] < made->notes[at].end)
                last_use[value] = made->notes[at].end;
    last_use[start] = end;
    uint32_t count = OPERANDS;
    for (uint32_t at = start; at < end; at++) {
        if (!varying[at])
            continue;
        uint32_t strip = OPERANDS;
        while (strip < count && last_use[holders[strip]] >= at)
            strip++;
        count += strip == count;
        holders[strip] = at;
        made->notes[at].strip = strip;
    }
    made->strip_count = count > made->strip_count ? count : made->strip_count;
}

insitu_interpreter *insitu_interpreter_create(const insitu_ir_kernel *kernel)
{
    const size_t length = kernel->length;
    insitu_interpreter *made = calloc(1, sizeof *made + length * sizeof(note));
    uint32_t *work = calloc(3 * length + OPERANDS, sizeof *work);
    if (!made || !work) {
        free(made);
        free(work);
        return NULL;
    }
    bool *varying = (bool *)(work + 2 * length + OPERANDS);
    made->kernel = kernel;
    for (uint32_t at = kernel->length; at-- > 0;) {
        const insitu_ir_op op = kernel->code[at].op;
        if (op == INSITU_IR_LOOP || op == INSITU_IR_VECTOR || op == INSITU_IR_IF)
            made->notes[at].end = insitu_ir_end_of(kernel, at);
        if (op == INSITU_IR_VECTOR && insitu_pipe_find_varying(kernel, at, varying))
            share_strips(made, at, varying, work, work + length);
    }
    free(work);
    return made;
}

uint64_t insitu_interpreter_memory(const insitu_interpreter *interpreter)
{
    return (uint64_t)interpreter->strip_count * sizeof(lane[STRIP]) +
           interpreter->kernel->length * sizeof(int64_t);
}

#define EACH(field, expression)                                                                    \
    for (size_t l = 0; l < count; l++)                                                             \
    to[l].field = (expression)

/* Sums round to an integer where floats have no fraction left. */
static inline float round_even(float x)
{
    float size = fabsf(x);
    return size < 0x1p23F ? copysignf(size + 0x1p23F - 0x1p23F, x) : x;
}

static inline float round_down(float x)
{
    float nearest = round_even(x);
    return nearest > x ? nearest - 1 : nearest;
}

#define ORDERED_CASES(field)                                                                       \
    case INSITU_IR_MIN:                                                                            \
        EACH(field, a[l].field < b[l].field ? a[l].field : b[l].field);                            \
        return true;                                                                               \
    case INSITU_IR_MAX:                                                                            \
        EACH(field, a[l].field > b[l].field ? a[l].field : b[l].field);                            \
        return true;                                                                               \
    case INSITU_IR_EQ:                                                                             \
        EACH(u, a[l].field == b[l].field);                                                         \
        return true;                                                                               \
    case INSITU_IR_NE:                                                                             \
        EACH(u, a[l].field != b[l].field);                                                         \
        return true;                                                                               \
    case INSITU_IR_LT:                                                                             \
        EACH(u, a[l].field < b[l].field);                                                          \
        return true;                                                                               \
    case INSITU_IR_LE:                                                                             \
        EACH(u, a[l].field <= b[l].field);                                                         \
        return true

#define CASE(op, field, expression)                                                                \
    case INSITU_IR_##op:                                                                           \
        EACH(field, expression);                                                                   \
        return true

/* These return false for an operation that is not theirs. */

static bool compute_float(insitu_ir_op op, size_t count, lane *restrict to, const lane *a,
                          const lane *b)
{
    switch (op) {
        CASE(ADD, f, a[l].f + b[l].f);
        CASE(SUB, f, a[l].f - b[l].f);
        CASE(MUL, f, a[l].f * b[l].f);
        CASE(DIV, f, a[l].f / b[l].f);
        CASE(SQRT, f, sqrtf(a[l].f));
        CASE(FLOOR, f, round_down(a[l].f));
        CASE(ROUND, f, round_even(a[l].f));
        CASE(CAST, i, a[l].f >= -0x1p31F && a[l].f < 0x1p31F ? (int32_t)a[l].f : 0);
        ORDERED_CASES(f);
    default:
        return false;
    }
}

static bool compute_signed(insitu_ir_op op, size_t count, lane *restrict to, const lane *a,
                           const lane *b)
{
    switch (op) {
        CASE(SHR, i, a[l].i >> (b[l].u & 31));
        ORDERED_CASES(i);
    default:
        return false;
    }
}

static bool compute_unsigned(insitu_ir_op op, size_t count, lane *restrict to, const lane *a,
                             const lane *b)
{
    switch (op) {
        CASE(ADD, u, a[l].u + b[l].u);
        CASE(SUB, u, a[l].u - b[l].u);
        CASE(MUL, u, a[l].u * b[l].u);
        CASE(DIV, u, a[l].u / b[l].u);
        CASE(AND, u, a[l].u & b[l].u);
        CASE(OR, u, a[l].u | b[l].u);
        CASE(XOR, u, a[l].u ^ b[l].u);
        CASE(SHL, u, a[l].u << (b[l].u & 31));
        CASE(SHR, u, a[l].u >> (b[l].u & 31));
        ORDERED_CASES(u);
    default:
        return false;
    }
}

static void wrap(insitu_ir_type type, size_t count, lane *to)
{
    if (insitu_ir_bytes(type) == 4)
        return;
    const uint32_t mask = insitu_ir_bytes(type) == 1 ? 0xFF : 0xFFFF;
    const uint32_t sign = insitu_ir_signed(type) ? mask / 2 + 1 : 0;
    uint32_t *bits = &to->u;
    for (size_t l = 0; l < count; l++)
        bits[l] = ((bits[l] & mask) ^ sign) - sign;
}

static void compute(const insitu_ir *each, insitu_ir_type from, size_t count, lane *restrict to,
                    const lane *a, const lane *b, const lane *c)
{
    const insitu_ir_op op = each->op;
    if (op == INSITU_IR_SELECT)
        EACH(u, (b[l].u & -a[l].u) | (c[l].u & (a[l].u - 1)));
    else if (op == INSITU_IR_CAST && each->type == INSITU_IR_F32 && insitu_ir_signed(from))
        EACH(f, (float)a[l].i);
    else if (op == INSITU_IR_CAST && each->type == INSITU_IR_F32)
        EACH(f, (float)a[l].u);
    else if (op == INSITU_IR_MULHI && from == INSITU_IR_U16)
        EACH(u, a[l].u * b[l].u >> 16);
    else if (op == INSITU_IR_MULHI)
        EACH(u, (uint32_t)((uint64_t)a[l].u * b[l].u >> 32));
    else if (from == INSITU_IR_F32
                 ? !compute_float(op, count, to, a, b)
                 : !(insitu_ir_signed(from) && compute_signed(op, count, to, a, b)) &&
                       !compute_unsigned(op, count, to, a, b))
        EACH(u, a[l].u);
    if (op == INSITU_IR_ADD || op == INSITU_IR_SUB || op == INSITU_IR_MUL || op == INSITU_IR_SHL ||
        op == INSITU_IR_CAST)
        wrap(each->type, count, to);
}

static const lane *operand(const machine *run, uint32_t value, size_t position)
{
    if (value == INSITU_IR_NONE)
        return run->strips[position];
    if (run->notes[value].strip != NO_STRIP)
        return run->strips[run->notes[value].strip];
    lane *to = run->strips[position];
    const uint32_t scalar = (uint32_t)run->scalars[value];
    const size_t count = run->lanes;
    EACH(u, scalar);
    return to;
}

/* Where the lanes of a LOAD or STORE are: at start + offsets[l], or with no offsets, side by side.
 */
typedef struct places {
    char *start;
    const lane *offsets;
} places;

static places find_places(const machine *run, const insitu_ir *access, bool varying)
{
    const bool has_lanes =
        varying && access->b != INSITU_IR_NONE && run->notes[access->b].strip != NO_STRIP;
    const uint32_t terms[] = {access->a, has_lanes ? INSITU_IR_NONE : access->b};
    const int64_t factors[] = {1, access->scale};
    uint64_t sums[] = {(uint64_t)access->k, 0}; /* I32, then I64 */
    for (size_t i = 0; i < 2; i++)
        if (terms[i] != INSITU_IR_NONE)
            sums[run->code[terms[i]].type == INSITU_IR_I64] +=
                (uint64_t)run->scalars[terms[i]] * (uint64_t)factors[i];
    char *start = run->buffers[access->buffer] + (int64_t)sums[1];
    const uint32_t base = (uint32_t)sums[0], scale = has_lanes ? (uint32_t)access->scale : 0;
    if (!varying)
        return (places){start + (int32_t)base};
    const lane *index = run->strips[run->notes[has_lanes ? access->b : run->loop].strip];
    if (access->b == run->loop && scale == insitu_ir_bytes(access->stored))
        return (places){start + (int32_t)(base + index[0].u * scale)};
    lane *to = run->strips[1];
    const size_t count = run->lanes;
    EACH(u, base + index[l].u * scale);
    return (places){start, to};
}

typedef uint16_t loose_u16 __attribute__((aligned(1), may_alias));
typedef int16_t loose_i16 __attribute__((aligned(1), may_alias));
typedef uint32_t loose_u32 __attribute__((aligned(1), may_alias));

#define LOAD_CASE(name, field, type)                                                               \
    case INSITU_IR_##name:                                                                         \
        if (from.offsets)                                                                          \
            EACH(field, *(const type *)(from.start + from.offsets[l].i));                          \
        else                                                                                       \
            EACH(field, ((const type *)from.start)[l]);                                            \
        break

static void load(insitu_ir_type stored, places from, size_t count, lane *restrict to)
{
    switch (stored <= INSITU_IR_I16 ? stored : INSITU_IR_U32) {
        LOAD_CASE(U8, u, uint8_t);
        LOAD_CASE(I8, i, int8_t); /* NOLINT(bugprone-signed-char-misuse) */
        LOAD_CASE(U16, u, loose_u16);
        LOAD_CASE(I16, i, loose_i16);
        LOAD_CASE(U32, u, loose_u32);
    default:
        break;
    }
}

#define STORE_ALL(type)                                                                            \
    for (size_t l = 0; to.offsets && l < count; l++)                                               \
        *(type *)(to.start + to.offsets[l].i) = (type)from[l].u;                                   \
    for (size_t l = 0; !to.offsets && l < count; l++)                                              \
    ((type *)to.start)[l] = (type)from[l].u

static void store(insitu_ir_type stored, places to, size_t count, const lane *restrict from)
{
    if (insitu_ir_bytes(stored) == 1) {
        STORE_ALL(uint8_t);
    } else if (insitu_ir_bytes(stored) == 2) {
        STORE_ALL(loose_u16);
    } else {
        STORE_ALL(loose_u32);
    }
}

static void step_strip(const machine *run, uint32_t at)
{
    const insitu_ir *each = &run->code[at];
    lane *to = run->strips[run->notes[at].strip];
    if (each->op == INSITU_IR_LOAD)
        load(each->stored, find_places(run, each, true), run->lanes, to);
    else if (each->op == INSITU_IR_STORE)
        store(each->stored, find_places(run, each, true), run->lanes, operand(run, each->c, 2));
    else if (each->op == INSITU_IR_ASSIGN)
        memmove(run->strips[run->notes[each->a].strip], operand(run, each->b, 1),
                run->lanes * sizeof(lane));
    else
        compute(each, run->code[each->a].type, run->lanes, to, operand(run, each->a, 0),
                operand(run, each->b, 1), operand(run, each->c, 2));
}

#if defined(__x86_64__)
__attribute__((target("avx2"), flatten)) static void step_strip_avx2(const machine *run,
                                                                     uint32_t at)
{
    step_strip(run, at);
}
#endif

static lane scalar(const machine *run, uint32_t value)
{
    return (lane){value == INSITU_IR_NONE ? 0 : (uint32_t)run->scalars[value]};
}

static int64_t compute_wide(const machine *run, const insitu_ir *each)
{
    if (each->op == INSITU_IR_WORD)
        return (int64_t)((uint64_t)run->words[each->k + 1] << 32 | run->words[each->k]);
    const uint64_t a = (uint64_t)run->scalars[each->a];
    if (each->op == INSITU_IR_CAST)
        return scalar(run, each->a).i;
    const uint64_t b = (uint64_t)run->scalars[each->b];
    return (int64_t)(each->op == INSITU_IR_ADD ? a + b : a * b);
}

static int64_t step_scalar(const machine *run, const insitu_ir *each)
{
    if (each->op == INSITU_IR_CONST)
        return each->k;
    if (each->type == INSITU_IR_I64)
        return compute_wide(run, each);
    const lane a = scalar(run, each->a), b = scalar(run, each->b), c = scalar(run, each->c);
    lane result = {0};
    switch (each->op) {
    case INSITU_IR_WORD:
        result.u = run->words[each->k];
        wrap(each->type, 1, &result);
        break;
    case INSITU_IR_GROUP:
        return run->group;
    case INSITU_IR_LOAD:
        load(each->stored, find_places(run, each, false), 1, &result);
        break;
    case INSITU_IR_STORE:
        store(each->stored, find_places(run, each, false), 1, &c);
        break;
    case INSITU_IR_ASSIGN:
        run->scalars[each->a] = b.i;
        break;
    default:
        compute(each, run->code[each->a].type, 1, &result, &a, &b, &c);
    }
    return result.i;
}

static void run_block(machine *run, uint32_t at, uint32_t end);

static void run_loop(machine *run, uint32_t at)
{
    const insitu_ir *loop = &run->code[at];
    const note *own = &run->notes[at];
    const int64_t limit = scalar(run, loop->b).i;
    const int64_t step = own->strip != NO_STRIP ? STRIP : loop->op == INSITU_IR_LOOP ? loop->k : 1;
    for (int64_t value = scalar(run, loop->a).i; value < limit; value += step) {
        run->scalars[at] = value;
        if (own->strip != NO_STRIP) {
            const size_t count = limit - value < STRIP ? (size_t)(limit - value) : STRIP;
            lane *to = run->strips[own->strip];
            EACH(u, (uint32_t)value + (uint32_t)l);
            run->loop = at;
            run->lanes = (uint32_t)count;
        }
        run_block(run, at + 1, own->end);
    }
}

static void run_block(machine *run, uint32_t at, uint32_t end)
{
    for (; at < end; at++) {
        const insitu_ir *each = &run->code[at];
        if (each->op == INSITU_IR_IF) {
            if (run->scalars[each->a])
                run_block(run, at + 1, run->notes[at].end);
            at = run->notes[at].end;
        } else if (each->op == INSITU_IR_LOOP || each->op == INSITU_IR_VECTOR) {
            run_loop(run, at);
            at = run->notes[at].end;
        } else if (run->notes[at].strip != NO_STRIP) {
            run->step(run, at);
        } else {
            run->scalars[at] = step_scalar(run, each);
        }
    }
}

void insitu_interpreter_run(const insitu_interpreter *interpreter, const uint32_t *words,
                            char *const *buffers, int32_t group, void *memory)
{
    machine run = {interpreter->kernel->code, interpreter->notes, words, buffers, group, memory};
    run.scalars = (int64_t *)(run.strips + interpreter->strip_count);
    run.step = step_strip;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2"))
        run.step = step_strip_avx2;
#endif
    run_block(&run, 0, interpreter->kernel->length);
}
