#include "pipeline/generate.h"

#include <stdio.h>
#include <string.h>

static const char *const type_names[] = {"u8",  "i8",  "u16",  "i16", "u32",
                                         "i32", "f16", "bf16", "f32"};
static const char *const variables[] = {"x", "y", "c", "w"};

int generate_below(generator *making, int limit)
{
    return (int)(test_random(&making->seed) % (uint64_t)limit);
}

static bool chance(generator *making, int one_in)
{
    return generate_below(making, one_in) == 0;
}

#define ONE_OF(making, ...)                                                                        \
    ((const char *const[]){__VA_ARGS__})[generate_below(                                           \
        making, sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *))]

INSITU_PRINTF(2, 3) static void say(generator *making, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    making->length += (size_t)vsnprintf(making->text + making->length,
                                        sizeof making->text - making->length, format, arguments);
    va_end(arguments);
    assert_true(making->length < sizeof making->text);
}

static insitu_type any_type(generator *making)
{
    int type = generate_below(making, 9);
    return type < INSITU_F16 ? type : type == INSITU_F16 ? INSITU_U8 : INSITU_F32;
}

static void say_value(generator *making, insitu_type type, int depth);

static void say_coordinate(generator *making, int dimension, int depth)
{
    const char *own = variables[dimension];
    if (dimension >= making->dimensions[making->function_count]) {
        say(making, "0");
    } else if (dimension >= 2) {
        say(making, "%s", making->stencils_only ? own : ONE_OF(making, own, own, own, "0"));
    } else if (making->windows > 0 && chance(making, 2)) {
        say(making, "%s + i%d", own, generate_below(making, making->windows));
    } else if (making->stencils_only || !chance(making, 4)) {
        say(making, "%s + %d", own, chance(making, 2) ? 0 : generate_below(making, 5) - 2);
    } else if (depth > 0 && chance(making, 4)) {
        say(making, "%s", ONE_OF(making, "x + clamp(", "clamp("));
        say_value(making, INSITU_I32, -1);
        say(making, ", -2, 5)");
    } else {
        say(making, "i32(%s", ONE_OF(making, "", "", "", "", "3 - ", "2 * ", "0.7 * "));
        say(making, "(%s", chance(making, 8) ? "x" : own);
        say(making, "%s))",
            ONE_OF(making, "", " / 2", " / 3", " % 5", " + n", " ^ 1", " & -2", " >> 1",
                   " / (n + 1)"));
    }
}

static void say_access(generator *making, int depth)
{
    int count = making->function_count;
    int callee = count && !chance(making, 4)
                     ? (chance(making, 2) ? count - 1 : generate_below(making, count))
                     : -1 - chance(making, making->stencils_only ? 1000 : 4);
    int dimensions = callee >= 0 ? making->dimensions[callee] : 4 + callee;
    if (callee >= 0)
        say(making, "f%d(", callee);
    else
        say(making, "%s(", callee == -1 ? "a" : "b");
    for (int d = 0; d < dimensions; d++) {
        say(making, "%s", d ? ", " : "");
        say_coordinate(making, d, depth);
    }
    say(making, ")");
}

static void say_leaf(generator *making, insitu_type type, int depth)
{
    bool saturating = type != INSITU_F32 && chance(making, 3);
    say(making, "%s%s(", saturating ? "sat_" : "", type_names[type]);
    if (!chance(making, 4))
        say_access(making, depth);
    else if (chance(making, 2) && !making->stencils_only)
        say(making, "%s",
            variables[generate_below(making, making->dimensions[making->function_count])]);
    else
        say(making, "%s",
            ONE_OF(making, "n", "t", "a.width", "3", "7", "-5", "255", "0.25", "1e9", "0",
                   "-2147483648"));
    say(making, ")");
}

static void say_condition(generator *making, int depth)
{
    insitu_type type = any_type(making);
    if (depth > 0 && chance(making, 4)) {
        say(making, "%s(", ONE_OF(making, "", "!"));
        say_condition(making, depth - 1);
        say(making, " %s ", ONE_OF(making, "&&", "||"));
        say_condition(making, depth - 1);
        say(making, ")");
        return;
    }
    say_value(making, type, depth);
    say(making, " %s ", ONE_OF(making, "<", "<=", ">", ">=", "==", "!="));
    say_value(making, type, 0);
}

static void say_window(generator *making, insitu_type type, int depth)
{
    say(making, "%s(", ONE_OF(making, "sum", "sum", "minimum", "maximum"));
    say(making, "i%d = %s, ", making->windows++, ONE_OF(making, "-1..1", "0..n", "-n..1", "0..1"));
    say_value(making, type, depth - 1);
    say(making, ")");
    making->windows--;
}

static void say_call(generator *making, const char *name, insitu_type type, int depth, int count)
{
    say(making, "%s(", name);
    for (int i = 0; i < count; i++) {
        say(making, "%s", i ? ", " : "");
        say_value(making, type, i ? 0 : depth - 1);
    }
    say(making, ")");
}

static void say_value(generator *making, insitu_type type, int depth)
{
    bool real = type == INSITU_F32;
    int kind = depth > 0 ? generate_below(making, 14) : -1;
    if (kind < 0) {
        say_leaf(making, type, depth + 1);
    } else if (kind == 0) {
        say(making, "select(");
        say_condition(making, depth - 1);
        say(making, ", ");
        say_value(making, type, depth - 1);
        say(making, ", ");
        say_value(making, type, depth - 1);
        say(making, ")");
    } else if (kind <= 2 && making->windows < 2) {
        say_window(making, type, depth);
    } else if (kind == 3) {
        say(making, "%s", !real && chance(making, 2) ? "sat_" : "");
        say_call(making, type_names[type], any_type(making), depth, 1);
    } else if (kind == 4) {
        const char *name = real ? ONE_OF(making, "abs", "-", "floor", "round", "sqrt", "exp", "log")
                                : ONE_OF(making, "abs", "-", "~");
        say_call(making, name, type, depth, 1);
    } else if (kind == 5) {
        const char *name = ONE_OF(making, "min", "max", "clamp", real ? "pow" : "min");
        say_call(making, name, type, depth, name[0] == 'c' ? 3 : 2);
    } else {
        say(making, "(");
        say_value(making, type, depth - 1);
        say(making, " %s ",
            real || chance(making, 2) ? ONE_OF(making, "+", "+", "-", "*", "/", "%")
                                      : ONE_OF(making, "^", "^", "&", "|", "<<", ">>", "+"));
        say_value(making, type, depth - 1);
        say(making, ")");
    }
}

static const char *port_type(generator *making, insitu_type type)
{
    return type == INSITU_F32 ? ONE_OF(making, "f32", "f32", "f16", "bf16") : type_names[type];
}

static void say_variables(generator *making, int dimensions)
{
    for (int d = 0; d < dimensions; d++)
        say(making, "%s%s", d ? ", " : "(", variables[d]);
    say(making, ")");
}

void generate_algorithm(generator *making)
{
    int count = 1 + generate_below(making, MOST_GENERATED_FUNCTIONS - 1);
    making->stencils_only = chance(making, 3);
    making->first_output = count - 1 - (count > 1 && chance(making, 5));
    say(making, "pipe 1\nparam n: i32 = 2, range 0..3\nparam t: f32 = 0.37\n");
    for (int i = 0; i < 2; i++) {
        say(making, "input %s: %s, ", i ? "b(x, y)" : "a(x, y, c)",
            port_type(making, any_type(making)));
        say(making, "edge %s\n", ONE_OF(making, "repeat", "repeat", "mirror", "constant 9"));
    }
    for (int i = 0; i < count; i++) {
        making->function_count = i;
        making->types[i] = any_type(making);
        making->dimensions[i] = chance(making, 4) && !making->stencils_only
                                    ? 1 + generate_below(making, i < making->first_output ? 4 : 3)
                                    : 3;
        say(making, "f%d", i);
        say_variables(making, making->dimensions[i]);
        say(making, " = ");
        say_value(making, making->types[i], 1 + generate_below(making, 3));
        if (i > 0) {
            say(making, " + %s(f%d", type_names[making->types[i]], i - 1);
            for (int d = 0; d < making->dimensions[i - 1]; d++) {
                say(making, "%s", d ? ", " : "(");
                say_coordinate(making, d, 0);
            }
            say(making, "))");
        }
        say(making, "\n");
        if (i >= making->first_output) {
            say(making, "output f%d", i);
            say_variables(making, making->dimensions[i]);
            say(making, ": %s\n", port_type(making, making->types[i]));
        }
    }
    making->function_count = count;
}

/* A function's loops, innermost first. */
typedef struct nest {
    int count;
    char names[16][16];
    bool bounded[16];
    int sites_from, sites_to; /* where others may be computed */
    int block;                /* the innermost loop that is spread over groups, or count */
    bool on_gpu;
    bool stored;
} nest;

static void split_loop(generator *making, nest *loops, int at)
{
    memmove(loops->names[at + 1], loops->names[at],
            (size_t)(loops->count - at) * sizeof *loops->names);
    memmove(&loops->bounded[at + 1], &loops->bounded[at], (size_t)(loops->count++ - at));
    say(making, ".split(%s, %so, %si, %s)", loops->names[at], loops->names[at], loops->names[at],
        ONE_OF(making, "1", "2", "2", "3", "4", "4", "5", "8", "16"));
    size_t length = strlen(loops->names[at]);
    memcpy(loops->names[at] + length, "i", 2);
    memcpy(loops->names[at + 1] + length, "o", 2);
    loops->bounded[at] = true;
}

static void swap_loops(nest *loops, int a, int b)
{
    char name[16];
    bool bounded = loops->bounded[a];
    memcpy(name, loops->names[a], sizeof name);
    memmove(loops->names[a], loops->names[b], sizeof name);
    memcpy(loops->names[b], name, sizeof name);
    loops->bounded[a] = loops->bounded[b];
    loops->bounded[b] = bounded;
}

/* Mostly tiles, with their bounded loops inside; sometimes any order at all. */
static void shape_loops(generator *making, nest *loops, int dimensions)
{
    loops->count = dimensions;
    for (int d = 0; d < dimensions; d++) {
        snprintf(loops->names[d], sizeof *loops->names, "%s", variables[d]);
        loops->bounded[d] = d == 2;
    }
    for (int d = 2; dimensions > 2 && d > 0 && (d == 1 ? loops->bounded[1] : !chance(making, 3));
         d--)
        swap_loops(loops, d, d - 1);
    for (int splits = generate_below(making, 5); splits > 0; splits--)
        split_loop(making, loops, generate_below(making, loops->count));
    bool tiled = !chance(making, 3);
    for (int pass = 0; pass < loops->count; pass++)
        for (int i = 1; i < loops->count; i++)
            if (tiled ? loops->bounded[i] && !loops->bounded[i - 1] : chance(making, 8))
                swap_loops(loops, i, i - 1);
    for (int i = 0; i < loops->count; i++)
        say(making, "%s%s", i ? ", " : ".reorder(", loops->names[i]);
    say(making, ")");
}

static void mark_loops(generator *making, nest *loops, bool root, bool may_thread)
{
    int at = 0;
    while (at < 3 && at < loops->count - 1 && loops->bounded[at] && !chance(making, 3))
        say(making, ".unroll(%s)", loops->names[at++]);
    if (at < loops->count - 1 && chance(making, may_thread ? 6 : 2)) {
        say(making, ".vectorize(%s, %s)", loops->names[at], ONE_OF(making, "2", "4", "8", "16"));
        loops->sites_from = ++at;
    }
    int threads = at;
    while (may_thread && at < loops->count - root && loops->bounded[at] && at < threads + 3)
        say(making, ".gpu_threads(%s)", loops->names[at++]);
    if (at > threads && threads > 0 && loops->sites_from == 0 && chance(making, 3))
        say(making, ".vectorize(%s, 4)", loops->names[threads]);
    loops->block = loops->count;
    loops->sites_to = loops->count - 1;
    if (root && (loops->on_gpu || !chance(making, 4))) {
        loops->block = loops->sites_to = chance(making, 3)
                                             ? at + generate_below(making, loops->count - at)
                                         : may_thread ? at
                                                      : loops->count - 1;
        say(making, ".%s(%s)", loops->on_gpu ? "gpu_blocks" : "parallel",
            loops->names[loops->block]);
    }
    if (at < loops->block && loops->bounded[at] && chance(making, 6))
        say(making, ".unroll(%s)", loops->names[at]);
}

static bool place_inside(generator *making, nest *all, int function)
{
    int host =
        function + 1 +
        (chance(making, 2) ? 0 : generate_below(making, making->function_count - function - 1));
    while (!all[host].stored)
        host++;
    const nest *outer = &all[host];
    int site =
        chance(making, 2)
            ? outer->sites_to
            : outer->sites_from + generate_below(making, outer->sites_to - outer->sites_from + 1);
    say(making, ".compute_at(f%d, %s)", host, outer->names[site]);
    if (site < outer->sites_to && !chance(making, 3))
        say(making, ".store_at(f%d, %s)", host, outer->names[site + 1]);
    all[function].on_gpu = outer->on_gpu;
    return outer->on_gpu && site == outer->block;
}

void generate_schedule(generator *making, bool gpu)
{
    nest all[MOST_GENERATED_FUNCTIONS] = {0};
    say(making, "schedule %s\n", gpu ? "gpu" : "cpu");
    for (int i = making->function_count; i-- > 0;) {
        nest *loops = &all[i];
        loops->stored = i >= making->first_output || !chance(making, 4);
        if (!loops->stored)
            continue;
        bool root = i >= making->first_output || chance(making, 5);
        say(making, "f%d%s", i, root ? ".compute_root()" : "");
        loops->on_gpu = gpu && !chance(making, 8);
        bool may_thread = root ? loops->on_gpu : place_inside(making, all, i);
        shape_loops(making, loops, making->dimensions[i]);
        mark_loops(making, loops, root, may_thread);
        say(making, "\n");
    }
}
