/* Runs the steps of lowering in order. */
#include "pipeline/lower/storage.h"

#include <insitu/operation.h>

#include <stdlib.h>
#include <string.h>

void insitu_lower_check(insitu_lowering *lowering, insitu_check check, const expr values[4])
{
    for (int i = 0; i < 4; i++)
        check.values[i] = insitu_script_add(&lowering->script,
                                            values[i] ? values[i] : integer(&lowering->graph, 1));
    INSITU_PUSH(&lowering->graph.arena, lowering->checks) = check;
}

void insitu_lower_note(insitu_lowering *lowering, const char *before, expr value, const char *after)
{
    insitu_note note = {lowering->indent, before,
                        value ? insitu_script_add(&lowering->script, value) : INSITU_IR_NONE,
                        after};
    INSITU_PUSH(&lowering->graph.arena, lowering->notes) = note;
}

static const insitu_schedule *automatic_schedule(insitu_lowering *lowering)
{
    insitu_arena *arena = &lowering->graph.arena;
    const char *text = lowering->automatic_text = insitu_lower_choose(lowering);
    insitu_schedule *schedule = INSITU_NEW(arena, insitu_schedule, 1);
    insitu_lexer lexer;
    schedule->gpu = lowering->target.gpu;
    insitu_lexer_start(&lexer, arena, text, strlen(text));
    while (lexer.token.kind != INSITU_TOKEN_END)
        insitu_schedule_read(&lexer, lowering->pipeline, schedule);
    insitu_schedule_check(&lexer, lowering->pipeline, schedule);
    return schedule;
}

static void finish_program(insitu_lowering *lowering)
{
    for (size_t i = 0; i < lowering->kernels.count; i++) {
        insitu_ir_kernel *kernel = &lowering->kernels.items[i];
        uint8_t *access = INSITU_NEW(&lowering->graph.arena, uint8_t, lowering->buffers.count);
        for (const insitu_ir *at = kernel->code; at < kernel->code + kernel->length; at++)
            if (at->op == INSITU_IR_LOAD || at->op == INSITU_IR_STORE)
                access[at->buffer] |= at->op == INSITU_IR_LOAD ? INSITU_READ : INSITU_WRITE;
        kernel->access = access;
    }
    lowering->program = (insitu_program){
        lowering->kernels.items, lowering->buffers.items, (uint32_t)lowering->kernels.count,
        (uint32_t)lowering->buffers.count, (uint32_t)lowering->words.count};
}

static bool is_automatic(const insitu_lowering *lowering)
{
    return lowering->variant.automatic ||
           !lowering->pipeline->schedules[lowering->target.gpu != 0].given;
}

static void lower(void *context)
{
    insitu_lowering *lowering = context;
    uint32_t count = (uint32_t)lowering->pipeline->functions.count;
    lowering->functions = INSITU_NEW(&lowering->graph.arena, insitu_lowered_function, count);
    for (unsigned d = 0; d < INSITU_PIPELINE_MAX_DIMENSIONS; d++)
        lowering->coordinates[d] =
            insitu_pipe_variable(&lowering->graph, INSITU_SLOT_COORDINATE + d,
                                 -INSITU_PIPELINE_MAX_COORDINATE, INSITU_PIPELINE_MAX_COORDINATE);
    lowering->schedule = is_automatic(lowering)
                             ? automatic_schedule(lowering)
                             : &lowering->pipeline->schedules[lowering->target.gpu != 0];
    insitu_stage *const *stages = lowering->schedule->stages;
    for (uint32_t i = 0; i < count; i++)
        lowering->functions[i].stored = stages[i]->compute.kind != INSITU_LEVEL_DEFAULT;
    insitu_lower_bodies(lowering, true);
    insitu_lower_regions(lowering, true);
    insitu_storage_describe_ports(lowering);
    for (uint32_t i = 0; i < count; i++)
        if (stages[i]->compute.kind == INSITU_LEVEL_ROOT && lowering->functions[i].region.needed)
            insitu_lower_kernel(lowering, i);
    finish_program(lowering);
}

insitu_status insitu_pipe_lower(const insitu_pipeline *pipeline, const insitu_pipe_target *target,
                                const insitu_pipe_variant *variant, insitu_program **program)
{
    *program = NULL;
    for (bool cautious = false;; cautious = true) {
        insitu_lowering *lowering = calloc(1, sizeof *lowering);
        if (!lowering)
            return INSITU_OUT_OF_MEMORY();
        lowering->pipeline = insitu_pipeline_retain(pipeline);
        lowering->target = *target;
        lowering->variant = *variant;
        lowering->cautious = cautious;
        insitu_status status = insitu_arena_run(&lowering->graph.arena, lower, lowering);
        if (status == INSITU_OK) {
            *program = &lowering->program;
            return INSITU_OK;
        }
        bool again = !cautious && is_automatic(lowering) && status != INSITU_E_MEMORY;
        insitu_program_free(&lowering->program);
        if (!again)
            return INSITU_FAIL(status, "pipeline: %s", insitu_error_message());
    }
}

void insitu_program_free(insitu_program *program)
{
    insitu_lowering *lowering = (insitu_lowering *)program;
    if (!lowering)
        return;
    insitu_arena_free(&lowering->graph.arena);
    insitu_pipeline_destroy(lowering->pipeline);
    free(lowering);
}

const char *insitu_program_kernel_name(const insitu_program *program, uint32_t kernel)
{
    const insitu_lowering *lowering = (const insitu_lowering *)program;
    return insitu_source_of(lowering, lowering->host_kernels.items[kernel].function)->name;
}
