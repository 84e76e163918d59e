#include "pipeline/lower/expand.h"

#include <math.h>

static bool is_narrow(insitu_ir_type type)
{
    return type <= INSITU_IR_I16;
}

expr insitu_expand_low_bits(expr value, int bits)
{
    if (bits == 32 || value->type != INSITU_IR_I32)
        return value;
    int64_t mask = ((int64_t)1 << bits) - 1;
    if (value->op == INSITU_IR_AND && is_constant(value->arg[1]) &&
        (value->arg[1]->k & mask) == mask)
        return value->arg[0];
    expr inner = value->arg[0];
    bool extended = value->op == INSITU_IR_SHR && equals(value->arg[1], 32 - bits) &&
                    inner->op == INSITU_IR_SHL && inner->arg[1] == value->arg[1];
    return extended ? inner->arg[0] : value;
}

static bool fits(insitu_ir_type type, expr value)
{
    return value->low >= insitu_ir_least(type) && value->high <= insitu_ir_most(type);
}

/* Brings an I32 into the range of a narrow type. */
static expr wrapped(insitu_ir_type type, expr value)
{
    int bits = insitu_ir_bits(type);
    if (fits(type, value))
        return value;
    value = insitu_expand_low_bits(value, bits);
    return insitu_ir_is_signed(type) ? shr_k(shl_k(value, 32 - bits), 32 - bits)
                                     : bit_and_k(value, insitu_ir_most(type));
}

static bool is_number(expr a)
{
    return is_constant(a) && !isnan(insitu_pipe_to_float(a->k));
}

/* Clamps, and makes NaN 0, leaving out what the value has been through already. */
static expr confine(expr a, float low, float high)
{
    if (a->op == INSITU_IR_MIN && is_number(a->arg[1]) && a->arg[0]->op == INSITU_IR_MAX &&
        is_number(a->arg[0]->arg[1])) {
        float top = insitu_pipe_to_float(a->arg[1]->k);
        if (insitu_pipe_to_float(a->arg[0]->arg[1]->k) >= low && top >= low && top <= high)
            return a;
    }
    return clamp(low < 0 ? pick(eq(a, a), a, number(a, 0)) : a, real(a, low), real(a, high));
}

/* Gives an I32 for the narrow types. */
static expr convert(insitu_ir_type type, expr a)
{
    const float last_below_2_31 = 0x1.fffffep30F;
    if (is_narrow(type))
        return cast(INSITU_IR_I32,
                    confine(a, (float)insitu_ir_least(type), (float)insitu_ir_most(type)));
    if (type == INSITU_IR_I32) {
        expr safe = confine(a, -0x1p31F, last_below_2_31);
        expr whole = cast(INSITU_IR_I32, safe);
        return safe == a ? whole : pick(le(real(a, 0x1p31F), a), number(whole, INT32_MAX), whole);
    }
    expr large = le(real(a, 0x1p31F), a);
    expr rest = confine(pick(large, sub(a, real(a, 0x1p31F)), a), 0, last_below_2_31);
    expr whole = cast(INSITU_IR_U32, cast(INSITU_IR_I32, rest));
    return pick(le(real(a, 0x1p32F), a), number(whole, UINT32_MAX),
                pick(large, add_k(whole, 0x80000000), whole));
}

static expr zero_if_below(expr value, int64_t least_bits)
{
    expr bits = bitcast(value);
    return bitcast(
        pick(lt_k(bit_and_k(bits, 0x7FFFFFFF), least_bits), bit_and_k(bits, 0x80000000), bits));
}

/* Hardware differs on a result that rounds up to the least normal number. Twice that result is
 * normal either way, so it decides. */
static expr flushed_product(unsigned op, expr a, expr b)
{
    expr plain = insitu_pipe_operation(op, INSITU_IR_F32, a, b, NULL);
    expr doubled =
        zero_if_below(insitu_pipe_operation(op, INSITU_IR_F32, add(a, a), b, NULL), 0x01000000);
    expr bits = bitcast(doubled);
    expr halved = pick(eq_k(shl_k(bits, 1), 0), bits, sub_k(bits, 0x00800000));
    return pick(lt_k(bit_and_k(bits, 0x7FFFFFFF), 0x3F800000), bitcast(halved), plain);
}

static expr real_operation(const insitu_lowering *lowering, unsigned op, expr a, expr b)
{
    bool on_device = lowering->threads || !lowering->target.gpu;
    bool rough_divide = on_device && lowering->target.rough_divide;
    if (op == INSITU_IR_SQRT)
        return rough_divide ? insitu_expand_exact_sqrt(a) : NULL;
    if (op == INSITU_IR_DIV && rough_divide)
        return insitu_expand_exact_divide(a, b);
    if (!lowering->target.rough_flush)
        return NULL;
    if (op == INSITU_IR_MUL || op == INSITU_IR_DIV)
        return flushed_product(op, a, b);
    if (op == INSITU_IR_ADD || op == INSITU_IR_SUB)
        return zero_if_below(insitu_pipe_operation(op, INSITU_IR_F32, a, b, NULL), 0x00800000);
    return NULL;
}

static bool needs_care(expr node)
{
    return node->type == INSITU_IR_F32 && node->aux != INSITU_NEVER_DENORMAL;
}

expr insitu_expand_step(const insitu_lowering *lowering, expr reduction, expr so_far)
{
    unsigned op = (unsigned)reduction->k;
    expr element = reduction->arg[1];
    expr step = needs_care(reduction) ? real_operation(lowering, op, element, so_far) : NULL;
    return step ? step : insitu_pipe_operation(op, element->type, element, so_far, NULL);
}

static expr remainder_of(expr a, expr b)
{
    if (is_constant(b) && b->k > 0 && !(b->k & (b->k - 1)))
        return bit_and_k(a, b->k - 1);
    return pick(eq_k(b, 0), b, sub(a, mul(insitu_expand_quotient(a, b), b)));
}

static expr expand_operation(const insitu_lowering *lowering, insitu_node *shape, expr node)
{
    expr a = shape->arg[0];
    expr b = shape->arg[1];
    switch (node->op) {
    case INSITU_OP_QUOTIENT:
        return insitu_expand_quotient(a, b);
    case INSITU_OP_REMAINDER:
        return remainder_of(a, b);
    case INSITU_OP_CONVERT:
        return cast(shape->type, convert(node->type, a));
    case INSITU_OP_INSIDE:
        return bit_and(le(b, a), le(a, shape->arg[2]));
    case INSITU_IR_CAST:
        return cast(shape->type, a);
    default:
        break;
    }
    expr result = needs_care(node) ? real_operation(lowering, node->op, a, b) : NULL;
    return result ? result : insitu_pipe_simplify(node->graph, shape);
}

/* The low bits of these follow from the operands' low bits alone. */
static bool is_modular(unsigned op)
{
    return op == INSITU_IR_ADD || op == INSITU_IR_SUB || op == INSITU_IR_MUL;
}

static expr replace(insitu_rewriter *rewriter, expr node)
{
    const insitu_lowering *lowering = rewriter->context;
    bool widen = lowering->threads && is_narrow(node->type);
    if (!node->uses || !node->arg[0] || node->op == INSITU_OP_WINDOW)
        return widen ? cast(INSITU_IR_I32, node) : node;
    insitu_node shape = *node;
    shape.type = widen ? INSITU_IR_I32 : node->type;
    for (int i = 0; i < 4 && node->arg[i]; i++)
        shape.arg[i] = insitu_pipe_rewrite(rewriter, node->arg[i]);
    expr result = expand_operation(lowering, &shape, node);
    /* Expanding can lose what was known of the range. */
    bool may_wrap = node->op != INSITU_OP_CONVERT && node->op != INSITU_OP_REMAINDER &&
                    node->op != INSITU_IR_SELECT && node->low == insitu_ir_least(node->type) &&
                    node->high == insitu_ir_most(node->type);
    if (!widen || !may_wrap || fits(node->type, result))
        return result;
    if (is_modular(node->op)) {
        for (int i = 0; i < 2; i++)
            shape.arg[i] = insitu_expand_low_bits(shape.arg[i], insitu_ir_bits(node->type));
        result = insitu_pipe_simplify(node->graph, &shape);
    }
    return wrapped(node->type, result);
}

insitu_rewriter insitu_expansion(insitu_lowering *lowering)
{
    return (insitu_rewriter){replace, lowering};
}
