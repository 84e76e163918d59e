#include "pipeline/lower/bind.h"

#include <math.h>
#include <stdlib.h>

#define FAR ((int64_t)INSITU_PIPELINE_MAX_COORDINATE)

static insitu_status refuse_read(const insitu_lowering *lowering, const insitu_check *check,
                                 const int64_t *value, int64_t extent)
{
    static const char *const axes[] = {"x", "y", "channel", "item"};
    const char *input = lowering->pipeline->inputs[check->detail].name;
    return INSITU_FAIL(
        INSITU_E_ARGUMENT,
        "pipeline: %s can read %s at %s %" PRId64 "..%" PRId64 ", but it has only 0..%" PRId64 "%s",
        insitu_source_of(lowering, check->function)->name, input, axes[check->dimension], value[0],
        value[1], extent - 1,
        check->dimension < 2 ? "; clamp the coordinate, or give the input an edge" : "");
}

static insitu_status run_check(const insitu_lowering *lowering, const insitu_check *check,
                               const int64_t *value, const insitu_pipe_array *arrays)
{
    const insitu_function *function = insitu_source_of(lowering, check->function);
    const char *variable = function->variables[check->dimension];
    switch (check->kind) {
    case INSITU_CHECK_FITS:
        if (llabs(insitu_pipe_apply(check->detail, INSITU_IR_I64, INSITU_IR_I64, value)) <= 2 * FAR)
            return INSITU_OK;
        return INSITU_FAIL(INSITU_E_LIMIT,
                           "pipeline: a coordinate in %s can pass the limit of %" PRId64,
                           function->name, FAR);
    case INSITU_CHECK_FINITE:
        if (isfinite(insitu_pipe_to_float(value[0])))
            return INSITU_OK;
        return INSITU_FAIL(INSITU_E_ARGUMENT, "pipeline: a coordinate in %s can be infinite or NaN",
                           function->name);
    case INSITU_CHECK_WINDOW:
        if (value[0] <= value[1] && value[0] >= -FAR && value[1] <= FAR)
            return INSITU_OK;
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "pipeline: the window %" PRId64 "..%" PRId64 " in %s is %s", value[0],
                           value[1], function->name, value[0] > value[1] ? "empty" : "too long");
    case INSITU_CHECK_READ: {
        int64_t extent = arrays[check->detail].extent[check->dimension];
        return value[0] >= 0 && value[1] < extent ? INSITU_OK
                                                  : refuse_read(lowering, check, value, extent);
    }
    case INSITU_CHECK_REGION:
        if (value[0] >= -FAR && value[1] <= FAR && value[1] - value[0] < FAR &&
            value[0] <= value[1])
            return INSITU_OK;
        return INSITU_FAIL(INSITU_E_LIMIT,
                           "pipeline: %s is needed over %s = %" PRId64 "..%" PRId64
                           ", past the limit of %" PRId64,
                           function->name, variable, value[0], value[1], FAR);
    case INSITU_CHECK_BOUND:
        if (function->output >= 0 ? value[0] == value[2] && value[1] == value[3]
                                  : value[0] >= value[2] && value[1] <= value[3])
            return INSITU_OK;
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "pipeline: the schedule bounds %s to %s = %" PRId64 "..%" PRId64
                           ", but %" PRId64 "..%" PRId64 " is needed; try the automatic schedule",
                           function->name, variable, value[2], value[3], value[0], value[1]);
    default:
        if ((double)value[0] * (double)value[1] * (double)value[2] * (double)value[3] <
            ldexp(1, (int)check->detail))
            return INSITU_OK;
        return INSITU_FAIL(INSITU_E_LIMIT, "pipeline: the region needed of %s is too large",
                           function->name);
    }
}

insitu_status insitu_lowering_evaluate(const insitu_lowering *lowering,
                                       const insitu_pipe_settings *settings,
                                       const insitu_pipe_array *item, int64_t **values)
{
    insitu_pipe_array arrays[INSITU_PIPE_MAX_ARRAYS];
    insitu_pipe_spread(lowering->pipeline, item, arrays);
    const int64_t *all = *values = insitu_script_run(&lowering->script, settings, arrays);
    if (!all)
        return INSITU_OUT_OF_MEMORY();
    for (size_t i = 0; i < lowering->checks.count; i++) {
        const insitu_check *check = &lowering->checks.items[i];
        const uint32_t *at = check->values;
        const int64_t value[4] = {all[at[0]], all[at[1]], all[at[2]], all[at[3]]};
        INSITU_TRY(run_check(lowering, check, value, arrays));
    }
    return INSITU_OK;
}

insitu_status insitu_program_bind(const insitu_program *program,
                                  const insitu_pipe_settings *settings,
                                  const insitu_pipe_array *item, const insitu_pipe_binding *binding)
{
    const insitu_lowering *lowering = (const insitu_lowering *)program;
    int64_t *values;
    insitu_status status = insitu_lowering_evaluate(lowering, settings, item, &values);
    if (status == INSITU_OK) {
        for (uint32_t i = 0; i < program->word_count; i++) {
            insitu_host_word word = lowering->words.items[i];
            binding->words[i] = (uint32_t)((uint64_t)values[word.value] >> word.shift);
        }
        for (uint32_t i = 0; i < program->kernel_count; i++)
            binding->groups[i] = (uint32_t)values[lowering->host_kernels.items[i].groups];
        for (uint32_t i = 0; i < program->buffer_count; i++)
            binding->sizes[i] = program->buffers[i].space <= INSITU_IR_OUTPUT
                                    ? 0
                                    : (uint64_t)values[lowering->host_buffers.items[i].size];
    }
    free(values);
    return status;
}
