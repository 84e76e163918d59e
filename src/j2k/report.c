/* Sums an operation's steps by stage. */
#include "runtime/sequence.h"

#include <insitu/j2k.h>

#include <string.h>

static insitu_j2k_stage_report *stage_of(insitu_j2k_report *report, const char *kernel)
{
    return strstr(kernel, "wavelet")    ? &report->coefficients
           : strstr(kernel, "packet")   ? &report->packets
           : strstr(kernel, "assemble") ? &report->assembly
                                        : &report->blocks;
}

static void add_step(insitu_j2k_report *report, const insitu_step_report *step, bool *left_device)
{
    uint64_t time_ns = step->end_ns - step->start_ns;
    *left_device |= step->kind == INSITU_STEP_DOWNLOAD;
    if (step->kind == INSITU_STEP_UPLOAD || step->kind == INSITU_STEP_COPY) {
        report->input_copied = true;
        report->input_copy_ns += time_ns;
    }
    if (step->kind != INSITU_STEP_LAUNCH)
        return;
    insitu_j2k_stage_report *stage = stage_of(report, step->name);
    stage->dispatches++;
    stage->time_ns += time_ns;
    stage->on_device &= !*left_device;
}

insitu_status insitu_sequence_j2k_report(const insitu_sequence *sequence, size_t operation,
                                         insitu_j2k_report *report)
{
    INSITU_REQUIRE(sequence);
    INSITU_REQUIRE(report);
    insitu_operation_report whole = {.struct_size = sizeof whole};
    INSITU_TRY(insitu_sequence_report(sequence, operation, &whole));
    if (strcmp(whole.name, "j2k") != 0)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "operation %zu is %s, expected j2k", operation,
                           whole.name);

    const insitu_j2k_stage_report untouched = {.on_device = true};
    insitu_j2k_report ours = {
        .coefficients = untouched,
        .blocks = untouched,
        .packets = untouched,
        .assembly = untouched,
        .uploaded_bytes = whole.uploaded_bytes,
        .downloaded_bytes = whole.downloaded_bytes,
        .scratch_bytes = whole.scratch_bytes,
        .device_ns = whole.end_ns - whole.start_ns,
    };
    memcpy(ours.device, sequence->device->info.name, sizeof ours.device);
    bool left_device = false;
    for (size_t index = 0; index < whole.step_count; index++) {
        insitu_step_report step = {.struct_size = sizeof step};
        INSITU_TRY(insitu_sequence_step_report(sequence, operation, index, &step));
        add_step(&ours, &step, &left_device);
    }
    return INSITU_WRITE_STRUCT(insitu_j2k_report, report, &ours);
}
