/* Refuses the schedules that cannot work, whatever the device and the images. */
#include "pipeline/language/model.h"

typedef struct checker {
    insitu_lexer *lexer;
    const insitu_pipeline *pipeline;
    insitu_schedule *schedule;
    const char *name; /* of the function being checked */
    insitu_stage *stage;
} checker;

#define REFUSE(checking, token, ...)                                                               \
    ((checking)->lexer->place = (token), INSITU_MISTAKE((checking)->lexer->arena, __VA_ARGS__))

bool insitu_stage_has(const insitu_stage *stage, insitu_loop_kind kind)
{
    for (int i = 0; i < stage->loop_count; i++)
        if (stage->loops[i].kind == kind)
            return true;
    return false;
}

int insitu_stage_first_in_group(const insitu_stage *stage)
{
    int at = 0;
    while (at < stage->loop_count && stage->loops[at].kind != INSITU_LOOP_PARALLEL &&
           stage->loops[at].kind != INSITU_LOOP_BLOCKS)
        at++;
    return at - 1;
}

bool insitu_schedule_is_inside(const insitu_schedule *schedule, uint32_t function,
                               const insitu_level *level)
{
    const insitu_level *at = &schedule->stages[function]->compute;
    while (at->kind == INSITU_LEVEL_LOOP && at->function != level->function)
        at = &schedule->stages[at->function]->compute;
    return at->kind == INSITU_LEVEL_LOOP && at->loop <= level->loop;
}

static const char *name_of(const checker *checking, uint32_t function)
{
    return checking->pipeline->functions.items[function].name;
}

/* The first loop of one of these kinds from `from` out to, but without, `to`. */
static const insitu_loop *find_between(const insitu_schedule *schedule, insitu_level from,
                                       const insitu_level *to, unsigned kinds)
{
    for (; from.kind == INSITU_LEVEL_LOOP; from = schedule->stages[from.function]->compute) {
        const insitu_stage *stage = schedule->stages[from.function];
        bool last = to->kind == INSITU_LEVEL_LOOP && to->function == from.function;
        for (int i = from.loop; i < (last ? to->loop : stage->loop_count); i++)
            if (kinds >> stage->loops[i].kind & 1)
                return &stage->loops[i];
        if (last)
            break;
    }
    return NULL;
}

static const insitu_loop *find_around(const checker *checking, unsigned kinds)
{
    return find_between(checking->schedule, checking->stage->compute,
                        &(insitu_level){INSITU_LEVEL_ROOT}, kinds);
}

/* `seen` has a flag for each function. */
static void check_users(const checker *checking, uint32_t function, bool *seen)
{
    const insitu_level *level = &checking->stage->compute;
    for (uint32_t i = function + 1; i < checking->pipeline->functions.count; i++) {
        const insitu_function *user = &checking->pipeline->functions.items[i];
        if (seen[i] || !user->used || !insitu_function_calls(user, function))
            continue;
        seen[i] = true;
        bool inlined = checking->schedule->stages[i]->compute.kind == INSITU_LEVEL_DEFAULT;
        if (!inlined && i != level->function &&
            !insitu_schedule_is_inside(checking->schedule, i, level))
            REFUSE(checking, level->name,
                   "%s cannot be computed in the loop %s of %s, because %s uses it outside that "
                   "loop",
                   checking->name, level->name.text, name_of(checking, level->function),
                   user->name);
        if (inlined || user->output >= 0)
            check_users(checking, i, seen);
    }
}

static void check_compute_level(const checker *checking, uint32_t function)
{
    const insitu_level *level = &checking->stage->compute;
    const char *host_name = name_of(checking, level->function);
    const insitu_stage *host = checking->schedule->stages[level->function];
    if (level->function <= function || !checking->pipeline->functions.items[level->function].used)
        REFUSE(checking, level->name, "%s cannot be computed at %s, which does not use it",
               checking->name, host_name);
    if (host->compute.kind == INSITU_LEVEL_DEFAULT)
        REFUSE(checking, level->name, "%s cannot be computed at %s, which is inlined",
               checking->name, host_name);
    check_users(checking, function, (bool[INSITU_PIPELINE_MAX_FUNCTIONS]){0});

    int outermost = insitu_stage_first_in_group(host) + 1;
    if (level->loop > outermost)
        REFUSE(checking, level->name,
               "%s cannot be computed in the loop %s of %s, which is outside the parallel loop %s; "
               "use that loop, or compute_root",
               checking->name, level->name.text, host_name, host->loops[outermost].name);
    const insitu_loop *vector = find_around(checking, 1 << INSITU_LOOP_VECTOR);
    if (vector)
        REFUSE(checking, level->name,
               "%s cannot be computed inside the vectorized loop %s; split that loop, and use its "
               "outer part",
               checking->name, vector->name);
    if (level->loop > 0 && host->loops[level->loop].kind == INSITU_LOOP_THREADS &&
        host->loops[level->loop - 1].kind == INSITU_LOOP_THREADS)
        REFUSE(checking, level->name,
               "%s cannot be computed between the thread loops of %s; use the innermost one, or a "
               "block loop",
               checking->name, host_name);
}

static void check_store_level(const checker *checking, uint32_t function)
{
    const insitu_level *store = &checking->stage->store;
    if (store->kind == INSITU_LEVEL_LOOP &&
        !insitu_schedule_is_inside(checking->schedule, function, store))
        REFUSE(checking, store->name, "%s is stored in the loop %s of %s, but not computed in it",
               checking->name, store->name.text, name_of(checking, store->function));
    const insitu_loop *parallel = find_between(checking->schedule, checking->stage->compute, store,
                                               1 << INSITU_LOOP_PARALLEL | 1 << INSITU_LOOP_BLOCKS |
                                                   1 << INSITU_LOOP_THREADS);
    if (parallel)
        REFUSE(checking, store->name,
               "%s is computed inside the parallel loop %s, so it must be stored inside it too",
               checking->name, parallel->name);
}

static void check_loop_order(const checker *checking)
{
    const insitu_stage *stage = checking->stage;
    const insitu_loop *plain = NULL;
    const insitu_loop *thread = NULL;
    int in_group = insitu_stage_first_in_group(stage);
    for (int i = 0; i < stage->loop_count; i++) {
        const insitu_loop *loop = &stage->loops[i];
        if (loop->kind == INSITU_LOOP_VECTOR && plain)
            REFUSE(checking, stage->shaped,
                   "the vectorized loop %s of %s has the loop %s inside it; reorder or unroll that",
                   loop->name, checking->name, plain->name);
        if (loop->kind == INSITU_LOOP_THREADS && i > in_group)
            REFUSE(checking, stage->shaped, "the thread loop %s of %s is outside its block loops",
                   loop->name, checking->name);
        if (loop->kind == INSITU_LOOP_THREADS && thread && thread != loop - 1)
            REFUSE(checking, stage->shaped,
                   "the thread loops of %s must follow one another, but %s is between them",
                   checking->name, loop[-1].name);
        if (loop->kind == INSITU_LOOP_THREADS)
            thread = loop;
        if (loop->kind != INSITU_LOOP_VECTOR && loop->kind != INSITU_LOOP_UNROLLED)
            plain = loop;
    }
}

static void check_loop_kinds(const checker *checking)
{
    const insitu_stage *stage = checking->stage;
    bool blocks = insitu_stage_has(stage, INSITU_LOOP_BLOCKS);
    bool parallel = insitu_stage_has(stage, INSITU_LOOP_PARALLEL);
    if ((blocks || parallel) && stage->compute.kind != INSITU_LEVEL_ROOT)
        REFUSE(checking, stage->shaped, "%s must be computed at root to have %s loops",
               checking->name, blocks ? "block" : "parallel");
    if (blocks && parallel)
        REFUSE(checking, stage->shaped, "%s has both parallel and block loops", checking->name);
    if (!insitu_stage_has(stage, INSITU_LOOP_THREADS))
        return;
    if (!blocks && !find_around(checking, 1 << INSITU_LOOP_BLOCKS))
        REFUSE(checking, stage->shaped, "%s has thread loops, but is in no block loop",
               checking->name);
    if (find_around(checking, 1 << INSITU_LOOP_THREADS))
        REFUSE(checking, stage->shaped, "%s has thread loops, but is computed by a single thread",
               checking->name);
}

static void check_function(checker *checking, uint32_t index)
{
    const insitu_function *function = &checking->pipeline->functions.items[index];
    insitu_stage *stage = checking->stage = checking->schedule->stages[index];
    checking->name = function->name;
    for (int i = 0; i < stage->loop_count; i++)
        stage->loops[i].place = i;
    if (function->output >= 0) {
        if (stage->compute.name.line && stage->compute.kind != INSITU_LEVEL_ROOT)
            REFUSE(checking, stage->compute.name, "%s is an output, which is computed at root",
                   function->name);
        stage->compute.kind = INSITU_LEVEL_ROOT;
    }
    if (!function->used) {
        stage->compute.kind = INSITU_LEVEL_DEFAULT;
        return;
    }
    if (stage->compute.kind == INSITU_LEVEL_DEFAULT) {
        if (stage->shaped.line || stage->store.name.line)
            REFUSE(checking, stage->shaped.line ? stage->shaped : stage->store.name,
                   "%s is inlined, so it has no loops or storage; add compute_root or compute_at",
                   function->name);
        return;
    }
    insitu_level_find_loop(checking->lexer, checking->pipeline, checking->schedule,
                           &stage->compute);
    insitu_level_find_loop(checking->lexer, checking->pipeline, checking->schedule, &stage->store);
    if (stage->compute.kind == INSITU_LEVEL_LOOP)
        check_compute_level(checking, index);
    if (stage->store.kind != INSITU_LEVEL_DEFAULT)
        check_store_level(checking, index);
    check_loop_kinds(checking);
    check_loop_order(checking);
}

void insitu_schedule_check(insitu_lexer *lexer, const insitu_pipeline *pipeline,
                           insitu_schedule *schedule)
{
    checker checking = {lexer, pipeline, schedule};
    uint32_t count = (uint32_t)pipeline->functions.count;
    for (uint32_t i = 0; i < count; i++)
        insitu_schedule_stage(lexer->arena, pipeline, schedule, i);
    /* Users first, so that the levels around a function are sound when it is checked. */
    for (uint32_t i = count; i-- > 0;)
        check_function(&checking, i);
}
