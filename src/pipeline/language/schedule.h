/* Where each function is computed, and in what loops. */
#ifndef INSITU_PIPELINE_LANGUAGE_SCHEDULE_H
#define INSITU_PIPELINE_LANGUAGE_SCHEDULE_H

#include "pipeline/language/lexer.h"

#define INSITU_PIPE_MAX_LOOPS 16

typedef enum insitu_loop_kind {
    INSITU_LOOP_SERIAL,
    INSITU_LOOP_UNROLLED,
    INSITU_LOOP_VECTOR,
    INSITU_LOOP_PARALLEL,
    INSITU_LOOP_BLOCKS,
    INSITU_LOOP_THREADS,
} insitu_loop_kind;

/* A coordinate is the start of its region plus, for each of its loops, step * counter. */
typedef struct insitu_loop {
    const char *name;
    insitu_loop_kind kind;
    uint32_t dimension;
    int64_t step;
    int64_t extent;  /* 0: as many as the region needs */
    uint32_t lanes;  /* given to vectorize; 0 leaves it open */
    uint32_t limits; /* a bit for each of the stage's limits that this loop counts toward */
    int place;       /* its index when the schedule was checked, by which levels know it; or -1 */
} insitu_loop;

typedef enum insitu_level_kind {
    INSITU_LEVEL_DEFAULT, /* computed inline; stored where it is computed */
    INSITU_LEVEL_ROOT,
    INSITU_LEVEL_LOOP,
} insitu_level_kind;

/* Inside one loop of a function. */
typedef struct insitu_level {
    insitu_level_kind kind;
    uint32_t function;
    int loop; /* found by insitu_schedule_check */
    insitu_token name;
} insitu_level;

typedef struct insitu_stage {
    insitu_level compute;
    insitu_level store;
    insitu_loop loops[INSITU_PIPE_MAX_LOOPS]; /* innermost first */
    int loop_count;
    /* Where a split does not divide a constant extent: the loops' step * counter stay below it. */
    int64_t limits[INSITU_PIPE_MAX_LOOPS];
    int limit_count;
    int64_t bound_start[4];
    int64_t bound_extent[4]; /* 0: not bound */
    insitu_token shaped;     /* the first directive about its loops, if any */
} insitu_stage;

typedef struct insitu_schedule {
    bool given;
    bool gpu;
    insitu_stage *stages[INSITU_PIPELINE_MAX_FUNCTIONS]; /* NULL where nothing was said */
} insitu_schedule;

/* Makes the function's stage, with one loop for each dimension, if it has none. */
insitu_stage *insitu_schedule_stage(insitu_arena *arena, const insitu_pipeline *pipeline,
                                    insitu_schedule *schedule, uint32_t function);

/* Reads one line: name.directive(...).directive(...) */
void insitu_schedule_read(insitu_lexer *lexer, const insitu_pipeline *pipeline,
                          insitu_schedule *schedule);

void insitu_level_find_loop(insitu_lexer *lexer, const insitu_pipeline *pipeline,
                            insitu_schedule *schedule, insitu_level *level);

/* Gives every function a stage, finds the loops that levels name, and refuses what no device could
 * do. A failure's place is left in the lexer. */
void insitu_schedule_check(insitu_lexer *lexer, const insitu_pipeline *pipeline,
                           insitu_schedule *schedule);

/* Splits `factor` off a loop as an unrolled one, which joins the innermost unrolled loops. */
void insitu_stage_unroll_by(insitu_arena *arena, insitu_stage *stage, int loop, int64_t factor);

/* True if `function` is computed inside `level`, a loop. */
bool insitu_schedule_is_inside(const insitu_schedule *schedule, uint32_t function,
                               const insitu_level *level);

/* The outermost loop that is not spread over a kernel's groups, or -1. */
int insitu_stage_first_in_group(const insitu_stage *stage);

bool insitu_stage_has(const insitu_stage *stage, insitu_loop_kind kind);

#endif
