/* The language's operators and built-in functions: their types, and what they stand for. */
#include "pipeline/language/declare.h"
#include "pipeline/language/elementary.h"

#include <string.h>

#define LITERAL INSITU_IR_I64
#define MOST_LITERAL ((int64_t)1 << 32)

expr insitu_typed_literal(insitu_pipeline *pipeline, int64_t value)
{
    if (value < INT32_MIN || value >= MOST_LITERAL)
        INSITU_MISTAKE(&pipeline->graph.arena, "%" PRId64 " does not fit in 32 bits", value);
    return insitu_pipe_constant(&pipeline->graph, LITERAL, value);
}

expr insitu_typed_settle(expr a)
{
    if (a->type != LITERAL)
        return a;
    return insitu_pipe_constant(a->graph, a->k > INT32_MAX ? INSITU_IR_U32 : INSITU_IR_I32, a->k);
}

expr insitu_typed_coordinate(insitu_pipeline *pipeline, uint32_t dimension)
{
    return insitu_pipe_intern(&pipeline->graph,
                              &(insitu_node){.op = INSITU_OP_VAR,
                                             .type = INSITU_IR_I32,
                                             .aux = INSITU_SLOT_COORDINATE + dimension,
                                             .k = -1 - (int64_t)dimension,
                                             .low = -INSITU_PIPELINE_MAX_COORDINATE,
                                             .high = INSITU_PIPELINE_MAX_COORDINATE});
}

static expr param(insitu_pipeline *pipeline, const char *name)
{
    int index = insitu_pipeline_find_port(pipeline->params, pipeline->param_count, name);
    if (index < 0 &&
        (insitu_pipeline_find_function(pipeline, name) >= 0 ||
         insitu_pipeline_find_port(pipeline->inputs, pipeline->input_count, name) >= 0))
        INSITU_MISTAKE(&pipeline->graph.arena, "%s needs coordinates, as in %s(x, y)", name, name);
    if (index < 0)
        INSITU_MISTAKE(&pipeline->graph.arena, "'%.80s' is not defined", name);
    const insitu_port *port = &pipeline->params[index];
    bool real = port->type == INSITU_F32;
    return insitu_pipe_intern(&pipeline->graph,
                              &(insitu_node){.op = INSITU_OP_PARAM,
                                             .type = port->type,
                                             .k = index,
                                             .low = real ? 0 : (int64_t)port->min,
                                             .high = real ? UINT32_MAX : (int64_t)port->max});
}

expr insitu_typed_name(insitu_pipeline *pipeline, const char *name, const char *size)
{
    if (!size)
        return param(pipeline, name);
    insitu_arena *arena = &pipeline->graph.arena;
    int input = insitu_pipeline_find_port(pipeline->inputs, pipeline->input_count, name);
    int output = insitu_pipeline_find_port(pipeline->outputs, pipeline->output_count, name);
    if (input < 0 && output < 0)
        INSITU_MISTAKE(arena, "'%.80s' has no size: it is no input or output declared so far",
                       name);
    int array = input >= 0 ? input : INSITU_FIRST_OUTPUT + output;
    for (int i = 0; i < 4; i++)
        if (!strcmp(size, insitu_pipe_size_names[i]))
            return insitu_pipe_intern(&pipeline->graph,
                                      &(insitu_node){.op = INSITU_OP_EXTENT,
                                                     .type = INSITU_IR_I32,
                                                     .k = 4 * array + i,
                                                     .low = 1,
                                                     .high = INSITU_PIPELINE_MAX_COORDINATE});
    INSITU_MISTAKE(arena, "expected width, height, channels or count, found '%.80s'", size);
}

static expr convert(insitu_ir_type type, expr a)
{
    if (a->type == LITERAL)
        return type == INSITU_IR_F32 ? real(a, (float)a->k)
                                     : insitu_pipe_constant(a->graph, type, a->k);
    if (a->type == INSITU_IR_BOOL)
        return convert(type, pick(a, integer(a->graph, 1), integer(a->graph, 0)));
    if (a->type == INSITU_IR_F32 && type != INSITU_IR_F32)
        return unary(INSITU_OP_CONVERT, type, a);
    return cast(type,
                type == INSITU_IR_F32 && a->type < INSITU_IR_U32 ? cast(INSITU_IR_I32, a) : a);
}

static expr saturate(insitu_ir_type type, expr a)
{
    a = insitu_typed_settle(a);
    if (insitu_ir_is_integer(a->type) && insitu_ir_least(type) > insitu_ir_least(a->type))
        a = greater_k(a, insitu_ir_least(type));
    if (insitu_ir_is_integer(a->type) && insitu_ir_most(type) < insitu_ir_most(a->type))
        a = lesser_k(a, insitu_ir_most(type));
    return convert(type, a);
}

static expr need_integer(expr a, const char *what)
{
    a = insitu_typed_settle(a);
    if (!insitu_ir_is_integer(a->type))
        INSITU_MISTAKE(&a->graph->arena, "%s must be an integer, not %s; cast it with i32()", what,
                       a->type == INSITU_IR_F32 ? "f32" : "a comparison");
    return cast(INSITU_IR_I32, a);
}

expr insitu_typed_window(expr first, expr last)
{
    insitu_graph *graph = first->graph;
    first = need_integer(first, "a window's end");
    last = need_integer(last, "a window's end");
    if (first->uses || last->uses)
        INSITU_MISTAKE(&graph->arena,
                       "a window's ends can depend only on numbers, parameters and sizes");
    if (is_constant(first) && is_constant(last) && first->k > last->k)
        INSITU_MISTAKE(&graph->arena, "the window %" PRId64 "..%" PRId64 " is empty", first->k,
                       last->k);
    /* Here the slot only helps to notice a stray variable. Inlining gives each its real one. */
    uint32_t serial = ++graph->variables;
    unsigned slot = INSITU_SLOT_WINDOW + serial % (INSITU_SLOT_COUNT - INSITU_SLOT_WINDOW);
    return insitu_pipe_intern(graph, &(insitu_node){.op = INSITU_OP_WINDOW,
                                                    .type = INSITU_IR_I32,
                                                    .aux = slot,
                                                    .k = serial,
                                                    .arg = {first, last}});
}

/* f32 wins. Among integers the wider wins, and is signed if either is. */
static insitu_ir_type common_type(insitu_ir_type a, insitu_ir_type b)
{
    if (a == LITERAL || b == LITERAL)
        return a == LITERAL ? b : a;
    if (a == INSITU_IR_F32 || b == INSITU_IR_F32)
        return INSITU_IR_F32;
    return (insitu_ir_type)((a > b ? a : b) | ((a | b) & 1));
}

static void unify(const char *name, expr *operands, size_t count)
{
    insitu_arena *arena = &operands[0]->graph->arena;
    insitu_ir_type type = LITERAL;
    for (size_t i = 0; i < count; i++) {
        if (operands[i]->type == INSITU_IR_BOOL)
            INSITU_MISTAKE(arena, "%s needs numbers, not a comparison; cast it, or use select",
                           name);
        type = common_type(type, operands[i]->type);
    }
    if (type == LITERAL)
        type = insitu_typed_settle(operands[0])->type;
    for (size_t i = 0; i < count; i++) {
        expr a = operands[i];
        if (a->type == LITERAL && type != INSITU_IR_F32 && a->k != insitu_pipe_wrap(type, a->k))
            INSITU_MISTAKE(arena,
                           "%" PRId64 " does not fit %s, the type of the other operand of %s", a->k,
                           insitu_ir_type_name(type), name);
        operands[i] = convert(type, a);
    }
}

typedef enum family {
    ARITHMETIC,
    BITS,
    SHIFT,
    COMPARISON,
    REVERSED_COMPARISON,
    LOGIC,
    EXTREME,
    ROUNDING,
    REDUCTION,
    NEGATE,
    COMPLEMENT,
    NOT,
    SELECT,
    CLAMP,
    ABS,
    POW,
    EXP,
    LOG,
} family;

typedef struct builtin {
    const char *name;
    uint8_t operands; /* EXTREME takes more too */
    uint8_t family;
    uint8_t op;
} builtin;

static const builtin builtins[] = {
    {"+", 2, ARITHMETIC, INSITU_IR_ADD},
    {"-", 2, ARITHMETIC, INSITU_IR_SUB},
    {"*", 2, ARITHMETIC, INSITU_IR_MUL},
    {"/", 2, ARITHMETIC, INSITU_OP_QUOTIENT},
    {"%", 2, ARITHMETIC, INSITU_OP_REMAINDER},
    {"&", 2, BITS, INSITU_IR_AND},
    {"|", 2, BITS, INSITU_IR_OR},
    {"^", 2, BITS, INSITU_IR_XOR},
    {"<<", 2, SHIFT, INSITU_IR_SHL},
    {">>", 2, SHIFT, INSITU_IR_SHR},
    {"==", 2, COMPARISON, INSITU_IR_EQ},
    {"!=", 2, COMPARISON, INSITU_IR_NE},
    {"<", 2, COMPARISON, INSITU_IR_LT},
    {"<=", 2, COMPARISON, INSITU_IR_LE},
    {">", 2, REVERSED_COMPARISON, INSITU_IR_LT},
    {">=", 2, REVERSED_COMPARISON, INSITU_IR_LE},
    {"&&", 2, LOGIC, INSITU_IR_AND},
    {"||", 2, LOGIC, INSITU_IR_OR},
    {"-", 1, NEGATE},
    {"~", 1, COMPLEMENT},
    {"!", 1, NOT},
    {"min", 2, EXTREME, INSITU_IR_MIN},
    {"max", 2, EXTREME, INSITU_IR_MAX},
    {"floor", 1, ROUNDING, INSITU_IR_FLOOR},
    {"round", 1, ROUNDING, INSITU_IR_ROUND},
    {"sqrt", 1, ROUNDING, INSITU_IR_SQRT},
    {"sum", 2, REDUCTION, INSITU_IR_ADD},
    {"minimum", 2, REDUCTION, INSITU_IR_MIN},
    {"maximum", 2, REDUCTION, INSITU_IR_MAX},
    {"select", 3, SELECT},
    {"clamp", 3, CLAMP},
    {"abs", 1, ABS},
    {"pow", 2, POW},
    {"exp", 1, EXP},
    {"log", 1, LOG},
};

/* The one that takes `count` operands, or else any of that name. */
static const builtin *find_builtin(const char *name, size_t count)
{
    const builtin *found = NULL;
    for (size_t i = 0; i < sizeof builtins / sizeof *builtins; i++)
        if (!strcmp(builtins[i].name, name) && (!found || builtins[i].operands == count))
            found = &builtins[i];
    return found;
}

int insitu_typed_find_type(const char *name)
{
    for (int type = 0; type <= INSITU_F32; type++)
        if (!strcmp(name, insitu_ir_type_name((unsigned)type)))
            return type;
    return -1;
}

static int find_saturating_type(const char *name)
{
    int type = strncmp(name, "sat_", 4) ? -1 : insitu_typed_find_type(name + 4);
    return type <= INSITU_I32 ? type : -1;
}

bool insitu_typed_is_builtin(const char *name)
{
    return find_builtin(name, 0) || insitu_typed_find_type(name) >= 0 ||
           find_saturating_type(name) >= 0;
}

bool insitu_typed_is_reduction(const char *name)
{
    const builtin *found = find_builtin(name, 2);
    return found && found->family == REDUCTION;
}

static expr need_comparison(const char *name, expr a)
{
    if (a->type != INSITU_IR_BOOL)
        INSITU_MISTAKE(&a->graph->arena, "%s needs a comparison, such as x > 0, not a number",
                       name);
    return a;
}

static expr need_bits(const char *name, expr a)
{
    if (a->type == INSITU_IR_F32)
        INSITU_MISTAKE(&a->graph->arena, "%s needs integers, not f32", name);
    return a;
}

static expr need_real(const char *name, expr a)
{
    if (a->type != LITERAL)
        unify(name, &a, 1);
    return convert(INSITU_IR_F32, a);
}

/* Literals combine exactly, into another. */
static expr combine_literals(insitu_pipeline *pipeline, unsigned op, expr a, expr b)
{
    int64_t product;
    if (op == INSITU_IR_MUL && __builtin_mul_overflow(a->k, b->k, &product))
        INSITU_MISTAKE(&pipeline->graph.arena, "the product does not fit in 32 bits");
    return insitu_typed_literal(
        pipeline, insitu_pipe_apply(op, LITERAL, LITERAL, (const int64_t[3]){a->k, b->k}));
}

static expr binary(insitu_pipeline *pipeline, const builtin *what, expr a, expr b)
{
    bool compares = what->family == COMPARISON || what->family == REVERSED_COMPARISON;
    if (a->type == LITERAL && b->type == LITERAL && !compares)
        return combine_literals(pipeline, what->op, a, b);
    expr pair[2] = {a, b};
    if (what->family != BITS || a->type != INSITU_IR_BOOL || b->type != INSITU_IR_BOOL)
        unify(what->name, pair, 2);
    a = pair[what->family == REVERSED_COMPARISON];
    b = pair[what->family != REVERSED_COMPARISON];
    if (what->family == BITS)
        need_bits(what->name, a);
    if (what->op == INSITU_OP_QUOTIENT)
        return divide(a, b);
    if (what->op == INSITU_OP_REMAINDER && a->type == INSITU_IR_F32)
        return sub(a, mul(b, unary(INSITU_IR_FLOOR, INSITU_IR_F32, divide(a, b))));
    return insitu_pipe_operation(what->op, compares ? INSITU_IR_BOOL : a->type, a, b, NULL);
}

static expr shift(insitu_pipeline *pipeline, const builtin *what, expr a, expr b)
{
    if (a->type == LITERAL && b->type == LITERAL)
        return combine_literals(pipeline, what->op, a, b);
    unify(what->name, &a, 1);
    b = cast(need_bits(what->name, a)->type, need_integer(b, "the length of a shift"));
    b = bit_and_k(b, insitu_ir_bits(a->type) - 1);
    return insitu_pipe_operation(what->op, a->type, a, b, NULL);
}

static expr reduce(const builtin *what, expr window, expr body)
{
    if (window->op != INSITU_OP_WINDOW)
        INSITU_MISTAKE(&body->graph->arena, "%s needs a window first, as in %s(i = 0..3, f(i))",
                       what->name, what->name);
    unify(what->name, &body, 1);
    return insitu_pipe_intern(body->graph, &(insitu_node){.op = INSITU_OP_REDUCE,
                                                          .type = body->type,
                                                          .k = what->op,
                                                          .arg = {window, body}});
}

static expr apply_builtin(insitu_pipeline *pipeline, const builtin *what, const expr *operands,
                          size_t count)
{
    const char *name = what->name;
    expr a = operands[0];
    expr b = operands[count > 1];
    expr all[3] = {a, b, operands[count - 1]};
    switch (what->family) {
    case SHIFT:
        return shift(pipeline, what, a, b);
    case LOGIC:
        return insitu_pipe_operation(what->op, INSITU_IR_BOOL, need_comparison(name, a),
                                     need_comparison(name, b), NULL);
    case ROUNDING:
        return unary(what->op, INSITU_IR_F32, need_real(name, a));
    case REDUCTION:
        return reduce(what, a, b);
    case NEGATE:
        if (a->type == LITERAL)
            return insitu_typed_literal(pipeline, -a->k);
        unify(name, &a, 1);
        return a->type == INSITU_IR_F32 ? mul_k(a, -1) : sub(number(a, 0), a);
    case COMPLEMENT:
        return a->type == LITERAL ? insitu_typed_literal(pipeline, ~a->k)
                                  : bit_xor_k(need_bits(name, a), -1);
    case NOT:
        return bit_xor_k(need_comparison(name, a), 1);
    case SELECT:
        unify(name, all + 1, 2);
        return pick(need_comparison(name, a), all[1], all[2]);
    case CLAMP:
        unify(name, all, 3);
        return clamp(all[0], all[1], all[2]);
    case ABS:
        unify(name, &a, 1);
        return magnitude(a);
    case POW:
        a = need_real(name, a);
        return insitu_pipe_pow(a, need_real(name, b));
    case EXP:
        return insitu_pipe_exp(need_real(name, a));
    case LOG:
        return insitu_pipe_log(need_real(name, a));
    default:
        for (size_t i = 1; i < count; i++)
            a = binary(pipeline, what, a, operands[i]);
        return a;
    }
}

static void check_count(insitu_arena *arena, const char *name, size_t count, size_t wanted,
                        const char *thing)
{
    if (count != wanted)
        INSITU_MISTAKE(arena, "%s takes %zu %s%s, not %zu", name, wanted, thing,
                       wanted == 1 ? "" : "s", count);
}

static expr apply_cast(insitu_arena *arena, const char *name, const expr *operands, size_t count)
{
    int type = insitu_typed_find_type(name);
    check_count(arena, name, count, 1, "operand");
    if (type == INSITU_F16 || type == INSITU_BF16)
        INSITU_MISTAKE(arena, "only inputs and outputs can be %s; work in f32", name);
    return type >= 0 ? convert(type, operands[0])
                     : saturate(find_saturating_type(name), operands[0]);
}

static expr apply_own(insitu_pipeline *pipeline, const char *name, const expr *operands,
                      size_t count)
{
    insitu_arena *arena = &pipeline->graph.arena;
    int input = insitu_pipeline_find_port(pipeline->inputs, pipeline->input_count, name);
    int index = insitu_pipeline_find_function(pipeline, name);
    insitu_node shape = {.op = INSITU_OP_READ, .k = input};
    if (input >= 0) {
        shape.type = insitu_value_type(pipeline->inputs[input].type);
        check_count(arena, name, count, pipeline->inputs[input].dimensions, "coordinate");
    } else if (index >= 0) {
        const insitu_function *callee = &pipeline->functions.items[index];
        shape = (insitu_node){.op = INSITU_OP_CALL,
                              .type = callee->body->type,
                              .k = index,
                              .low = callee->body->low,
                              .high = callee->body->high};
        check_count(arena, name, count, callee->dimensions, "coordinate");
    } else {
        INSITU_MISTAKE(arena, "there is no function or input '%.80s'; define it before it is used",
                       name);
    }
    for (size_t i = 0; i < count; i++)
        shape.arg[i] = need_integer(operands[i], "a coordinate");
    return insitu_pipe_intern(&pipeline->graph, &shape);
}

expr insitu_typed_apply(insitu_pipeline *pipeline, const char *name, const expr *operands,
                        size_t count)
{
    insitu_arena *arena = &pipeline->graph.arena;
    const builtin *what = find_builtin(name, count);
    if (!what)
        return insitu_typed_is_builtin(name) ? apply_cast(arena, name, operands, count)
                                             : apply_own(pipeline, name, operands, count);
    if (what->family != EXTREME || count < 2)
        check_count(arena, name, count, what->operands, "operand");
    return apply_builtin(pipeline, what, operands, count);
}
