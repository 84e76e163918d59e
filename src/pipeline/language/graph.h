/* Expressions. Equal ones in a graph are the same node, and a node never changes. The language
 * and every step of lowering use this one kind of node. */
#ifndef INSITU_PIPELINE_LANGUAGE_GRAPH_H
#define INSITU_PIPELINE_LANGUAGE_GRAPH_H

#include "pipeline/language/arena.h"
#include "pipeline/language/meaning.h"

/* The longest chain of operations, each using the one before. It bounds the recursion. */
#define INSITU_PIPE_MAX_CHAIN 2000

/* A node's `uses` has a bit for each variable in it, the more deeply nested the higher. A node that
 * uses none is uniform: the host can work it out. */
enum {
    INSITU_SLOT_COORDINATE = 0, /* four */
    INSITU_SLOT_KERNEL = 4,     /* the group, the thread and addresses */
    INSITU_SLOT_LOOP = 5,
    INSITU_SLOT_DATA = 47, /* whatever reads memory */
    INSITU_SLOT_WINDOW = 48,
    INSITU_SLOT_COUNT = 64,
};

typedef const struct insitu_node *expr;

typedef struct insitu_node {
    struct insitu_graph *graph;
    expr arg[4];
    int64_t k;
    int64_t low, high; /* an integer lies in low..high */
    uint64_t uses;
    uint32_t id;    /* in order of making */
    uint16_t chain; /* the longest way to a leaf */
    uint8_t op;
    uint8_t type;
    uint8_t aux;     /* a variable's slot, a LOAD's count, a READ's function, or a mark */
    uint8_t zeros;   /* an integer is a multiple of 1 << zeros */
    uint8_t nesting; /* of reductions */
} insitu_node;

typedef enum insitu_rules {
    INSITU_RULES_NONE,        /* the pipeline as written */
    INSITU_RULES_VALUES,      /* all that keep every value */
    INSITU_RULES_COORDINATES, /* also those that need i32 not to wrap, which the host checks */
    INSITU_RULES_LOWERED,     /* only those that keep to the operations of lowered.h */
} insitu_rules;

typedef struct insitu_graph {
    insitu_arena arena;
    insitu_rules rules;
    expr *table;
    uint32_t count;
    uint32_t capacity;
    uint32_t variables; /* made so far */
    uint32_t depth;     /* of the simplifier's recursion */
} insitu_graph;

/* Finds or makes the node with the op, type, aux, k and args of `shape`, with no simplifying. A
 * leaf also takes its low, high and zeros from there, and a CALL or a LOAD its low and high. */
expr insitu_pipe_intern(insitu_graph *graph, const insitu_node *shape);

/* The same, simplified by the graph's rules. */
expr insitu_pipe_simplify(insitu_graph *graph, const insitu_node *shape);

expr insitu_pipe_constant(insitu_graph *graph, insitu_ir_type type, int64_t value);
expr insitu_pipe_operation(unsigned op, insitu_ir_type type, expr a, expr b, expr c);

/* A new i32 variable. */
expr insitu_pipe_variable(insitu_graph *graph, unsigned slot, int64_t low, int64_t high);

/* Rebuilds expressions from the leaves up. */
typedef struct insitu_rewriter {
    /* Returns what a node becomes, or NULL to have it rebuilt from its rewritten arguments. */
    expr (*replace)(struct insitu_rewriter *rewriter, expr node);
    void *context;
    insitu_map done;
} insitu_rewriter;

expr insitu_pipe_rewrite(insitu_rewriter *rewriter, expr node);
expr insitu_pipe_rebuild(insitu_rewriter *rewriter, expr node);

/* A rewriter that puts to[i] for the variable from[i]. */
insitu_rewriter insitu_pipe_substitution(const expr *from, const expr *to, unsigned count);

/* Calls `visit` for each node under `root` that is not in `seen`, arguments first. */
void insitu_pipe_walk(insitu_map *seen, expr root, void (*visit)(void *context, expr node),
                      void *context);

static inline bool is_constant(expr a)
{
    return a->op == INSITU_IR_CONST;
}

static inline bool equals(expr a, int64_t value)
{
    return is_constant(a) && a->k == value;
}

static inline bool uses_slot(expr a, unsigned slot)
{
    return a->uses >> slot & 1;
}

/* A constant of the type of `like`. */
static inline expr number(expr like, int64_t value)
{
    if (like->type == INSITU_IR_F32)
        value = insitu_pipe_from_float((float)value);
    return insitu_pipe_constant(like->graph, like->type, value);
}

static inline expr real(expr beside, float value)
{
    return insitu_pipe_constant(beside->graph, INSITU_IR_F32, insitu_pipe_from_float(value));
}

static inline expr integer(insitu_graph *graph, int64_t value)
{
    return insitu_pipe_constant(graph, INSITU_IR_I32, value);
}

/* Each of these has a twin, such as add_k, whose second operand is a plain number. */
#define INSITU_BINARY(name, op, result)                                                            \
    static inline expr name(expr a, expr b)                                                        \
    {                                                                                              \
        return insitu_pipe_operation(op, result, a, b, NULL);                                      \
    }                                                                                              \
    static inline expr name##_k(expr a, int64_t b)                                                 \
    {                                                                                              \
        return name(a, number(a, b));                                                              \
    }
INSITU_BINARY(add, INSITU_IR_ADD, a->type)
INSITU_BINARY(sub, INSITU_IR_SUB, a->type)
INSITU_BINARY(mul, INSITU_IR_MUL, a->type)
INSITU_BINARY(divide, a->type == INSITU_IR_F32 ? INSITU_IR_DIV : INSITU_OP_QUOTIENT, a->type)
INSITU_BINARY(modulo, INSITU_OP_REMAINDER, a->type)
INSITU_BINARY(lesser, INSITU_IR_MIN, a->type)
INSITU_BINARY(greater, INSITU_IR_MAX, a->type)
INSITU_BINARY(bit_and, INSITU_IR_AND, a->type)
INSITU_BINARY(bit_or, INSITU_IR_OR, a->type)
INSITU_BINARY(bit_xor, INSITU_IR_XOR, a->type)
INSITU_BINARY(shl, INSITU_IR_SHL, a->type)
INSITU_BINARY(shr, INSITU_IR_SHR, a->type)
INSITU_BINARY(eq, INSITU_IR_EQ, INSITU_IR_BOOL)
INSITU_BINARY(ne, INSITU_IR_NE, INSITU_IR_BOOL)
INSITU_BINARY(lt, INSITU_IR_LT, INSITU_IR_BOOL)
INSITU_BINARY(le, INSITU_IR_LE, INSITU_IR_BOOL)
#undef INSITU_BINARY

static inline expr unary(unsigned op, insitu_ir_type type, expr a)
{
    return insitu_pipe_operation(op, type, a, NULL, NULL);
}

static inline expr cast(insitu_ir_type type, expr a)
{
    return a->type == type ? a : unary(INSITU_IR_CAST, type, a);
}

/* From F32 to U32, or back. */
static inline expr bitcast(expr a)
{
    return unary(INSITU_IR_BITCAST, a->type == INSITU_IR_F32 ? INSITU_IR_U32 : INSITU_IR_F32, a);
}

static inline expr pick(expr condition, expr a, expr b)
{
    return insitu_pipe_operation(INSITU_IR_SELECT, a->type, condition, a, b);
}

static inline expr clamp(expr a, expr low, expr high)
{
    return lesser(greater(a, low), high);
}

static inline expr magnitude(expr a)
{
    if (a->type == INSITU_IR_F32)
        return bitcast(bit_and_k(bitcast(a), 0x7FFFFFFF));
    return insitu_ir_is_signed(a->type) ? greater(a, sub(number(a, 0), a)) : a;
}

static inline expr divide_up(expr a, int64_t b)
{
    return divide_k(add_k(a, b - 1), b);
}

#endif
