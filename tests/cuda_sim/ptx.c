#include "ptx.h"

#include "block.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define OPCODES(X) \
    X(mov) X(add) X(sub) X(mul) X(div) X(min) X(max) X(and) X(or) X(xor) X(shl) X(shr) X(sqrt) \
    X(cvt) X(setp) X(selp) X(prmt) X(ld) X(st) X(bra) X(bar) X(ret)
#define MODIFIERS(X) \
    X(lo) X(hi) X(wide) X(rn) X(ftz) X(rzi) X(rmi) X(rni) X(eq) X(ne) X(neu) X(lt) X(le) X(gt) \
    X(ge) X(param) X(global) X(nc) X(shared) X(local) X(v2) X(v4) X(sync)
/* clang-format on */
#define AS_OPCODE(name) PTX_##name,
#define AS_MODIFIER(name) WITH_##name,
#define AS_TEXT(name) #name,
#define HAS(name) (each->modifiers >> WITH_##name & 1)

enum {
    OPCODES(AS_OPCODE) OPCODE_COUNT
};
enum {
    MODIFIERS(AS_MODIFIER) MODIFIER_COUNT
};

/* The first registers hold what differs from thread to thread, and each operand adds a number to
 * a register. */
enum {
    ZERO,
    THREAD,
    BLOCK,
    ARGS,
    SHARED,
    LOCAL,
    FIRST_DECLARED
};
enum {
    MOST_OPERANDS = 5,
    NAME_SIZE = 24
};

typedef struct operand {
    uint32_t slot;
    int64_t number;
} operand;

typedef struct type {
    char kind; /* b, u, s, f or p */
    uint8_t bits;
} type;

typedef struct instruction {
    uint8_t opcode;
    uint8_t operand_count;
    bool inverted;
    uint32_t guard; /* ZERO for none */
    uint32_t modifiers;
    type types[2];
    int line;
    operand operands[MOST_OPERANDS];
    char label[NAME_SIZE]; /* where it branches to */
} instruction;

/* A label, an array or a register; or with a count, a run of registers. */
typedef struct name {
    char text[NAME_SIZE];
    operand meaning;
    uint32_t count;
} name;

struct sim_ptx {
    instruction *code;
    name *names;
    uint32_t length, name_count, slot_count;
    unsigned shared_bytes, local_bytes;
};

static void define(sim_ptx *program, const char *text, size_t length, operand meaning,
                   uint32_t count)
{
    name *made = &program->names[program->name_count++];
    *made = (name){.meaning = meaning, .count = count};
    snprintf(made->text, sizeof made->text, "%.*s", (int)length, text);
}

static bool resolve(const sim_ptx *program, const char *text, operand *found)
{
    for (const name *each = program->names; each < program->names + program->name_count; each++) {
        const size_t length = strlen(each->text);
        if (strncmp(text, each->text, length) != 0)
            continue;
        char *end;
        const unsigned long index = strtoul(text + length, &end, 10);
        if (each->count ? end != text + length && !*end && index < each->count : !text[length]) {
            *found = (operand){each->meaning.slot + (uint32_t)index, each->meaning.number};
            return true;
        }
    }
    return false;
}

static void declare(sim_ptx *program, char *line)
{
    char *rest;
    const char *directive = strtok_r(line, " ", &rest);
    const bool shared = strcmp(directive, ".shared") == 0;
    for (char *word; (word = strtok_r(NULL, " ,;", &rest));) {
        const size_t length = strcspn(word, "<[");
        const unsigned count = word[length] ? (unsigned)strtoul(word + length + 1, NULL, 10) : 0;
        if (strcmp(directive, ".reg") == 0 && word[0] == '%') {
            define(program, word, length, (operand){program->slot_count}, count);
            program->slot_count += count ? count : 1;
        } else if ((shared || strcmp(directive, ".local") == 0) && count != 0) {
            unsigned *used = shared ? &program->shared_bytes : &program->local_bytes;
            *used = (*used + 15) / 16 * 16;
            define(program, word, length, (operand){shared ? SHARED : LOCAL, *used}, 0);
            *used += count;
        }
    }
}

static int position_of(const char *word, const char *const *list, int count)
{
    while (count-- > 0 && strcmp(word, list[count]) != 0)
        continue;
    return count;
}

static bool parse_opcode(instruction *each, char *text)
{
    static const char *const opcodes[] = {OPCODES(AS_TEXT)};
    static const char *const modifiers[] = {MODIFIERS(AS_TEXT)};
    char *rest;
    const int opcode = position_of(strtok_r(text, ".", &rest), opcodes, OPCODE_COUNT);
    each->opcode = (uint8_t)opcode;
    size_t types = 0;
    for (char *word; (word = strtok_r(NULL, ".", &rest));) {
        const int modifier = position_of(word, modifiers, MODIFIER_COUNT);
        const long bits = strcmp(word, "pred") == 0 ? 1 : strtol(word + 1, NULL, 10);
        if (modifier >= 0)
            each->modifiers |= 1U << modifier;
        else if (bits > 0 && types < 2)
            each->types[types++] = (type){word[0], (uint8_t)bits};
        else
            return false;
    }
    return opcode >= 0;
}

static bool parse_instruction(sim_ptx *program, char *line, int number)
{
    instruction *each = &program->code[program->length++];
    each->line = number;
    char *rest, *word = strtok_r(line, " ;", &rest);
    if (word[0] == '@') {
        operand guard;
        each->inverted = word[1] == '!';
        if (!resolve(program, word + 1 + each->inverted, &guard))
            return false;
        each->guard = guard.slot;
        word = strtok_r(NULL, " ;", &rest);
    }
    if (!word || !parse_opcode(each, word))
        return false;
    while ((word = strtok_r(NULL, " ,;[]{}", &rest))) {
        if (each->operand_count == MOST_OPERANDS)
            return false;
        operand *next = &each->operands[each->operand_count++];
        char *plus = strchr(word, '+');
        if (plus)
            *plus = '\0';
        if (each->opcode == PTX_bra)
            snprintf(each->label, sizeof each->label, "%s", word);
        else if (word[0] == '-' || (word[0] >= '0' && word[0] <= '9'))
            next->number = strtoll(word, NULL, 10);
        else if (!resolve(program, word, next))
            return false;
        next->number += plus ? strtoll(plus + 1, NULL, 10) : 0;
    }
    return true;
}

/* Returns 0, or the line that is wrong. */
static int parse_lines(sim_ptx *program, char *text)
{
    int number = 1;
    char *rest;
    for (char *line = strtok_r(text, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest), number++) {
        const size_t length = strlen(line);
        if (line[0] == '.')
            declare(program, line);
        else if (line[length - 1] == ':')
            define(program, line, length - 1, (operand){ZERO, program->length}, 0);
        else if (length > 1 && !parse_instruction(program, line, number))
            return number;
    }
    for (instruction *each = program->code; each < program->code + program->length; each++)
        if (each->opcode == PTX_bra && !resolve(program, each->label, each->operands))
            return each->line;
    return 0;
}

sim_ptx *sim_ptx_parse(const char *text)
{
    size_t lines = 32; /* and the names that share a line */
    for (const char *at = text; *at; at++)
        lines += *at == '\n';
    sim_ptx *program = calloc(1, sizeof *program);
    char *copy = strdup(text);
    if (!program || !copy || !(program->code = calloc(lines, sizeof *program->code)) ||
        !(program->names = calloc(lines, sizeof *program->names)))
        abort();
    program->slot_count = FIRST_DECLARED;
    define(program, "%tid.x", NAME_SIZE, (operand){THREAD}, 0);
    define(program, "%ctaid.x", NAME_SIZE, (operand){BLOCK}, 0);
    define(program, "args", NAME_SIZE, (operand){ARGS}, 0);
    const int wrong = parse_lines(program, copy);
    free(copy);
    if (wrong == 0)
        return program;
    fprintf(stderr, "cuda_sim: cannot read line %d of the PTX\n", wrong);
    sim_ptx_free(program);
    return NULL;
}

void sim_ptx_free(sim_ptx *program)
{
    if (!program)
        return;
    free(program->code);
    free(program->names);
    free(program);
}

unsigned sim_ptx_shared_bytes(const sim_ptx *program)
{
    return program->shared_bytes;
}

static int64_t extend(uint64_t bits, type as)
{
    const int spare = (64 - as.bits) & 63;
    return as.kind == 's' ? (int64_t)(bits << spare) >> spare : (int64_t)(bits << spare >> spare);
}

static float float_of(int64_t bits)
{
    const uint32_t low = (uint32_t)bits;
    float value;
    memcpy(&value, &low, sizeof value);
    return value;
}

static uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? 0x7FFFFFFF : bits;
}

static bool compare(const instruction *each, double a, double b)
{
    return HAS(eq)    ? a == b
           : HAS(neu) ? a != b
           : HAS(ne)  ? a < b || a > b
           : HAS(lt)  ? a < b
           : HAS(le)  ? a <= b
           : HAS(gt)  ? a > b
                      : a >= b;
}

static uint64_t compute_float(const instruction *each, double a, double b)
{
    const bool a_is_less = a < b || (a == b && signbit(a));
    double exact; /* or near enough that rounding twice does no harm */
    switch (each->opcode) {
    case PTX_setp:
        return compare(each, a, b);
    case PTX_min:
    case PTX_max:
        return bits_of(
            (float)(isnan(b) || (!isnan(a) && a_is_less == (each->opcode == PTX_min)) ? a : b));
    case PTX_add:
        exact = a + b;
        break;
    case PTX_sub:
        exact = a - b;
        break;
    case PTX_mul:
        exact = a * b;
        break;
    case PTX_div:
        exact = a / b;
        break;
    default:
        exact = sqrt(a);
    }
    const bool flushes = HAS(ftz) && fabsf((float)(exact * 0x1p32)) < 0x1p-94F;
    return bits_of(flushes ? (float)copysign(0, exact) : (float)exact);
}

static uint64_t convert(const instruction *each, int64_t a)
{
    if (each->types[1].kind != 'f')
        return each->types[0].kind == 'f' ? bits_of((float)a) : (uint64_t)a;
    const float value = float_of(a);
    const type to = each->types[0];
    const double least = to.kind == 's' ? -ldexp(1, to.bits - 1) : 0;
    if (HAS(rzi))
        return isnan(value)
                   ? 0
                   : (uint64_t)(int64_t)fmin(fmax(value, least), least + ldexp(1, to.bits) - 1);
    return bits_of(HAS(rmi) ? floorf(value) : nearbyintf(value));
}

static uint64_t permute(uint64_t bytes, uint64_t choices)
{
    uint64_t result = 0;
    for (int i = 0; i < 4; i++)
        result |= (bytes >> 8 * (choices >> 4 * i & 7) & 255) << 8 * i;
    return result;
}

static uint64_t compute(const instruction *each, int64_t a, int64_t b, uint64_t c)
{
    const uint64_t x = (uint64_t)a, y = (uint64_t)b;
    if (each->opcode == PTX_cvt)
        return convert(each, a);
    if (each->types[0].kind == 'f')
        return compute_float(each, float_of(a), float_of(b));
    switch (each->opcode) {
    case PTX_mov:
        return each->operand_count == 3 ? y << 32 | (uint32_t)x : x;
    case PTX_add:
        return x + y;
    case PTX_sub:
        return x - y;
    case PTX_mul:
        return HAS(hi) ? x * y >> 32 : x * y;
    case PTX_div:
        return y ? x / y : UINT64_MAX;
    case PTX_min:
        return a < b ? x : y;
    case PTX_max:
        return a > b ? x : y;
    case PTX_and:
        return x & y;
    case PTX_or:
        return x | y;
    case PTX_xor:
        return x ^ y;
    case PTX_shl:
        return (uint32_t)y < 32 ? x << (uint32_t)y : 0;
    case PTX_shr:
        return (uint64_t)(a >> ((uint32_t)y < 32 ? (uint32_t)y : 32));
    case PTX_prmt:
        return permute(y << 32 | x, c);
    case PTX_setp:
        return compare(each, (double)a, (double)b);
    default:
        return c & 1 ? x : y;
    }
}

static uint64_t value_of(const uint64_t *slots, const operand *which)
{
    return slots[which->slot] + (uint64_t)which->number;
}

static bool move(const instruction *each, uint64_t *slots)
{
    const bool loads = each->opcode == PTX_ld;
    const size_t count = each->operand_count - 1U, size = each->types[0].bits / 8U;
    char *address = (char *)(uintptr_t)value_of(slots, &each->operands[loads ? count : 0]);
    if ((uintptr_t)address % (count * size) != 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = loads ? 0 : value_of(slots, &each->operands[i + 1]);
        memcpy(loads ? (char *)&bits : address + i * size,
               loads ? address + i * size : (char *)&bits, size);
        if (loads)
            slots[each->operands[i].slot] = (uint64_t)extend(bits, each->types[0]);
    }
    return true;
}

/* Returns 0, or the line of a misaligned access. */
static int execute(const sim_ptx *program, uint64_t *slots)
{
    for (const instruction *next = program->code;;) {
        const instruction *each = next++;
        const operand *operands = each->operands;
        if (each->guard != ZERO && (slots[each->guard] & 1) == each->inverted)
            continue;
        if (each->opcode == PTX_ret)
            return 0;
        if (each->opcode == PTX_bra) {
            next = program->code + operands[0].number;
        } else if (each->opcode == PTX_bar) {
            insitu_sim_barrier(false, each->line);
        } else if (each->opcode == PTX_ld || each->opcode == PTX_st) {
            if (!move(each, slots))
                return each->line;
        } else {
            const type from = each->types[each->opcode == PTX_cvt];
            slots[operands[0].slot] =
                compute(each, extend(value_of(slots, &operands[1]), from),
                        extend(value_of(slots, &operands[2]), from), value_of(slots, &operands[3]));
        }
    }
}

void sim_ptx_run(const sim_ptx *program, const insitu_kernel_args *args)
{
    uint64_t *slots = malloc(program->slot_count * sizeof *slots);
    char *local = malloc(program->local_bytes ? program->local_bytes : 1);
    if (!slots || !local)
        abort();
    memset(local, 0xCD, program->local_bytes);
    slots[ZERO] = 0;
    slots[THREAD] = insitu_sim_position.thread.x;
    slots[BLOCK] = insitu_sim_position.block.x;
    slots[ARGS] = (uintptr_t)args;
    slots[SHARED] = (uintptr_t)insitu_sim_dynamic_shared();
    slots[LOCAL] = (uintptr_t)local;
    const int misaligned = execute(program, slots);
    free(slots);
    free(local);
    if (misaligned)
        insitu_sim_trap("a misaligned address", misaligned);
}
