/* Rules that make an expression smaller and never change a bit of its value. Each returns NULL
 * where it does not apply. */
#include "pipeline/language/linear.h"

#include <stdlib.h>

#define MOST_DEPTH 48

static bool is_power_of_two(int64_t value)
{
    return value > 0 && (value & (value - 1)) == 0;
}

static bool is_coordinate(expr a)
{
    return a->type == INSITU_IR_I32 && !uses_slot(a, INSITU_SLOT_DATA);
}

static expr fold(insitu_graph *graph, const insitu_node *shape)
{
    int64_t operands[3] = {0};
    insitu_ir_type from = shape->arg[0]->type;
    for (int i = 0; i < 3 && shape->arg[i]; i++) {
        if (!is_constant(shape->arg[i]))
            return NULL;
        operands[i] = shape->arg[i]->k;
    }
    return insitu_pipe_constant(graph, shape->type,
                                insitu_pipe_apply(shape->op, shape->type, from, operands));
}

static expr float_rules(unsigned op, expr a, expr b)
{
    const int64_t one = 0x3F800000;
    const int64_t minus_zero = 0x80000000;
    if ((op == INSITU_IR_MUL || op == INSITU_IR_DIV) && equals(b, one))
        return a;
    if ((op == INSITU_IR_ADD && equals(b, minus_zero)) || (op == INSITU_IR_SUB && equals(b, 0)))
        return a;
    int64_t exponent = b->k >> 23 & 0xFF;
    if (op == INSITU_IR_DIV && is_constant(b) && !(b->k & 0x7FFFFF) && exponent > 0 &&
        exponent < 254)
        return mul(a, real(a, 1 / insitu_pipe_to_float(b->k)));
    return NULL;
}

/* The least and the most that a - b can be, without wrapping. */
static void difference(expr a, expr b, int64_t *low, int64_t *high)
{
    *low = a->low - b->high;
    *high = a->high - b->low;
    insitu_linear gap = {0};
    if (a == b) {
        *low = *high = 0;
    } else if (is_coordinate(a) && is_coordinate(b) && insitu_linear_add(&gap, a, 1) &&
               insitu_linear_add(&gap, b, -1) && gap.count == 0) {
        const int64_t turn = (int64_t)1 << 32;
        if (a->graph->rules == INSITU_RULES_COORDINATES ||
            (gap.constant - turn < *low && gap.constant + turn > *high))
            *low = *high = gap.constant;
    }
}

static bool always_at_most(expr a, expr b)
{
    int64_t low, high;
    difference(a, b, &low, &high);
    return high <= 0;
}

static bool is_extreme(expr a)
{
    return a->op == INSITU_IR_MIN || a->op == INSITU_IR_MAX;
}

static expr same(unsigned op, expr a, expr b)
{
    return insitu_pipe_operation(op, a->type, a, b, NULL);
}

static bool ordered(expr a, expr b)
{
    return always_at_most(a, b) || always_at_most(b, a);
}

/* op(f(a), f(b)) is f(op(a, b)) where f never falls. This keeps the union of many clamped or scaled
 * coordinates as small as one of them. */
static expr merge_extremes(unsigned op, expr a, expr b)
{
    if (a->op == b->op && a->arg[1] == b->arg[1] &&
        (is_extreme(a) || (a->op == INSITU_OP_QUOTIENT && a->arg[1]->low > 0)))
        return same(a->op, same(op, a->arg[0], b->arg[0]), a->arg[1]);
    for (int swap = 0; swap < 2; swap++) {
        expr outer = swap ? b : a;
        expr other = swap ? a : b;
        for (int i = 0; outer->op == op && i < 2; i++)
            if (ordered(outer->arg[i], other))
                return same(op, outer->arg[!i], same(op, outer->arg[i], other));
    }
    return NULL;
}

static expr extreme_rules(unsigned op, expr a, expr b)
{
    if (always_at_most(a, b))
        return op == INSITU_IR_MIN ? a : b;
    if (always_at_most(b, a))
        return op == INSITU_IR_MIN ? b : a;
    return a->graph->rules == INSITU_RULES_COORDINATES ? merge_extremes(op, a, b) : NULL;
}

static expr comparison_rules(unsigned op, expr a, expr b)
{
    int64_t low, high;
    difference(a, b, &low, &high);
    bool always, never;
    if (op == INSITU_IR_LT || op == INSITU_IR_LE) {
        always = high < (op == INSITU_IR_LE);
        never = low >= (op == INSITU_IR_LE);
    } else {
        bool equal = low == 0 && high == 0;
        bool unequal = low > 0 || high < 0;
        always = op == INSITU_IR_EQ ? equal : unequal;
        never = op == INSITU_IR_EQ ? unequal : equal;
    }
    return always || never ? insitu_pipe_constant(a->graph, INSITU_IR_BOOL, always) : NULL;
}

/* (d * q + r) / d is q + r / d, and has the remainder of r. */
static expr division_rules(unsigned op, expr a, int64_t divisor)
{
    if (a->low >= 0 && a->high < divisor)
        return op == INSITU_OP_REMAINDER ? a : number(a, 0);
    if (divisor == 1)
        return op == INSITU_OP_REMAINDER ? number(a, 0) : a;
    if (!is_coordinate(a) || a->graph->rules == INSITU_RULES_LOWERED)
        return NULL;
    insitu_linear sum = insitu_linear_of(a);
    insitu_linear whole = {0};
    insitu_linear rest = {.constant = (sum.constant % divisor + divisor) % divisor};
    whole.constant = (sum.constant - rest.constant) / divisor;
    for (int i = 0; i < sum.count; i++) {
        insitu_term term = sum.terms[i];
        if (term.factor % divisor == 0)
            whole.terms[whole.count++] = (insitu_term){term.atom, term.factor / divisor};
        else
            rest.terms[rest.count++] = term;
    }
    bool safe = a->graph->rules == INSITU_RULES_COORDINATES ||
                (op == INSITU_OP_REMAINDER && is_power_of_two(divisor)) ||
                (insitu_linear_fits(&sum) && insitu_linear_fits(&rest));
    if (!safe || (whole.count == 0 && whole.constant == 0))
        return NULL;
    expr part = same(op, insitu_linear_build(a->graph, &rest), number(a, divisor));
    return op == INSITU_OP_REMAINDER ? part : add(insitu_linear_build(a->graph, &whole), part);
}

static expr linear_rules(unsigned op, expr a, expr b)
{
    insitu_linear sum = {0};
    bool fits = op == INSITU_IR_MUL ? is_constant(b) && insitu_linear_add(&sum, a, b->k)
                                    : insitu_linear_add(&sum, a, 1) &&
                                          insitu_linear_add(&sum, b, op == INSITU_IR_ADD ? 1 : -1);
    return fits ? insitu_linear_build(a->graph, &sum) : NULL;
}

/* Spells bit operations on an i32 as arithmetic, which bounds inference understands. */
static expr coordinate_rules(unsigned op, expr a, expr b)
{
    if (op == INSITU_IR_ADD || op == INSITU_IR_SUB || op == INSITU_IR_MUL)
        return is_coordinate(a) && is_coordinate(b) ? linear_rules(op, a, b) : NULL;
    if (!is_constant(b) || llabs(b->k) > 1 << 30)
        return NULL;
    if ((op == INSITU_IR_SHL || op == INSITU_IR_SHR) && b->k >= 0 && b->k < 31)
        return op == INSITU_IR_SHL ? mul_k(a, 1 << b->k) : divide_k(a, 1 << b->k);
    if (op == INSITU_IR_AND && is_power_of_two(b->k + 1))
        return modulo_k(a, b->k + 1);
    if (op == INSITU_IR_AND && is_power_of_two(-b->k))
        return mul_k(divide_k(a, -b->k), -b->k);
    return NULL;
}

static expr constant_operand_rules(unsigned op, expr a, expr b)
{
    switch (op) {
    case INSITU_IR_OR:
        if (a->type == INSITU_IR_BOOL && b->k)
            return b;
        return b->k == 0 ? a : NULL;
    case INSITU_IR_ADD:
    case INSITU_IR_SUB:
    case INSITU_IR_XOR:
    case INSITU_IR_SHL:
    case INSITU_IR_SHR:
        return b->k == 0 ? a : NULL;
    case INSITU_IR_MUL:
        return b->k == 1 ? a : b->k == 0 ? b : NULL;
    case INSITU_IR_AND:
        if (a->low >= 0 && a->high <= b->k && is_power_of_two(b->k + 1))
            return a;
        return b->k == 0 ? b : NULL;
    case INSITU_OP_QUOTIENT:
    case INSITU_OP_REMAINDER:
        return b->k == 0 ? b : b->k > 0 ? division_rules(op, a, b->k) : NULL;
    default:
        return NULL;
    }
}

static expr integer_rules(unsigned op, expr a, expr b)
{
    if (op == INSITU_IR_MIN || op == INSITU_IR_MAX)
        return extreme_rules(op, a, b);
    if (op >= INSITU_IR_EQ && op <= INSITU_IR_LE)
        return comparison_rules(op, a, b);
    expr result = is_constant(b) ? constant_operand_rules(op, a, b) : NULL;
    if (!result && a->graph->rules != INSITU_RULES_LOWERED && a->type == INSITU_IR_I32)
        result = coordinate_rules(op, a, b);
    return result;
}

static expr cast_rules(insitu_ir_type type, expr a)
{
    if (a->op != INSITU_IR_CAST || !insitu_ir_is_integer(type) || !insitu_ir_is_integer(a->type) ||
        !insitu_ir_is_integer(a->arg[0]->type))
        return NULL;
    expr inner = a->arg[0];
    bool kept = inner->low >= insitu_ir_least(a->type) && inner->high <= insitu_ir_most(a->type);
    return kept || insitu_ir_bits(type) <= insitu_ir_bits(a->type) ? cast(type, inner) : NULL;
}

static expr apply_rules(const insitu_node *shape)
{
    expr a = shape->arg[0];
    expr b = shape->arg[1];
    expr c = shape->arg[2];
    switch (shape->op) {
    case INSITU_IR_SELECT:
        return is_constant(a) ? (a->k ? b : c) : b == c ? b : NULL;
    case INSITU_OP_INSIDE:
        return always_at_most(b, a) && always_at_most(a, c) ? le(a, c) : NULL;
    case INSITU_IR_CAST:
        return cast_rules(shape->type, a);
    case INSITU_IR_BITCAST:
        return a->op == INSITU_IR_BITCAST ? a->arg[0] : NULL;
    default:
        if (!b)
            return NULL;
        if (a->type == INSITU_IR_I64)
            return is_constant(b) ? constant_operand_rules(shape->op, a, b) : NULL;
        return a->type == INSITU_IR_F32 ? float_rules(shape->op, a, b)
                                        : integer_rules(shape->op, a, b);
    }
}

static bool commutes(const insitu_node *shape)
{
    unsigned op = shape->op;
    if (op == INSITU_IR_MIN || op == INSITU_IR_MAX)
        return shape->type != INSITU_IR_F32;
    return op == INSITU_IR_ADD || op == INSITU_IR_MUL || op == INSITU_IR_AND ||
           op == INSITU_IR_OR || op == INSITU_IR_XOR || op == INSITU_IR_EQ || op == INSITU_IR_NE;
}

/* Constants go last, and uniform operands after others. */
static bool belongs_first(expr a, expr b)
{
    if (is_constant(a) != is_constant(b))
        return is_constant(b);
    return a->uses != b->uses ? a->uses > b->uses : a->id <= b->id;
}

expr insitu_pipe_simplify(insitu_graph *graph, const insitu_node *shape)
{
    bool arithmetic = (shape->op >= INSITU_IR_ADD && shape->op <= INSITU_IR_BITCAST) ||
                      (shape->op >= INSITU_OP_QUOTIENT && shape->op <= INSITU_OP_INSIDE);
    if (!arithmetic || graph->rules == INSITU_RULES_NONE)
        return insitu_pipe_intern(graph, shape);
    insitu_node sorted = *shape;
    if (commutes(&sorted) && !belongs_first(sorted.arg[0], sorted.arg[1])) {
        sorted.arg[0] = shape->arg[1];
        sorted.arg[1] = shape->arg[0];
    }
    expr result = fold(graph, &sorted);
    if (!result && graph->depth < MOST_DEPTH) {
        graph->depth++;
        result = apply_rules(&sorted);
        graph->depth--;
    }
    if (!result)
        result = insitu_pipe_intern(graph, &sorted);
    return result->low == result->high ? insitu_pipe_constant(graph, result->type, result->low)
                                       : result;
}
