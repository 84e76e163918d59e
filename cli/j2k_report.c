/* What `insitu j2k` adds to the report. */
#include "cli/j2k.h"

#include <pthread.h>

typedef struct stage_total {
    uint64_t dispatches;
    uint64_t time_ns;
    bool left_device;
} stage_total;

static const char *const stage_names[] = {"coefficients", "blocks", "packets", "assembly"};
#define STAGES (sizeof stage_names / sizeof *stage_names)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static stage_total stages[STAGES];
static insitu_j2k_report total;

void j2k_report_add(const insitu_j2k_report *run)
{
    const insitu_j2k_stage_report each[] = {run->coefficients, run->blocks, run->packets,
                                            run->assembly};
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < STAGES; i++) {
        stages[i].dispatches += each[i].dispatches;
        stages[i].time_ns += each[i].time_ns;
        stages[i].left_device |= !each[i].on_device;
    }
    total.input_copied |= run->input_copied;
    total.input_copy_ns += run->input_copy_ns;
    total.device_ns += run->device_ns;
    total.validation_ns += run->validation_ns;
    pthread_mutex_unlock(&lock);
}

static void print_time(json *out, const char *key, uint64_t time_ns)
{
    json_milliseconds(out, key, (double)time_ns / 1e9);
}

void j2k_report(json *out)
{
    json_open(out, "j2k", '{');
    json_flag(out, "verified", j2k_decoder() != NULL);
    json_flag(out, "input_copied", total.input_copied);
    print_time(out, "input_copy_ms", total.input_copy_ns);
    print_time(out, "device_ms", total.device_ns);
    print_time(out, "validation_ms", total.validation_ns);
    json_open(out, "stages", '{');
    for (size_t i = 0; i < STAGES; i++) {
        json_open(out, stage_names[i], '{');
        json_count(out, "dispatches", stages[i].dispatches);
        json_flag(out, "on_device", !stages[i].left_device);
        print_time(out, "time_ms", stages[i].time_ns);
        json_close(out, '}');
    }
    json_close(out, '}');
    json_close(out, '}');
}

void j2k_report_file(const insitu_view *view, json *out)
{
    insitu_j2k_params params = j2k_params();
    insitu_j2k_info info = {.struct_size = sizeof info};
    if (insitu_j2k_describe(view, 1, &params, &info) != INSITU_OK)
        return;
    json_text(out, "coder", info.coder == INSITU_J2K_HT ? "ht" : "classic");
    json_count(out, "depth", info.depth);
    json_flag(out, "signed", info.sign == INSITU_J2K_SIGNED);
    json_flag(out, "color_transform", info.color_transform == INSITU_J2K_RCT_ON);
    json_count(out, "levels", info.levels);
    json_text(out, "photometric", info.photometric);
    json_text(out, "transfer_syntax", info.transfer_syntax);
}
