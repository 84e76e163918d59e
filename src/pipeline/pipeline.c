/* A pipeline's ports and parameters, and the views that go with them. */
#include "pipeline/language/model.h"
#include "pipeline/views.h"
#include "runtime/view.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const insitu_pipe_size_names[4] = {"width", "height", "channels", "count"};

insitu_pipeline *insitu_pipeline_retain(const insitu_pipeline *pipeline)
{
    insitu_pipeline *kept = (insitu_pipeline *)pipeline;
    atomic_fetch_add(&kept->references, 1);
    return kept;
}

void insitu_pipeline_destroy(insitu_pipeline *pipeline)
{
    if (!pipeline || atomic_fetch_sub(&pipeline->references, 1) > 1)
        return;
    insitu_arena_free(&pipeline->graph.arena);
    free(pipeline);
}

const uint8_t *insitu_pipeline_digest(const insitu_pipeline *pipeline)
{
    return pipeline->digest;
}

int insitu_pipeline_find_function(const insitu_pipeline *pipeline, const char *name)
{
    for (size_t i = 0; i < pipeline->functions.count; i++)
        if (!strcmp(pipeline->functions.items[i].name, name))
            return (int)i;
    return -1;
}

int insitu_pipeline_find_port(const insitu_port *ports, uint32_t count, const char *name)
{
    for (uint32_t i = 0; i < count; i++)
        if (!strcmp(ports[i].name, name))
            return (int)i;
    return -1;
}

size_t insitu_pipeline_port_count(const insitu_pipeline *pipeline, insitu_port_kind kind)
{
    if (!pipeline)
        return 0;
    return kind == INSITU_PORT_INPUT    ? pipeline->input_count
           : kind == INSITU_PORT_OUTPUT ? pipeline->output_count
           : kind == INSITU_PORT_PARAM  ? pipeline->param_count
                                        : 0;
}

insitu_status insitu_pipeline_port(const insitu_pipeline *pipeline, insitu_port_kind kind,
                                   size_t index, insitu_port_info *info)
{
    INSITU_REQUIRE(pipeline);
    INSITU_REQUIRE(info);
    size_t count = insitu_pipeline_port_count(pipeline, kind);
    if (index >= count)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "%s: index is %zu, but there are %zu such ports",
                           __func__, index, count);
    const insitu_port *port = kind == INSITU_PORT_INPUT    ? &pipeline->inputs[index]
                              : kind == INSITU_PORT_OUTPUT ? &pipeline->outputs[index]
                                                           : &pipeline->params[index];
    insitu_port_info ours = {sizeof ours, port->type,  port->name, port->dimensions,
                             0,           port->value, port->min,  port->max};
    return INSITU_WRITE_STRUCT(insitu_port_info, info, &ours);
}

insitu_status insitu_port_check_value(const insitu_port *port, double value)
{
    /* As f32, so that 0.1 is within a range that was written as 0.1. */
    bool real = port->type >= INSITU_F16;
    bool within = real ? (float)value >= (float)port->min && (float)value <= (float)port->max
                       : value >= port->min && value <= port->max && value == floor(value);
    if (within)
        return INSITU_OK;
    return INSITU_FAIL(INSITU_E_ARGUMENT, "%s is %.*g, expected %s in %.*g..%.*g", port->name,
                       real ? 7 : 12, value, real ? "a number" : "a whole number", real ? 7 : 12,
                       port->min, real ? 7 : 12, port->max);
}

static insitu_status set_value(insitu_pipe_settings *settings, const insitu_pipeline *pipeline,
                               const insitu_pipeline_value *given)
{
    int index = given->name ? insitu_pipeline_find_port(pipeline->params, pipeline->param_count,
                                                        given->name)
                            : -1;
    if (index < 0)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "there is no parameter '%.80s'",
                           given->name ? given->name : "NULL");
    INSITU_TRY(insitu_port_check_value(&pipeline->params[index], given->value));
    settings->values[index] = (uint32_t)insitu_port_value(&pipeline->params[index], given->value);
    return INSITU_OK;
}

insitu_status insitu_pipe_settings_init(insitu_pipe_settings *settings,
                                        const insitu_pipeline *pipeline,
                                        const insitu_pipeline_params *params)
{
    insitu_pipeline_params given;
    INSITU_TRY(INSITU_READ_STRUCT(insitu_pipeline_params, &given, params));
    if (given.schedule > INSITU_SCHEDULE_AUTO)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "pipeline: schedule is %" PRIu32 ", expected 0 or 1",
                           given.schedule);
    if (given.value_count && !given.values)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "pipeline: values is NULL, but value_count is not 0");
    *settings = (insitu_pipe_settings){given.schedule};
    for (uint32_t i = 0; i < pipeline->param_count; i++)
        settings->values[i] =
            (uint32_t)insitu_port_value(&pipeline->params[i], pipeline->params[i].value);
    for (uint64_t i = 0; i < given.value_count; i++)
        if (set_value(settings, pipeline, &given.values[i]) != INSITU_OK)
            return INSITU_FAIL(INSITU_E_ARGUMENT, "pipeline: %s", insitu_error_message());
    return INSITU_OK;
}

bool insitu_pipe_stacks(const insitu_pipeline *pipeline)
{
    bool stacks = false;
    for (uint32_t i = 0; i < INSITU_PIPELINE_MAX_PORTS; i++)
        stacks |= pipeline->inputs[i].dimensions == 4 || pipeline->outputs[i].dimensions == 4;
    return stacks;
}

void insitu_pipe_spread(const insitu_pipeline *pipeline, const insitu_pipe_array *item,
                        insitu_pipe_array spread[INSITU_PIPE_MAX_ARRAYS])
{
    memcpy(spread, item, pipeline->input_count * sizeof *item);
    memcpy(spread + INSITU_FIRST_OUTPUT, item + pipeline->input_count,
           pipeline->output_count * sizeof *item);
}

insitu_status insitu_pipe_read_shapes(const insitu_pipeline *pipeline, const insitu_view *views,
                                      size_t first, uint32_t count, insitu_pipe_array *arrays,
                                      int64_t *stacked)
{
    for (uint32_t i = 0; i < count; i++) {
        insitu_stack stack;
        insitu_status status = insitu_stack_read(&stack, insitu_struct_at(views, first + i));
        if (status != INSITU_OK)
            return INSITU_FAIL(status, "pipeline: view %zu: %s", first + i, insitu_error_message());
        const insitu_layout *layout = &stack.layout;
        const insitu_plane *plane = layout->plane;
        bool stacks = insitu_pipe_stacks(pipeline);
        uint64_t address = (uint64_t)plane->offset | 16;
        arrays[i] = (insitu_pipe_array){
            {layout->width, layout->height, layout->channels, stacks ? stack.count : 1},
            {plane->x_stride, plane->y_stride, plane->channel_stride, stack.item_stride},
            layout->type,
            (uint32_t)(address & -address)};
        if (i == 0)
            *stacked = stack.count;
    }
    return INSITU_OK;
}

/* `sizes` holds the script's values. */
static insitu_status shape_output(const insitu_pipeline *pipeline, const insitu_port *port,
                                  const insitu_pipe_array *inputs, const int64_t *sizes,
                                  int64_t stacked, void *theirs)
{
    insitu_view view;
    INSITU_TRY(INSITU_READ_STRUCT(insitu_view, &view, theirs));
    int64_t *extents[4] = {&view.width, &view.height, &view.channels, &view.count};
    view.type = port->type;
    for (uint32_t d = 0; d < 4; d++) {
        if (*extents[d])
            continue;
        if (d >= port->dimensions)
            *extents[d] = d == 3 && !insitu_pipe_stacks(pipeline) ? stacked : 1;
        else if (!port->sized && pipeline->input_count == 0)
            return INSITU_FAIL(INSITU_E_ARGUMENT, "pipeline: %s declares no size, so give its %s",
                               port->name, insitu_pipe_size_names[d]);
        else
            *extents[d] = port->sized ? sizes[port->sizes[d]] : inputs->extent[d];
        if (*extents[d] < 1 || *extents[d] > INSITU_PIPELINE_MAX_COORDINATE)
            return INSITU_FAIL(*extents[d] < 1 ? INSITU_E_ARGUMENT : INSITU_E_LIMIT,
                               "pipeline: the %s of %s comes to %" PRId64 ", expected 1..%d",
                               insitu_pipe_size_names[d], port->name, *extents[d],
                               INSITU_PIPELINE_MAX_COORDINATE);
    }
    return INSITU_WRITE_STRUCT(insitu_view, theirs, &view);
}

insitu_status insitu_pipeline_output_shapes(const insitu_pipeline *pipeline,
                                            const insitu_view *inputs, insitu_view *outputs,
                                            size_t count, const insitu_pipeline_params *params)
{
    INSITU_REQUIRE(pipeline);
    INSITU_REQUIRE(outputs);
    if (pipeline->input_count > 0)
        INSITU_REQUIRE(inputs);
    insitu_pipe_settings settings;
    INSITU_TRY(insitu_pipe_settings_init(&settings, pipeline, params));
    insitu_status status = INSITU_OK;
    for (size_t group = 0; group < count && status == INSITU_OK; group++) {
        insitu_pipe_array arrays[INSITU_PIPELINE_MAX_PORTS] = {0};
        int64_t stacked = 1;
        INSITU_TRY(insitu_pipe_read_shapes(pipeline, inputs, group * pipeline->input_count,
                                           pipeline->input_count, arrays, &stacked));
        for (uint32_t i = 0; i < pipeline->input_count; i++)
            INSITU_TRY(insitu_pipe_check_array(&pipeline->inputs[i], &arrays[i]));
        int64_t *sizes = insitu_script_run(&pipeline->sizes, &settings, arrays);
        if (!sizes)
            return INSITU_OUT_OF_MEMORY();
        for (uint32_t i = 0; i < pipeline->output_count && status == INSITU_OK; i++)
            status =
                shape_output(pipeline, &pipeline->outputs[i], arrays, sizes, stacked,
                             (void *)insitu_struct_at(outputs, group * pipeline->output_count + i));
        free(sizes);
    }
    return status;
}
