/* Says what a sequence does and did: reports, trace lines, and the place of a failure. */
#include "runtime/sequence.h"

const char *insitu_step_name(const insitu_step *step)
{
    static const char *const names[] = {[INSITU_STEP_FILL] = "fill",
                                        [INSITU_STEP_COPY] = "copy",
                                        [INSITU_STEP_UPLOAD] = "upload",
                                        [INSITU_STEP_DOWNLOAD] = "download",
                                        [INSITU_STEP_IMAGE_COPY] = "image copy"};
    return step->kernel ? step->kernel->params.name : names[step->kind];
}

void insitu_sequence_trace(const insitu_sequence *sequence, insitu_steps steps)
{
    if (!insitu_log_wanted(INSITU_LOG_TRACE))
        return;
    for (size_t i = 0; i < steps.count; i++) {
        const insitu_step *step = steps.items[i];
        insitu_log(INSITU_LOG_TRACE, "%s: %s%s%s%s %" PRIu64 " %s", sequence->device->info.name,
                   sequence->label ? sequence->label : "", sequence->label ? ": " : "",
                   step->kernel ? "launch " : "", insitu_step_name(step), step->size,
                   step->kernel ? "groups" : "bytes");
    }
}

insitu_status insitu_sequence_blame(const insitu_sequence *sequence, size_t operation,
                                    insitu_status status)
{
    if (status == INSITU_OK)
        return status;
    return INSITU_FAIL(status, "%s%soperation %zu (%s): %s", sequence->label ? sequence->label : "",
                       sequence->label ? ": " : "", operation,
                       sequence->operations.items[operation].hooks.name, insitu_error_message());
}

static insitu_status check_reportable(const insitu_sequence *sequence, size_t operation)
{
    if (sequence->phase == INSITU_PHASE_RUNNING)
        return INSITU_FAIL(INSITU_E_STATE,
                           "cannot report while the sequence is running; wait for it first");
    if (operation >= sequence->operations.count)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "operation is %zu, but the sequence has %zu",
                           operation, sequence->operations.count);
    return INSITU_OK;
}

/* When the steps of the operations before `operation` ended. */
static uint64_t end_before(const insitu_sequence *sequence, size_t operation)
{
    while (operation-- > 0) {
        const insitu_body *body = &sequence->operations.items[operation].body;
        if (body->steps.count != 0)
            return body->steps.items[body->steps.count - 1].step.end_ns;
    }
    return 0;
}

insitu_status insitu_sequence_report(const insitu_sequence *sequence, size_t operation,
                                     insitu_operation_report *report)
{
    INSITU_REQUIRE(sequence);
    INSITU_REQUIRE(report);
    INSITU_TRY(check_reportable(sequence, operation));
    const insitu_recorded *recorded = &sequence->operations.items[operation];
    const insitu_body *body = &recorded->body;
    insitu_operation_report ours = {.step_count = (uint32_t)body->steps.count,
                                    .name = recorded->hooks.name};
    for (size_t i = 0; i < body->steps.count; i++) {
        const insitu_step *step = &body->steps.items[i].step;
        ours.launch_count += step->kind == INSITU_STEP_LAUNCH;
        ours.uploaded_bytes += step->kind == INSITU_STEP_UPLOAD ? step->size : 0;
        ours.downloaded_bytes += step->kind == INSITU_STEP_DOWNLOAD ? step->size : 0;
    }
    for (size_t i = 0; i < body->memories.count; i++)
        ours.scratch_bytes += body->memories.items[i].live->size;
    ours.scratch_bytes -= body->staged_bytes;
    ours.end_ns = end_before(sequence, operation + 1);
    ours.start_ns = body->steps.count ? body->steps.items[0].step.start_ns : ours.end_ns;
    return INSITU_WRITE_STRUCT(insitu_operation_report, report, &ours);
}

insitu_status insitu_sequence_step_report(const insitu_sequence *sequence, size_t operation,
                                          size_t step, insitu_step_report *report)
{
    INSITU_REQUIRE(sequence);
    INSITU_REQUIRE(report);
    INSITU_TRY(check_reportable(sequence, operation));
    const insitu_body *body = &sequence->operations.items[operation].body;
    if (step >= body->steps.count)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "step is %zu, but the operation has %zu", step,
                           body->steps.count);
    const insitu_step *found = &body->steps.items[step].step;
    insitu_step_report ours = {.kind = found->kind,
                               .name = insitu_step_name(found),
                               .size = found->size,
                               .start_ns = found->start_ns,
                               .end_ns = found->end_ns};
    return INSITU_WRITE_STRUCT(insitu_step_report, report, &ours);
}
