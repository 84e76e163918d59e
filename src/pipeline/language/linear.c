#include "pipeline/language/linear.h"

#include <string.h>

static int64_t wrap(int64_t value)
{
    return insitu_pipe_wrap(INSITU_IR_I32, value);
}

static bool comes_before(expr a, expr b)
{
    return a->uses != b->uses ? a->uses < b->uses : a->id < b->id;
}

static void remove_term(insitu_linear *sum, int at)
{
    sum->count--;
    memmove(&sum->terms[at], &sum->terms[at + 1], (size_t)(sum->count - at) * sizeof(insitu_term));
}

static bool add_term(insitu_linear *sum, expr atom, int64_t factor)
{
    int at = 0;
    while (at < sum->count && comes_before(sum->terms[at].atom, atom))
        at++;
    if (at < sum->count && sum->terms[at].atom == atom) {
        sum->terms[at].factor = wrap(sum->terms[at].factor + factor);
        if (sum->terms[at].factor == 0)
            remove_term(sum, at);
        return true;
    }
    if (sum->count == INSITU_LINEAR_TERMS)
        return false;
    memmove(&sum->terms[at + 1], &sum->terms[at], (size_t)(sum->count - at) * sizeof(insitu_term));
    sum->terms[at] = (insitu_term){atom, factor};
    sum->count++;
    return true;
}

static bool gather(insitu_linear *sum, expr a, int64_t factor, int *steps)
{
    factor = wrap(factor);
    if (--*steps < 0)
        return false;
    if (is_constant(a) || factor == 0) {
        sum->constant = wrap(sum->constant + factor * wrap(a->k));
        return true;
    }
    if (a->op == INSITU_IR_ADD || a->op == INSITU_IR_SUB)
        return gather(sum, a->arg[0], factor, steps) &&
               gather(sum, a->arg[1], a->op == INSITU_IR_ADD ? factor : -factor, steps);
    if (a->op == INSITU_IR_MUL && is_constant(a->arg[1]))
        return gather(sum, a->arg[0], factor * a->arg[1]->k, steps);
    return add_term(sum, a, factor);
}

bool insitu_linear_add(insitu_linear *sum, expr a, int64_t factor)
{
    int steps = 4 * INSITU_LINEAR_TERMS;
    return gather(sum, a, factor, &steps);
}

insitu_linear insitu_linear_of(expr a)
{
    insitu_linear sum = {0};
    return insitu_linear_add(&sum, a, 1) ? sum : (insitu_linear){{{a, 1}}, 1};
}

insitu_linear insitu_linear_take(insitu_linear *sum, uint64_t mask)
{
    insitu_linear taken = {0};
    for (int i = 0; i < sum->count;) {
        if (sum->terms[i].atom->uses & mask) {
            taken.terms[taken.count++] = sum->terms[i];
            remove_term(sum, i);
        } else {
            i++;
        }
    }
    return taken;
}

static expr plain(unsigned op, expr a, expr b)
{
    return insitu_pipe_intern(a->graph,
                              &(insitu_node){.op = op, .type = INSITU_IR_I32, .arg = {a, b}});
}

expr insitu_linear_build(insitu_graph *graph, const insitu_linear *sum)
{
    expr total = NULL;
    for (int i = 0; i < sum->count; i++) {
        insitu_term term = sum->terms[i];
        bool subtract = total && term.factor < 0;
        int64_t factor = subtract ? -term.factor : term.factor;
        expr part =
            factor == 1 ? term.atom : plain(INSITU_IR_MUL, term.atom, integer(graph, factor));
        total = total ? plain(subtract ? INSITU_IR_SUB : INSITU_IR_ADD, total, part) : part;
    }
    if (!total)
        return integer(graph, sum->constant);
    return sum->constant ? plain(INSITU_IR_ADD, total, integer(graph, sum->constant)) : total;
}

static bool ends_of(const insitu_linear *sum, int64_t *low, int64_t *high)
{
    *low = *high = sum->constant;
    for (int i = 0; i < sum->count; i++) {
        insitu_term term = sum->terms[i];
        int64_t first = term.factor * term.atom->low;
        int64_t last = term.factor * term.atom->high;
        if (__builtin_add_overflow(*low, first < last ? first : last, low) ||
            __builtin_add_overflow(*high, first < last ? last : first, high))
            return false;
    }
    return true;
}

bool insitu_linear_fits(const insitu_linear *sum)
{
    int64_t low, high;
    return ends_of(sum, &low, &high) && low >= INT32_MIN && high <= INT32_MAX;
}

static int64_t ceiling(const insitu_linear *sum, int *steps);

static int64_t ceiling_with(const insitu_linear *sum, int at, expr replacement, int *steps)
{
    insitu_linear changed = *sum;
    remove_term(&changed, at);
    return insitu_linear_add(&changed, replacement, sum->terms[at].factor)
               ? ceiling(&changed, steps)
               : INT64_MAX;
}

/* For f * (a / d) - f * (b / d), which is at most f * ceil((a - b) / d). */
static int64_t ceiling_of_quotients(const insitu_linear *sum, int *steps)
{
    if (sum->count != 2 || sum->terms[0].factor != -sum->terms[1].factor)
        return INT64_MAX;
    insitu_term plus = sum->terms[sum->terms[0].factor < 0];
    expr minus = sum->terms[sum->terms[0].factor > 0].atom;
    if (plus.atom->op != INSITU_OP_QUOTIENT || minus->op != INSITU_OP_QUOTIENT ||
        minus->arg[1] != plus.atom->arg[1] || !is_constant(minus->arg[1]) || minus->arg[1]->k <= 0)
        return INT64_MAX;
    insitu_linear gap = insitu_linear_of(plus.atom->arg[0]);
    int64_t most = insitu_linear_add(&gap, minus->arg[0], -1) ? ceiling(&gap, steps) : INT64_MAX;
    if (most > INT32_MAX)
        return INT64_MAX;
    int64_t divisor = minus->arg[1]->k;
    return sum->constant + plus.factor * (most > 0 ? (most + divisor - 1) / divisor : 0);
}

/* Opens one minimum or maximum. Where the sum is the larger of two cases, both must be bounded;
 * where it is the smaller, either will do. Choices are made last, when they can match. */
static int64_t ceiling(const insitu_linear *sum, int *steps)
{
    int64_t low, best;
    if (!ends_of(sum, &low, &best))
        best = INT64_MAX;
    if (--*steps < 0)
        return best;
    int at = -1;
    int best_rank = 0;
    for (int i = 0; i < sum->count; i++) {
        insitu_term term = sum->terms[i];
        if (term.atom->op != INSITU_IR_MIN && term.atom->op != INSITU_IR_MAX)
            continue;
        bool both = (term.atom->op == INSITU_IR_MAX) == (term.factor > 0);
        int rank = both ? INT32_MAX : term.atom->chain;
        if (rank > best_rank) {
            best_rank = rank;
            at = i;
        }
    }
    int64_t opened;
    if (at < 0) {
        opened = ceiling_of_quotients(sum, steps);
    } else {
        int64_t first = ceiling_with(sum, at, sum->terms[at].atom->arg[0], steps);
        int64_t second = ceiling_with(sum, at, sum->terms[at].atom->arg[1], steps);
        opened = (first > second) == (best_rank == INT32_MAX) ? first : second;
    }
    return opened < best ? opened : best;
}

int64_t insitu_pipe_widest(expr low, expr high)
{
    insitu_linear gap = insitu_linear_of(high);
    int steps = 2000;
    return insitu_linear_add(&gap, low, -1) ? ceiling(&gap, &steps) : INT64_MAX;
}
