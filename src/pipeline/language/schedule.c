/* Reads a schedule's directives, and applies them to a function's loops. */
#include "pipeline/language/model.h"

#include <string.h>

#define MOST_ARGUMENTS INSITU_PIPE_MAX_LOOPS
#define MOST_STEP (1 << 24)

/* One directive: its names come first, then its numbers. */
typedef struct directive {
    insitu_lexer *lexer;
    const insitu_pipeline *pipeline;
    const char *function;
    insitu_stage *stage;
    insitu_token word;
    insitu_token names[MOST_ARGUMENTS];
    int64_t numbers[MOST_ARGUMENTS];
    int name_count;
    int number_count;
} directive;

insitu_stage *insitu_schedule_stage(insitu_arena *arena, const insitu_pipeline *pipeline,
                                    insitu_schedule *schedule, uint32_t function)
{
    if (schedule->stages[function])
        return schedule->stages[function];
    const insitu_function *about = &pipeline->functions.items[function];
    insitu_stage *stage = INSITU_NEW(arena, insitu_stage, 1);
    for (uint32_t i = 0; i < about->dimensions; i++)
        stage->loops[stage->loop_count++] =
            (insitu_loop){about->variables[i], .dimension = i, .step = 1};
    return schedule->stages[function] = stage;
}

static int find_loop(const insitu_stage *stage, const char *name)
{
    for (int i = 0; i < stage->loop_count; i++)
        if (!strcmp(stage->loops[i].name, name))
            return i;
    return -1;
}

static int need_loop(insitu_lexer *lexer, const insitu_stage *stage, const char *function,
                     const insitu_token *name)
{
    int found = find_loop(stage, name->text);
    lexer->place = *name;
    if (found >= 0)
        return found;
    const char *list = stage->loops[0].name;
    for (int i = 1; i < stage->loop_count; i++)
        list = insitu_arena_print(lexer->arena, "%s, %s", list, stage->loops[i].name);
    INSITU_MISTAKE(lexer->arena, "%s has no loop '%s'; its loops are %s", function, name->text,
                   list);
}

static int loop_named(const directive *given, int name)
{
    return need_loop(given->lexer, given->stage, given->function, &given->names[name]);
}

static uint32_t need_function(insitu_lexer *lexer, const insitu_pipeline *pipeline,
                              const insitu_token *name)
{
    int found = insitu_pipeline_find_function(pipeline, name->text);
    lexer->place = *name;
    if (found < 0)
        INSITU_MISTAKE(lexer->arena, "there is no function '%s' to schedule", name->text);
    return (uint32_t)found;
}

/* The inner part takes the loop's place, and the outer part follows it. */
static void split(insitu_arena *arena, insitu_stage *stage, int at, int64_t factor)
{
    insitu_loop *loop = &stage->loops[at];
    if (factor < 1 || factor > MOST_STEP / loop->step)
        INSITU_MISTAKE(arena, "%s cannot be split by %" PRId64 ": expected 1..%" PRId64, loop->name,
                       factor, MOST_STEP / loop->step);
    if (stage->loop_count == INSITU_PIPE_MAX_LOOPS)
        INSITU_STOP(arena, INSITU_E_LIMIT, "a function can have at most %d loops",
                    INSITU_PIPE_MAX_LOOPS);
    if (loop->extent % factor) {
        loop->limits |= 1U << stage->limit_count;
        stage->limits[stage->limit_count++] = loop->step * loop->extent;
    }
    memmove(loop + 1, loop, (size_t)(stage->loop_count++ - at) * sizeof *loop);
    loop[1].step *= factor;
    loop[1].extent = (loop->extent + factor - 1) / factor;
    loop->extent = factor;
    loop->kind = INSITU_LOOP_SERIAL;
    loop->lanes = 0;
    loop->place = -1;
}

static void move_inward(insitu_stage *stage, int from, int to)
{
    insitu_loop moved = stage->loops[from];
    memmove(&stage->loops[to + 1], &stage->loops[to], (size_t)(from - to) * sizeof moved);
    stage->loops[to] = moved;
}

void insitu_stage_unroll_by(insitu_arena *arena, insitu_stage *stage, int loop, int64_t factor)
{
    split(arena, stage, loop, factor);
    stage->loops[loop].kind = INSITU_LOOP_UNROLLED;
    stage->loops[loop].name = insitu_arena_print(arena, "%s.unrolled", stage->loops[loop].name);
    int to = 0;
    while (to < loop && stage->loops[to].kind == INSITU_LOOP_UNROLLED)
        to++;
    move_inward(stage, loop, to);
}

/* Gives the named loops' places to them in this order, innermost first. */
static void reorder(const directive *given, const insitu_token *names, int count)
{
    insitu_stage *stage = given->stage;
    insitu_loop chosen[MOST_ARGUMENTS];
    uint32_t places = 0;
    for (int i = 0; i < count; i++) {
        int at = need_loop(given->lexer, stage, given->function, &names[i]);
        if (places >> at & 1)
            INSITU_MISTAKE(given->lexer->arena, "'%s' is named twice", names[i].text);
        places |= 1U << at;
        chosen[i] = stage->loops[at];
    }
    for (int at = 0, next = 0; at < stage->loop_count && next < count; at++)
        if (places >> at & 1)
            stage->loops[at] = chosen[next++];
}

static void rename_loop(const directive *given, int at, const insitu_token *name)
{
    given->lexer->place = *name;
    if (find_loop(given->stage, name->text) >= 0)
        INSITU_MISTAKE(given->lexer->arena, "%s has a loop '%s' already", given->function,
                       name->text);
    given->stage->loops[at].name = name->text;
}

static void mark(const directive *given, int at, insitu_loop_kind kind)
{
    insitu_loop *loop = &given->stage->loops[at];
    if (loop->kind != INSITU_LOOP_SERIAL && loop->kind != kind)
        INSITU_MISTAKE(given->lexer->arena,
                       "%s cannot apply to the loop %s, which has another kind; split it first",
                       given->word.text, loop->name);
    loop->kind = kind;
}

/* Takes the loops, then optionally their outer parts, then their inner parts, then the sizes. */
static bool apply_tile(const directive *given, int on_gpu)
{
    int count = given->number_count;
    if (count == 0 || (given->name_count != 2 * count && given->name_count != 3 * count))
        return false;
    const insitu_token *inner = &given->names[given->name_count - count];
    const insitu_token *outer = inner - count;
    insitu_token order[MOST_ARGUMENTS];
    for (int i = 0; i < count; i++) {
        int at = loop_named(given, i);
        split(given->lexer->arena, given->stage, at, given->numbers[i]);
        given->stage->loops[at].name = given->stage->loops[at + 1].name = "";
        rename_loop(given, at, &inner[i]);
        rename_loop(given, at + 1, &outer[i]);
        order[i] = inner[i];
        order[count + i] = outer[i];
        if (on_gpu) {
            mark(given, at, INSITU_LOOP_THREADS);
            mark(given, at + 1, INSITU_LOOP_BLOCKS);
        }
    }
    reorder(given, order, 2 * count);
    return true;
}

static bool apply_reorder(const directive *given, int unused)
{
    (void)unused;
    reorder(given, given->names, given->name_count);
    return given->name_count > 0 && given->number_count == 0;
}

static bool apply_bound(const directive *given, int unused)
{
    (void)unused;
    if (given->name_count != 1 || given->number_count != 2)
        return false;
    const insitu_function *function =
        &given->pipeline->functions
             .items[insitu_pipeline_find_function(given->pipeline, given->function)];
    int64_t start = given->numbers[0];
    int64_t extent = given->numbers[1];
    given->lexer->place = given->names[0];
    if (extent < 1 || extent > INSITU_PIPELINE_MAX_COORDINATE ||
        start < -INSITU_PIPELINE_MAX_COORDINATE || start + extent > INSITU_PIPELINE_MAX_COORDINATE)
        INSITU_MISTAKE(given->lexer->arena, "the bound is empty, or passes %d",
                       INSITU_PIPELINE_MAX_COORDINATE);
    for (uint32_t i = 0; i < function->dimensions; i++) {
        if (insitu_token_is(&given->names[0], function->variables[i])) {
            given->stage->bound_start[i] = start;
            given->stage->bound_extent[i] = extent;
            return true;
        }
    }
    INSITU_MISTAKE(given->lexer->arena, "%s has no variable '%s'", given->function,
                   given->names[0].text);
}

static bool apply_kind(const directive *given, int kind)
{
    insitu_arena *arena = given->lexer->arena;
    if (given->number_count == 0) {
        for (int i = 0; i < given->name_count; i++)
            mark(given, loop_named(given, i), kind);
        return given->name_count > 0;
    }
    if (given->name_count != 1 || given->number_count != 1 || kind > INSITU_LOOP_PARALLEL)
        return false;
    int at = loop_named(given, 0);
    int64_t factor = given->numbers[0];
    insitu_loop *loop = &given->stage->loops[at];
    if (kind == INSITU_LOOP_UNROLLED) {
        insitu_stage_unroll_by(arena, given->stage, at, factor);
    } else if (kind == INSITU_LOOP_PARALLEL) {
        split(arena, given->stage, at, factor);
        loop->name = insitu_arena_print(arena, "%s.task", loop->name);
        mark(given, at + 1, kind);
    } else {
        if (factor < 1 || factor > 128)
            INSITU_MISTAKE(arena, "a vector has 1..128 lanes, not %" PRId64, factor);
        /* On a GPU the lanes become a loop of their own, so threads can take the rest. */
        if (loop->kind != INSITU_LOOP_THREADS && loop->kind != INSITU_LOOP_BLOCKS)
            mark(given, at, kind);
        loop->lanes = (uint32_t)factor;
    }
    return true;
}

enum {
    COMPUTE_INLINE,
    COMPUTE_ROOT,
    COMPUTE_AT,
    STORE_ROOT,
    STORE_AT
};

static bool apply_level(const directive *given, int which)
{
    bool in_loop = which == COMPUTE_AT || which == STORE_AT;
    if (given->name_count != 2 * in_loop || given->number_count != 0)
        return false;
    insitu_level level = {which == COMPUTE_INLINE ? INSITU_LEVEL_DEFAULT : INSITU_LEVEL_ROOT,
                          .name = given->word};
    if (in_loop)
        level = (insitu_level){INSITU_LEVEL_LOOP,
                               need_function(given->lexer, given->pipeline, &given->names[0]),
                               .name = given->names[1]};
    *(which >= STORE_ROOT ? &given->stage->store : &given->stage->compute) = level;
    return true;
}

static const struct {
    const char *word;
    bool (*apply)(const directive *given, int detail); /* false if the arguments do not fit */
    int detail;
    const char *example;
} directives[] = {
    {"inline", apply_level, COMPUTE_INLINE, ""},
    {"compute_root", apply_level, COMPUTE_ROOT, ""},
    {"compute_at", apply_level, COMPUTE_AT, "out, y"},
    {"store_root", apply_level, STORE_ROOT, ""},
    {"store_at", apply_level, STORE_AT, "out, yo"},
    {"split", apply_tile, false, "y, yo, yi, 16"},
    {"tile", apply_tile, false, "x, y, xo, yo, xi, yi, 64, 8"},
    {"reorder", apply_reorder, 0, "c, x, y"},
    {"bound", apply_bound, 0, "c, 0, 3"},
    {"unroll", apply_kind, INSITU_LOOP_UNROLLED, "x, 2"},
    {"vectorize", apply_kind, INSITU_LOOP_VECTOR, "x, 16"},
    {"parallel", apply_kind, INSITU_LOOP_PARALLEL, "y, 16"},
    {"gpu_blocks", apply_kind, INSITU_LOOP_BLOCKS, "xo, yo"},
    {"gpu_threads", apply_kind, INSITU_LOOP_THREADS, "xi, yi"},
    {"gpu_tile", apply_tile, true, "x, y, xo, yo, xi, yi, 32, 8"},
};

static void read_arguments(insitu_lexer *lexer, directive *given)
{
    given->name_count = given->number_count = 0;
    insitu_lexer_expect(lexer, "(");
    if (insitu_lexer_accept(lexer, ")"))
        return;
    do {
        if (given->name_count == MOST_ARGUMENTS || given->number_count == MOST_ARGUMENTS)
            insitu_lexer_refuse(lexer, "')'");
        if (lexer->token.kind == INSITU_TOKEN_NAME && given->number_count == 0) {
            given->names[given->name_count++] = insitu_lexer_take(lexer);
            continue;
        }
        double number = insitu_lexer_number(lexer);
        if (lexer->place.kind != INSITU_TOKEN_INTEGER)
            INSITU_MISTAKE(lexer->arena, "expected a whole number, found '%s'", lexer->place.text);
        given->numbers[given->number_count++] = (int64_t)number;
    } while (insitu_lexer_accept(lexer, ","));
    insitu_lexer_expect(lexer, ")");
}

static void read_directive(insitu_lexer *lexer, directive *given, bool gpu)
{
    given->word = insitu_lexer_name(lexer, "a directive");
    const char *word = given->word.text;
    size_t i = 0;
    while (strcmp(directives[i].word, word) != 0)
        if (++i == sizeof directives / sizeof *directives)
            INSITU_MISTAKE(lexer->arena, "'%s' is not a directive", word);
    if (!gpu && !strncmp(word, "gpu_", 4))
        INSITU_MISTAKE(lexer->arena, "%s belongs in the gpu schedule", word);
    read_arguments(lexer, given);
    if (!directives[i].apply(given, directives[i].detail)) {
        lexer->place = given->word;
        INSITU_MISTAKE(lexer->arena, "wrong arguments for %s; an example is %s(%s)", word, word,
                       directives[i].example);
    }
    if (directives[i].apply != apply_level && !given->stage->shaped.line)
        given->stage->shaped = given->word;
}

void insitu_schedule_read(insitu_lexer *lexer, const insitu_pipeline *pipeline,
                          insitu_schedule *schedule)
{
    insitu_token name = insitu_lexer_name(lexer, "a function");
    uint32_t function = need_function(lexer, pipeline, &name);
    directive given = {lexer, pipeline, name.text,
                       insitu_schedule_stage(lexer->arena, pipeline, schedule, function)};
    insitu_lexer_expect(lexer, ".");
    do
        read_directive(lexer, &given, schedule->gpu);
    while (insitu_lexer_accept(lexer, "."));
}

void insitu_level_find_loop(insitu_lexer *lexer, const insitu_pipeline *pipeline,
                            insitu_schedule *schedule, insitu_level *level)
{
    if (level->kind == INSITU_LEVEL_LOOP)
        level->loop = need_loop(
            lexer, insitu_schedule_stage(lexer->arena, pipeline, schedule, level->function),
            pipeline->functions.items[level->function].name, &level->name);
}
