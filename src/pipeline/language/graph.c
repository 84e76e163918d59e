#include "pipeline/language/graph.h"

#include <string.h>

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t most(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t ones_covering(int64_t value)
{
    return value > 0 ? (int64_t)(UINT64_MAX >> __builtin_clzll((uint64_t)value)) : 0;
}

typedef struct range {
    int64_t low, high;
} range;

static const range anything = {INT64_MIN, INT64_MAX};

static range product_range(expr a, range b)
{
    range result = {INT64_MAX, INT64_MIN};
    for (int corner = 0; corner < 4; corner++) {
        int64_t product;
        if (__builtin_mul_overflow(corner & 1 ? a->high : a->low, corner & 2 ? b.high : b.low,
                                   &product))
            return anything;
        result = (range){least(result.low, product), most(result.high, product)};
    }
    return result;
}

static range quotient_range(expr a, expr b)
{
    if (a->low >= 0 && b->low >= 0)
        return (range){b->low ? a->low / b->high : 0, a->high / most(b->low, 1)};
    if (b->low > 0)
        return (range){(a->low - b->low + 1) / b->low, most(a->high, 0) / b->low};
    return anything;
}

static range binary_range(const insitu_node *node, expr a, expr b)
{
    switch (node->op) {
    case INSITU_IR_ADD:
        return (range){a->low + b->low, a->high + b->high};
    case INSITU_IR_SUB:
        return (range){a->low - b->high, a->high - b->low};
    case INSITU_IR_MUL:
        return product_range(a, (range){b->low, b->high});
    case INSITU_IR_DIV:
    case INSITU_OP_QUOTIENT:
        return quotient_range(a, b);
    case INSITU_OP_REMAINDER:
        return (range){
            0, least(most(most(b->high, -b->low) - 1, 0), a->low >= 0 ? a->high : INT64_MAX)};
    case INSITU_IR_MULHI:
        return (range){
            0, (int64_t)((uint64_t)a->high * (uint64_t)b->high >> insitu_ir_bits(node->type))};
    case INSITU_IR_MIN:
        return (range){least(a->low, b->low), least(a->high, b->high)};
    case INSITU_IR_MAX:
        return (range){most(a->low, b->low), most(a->high, b->high)};
    case INSITU_IR_AND:
        return (range){0,
                       least(a->low < 0 ? INT64_MAX : a->high, b->low < 0 ? INT64_MAX : b->high)};
    case INSITU_IR_OR:
    case INSITU_IR_XOR:
        return a->low < 0 || b->low < 0 ? anything : (range){0, ones_covering(a->high | b->high)};
    case INSITU_IR_SHL:
        return is_constant(b) ? product_range(a, (range){1LL << (b->k & 31), 1LL << (b->k & 31)})
                              : anything;
    case INSITU_IR_SHR:
        return is_constant(b) ? (range){a->low >> (b->k & 31), a->high >> (b->k & 31)}
                              : (range){least(a->low, 0), most(a->high, 0)};
    case INSITU_IR_SELECT:
        return (range){least(b->low, node->arg[2]->low), most(b->high, node->arg[2]->high)};
    case INSITU_OP_WINDOW:
        return (range){least(a->low, b->high), b->high};
    case INSITU_OP_REDUCE:
        return node->k == INSITU_IR_ADD ? anything : (range){b->low, b->high};
    default:
        return anything;
    }
}

/* Of a float that is clamped between constants, and so is no NaN. */
static range converted_range(const insitu_node *node, expr a)
{
    if (a->op == INSITU_IR_FLOOR || a->op == INSITU_IR_ROUND) {
        range inner = converted_range(node, a->arg[0]);
        return inner.low == INT64_MIN ? inner : (range){inner.low - 1, inner.high + 1};
    }
    if (a->op != INSITU_IR_MIN || !is_constant(a->arg[1]) || a->arg[0]->op != INSITU_IR_MAX ||
        !is_constant(a->arg[0]->arg[1]))
        return anything;
    int64_t ends[2];
    for (int i = 0; i < 2; i++) {
        const int64_t end[3] = {i ? a->arg[1]->k : a->arg[0]->arg[1]->k};
        if ((end[0] & 0x7FFFFFFF) > 0x7F800000)
            return anything;
        ends[i] = insitu_pipe_apply(INSITU_OP_CONVERT, node->type, INSITU_IR_F32, end);
    }
    return (range){least(ends[0], ends[1]), ends[1]};
}

static range range_of(const insitu_node *node)
{
    expr a = node->arg[0];
    if (!insitu_ir_is_integer(node->type) || node->op == INSITU_OP_READ)
        return anything;
    if (node->op == INSITU_OP_CALL || node->op == INSITU_IR_LOAD)
        return (range){node->low, node->high};
    if (node->op == INSITU_IR_CAST || node->op == INSITU_OP_CONVERT)
        return a->type == INSITU_IR_F32 ? converted_range(node, a) : (range){a->low, a->high};
    return node->arg[1] ? binary_range(node, a, node->arg[1]) : anything;
}

static int64_t zeros_of(const insitu_node *node)
{
    expr a = node->arg[0];
    expr b = node->arg[1];
    if (node->type == INSITU_IR_F32 || node->type == INSITU_IR_BOOL)
        return 0;
    switch (node->op) {
    case INSITU_IR_ADD:
    case INSITU_IR_SUB:
    case INSITU_IR_MIN:
    case INSITU_IR_MAX:
        return least(a->zeros, b->zeros);
    case INSITU_IR_MUL:
        return least(a->zeros + b->zeros, 32);
    case INSITU_IR_CAST:
        return a->zeros;
    default:
        return 0;
    }
}

static void derive(insitu_node *node)
{
    node->uses = node->chain = node->nesting = 0;
    for (int i = 0; i < 4 && node->arg[i]; i++) {
        node->uses |= node->arg[i]->uses;
        node->chain = (uint16_t)most(node->chain, node->arg[i]->chain + 1);
        node->nesting = (uint8_t)most(node->nesting, node->arg[i]->nesting);
    }
    if (node->op == INSITU_OP_VAR || node->op == INSITU_OP_WINDOW)
        node->uses |= (uint64_t)1 << node->aux;
    if (node->op == INSITU_IR_GROUP || node->op == INSITU_IR_THREAD ||
        node->op == INSITU_IR_ADDRESS)
        node->uses |= (uint64_t)1 << INSITU_SLOT_KERNEL;
    if (node->op == INSITU_OP_REDUCE) {
        node->uses &= ~((uint64_t)1 << node->arg[0]->aux);
        node->nesting = (uint8_t)least(node->nesting + 1, UINT8_MAX);
    }
    if (node->op == INSITU_OP_CALL || node->op == INSITU_OP_READ || node->op == INSITU_OP_REDUCE)
        node->uses |= (uint64_t)1 << INSITU_SLOT_DATA;
    if (!node->arg[0])
        return;

    range known = range_of(node);
    range whole = {insitu_ir_least(node->type), insitu_ir_most(node->type)};
    if (known.low < whole.low || known.high > whole.high)
        known = whole;
    node->low = known.low;
    node->high = known.high;
    node->zeros = (uint8_t)zeros_of(node);
}

static expr *find(const insitu_graph *graph, const insitu_node *shape)
{
    uint64_t hash = (uint64_t)shape->k << 24 ^ shape->op << 16 ^ shape->type << 8 ^ shape->aux;
    for (int i = 0; i < 4 && shape->arg[i]; i++)
        hash = hash * 0x9E3779B97F4A7C15U + shape->arg[i]->id;
    for (hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15U >> 32;; hash++) {
        expr *entry = &graph->table[hash & (graph->capacity - 1)];
        expr node = *entry;
        if (!node || (node->op == shape->op && node->type == shape->type && node->k == shape->k &&
                      node->aux == shape->aux && !memcmp(node->arg, shape->arg, sizeof node->arg)))
            return entry;
    }
}

static void grow(insitu_graph *graph)
{
    expr *old = graph->table;
    uint32_t old_capacity = graph->capacity;
    uint32_t capacity = old_capacity ? 4 * old_capacity : 1024;
    graph->table = INSITU_NEW(&graph->arena, expr, capacity);
    graph->capacity = capacity;
    for (uint32_t i = 0; i < old_capacity; i++)
        if (old[i])
            *find(graph, old[i]) = old[i];
}

expr insitu_pipe_intern(insitu_graph *graph, const insitu_node *shape)
{
    if (3 * graph->count >= 2 * graph->capacity)
        grow(graph);
    expr *entry = find(graph, shape);
    if (*entry)
        return *entry;
    insitu_node *node = INSITU_NEW(&graph->arena, insitu_node, 1);
    *node = *shape;
    node->graph = graph;
    node->id = graph->count++;
    derive(node);
    if (node->chain > INSITU_PIPE_MAX_CHAIN)
        INSITU_STOP(&graph->arena, INSITU_E_LIMIT,
                    "an expression chains more than %d operations, the limit",
                    INSITU_PIPE_MAX_CHAIN);
    *entry = node;
    return node;
}

expr insitu_pipe_constant(insitu_graph *graph, insitu_ir_type type, int64_t value)
{
    value = insitu_pipe_wrap(type, value);
    int zeros = __builtin_ctzll((uint64_t)value | (uint64_t)1 << 32);
    return insitu_pipe_intern(graph, &(insitu_node){.op = INSITU_IR_CONST,
                                                    .type = type,
                                                    .k = value,
                                                    .low = value,
                                                    .high = value,
                                                    .zeros = type == INSITU_IR_F32 ? 0 : zeros});
}

expr insitu_pipe_operation(unsigned op, insitu_ir_type type, expr a, expr b, expr c)
{
    return insitu_pipe_simplify(a->graph, &(insitu_node){.op = op, .type = type, .arg = {a, b, c}});
}

expr insitu_pipe_variable(insitu_graph *graph, unsigned slot, int64_t low, int64_t high)
{
    return insitu_pipe_intern(graph, &(insitu_node){.op = INSITU_OP_VAR,
                                                    .type = INSITU_IR_I32,
                                                    .aux = slot,
                                                    .k = ++graph->variables,
                                                    .low = low,
                                                    .high = high});
}

expr insitu_pipe_rebuild(insitu_rewriter *rewriter, expr node)
{
    insitu_node shape = *node;
    for (int i = 0; i < 4 && node->arg[i]; i++)
        shape.arg[i] = insitu_pipe_rewrite(rewriter, node->arg[i]);
    if (!memcmp(shape.arg, node->arg, sizeof shape.arg))
        return node;
    return insitu_pipe_simplify(node->graph, &shape);
}

expr insitu_pipe_rewrite(insitu_rewriter *rewriter, expr node)
{
    if (is_constant(node) && node->type == INSITU_IR_I32)
        return node;
    expr result = insitu_map_get(&rewriter->done, node);
    if (result)
        return result;
    result = rewriter->replace(rewriter, node);
    if (!result)
        result = insitu_pipe_rebuild(rewriter, node);
    insitu_map_set(&node->graph->arena, &rewriter->done, node, result);
    return result;
}

static expr keep_unaffected(insitu_rewriter *rewriter, expr node)
{
    return node->uses & *(const uint64_t *)rewriter->context ? NULL : node;
}

insitu_rewriter insitu_pipe_substitution(const expr *from, const expr *to, unsigned count)
{
    insitu_arena *arena = &from[0]->graph->arena;
    uint64_t *affected = INSITU_NEW(arena, uint64_t, 1);
    insitu_rewriter rewriter = {keep_unaffected, affected};
    for (unsigned i = 0; i < count; i++) {
        *affected |= from[i]->uses;
        insitu_map_set(arena, &rewriter.done, from[i], to[i]);
    }
    return rewriter;
}

void insitu_pipe_walk(insitu_map *seen, expr root, void (*visit)(void *context, expr node),
                      void *context)
{
    if (insitu_map_get(seen, root))
        return;
    insitu_map_set(&root->graph->arena, seen, root, root);
    for (int i = 0; i < 4 && root->arg[i]; i++)
        insitu_pipe_walk(seen, root->arg[i], visit, context);
    visit(context, root);
}
