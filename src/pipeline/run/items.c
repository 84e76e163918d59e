#include "pipeline/run/items.h"

#include "runtime/error.h"
#include "runtime/view.h"

#include <stdlib.h>

static const char inputs_name[] = "pipeline's inputs";
static const char outputs_name[] = "pipeline's outputs";

/* Walks the inputs or the outputs, view by view. */
typedef struct cursor {
    const insitu_view *views;
    const insitu_batch *batch;
    const char *name;
    uint32_t first_slot;
    size_t view;
    size_t layout; /* that view's first in the batch */
} cursor;

static insitu_status take_view(cursor *from, insitu_stack *stack, const insitu_layout **layouts)
{
    INSITU_TRY(insitu_stack_read(stack, insitu_struct_at(from->views, from->view)));
    if (stack->layout.plane_count != 1)
        return INSITU_FAIL(
            INSITU_E_UNSUPPORTED,
            "%s: view %zu: its chroma lies apart; give each plane as a view of its own", from->name,
            from->view);
    *layouts = &from->batch->items[from->layout];
    from->view++;
    from->layout += (size_t)stack->count;
    return INSITU_OK;
}

static insitu_status add_group(insitu_pipe_items *items, cursor *sides, bool stacks, size_t group)
{
    int64_t count = 1;
    for (uint32_t port = 0; port < items->array_count; port++) {
        cursor *from = &sides[port >= items->input_count];
        insitu_stack stack;
        const insitu_layout *layouts;
        INSITU_TRY(take_view(from, &stack, &layouts));
        if (!stacks && port == 0)
            count = stack.count;
        if (!stacks && stack.count != count)
            return INSITU_FAIL(INSITU_E_ARGUMENT,
                               "pipeline: the views of group %zu stack %" PRId64 " and %" PRId64
                               " items, expected the same number",
                               group, count, stack.count);
        for (int64_t i = 0; i < count; i++) {
            const insitu_layout *layout = &layouts[i];
            const insitu_plane *plane = layout->plane;
            const size_t at = (items->count + (size_t)i) * items->array_count + port;
            items->arrays[at] = (insitu_pipe_array){
                {layout->width, layout->height, layout->channels, stacks ? stack.count : 1},
                {plane->x_stride, plane->y_stride, plane->channel_stride,
                 stacks ? stack.item_stride : 0},
                layout->type};
            items->origins[at] =
                (insitu_pipe_origin){plane->offset, from->first_slot + (uint32_t)plane->slot};
        }
    }
    items->count += (uint32_t)count;
    return INSITU_OK;
}

/* Whether an array covers a run of bytes with no gaps, and which run of its buffer that is. */
static bool find_run(const insitu_pipe_views *views, size_t at, insitu_range *run)
{
    const insitu_pipe_array *array = &views->items.arrays[at];
    const insitu_pipe_origin *origin = &views->items.origins[at];
    const uint32_t inputs = views->inputs.slot_count;
    *run = origin->slot < inputs ? views->inputs.slots[origin->slot].range
                                 : views->outputs.slots[origin->slot - inputs].range;
    run->offset += (uint64_t)origin->offset;
    uint64_t samples = run->size = insitu_type_size(array->type);
    for (size_t i = 0; i < 4; i++) {
        if (array->extent[i] == 0 || __builtin_mul_overflow(samples, array->extent[i], &samples))
            return false;
        const int64_t reach = (array->extent[i] - 1) * array->stride[i];
        run->offset += (uint64_t)(reach < 0 ? reach : 0);
        run->size += (uint64_t)llabs(reach);
    }
    return samples == run->size;
}

/* Views with gaps can interleave in ways that are costly to tell from overlap, and are trusted. */
static insitu_status check_output(const insitu_pipe_views *views, size_t item, uint32_t port)
{
    const insitu_pipe_items *items = &views->items;
    const size_t first = item * items->array_count;
    const insitu_pipe_array *array = &items->arrays[first + port];
    for (size_t i = 0; i < 4; i++)
        if (array->extent[i] > 1 && array->stride[i] == 0 && array->extent[0] != 0 &&
            array->extent[1] != 0)
            return INSITU_FAIL(INSITU_E_ARGUMENT,
                               "pipeline: item %zu: output %u repeats its samples", item,
                               port - items->input_count);
    insitu_range own, other;
    const bool solid = find_run(views, first + port, &own);
    for (uint32_t before = 0; solid && before < port; before++) {
        const bool is_input = before < items->input_count;
        if (find_run(views, first + before, &other) && own.buffer == other.buffer &&
            own.offset < other.offset + other.size && other.offset < own.offset + own.size)
            return INSITU_FAIL(INSITU_E_ARGUMENT, "pipeline: item %zu: output %u overlaps %s %u",
                               item, port - items->input_count, is_input ? "input" : "output",
                               is_input ? before : before - items->input_count);
    }
    return INSITU_OK;
}

insitu_status insitu_pipe_views_init(insitu_pipe_views *views, const insitu_pipeline *pipeline,
                                     const insitu_view *inputs, const insitu_view *outputs,
                                     size_t count)
{
    *views = (insitu_pipe_views){0};
    if (count > INSITU_MAX_BATCH)
        return INSITU_FAIL(INSITU_E_LIMIT, "pipeline: count is %zu, past the limit of %d items",
                           count, INSITU_MAX_BATCH);
    insitu_pipe_items *items = &views->items;
    const size_t output_count = insitu_pipeline_port_count(pipeline, INSITU_PORT_OUTPUT);
    items->input_count = (uint32_t)insitu_pipeline_port_count(pipeline, INSITU_PORT_INPUT);
    items->array_count = items->input_count + (uint32_t)output_count;
    if (items->input_count > 0)
        INSITU_TRY(
            insitu_batch_init(&views->inputs, inputs_name, inputs, count * items->input_count));
    INSITU_TRY(insitu_batch_init(&views->outputs, outputs_name, outputs, count * output_count));

    /* A group's first view decides its number of items, before the others are compared. */
    const size_t most = (items->input_count > 0 ? views->inputs.count : views->outputs.count);
    items->arrays = calloc(most, items->array_count * sizeof *items->arrays);
    items->origins = calloc(most, items->array_count * sizeof *items->origins);
    if (!items->arrays || !items->origins)
        return INSITU_OUT_OF_MEMORY();
    cursor sides[] = {{inputs, &views->inputs, inputs_name, 0},
                      {outputs, &views->outputs, outputs_name, views->inputs.slot_count}};
    for (size_t group = 0; group < count; group++)
        INSITU_TRY(add_group(items, sides, insitu_pipe_stacks(pipeline), group));
    for (size_t item = 0; item < items->count; item++)
        for (uint32_t port = items->input_count; port < items->array_count; port++)
            INSITU_TRY(check_output(views, item, port));
    return INSITU_OK;
}

void insitu_pipe_views_free(insitu_pipe_views *views)
{
    insitu_batch_free(&views->inputs);
    insitu_batch_free(&views->outputs);
    free(views->items.arrays);
    free(views->items.origins);
}
