/* The public way to make a pipeline without text. */
#include "pipeline/language/declare.h"

#include <stdlib.h>
#include <string.h>

struct insitu_builder {
    insitu_pipeline *pipeline;
    INSITU_ARRAY(expr) expressions; /* an insitu_expr is an index plus one */
    insitu_outcome outcome;
};

/* The arguments of whichever call is being served, and its result. */
typedef struct request {
    insitu_builder *builder;
    void (*serve)(struct request *asked, insitu_pipeline *pipeline);
    insitu_port port;
    const void *list;
    size_t count;
    int64_t number;
    insitu_expr operands[2];
    insitu_lexer lexer;
    expr made;
} request;

static void serve(void *context)
{
    request *asked = context;
    insitu_pipeline *pipeline = asked->builder->pipeline;
    asked->serve(asked, pipeline);
    if (asked->made)
        INSITU_PUSH(&pipeline->graph.arena, asked->builder->expressions) = asked->made;
}

static insitu_status declare(request *asked)
{
    insitu_builder *builder = asked->builder;
    if (!builder)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "builder is NULL");
    if (builder->outcome.status != INSITU_OK)
        return insitu_outcome_raise(&builder->outcome);
    if (!builder->pipeline)
        return INSITU_FAIL(INSITU_E_STATE, "the builder has made its pipeline already");
    insitu_status status = insitu_arena_run(&builder->pipeline->graph.arena, serve, asked);
    if (status != INSITU_OK && asked->lexer.place.line)
        insitu_lexer_locate(&asked->lexer, "schedule", status);
    insitu_outcome_keep(&builder->outcome, status);
    return status;
}

static insitu_expr express(request *asked)
{
    return declare(asked) == INSITU_OK ? (insitu_expr)asked->builder->expressions.count : 0;
}

static const void *required(insitu_pipeline *pipeline, const void *pointer, const char *name)
{
    if (!pointer)
        INSITU_MISTAKE(&pipeline->graph.arena, "%s is NULL", name);
    return pointer;
}

static expr resolve(insitu_builder *builder, insitu_expr handle)
{
    if (handle == 0 || handle > builder->expressions.count)
        INSITU_MISTAKE(&builder->pipeline->graph.arena,
                       "%" PRIu32 " is not an expression of this builder", handle);
    return builder->expressions.items[handle - 1];
}

static expr *resolve_list(request *asked, insitu_pipeline *pipeline)
{
    const insitu_expr *handles = required(pipeline, asked->list, "the array of expressions");
    if (asked->count > INSITU_PIPE_MAX_CHAIN)
        INSITU_STOP(&pipeline->graph.arena, INSITU_E_LIMIT, "%zu expressions are too many",
                    asked->count);
    expr *list = INSITU_NEW(&pipeline->graph.arena, expr, asked->count);
    for (size_t i = 0; i < asked->count; i++)
        list[i] = resolve(asked->builder, handles[i]);
    return list;
}

insitu_status insitu_builder_create(insitu_builder **builder)
{
    INSITU_REQUIRE(builder);
    *builder = calloc(1, sizeof **builder);
    if (*builder && ((*builder)->pipeline = insitu_pipeline_create()))
        return INSITU_OK;
    free(*builder);
    *builder = NULL;
    return INSITU_OUT_OF_MEMORY();
}

void insitu_builder_destroy(insitu_builder *builder)
{
    if (builder)
        insitu_pipeline_destroy(builder->pipeline);
    free(builder);
}

static void serve_finish(request *asked, insitu_pipeline *pipeline)
{
    asked->lexer.arena = &pipeline->graph.arena;
    insitu_declare_end(pipeline, &asked->lexer);
}

insitu_status insitu_builder_finish(insitu_builder *builder, insitu_pipeline **pipeline)
{
    INSITU_REQUIRE(pipeline);
    *pipeline = NULL;
    INSITU_TRY(declare(&(request){builder, serve_finish}));
    *pipeline = builder->pipeline;
    builder->pipeline = NULL;
    return INSITU_OK;
}

static void serve_input(request *asked, insitu_pipeline *pipeline)
{
    insitu_declare_input(pipeline, asked->port);
}

insitu_status insitu_builder_input(insitu_builder *builder, const char *name, insitu_type type,
                                   uint32_t dimensions, insitu_edge edge, double outside)
{
    return declare(&(request){builder, serve_input, {name, type, dimensions, edge, outside}});
}

static void serve_param(request *asked, insitu_pipeline *pipeline)
{
    insitu_declare_param(pipeline, asked->port, asked->list);
}

insitu_status insitu_builder_param(insitu_builder *builder, const char *name, insitu_type type,
                                   double value, const double *range)
{
    return declare(&(request){builder, serve_param, {name, type, .value = value}, range});
}

static void serve_define(request *asked, insitu_pipeline *pipeline)
{
    insitu_declare_function(pipeline, asked->port.name,
                            required(pipeline, asked->list, "variables"), asked->port.dimensions,
                            resolve(asked->builder, asked->operands[0]));
}

insitu_status insitu_builder_define(insitu_builder *builder, const char *name,
                                    const char *const *variables, uint32_t dimensions,
                                    insitu_expr body)
{
    return declare(&(request){
        builder, serve_define, {name, .dimensions = dimensions}, variables, .operands = {body}});
}

static void serve_output(request *asked, insitu_pipeline *pipeline)
{
    bool sized = asked->list && asked->count <= INSITU_PIPELINE_MAX_DIMENSIONS;
    insitu_declare_output(pipeline, asked->port, sized ? resolve_list(asked, pipeline) : NULL);
}

insitu_status insitu_builder_output(insitu_builder *builder, const char *name, insitu_type type,
                                    uint32_t dimensions, const insitu_expr *sizes)
{
    return declare(&(request){builder, serve_output, {name, type, dimensions}, sizes, dimensions});
}

static void serve_schedule(request *asked, insitu_pipeline *pipeline)
{
    const char *text = required(pipeline, asked->list, "text");
    if (asked->number != INSITU_SCHEDULE_FOR_CPU && asked->number != INSITU_SCHEDULE_FOR_GPU)
        INSITU_MISTAKE(&pipeline->graph.arena, "%" PRId64 " is no kind of schedule", asked->number);
    insitu_schedule *schedule = &pipeline->schedules[asked->number];
    schedule->given = true;
    insitu_lexer_start(&asked->lexer, &pipeline->graph.arena, text, strlen(text));
    while (asked->lexer.token.kind != INSITU_TOKEN_END)
        insitu_schedule_read(&asked->lexer, pipeline, schedule);
}

insitu_status insitu_builder_schedule(insitu_builder *builder, insitu_schedule_kind kind,
                                      const char *text)
{
    return declare(&(request){builder, serve_schedule, .list = text, .number = kind});
}

static void serve_int(request *asked, insitu_pipeline *pipeline)
{
    asked->made = insitu_typed_literal(pipeline, asked->number);
}

insitu_expr insitu_expr_int(insitu_builder *builder, int64_t value)
{
    return express(&(request){builder, serve_int, .number = value});
}

static void serve_float(request *asked, insitu_pipeline *pipeline)
{
    asked->made = insitu_pipe_constant(&pipeline->graph, INSITU_IR_F32, asked->number);
}

insitu_expr insitu_expr_float(insitu_builder *builder, float value)
{
    return express(&(request){builder, serve_float, .number = insitu_pipe_from_float(value)});
}

static void serve_variable(request *asked, insitu_pipeline *pipeline)
{
    if (asked->number >= INSITU_PIPELINE_MAX_DIMENSIONS)
        INSITU_MISTAKE(&pipeline->graph.arena, "dimension is %" PRId64 ", expected 0..%d",
                       asked->number, INSITU_PIPELINE_MAX_DIMENSIONS - 1);
    asked->made = insitu_typed_coordinate(pipeline, (uint32_t)asked->number);
}

insitu_expr insitu_expr_variable(insitu_builder *builder, uint32_t dimension)
{
    return express(&(request){builder, serve_variable, .number = dimension});
}

static void serve_name(request *asked, insitu_pipeline *pipeline)
{
    char *name = insitu_arena_print(&pipeline->graph.arena, "%.200s",
                                    (const char *)required(pipeline, asked->port.name, "name"));
    char *size = strchr(name, '.');
    if (size)
        *size++ = '\0';
    asked->made = insitu_typed_name(pipeline, name, size);
}

insitu_expr insitu_expr_name(insitu_builder *builder, const char *name)
{
    return express(&(request){builder, serve_name, {name}});
}

static void serve_window(request *asked, insitu_pipeline *pipeline)
{
    (void)pipeline;
    asked->made = insitu_typed_window(resolve(asked->builder, asked->operands[0]),
                                      resolve(asked->builder, asked->operands[1]));
}

insitu_expr insitu_expr_window(insitu_builder *builder, insitu_expr first, insitu_expr last)
{
    return express(&(request){builder, serve_window, .operands = {first, last}});
}

static void serve_apply(request *asked, insitu_pipeline *pipeline)
{
    asked->made = insitu_typed_apply(pipeline, required(pipeline, asked->port.name, "name"),
                                     resolve_list(asked, pipeline), asked->count);
}

insitu_expr insitu_expr_apply(insitu_builder *builder, const char *name,
                              const insitu_expr *operands, size_t count)
{
    return express(&(request){builder, serve_apply, {name}, operands, count});
}

static void serve_type(request *asked, insitu_pipeline *pipeline)
{
    (void)pipeline;
    asked->number = insitu_typed_settle(resolve(asked->builder, asked->operands[0]))->type;
}

insitu_status insitu_expr_type(insitu_builder *builder, insitu_expr expression, insitu_type *type)
{
    INSITU_REQUIRE(type);
    request asked = {builder, serve_type, .operands = {expression}};
    INSITU_TRY(declare(&asked));
    if (asked.number == INSITU_IR_BOOL)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "the expression is a comparison, not a number");
    *type = (insitu_type)asked.number;
    return INSITU_OK;
}
