/* Calls to the pipeline builder. They keep near enough to the rules that many end in a pipeline. */
#include "fuzz/fuzz.h"

#include <stdio.h>

#define MOST_STEPS 48
#define POOL_SIZE 16

typedef struct session {
    choices *from;
    insitu_builder *builder;
    insitu_expr pool[POOL_SIZE]; /* the latest first */
    uint32_t function_count;
} session;

static const char *const functions[] = {"f", "g", "h", "out"};
static const char *const variables[] = {"x", "y", "c", "n"};

#define PICK(run, names) names[choose_below((run)->from, COUNT_OF(names))]

static const char *or_bad_name(session *run, const char *name)
{
    static const char *const bad[] = {NULL, "",    "in",   "x",   "sum",
                                      "9",  "a b", "%s\n", "in.", "\xFF"};
    return choose_rarely(run->from) ? PICK(run, bad) : name;
}

static insitu_expr operand(session *run)
{
    if (choose_rarely(run->from))
        return (insitu_expr)choose_number(run->from, 0, 255);
    return run->pool[choose_below(run->from, POOL_SIZE) * choose_below(run->from, 4) / 3];
}

static insitu_expr apply(session *run, const char *name, size_t count)
{
    insitu_expr operands[8];
    count = choose_rarely(run->from) ? choose_below(run->from, COUNT_OF(operands)) : count;
    for (size_t i = 0; i < count; i++)
        operands[i] = operand(run);
    return insitu_expr_apply(run->builder, or_bad_name(run, name), operands, count);
}

static insitu_expr apply_to(session *run, const char *name, insitu_expr a, insitu_expr b)
{
    return insitu_expr_apply(run->builder, name, (insitu_expr[]){a, b}, b ? 2 : 1);
}

static insitu_expr coordinate(session *run, uint32_t dimension)
{
    const insitu_expr plain = insitu_expr_variable(run->builder, dimension);
    const uint32_t kind = choose_below(run->from, 4);
    if (kind < 2)
        return plain;
    const insitu_expr other = apply(run, "i32", 1);
    return kind == 2 ? apply_to(run, "+", plain, other) : other;
}

static insitu_expr call(session *run, const char *name)
{
    const insitu_expr x = coordinate(run, 0);
    return apply_to(run, name, x, coordinate(run, 1));
}

static insitu_expr reduce(session *run)
{
    static const char *const kinds[] = {"sum", "minimum", "maximum"};
    const insitu_expr first = insitu_expr_int(run->builder, choose_number(run->from, -2, 0));
    const insitu_expr window = insitu_expr_window(
        run->builder, first,
        choose_rarely(run->from) ? operand(run) : insitu_expr_name(run->builder, "p"));
    run->pool[0] = window;
    const char *callee = run->function_count ? functions[run->function_count - 1] : "in";
    const insitu_expr body = call(run, callee);
    run->pool[0] = first;
    return apply_to(run, PICK(run, kinds), window, body);
}

static insitu_expr make_expression(session *run)
{
    static const char *const names[] = {"p", "q", "in.width", "in.height"};
    static const char *const unary[] = {"-",       "abs",   "u8",  "i8",    "u16",    "i16",
                                        "u32",     "i32",   "f32", "exp",   "sat_u8", "sat_i16",
                                        "sat_u32", "floor", "log", "round", "sqrt"};
    static const char *const binary[] = {"+", "-", "*", "/", "%", "min", "max", "pow"};
    static const char *const bitwise[] = {"&", "|", "^", "<<", ">>"};
    static const char *const tests[] = {"==", "!=", "<", "<=", ">", ">="};
    switch (choose_below(run->from, 13)) {
    case 0:
        return insitu_expr_int(run->builder, choose_number(run->from, 0, 127));
    case 1:
        return insitu_expr_float(run->builder, (float)choose_real(run->from));
    case 2:
        return insitu_expr_variable(run->builder, (uint32_t)choose_number(run->from, 0, 1));
    case 3:
        return insitu_expr_name(run->builder, or_bad_name(run, PICK(run, names)));
    case 4:
        return apply(run, PICK(run, unary), 1);
    case 5: {
        const insitu_expr left = apply(run, unary[2 + choose_below(run->from, 6)], 1);
        const insitu_expr right = apply(run, "u8", 1);
        return apply_to(run, PICK(run, bitwise), left, right);
    }
    case 6: {
        insitu_expr operands[3] = {apply(run, PICK(run, tests), 2)};
        operands[1] = operand(run);
        operands[2] = operand(run);
        return insitu_expr_apply(run->builder, "select", operands, 3);
    }
    case 7:
        return apply(run, "clamp", 3);
    case 8:
        return call(run, "in");
    case 9:
        return call(run, run->function_count
                             ? functions[choose_below(run->from, run->function_count)]
                             : "in");
    case 10:
        return reduce(run);
    default:
        return apply(run, PICK(run, binary), 2);
    }
}

static void define(session *run, const char *name, insitu_expr body)
{
    const char *checked = or_bad_name(run, name);
    const uint32_t dimensions = (uint32_t)choose_number(run->from, 2, 2);
    insitu_builder_define(run->builder, checked, variables, dimensions, body);
}

static void schedule(session *run)
{
    static const char *const directives[] = {
        "compute_root()",      "split(x, xo, xi, #)",
        "split(y, yo, yi, #)", "vectorize(x, #)",
        "unroll(y, #)",        "parallel(y, #)",
        "reorder(y, x)",       "compute_at(out, y)",
        "store_root()",        "gpu_tile(x, y, xo, yo, xi, yi, #, 4)",
        "compute_at(out, xo)"};
    const uint32_t function = choose_below(run->from, run->function_count + 1);
    const char *directive = PICK(run, directives), *gap = strchr(directive, '#');
    char number[24] = "", line[128];
    if (gap)
        snprintf(number, sizeof number, "%lld", (long long)choose_number(run->from, 1, 16));
    snprintf(line, sizeof line, "%s.%.*s%s%s",
             function < run->function_count ? functions[function] : "out",
             (int)strcspn(directive, "#"), directive, number, gap ? gap + 1 : "");
    insitu_builder_schedule(run->builder, (insitu_schedule_kind)choose_number(run->from, 0, 1),
                            line);
}

static void declare(session *run)
{
    const insitu_type type = (insitu_type)choose_number(run->from, 0, INSITU_F32);
    const insitu_edge edge = (insitu_edge)((choose_number(run->from, 0, 3) & INT32_MAX) ^ 1);
    const uint32_t dimensions = (uint32_t)choose_number(run->from, 2, 2);
    insitu_builder_input(run->builder, "in", type, dimensions, edge, choose_real(run->from));
    double range[2] = {0, 3};
    for (int i = 0; i < 2 && choose_rarely(run->from); i++)
        range[i] = choose_real(run->from);
    insitu_builder_param(run->builder, "p", INSITU_I32, 1, range);
    const insitu_type other = (insitu_type)choose_option(run->from, 0, INSITU_F32);
    insitu_builder_param(run->builder, "q", other, choose_real(run->from), NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    session run = {&(choices){data, size}};
    EXPECT(insitu_builder_create(&run.builder) == INSITU_OK);
    declare(&run);
    for (uint32_t i = 0; i < POOL_SIZE; i++)
        run.pool[i] =
            i % 2 ? insitu_expr_int(run.builder, i) : insitu_expr_variable(run.builder, i / 2 % 2);
    for (uint32_t steps = choose_below(run.from, MOST_STEPS); steps > 0; steps--) {
        const insitu_expr made = make_expression(&run);
        memmove(run.pool + 1, run.pool, sizeof run.pool - sizeof *run.pool);
        run.pool[0] = made;
        if (choose_below(run.from, 6) == 5 && run.function_count + 1 < COUNT_OF(functions))
            define(&run, functions[run.function_count++], made);
    }
    insitu_type type = INSITU_U8;
    insitu_expr_type(run.builder, run.pool[0], &type);
    define(&run, "out", run.pool[0]);
    const insitu_expr sizes[4] = {run.pool[1], run.pool[2]};
    insitu_builder_output(run.builder, "out", type, 2, choose_rarely(run.from) ? sizes : NULL);
    for (uint32_t lines = choose_below(run.from, 5); lines > 0; lines--)
        schedule(&run);

    insitu_pipeline *pipeline;
    const insitu_status status = insitu_builder_finish(run.builder, &pipeline);
    insitu_builder_destroy(run.builder);
    EXPECT((status == INSITU_OK) == (pipeline != NULL));
    if (pipeline)
        exercise_pipeline(pipeline, run.from);
    return 0;
}
