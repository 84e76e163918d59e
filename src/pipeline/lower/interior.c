/* Finds the range of a coordinate in which clamps and edges have no effect. */
#include "pipeline/language/linear.h"
#include "pipeline/lower/nest.h"

/* With a coordinate scaled by no more than this, and small other terms, no sum below can wrap. */
#define MOST_FACTOR 4
#define MOST_TERM (1 << 24)

typedef struct search {
    expr coordinate;
    bool clamps_too;
    insitu_interval *interior;
    expr safe;
} search;

static expr small(search *searching, expr uniform, int64_t limit)
{
    searching->safe = bit_and(searching->safe,
                              bit_and(le(number(uniform, -limit), uniform), le_k(uniform, limit)));
    return uniform;
}

static bool is_solvable(const search *searching, const insitu_linear *sum)
{
    bool found = false;
    for (const insitu_term *term = sum->terms; term < sum->terms + sum->count; term++) {
        found |= term->atom == searching->coordinate;
        if (term->factor < -MOST_FACTOR || term->factor > MOST_FACTOR)
            return false;
        if (term->atom->uses && term->atom != searching->coordinate &&
            term->atom->op != INSITU_OP_WINDOW)
            return false;
    }
    return found && sum->constant > -MOST_TERM && sum->constant < MOST_TERM;
}

/* Narrows the interior to where sign * value <= sign * limit. False if it cannot tell where. */
static bool confine(search *searching, expr value, int sign, expr limit)
{
    insitu_linear sum = insitu_linear_of(value);
    if (limit->uses || !is_solvable(searching, &sum))
        return false;
    expr room =
        mul_k(sub_k(small(searching, limit, INSITU_PIPELINE_MAX_COORDINATE), sum.constant), sign);
    int64_t slope = 0;
    int64_t allowance = 8 * MOST_TERM / sum.count;
    for (const insitu_term *term = sum.terms; term < sum.terms + sum.count; term++) {
        int64_t factor = sign * term->factor;
        expr worst = term->atom->op == INSITU_OP_WINDOW ? term->atom->arg[factor > 0] : term->atom;
        if (term->atom == searching->coordinate)
            slope = factor;
        else
            room = sub(room, mul_k(small(searching, worst, allowance), factor));
    }
    insitu_interval *interior = searching->interior;
    if (slope > 0)
        interior->high = lesser(interior->high, divide_k(room, slope));
    else
        interior->low = greater(interior->low, mul_k(divide_k(room, -slope), -1));
    return true;
}

static expr replace(insitu_rewriter *rewriter, expr node)
{
    search *searching = rewriter->context;
    if (!(node->uses & searching->coordinate->uses))
        return node;
    node = insitu_pipe_rebuild(rewriter, node);
    expr value = node->arg[0];
    if (node->op == INSITU_OP_INSIDE && confine(searching, value, -1, node->arg[1]) &&
        confine(searching, value, 1, node->arg[2]))
        return number(node, true);
    if (searching->clamps_too && node->type == INSITU_IR_I32 &&
        (node->op == INSITU_IR_MIN || node->op == INSITU_IR_MAX) &&
        confine(searching, value, node->op == INSITU_IR_MIN ? 1 : -1, node->arg[1]))
        return value;
    return node;
}

expr insitu_lower_interior(insitu_lowering *lowering, expr body, uint32_t dimension,
                           bool clamps_too, insitu_interval *interior)
{
    insitu_graph *graph = &lowering->graph;
    search searching = {lowering->coordinates[dimension], clamps_too, interior,
                        insitu_pipe_constant(graph, INSITU_IR_BOOL, true)};
    body = insitu_pipe_rewrite(&(insitu_rewriter){replace, &searching}, body);
    expr last = integer(graph, INSITU_PIPELINE_MAX_COORDINATE);
    interior->low = pick(searching.safe, lesser(interior->low, add_k(last, 1)), add_k(last, 1));
    interior->high = clamp(interior->high, sub_k(mul_k(last, -1), 1), last);
    return body;
}
