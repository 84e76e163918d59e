#include "pipeline/language/declare.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

insitu_pipeline *insitu_pipeline_create(void)
{
    insitu_pipeline *pipeline = calloc(1, sizeof *pipeline);
    if (pipeline) {
        atomic_init(&pipeline->references, 1);
        pipeline->schedules[INSITU_SCHEDULE_FOR_GPU].gpu = true;
    }
    return pipeline;
}

static const char *copy_name(insitu_arena *arena, const char *name)
{
    if (!name || !insitu_pipe_is_name(name))
        INSITU_MISTAKE(arena,
                       "'%.80s' is not a name: use up to %d letters, digits and underscores, and "
                       "start with no digit",
                       name ? name : "NULL", INSITU_PIPELINE_MAX_NAME);
    return insitu_arena_print(arena, "%s", name);
}

/* An output and its function share a name, so the callers see to those. */
static const char *new_name(insitu_pipeline *pipeline, const char *name, bool taken)
{
    insitu_arena *arena = &pipeline->graph.arena;
    name = copy_name(arena, name);
    if (insitu_typed_is_builtin(name))
        INSITU_MISTAKE(arena, "'%s' is built in; choose another name", name);
    if (taken || insitu_pipeline_find_port(pipeline->inputs, pipeline->input_count, name) >= 0 ||
        insitu_pipeline_find_port(pipeline->params, pipeline->param_count, name) >= 0)
        INSITU_MISTAKE(arena, "'%s' is already defined", name);
    return name;
}

static bool is_output(const insitu_pipeline *pipeline, const char *name)
{
    return name && insitu_pipeline_find_port(pipeline->outputs, pipeline->output_count, name) >= 0;
}

static bool is_function(const insitu_pipeline *pipeline, const char *name)
{
    return name && insitu_pipeline_find_function(pipeline, name) >= 0;
}

static const char *unique_name(insitu_pipeline *pipeline, const char *name)
{
    return new_name(pipeline, name, is_output(pipeline, name) || is_function(pipeline, name));
}

void insitu_declare_check_name(insitu_pipeline *pipeline, const char *name)
{
    unique_name(pipeline, name);
}

static void check_room(insitu_arena *arena, size_t count, int limit, const char *things)
{
    if (count >= (size_t)limit)
        INSITU_STOP(arena, INSITU_E_LIMIT, "a pipeline can have at most %d %s", limit, things);
}

static void check_dimensions(insitu_arena *arena, const char *name, uint32_t dimensions)
{
    if (dimensions < 1 || dimensions > INSITU_PIPELINE_MAX_DIMENSIONS)
        INSITU_MISTAKE(arena, "%s has %" PRIu32 " dimensions, expected 1..%d", name, dimensions,
                       INSITU_PIPELINE_MAX_DIMENSIONS);
}

static void set_whole_range(insitu_arena *arena, insitu_port *port)
{
    if ((unsigned)port->type > INSITU_F32)
        INSITU_MISTAKE(arena, "%s has the unknown type %u", port->name, (unsigned)port->type);
    insitu_ir_type type = insitu_value_type(port->type);
    port->min = type == INSITU_IR_F32 ? -FLT_MAX : (double)insitu_ir_least(type);
    port->max = type == INSITU_IR_F32 ? FLT_MAX : (double)insitu_ir_most(type);
}

static void check_value(insitu_arena *arena, const insitu_port *port, double value)
{
    insitu_status status = insitu_port_check_value(port, value);
    if (status != INSITU_OK)
        insitu_arena_escape(arena, status);
}

void insitu_declare_input(insitu_pipeline *pipeline, insitu_port port)
{
    insitu_arena *arena = &pipeline->graph.arena;
    port.name = unique_name(pipeline, port.name);
    check_room(arena, pipeline->input_count, INSITU_PIPELINE_MAX_PORTS, "inputs");
    check_dimensions(arena, port.name, port.dimensions);
    set_whole_range(arena, &port);
    if ((unsigned)port.edge > INSITU_EDGE_CONSTANT)
        INSITU_MISTAKE(arena, "%s has the unknown edge %u", port.name, (unsigned)port.edge);
    if (port.edge != INSITU_EDGE_CONSTANT)
        port.value = 0;
    check_value(arena, &port, port.value);
    pipeline->inputs[pipeline->input_count++] = port;
}

void insitu_declare_param(insitu_pipeline *pipeline, insitu_port port, const double *range)
{
    insitu_arena *arena = &pipeline->graph.arena;
    port.name = unique_name(pipeline, port.name);
    check_room(arena, pipeline->param_count, INSITU_PIPELINE_MAX_PARAMS, "parameters");
    set_whole_range(arena, &port);
    if (port.type == INSITU_F16 || port.type == INSITU_BF16)
        INSITU_MISTAKE(arena, "only inputs and outputs can be %s; make %s an f32",
                       insitu_ir_type_name(port.type), port.name);
    if (range) {
        check_value(arena, &port, range[0]);
        port.min = range[0];
        check_value(arena, &port, range[1]);
        port.max = range[1];
    }
    check_value(arena, &port, port.value);
    pipeline->params[pipeline->param_count++] = port;
}

static void match_output(insitu_pipeline *pipeline, const char *name)
{
    int index = insitu_pipeline_find_port(pipeline->outputs, pipeline->output_count, name);
    int found = insitu_pipeline_find_function(pipeline, name);
    if (index < 0 || found < 0)
        return;
    insitu_port *port = &pipeline->outputs[index];
    insitu_function *function = &pipeline->functions.items[found];
    if (function->dimensions != port->dimensions)
        INSITU_MISTAKE(&pipeline->graph.arena,
                       "%s has %" PRIu32 " dimensions as a function, but %" PRIu32 " as an output",
                       name, function->dimensions, port->dimensions);
    if (function->body->type != insitu_value_type(port->type))
        INSITU_MISTAKE(&pipeline->graph.arena,
                       "%s gives %s, but the output is %s; cast it with %s()", name,
                       insitu_ir_type_name(function->body->type), insitu_ir_type_name(port->type),
                       insitu_ir_type_name(insitu_value_type(port->type)));
    function->output = index;
    port->function = (uint32_t)found;
}

static void refuse_output_size(void *context, expr node)
{
    if (node->op == INSITU_OP_EXTENT && node->k / 4 >= INSITU_FIRST_OUTPUT)
        INSITU_MISTAKE(context, "an output's size cannot depend on another output's");
}

void insitu_declare_output(insitu_pipeline *pipeline, insitu_port port, const expr *sizes)
{
    insitu_arena *arena = &pipeline->graph.arena;
    port.name = new_name(pipeline, port.name, is_output(pipeline, port.name));
    check_room(arena, pipeline->output_count, INSITU_PIPELINE_MAX_PORTS, "outputs");
    check_dimensions(arena, port.name, port.dimensions);
    set_whole_range(arena, &port);
    port.sized = sizes != NULL;
    for (uint32_t i = 0; sizes && i < port.dimensions; i++) {
        expr size = insitu_typed_settle(sizes[i]);
        if (!insitu_ir_is_integer(size->type) || size->uses)
            INSITU_MISTAKE(arena,
                           "the %s of %s must be an integer made of numbers, parameters and the "
                           "inputs' sizes",
                           insitu_pipe_size_names[i], port.name);
        insitu_pipe_walk(&(insitu_map){0}, size, refuse_output_size, arena);
        port.sizes[i] = insitu_script_add(&pipeline->sizes, size);
    }
    pipeline->outputs[pipeline->output_count++] = port;
    match_output(pipeline, port.name);
}

static void note_callee(void *context, expr node)
{
    insitu_function *caller = context;
    if (node->op == INSITU_OP_CALL)
        caller->callees[node->k / 64] |= (uint64_t)1 << node->k % 64;
}

void insitu_declare_function(insitu_pipeline *pipeline, const char *name,
                             const char *const *variables, uint32_t dimensions, expr body)
{
    insitu_arena *arena = &pipeline->graph.arena;
    insitu_function function = {new_name(pipeline, name, is_function(pipeline, name)),
                                .dimensions = dimensions, .body = insitu_typed_settle(body),
                                .output = -1};
    check_room(arena, pipeline->functions.count, INSITU_PIPELINE_MAX_FUNCTIONS, "functions");
    check_dimensions(arena, name, dimensions);
    for (uint32_t i = 0; i < dimensions; i++) {
        function.variables[i] = copy_name(arena, variables[i]);
        for (uint32_t j = 0; j < i; j++)
            if (!strcmp(variables[i], variables[j]))
                INSITU_MISTAKE(arena, "%s has two variables named '%s'", name, variables[i]);
    }
    if (body->type == INSITU_IR_BOOL)
        INSITU_MISTAKE(arena, "%s is a comparison, not a number; cast it, or use select", name);
    if ((body->uses & 0xF) >> dimensions)
        INSITU_MISTAKE(arena, "%s uses more variables than the %" PRIu32 " that it has", name,
                       dimensions);
    if (body->uses >> INSITU_SLOT_WINDOW)
        INSITU_MISTAKE(arena, "%s uses a window's variable outside its sum, minimum or maximum",
                       name);
    insitu_pipe_walk(&(insitu_map){0}, function.body, note_callee, &function);
    INSITU_PUSH(arena, pipeline->functions) = function;
    match_output(pipeline, name);
}

static void mark_used(insitu_pipeline *pipeline)
{
    for (size_t i = pipeline->functions.count; i-- > 0;) {
        insitu_function *function = &pipeline->functions.items[i];
        function->used |= function->output >= 0;
        for (uint32_t callee = 0; function->used && callee < i; callee++)
            pipeline->functions.items[callee].used |= insitu_function_calls(function, callee);
    }
}

typedef struct digest {
    uint64_t half[2];
} digest;

static void mix(digest *state, const int64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t a = (state->half[0] ^ (uint64_t)words[i]) * 0x9E3779B97F4A7C15U;
        uint64_t b = (state->half[1] + (a ^ a >> 29)) * 0xD6E8FEB86659FD93U;
        state->half[1] = b ^ b >> 32;
        state->half[0] = (a ^ a >> 31) + state->half[1];
    }
}
#define MIX(state, ...)                                                                            \
    mix(state, (const int64_t[]){__VA_ARGS__}, sizeof((const int64_t[]){__VA_ARGS__}) / 8)

static void mix_name(digest *state, const char *name)
{
    do
        MIX(state, *name);
    while (*name++);
}

static void mix_node(void *state, expr node)
{
    MIX(state, node->id, node->op, node->type, node->k, node->low, node->high);
    for (int i = 0; i < 4; i++)
        MIX(state, node->arg[i] ? (int64_t)node->arg[i]->id : -1);
}

static void mix_ports(digest *state, const insitu_port *ports, uint32_t count)
{
    MIX(state, count);
    for (const insitu_port *port = ports; port < ports + count; port++) {
        mix_name(state, port->name);
        MIX(state, port->type, port->dimensions, port->edge, insitu_port_value(port, port->value));
    }
}

static void mix_stage(digest *state, const insitu_stage *stage)
{
    MIX(state, stage != NULL);
    if (!stage)
        return;
    MIX(state, stage->compute.kind, stage->compute.function, stage->compute.loop, stage->store.kind,
        stage->store.function, stage->store.loop, stage->loop_count);
    for (const insitu_loop *loop = stage->loops; loop < stage->loops + stage->loop_count; loop++)
        MIX(state, loop->kind, loop->dimension, loop->step, loop->extent, loop->lanes,
            loop->limits);
    mix(state, stage->limits, INSITU_PIPE_MAX_LOOPS);
    mix(state, stage->bound_start, 4);
    mix(state, stage->bound_extent, 4);
}

static void set_digest(insitu_pipeline *pipeline)
{
    digest state = {{1, 2}};
    insitu_map seen = {0};
    mix_ports(&state, pipeline->inputs, pipeline->input_count);
    mix_ports(&state, pipeline->outputs, pipeline->output_count);
    mix_ports(&state, pipeline->params, pipeline->param_count);
    MIX(&state, pipeline->schedules[0].given, pipeline->schedules[1].given);
    for (size_t i = 0; i < pipeline->functions.count; i++) {
        const insitu_function *function = &pipeline->functions.items[i];
        mix_name(&state, function->name);
        insitu_pipe_walk(&seen, function->body, mix_node, &state);
        MIX(&state, function->body->id, function->dimensions);
        mix_stage(&state, pipeline->schedules[0].stages[i]);
        mix_stage(&state, pipeline->schedules[1].stages[i]);
    }
    memcpy(pipeline->digest, &state, sizeof pipeline->digest);
}

void insitu_declare_end(insitu_pipeline *pipeline, insitu_lexer *lexer)
{
    insitu_arena *arena = &pipeline->graph.arena;
    if (pipeline->output_count == 0)
        INSITU_MISTAKE(arena, "the pipeline has no output; declare one, such as: output out(x, y, "
                              "c): u8");
    for (uint32_t i = 0; i < pipeline->output_count; i++)
        if (!is_function(pipeline, pipeline->outputs[i].name))
            INSITU_MISTAKE(arena, "the output %s is never defined", pipeline->outputs[i].name);
    mark_used(pipeline);
    for (int i = 0; i < 2; i++)
        if (pipeline->schedules[i].given)
            insitu_schedule_check(lexer, pipeline, &pipeline->schedules[i]);
    set_digest(pipeline);
}
