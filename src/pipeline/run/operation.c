/* The public calls that run a pipeline. */
#include "pipeline/run/plan.h"
#include "runtime/call.h"
#include "runtime/sequence.h"

#include <stdlib.h>
#include <string.h>

static const char operation_name[] = "pipeline";

typedef struct request {
    const insitu_pipeline *pipeline;
    insitu_pipe_views views;
    insitu_pipe_settings settings;
} request;

static void destroy_plan(void *user)
{
    insitu_pipe_plan *plan = user;
    for (size_t i = 0; i < plan->parts.count; i++) {
        insitu_pipe_part *part = &plan->parts.items[i];
        insitu_kept_release(&part->compiled->kept);
        insitu_pipe_tables_free(&part->tables);
        free(part->members.items);
    }
    free(plan->parts.items);
    free(plan->items.arrays);
    free(plan->items.origins);
    free(plan);
}

/* An empty inner operation holds the plan for as long as the steps last. */
static insitu_status record(void *context, insitu_sequence *sequence)
{
    request *asked = context;
    insitu_pipe_plan *plan = calloc(1, sizeof *plan);
    if (!plan)
        return INSITU_OUT_OF_MEMORY();
    INSITU_TRY(
        insitu_record_operation(sequence, INSITU_OPERATION(.user = plan, .destroy = destroy_plan)));
    return insitu_pipe_record(plan, sequence, asked->pipeline, &asked->views, &asked->settings);
}

static void add_batch(insitu_call *call, const insitu_batch *batch)
{
    insitu_call_add_batch(call, batch);
    for (uint32_t i = 0; call->target.device && i < batch->slot_count; i++) {
        const uint8_t misalignment =
            (uintptr_t)insitu_range_address(batch->slots[i].range, call->target.device) % 16;
        insitu_call_add_key(call, &misalignment, sizeof misalignment);
    }
}

static insitu_status dispatch(request *asked, insitu_target target)
{
    const insitu_pipe_items *items = &asked->views.items;
    insitu_call call;
    insitu_call_begin(&call, operation_name, target);
    insitu_call_add_key(&call, insitu_pipeline_digest(asked->pipeline),
                        INSITU_PIPELINE_DIGEST_SIZE);
    insitu_call_add_key(&call, &asked->settings, sizeof asked->settings);
    add_batch(&call, &asked->views.inputs);
    add_batch(&call, &asked->views.outputs);
    if (insitu_pipe_stacks(asked->pipeline))
        insitu_call_add_key(&call, items->arrays,
                            (size_t)items->count * items->array_count * sizeof *items->arrays);
    return insitu_call_finish(&call, record, asked);
}

static insitu_status apply(insitu_target target, const insitu_pipeline *pipeline,
                           const insitu_view *inputs, const insitu_view *outputs, size_t count,
                           const insitu_pipeline_params *params)
{
    request asked = {pipeline};
    INSITU_TRY(insitu_pipe_settings_init(&asked.settings, pipeline, params));
    insitu_status status = insitu_pipe_views_init(&asked.views, pipeline, inputs, outputs, count);
    if (status == INSITU_OK)
        status = dispatch(&asked, target);
    insitu_pipe_views_free(&asked.views);
    return status;
}

insitu_status insitu_record_pipeline(insitu_sequence *sequence, const insitu_pipeline *pipeline,
                                     const insitu_view *inputs, const insitu_view *outputs,
                                     size_t count, const insitu_pipeline_params *params)
{
    INSITU_REQUIRE(sequence);
    INSITU_REQUIRE(pipeline);
    return apply(insitu_target_record(sequence), pipeline, inputs, outputs, count, params);
}

insitu_status insitu_run_pipeline(insitu_device *device, const insitu_pipeline *pipeline,
                                  const insitu_view *inputs, const insitu_view *outputs,
                                  size_t count, const insitu_pipeline_params *params,
                                  insitu_stream stream)
{
    INSITU_REQUIRE(device);
    INSITU_REQUIRE(pipeline);
    return apply(insitu_target_run(device, stream), pipeline, inputs, outputs, count, params);
}

insitu_status insitu_submit_pipeline(insitu_device *device, const insitu_pipeline *pipeline,
                                     const insitu_view *inputs, const insitu_view *outputs,
                                     size_t count, const insitu_pipeline_params *params,
                                     insitu_stream stream, insitu_sequence **pending)
{
    insitu_target target = insitu_target_submit(device, stream, pending);
    INSITU_REQUIRE(device);
    INSITU_REQUIRE(pipeline);
    return apply(target, pipeline, inputs, outputs, count, params);
}

static insitu_status find_plan(const insitu_sequence *sequence, size_t operation,
                               insitu_pipe_plan **plan)
{
    if (operation >= sequence->operations.count)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "operation is %zu, and the sequence has %zu",
                           operation, sequence->operations.count);
    const insitu_body *body = &sequence->operations.items[operation].body;
    for (size_t i = 0; i < body->nested.count; i++) {
        *plan = body->nested.items[i].user;
        if (body->nested.items[i].destroy == destroy_plan)
            return INSITU_OK;
    }
    return INSITU_FAIL(INSITU_E_ARGUMENT, "operation %zu is not a pipeline", operation);
}

insitu_status insitu_sequence_pipeline_report(const insitu_sequence *sequence, size_t operation,
                                              insitu_pipeline_report *report)
{
    INSITU_REQUIRE(sequence);
    INSITU_REQUIRE(report);
    insitu_pipe_plan *plan;
    INSITU_TRY(find_plan(sequence, operation, &plan));
    return INSITU_WRITE_STRUCT(insitu_pipeline_report, report, &plan->report);
}

static bool fits_recording(const insitu_pipe_part *part, const insitu_pipe_tables *wanted)
{
    const insitu_program *program = part->compiled->program;
    const insitu_pipe_tables *recorded = &part->tables;
    bool fits = wanted->size <= recorded->size && wanted->worker_size <= recorded->worker_size;
    for (uint32_t i = 0; i < program->kernel_count; i++)
        fits = fits && (!part->compiled->kernels[i] || wanted->groups[i] == recorded->groups[i]);
    for (uint32_t i = 0; i < program->buffer_count; i++)
        fits = fits && wanted->sizes[i] <= recorded->sizes[i];
    return fits && (!part->compiled->key.alone || memcmp(wanted->contents, recorded->contents,
                                                         insitu_pipe_words_offset(program)) == 0);
}

static insitu_status install(insitu_sequence *sequence, size_t operation,
                             const insitu_pipe_part *part, const insitu_pipe_tables *tables)
{
    const insitu_pipe_compiled *compiled = part->compiled;
    const insitu_range table = {part->table.buffer, part->table.offset, tables->size};
    INSITU_TRY(insitu_sequence_update_table(sequence, table, tables->contents));
    size_t launch = part->first_launch;
    for (uint32_t i = 0; i < compiled->program->kernel_count; i++) {
        if (!compiled->kernels[i] || tables->groups[i] == 0)
            continue;
        insitu_pipe_direct direct;
        uint32_t words[INSITU_PIPE_DIRECT_WORDS];
        if (insitu_pipe_is_direct(compiled, i, &direct)) {
            insitu_pipe_direct_constants(&direct, compiled->program, tables->contents, words);
            INSITU_TRY(
                insitu_sequence_set_constants(sequence, operation, launch, words, sizeof words));
        }
        launch++;
    }
    return INSITU_OK;
}

static insitu_status replan(const insitu_pipe_plan *plan, const insitu_pipe_part *part,
                            const insitu_pipeline *pipeline, const insitu_pipe_settings *settings,
                            insitu_pipe_tables *tables)
{
    if (memcmp(part->compiled->key.digest, insitu_pipeline_digest(pipeline),
               INSITU_PIPELINE_DIGEST_SIZE) != 0)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "the operation was recorded with another pipeline");
    INSITU_TRY(insitu_pipe_tables_init(tables, plan, part, settings));
    if (!fits_recording(part, tables))
        return INSITU_FAIL(INSITU_E_STATE, "these values change the regions that the pipeline "
                                           "computes; record it again, which compiles nothing");
    return INSITU_OK;
}

insitu_status insitu_sequence_update_pipeline(insitu_sequence *sequence, size_t operation,
                                              const insitu_pipeline *pipeline,
                                              const insitu_pipeline_params *params)
{
    INSITU_REQUIRE(sequence);
    INSITU_REQUIRE(pipeline);
    insitu_pipe_plan *plan;
    insitu_pipe_settings settings;
    INSITU_TRY(find_plan(sequence, operation, &plan));
    INSITU_TRY(insitu_pipe_settings_init(&settings, pipeline, params));
    const size_t count = plan->parts.count;
    insitu_pipe_tables *tables = calloc(count, sizeof *tables);
    if (!tables)
        return INSITU_OUT_OF_MEMORY();
    insitu_status status = INSITU_OK;
    for (size_t i = 0; i < count && status == INSITU_OK; i++)
        status = replan(plan, &plan->parts.items[i], pipeline, &settings, &tables[i]);
    for (size_t i = 0; i < count; i++) {

        if (status == INSITU_OK)
            status = install(sequence, operation, &plan->parts.items[i], &tables[i]);
        insitu_pipe_tables_free(&tables[i]);
    }
    free(tables);
    return status;
}
