#include "cli/filter.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static insitu_pipeline_report total;
static insitu_operation_report moved;
static uint64_t run_ns, encode_ns;

void filter_report_add(const insitu_sequence *sequence)
{
    insitu_pipeline_report code = {sizeof code};
    insitu_operation_report run = {sizeof run}, encode = {sizeof encode};
    if (insitu_sequence_pipeline_report(sequence, 0, &code) != INSITU_OK ||
        insitu_sequence_report(sequence, 0, &run) != INSITU_OK)
        return;
    if (insitu_sequence_operation_count(sequence) > 1)
        insitu_sequence_report(sequence, 1, &encode);
    pthread_mutex_lock(&lock);
    total.engines |= code.engines;
    total.compiled_count += code.compiled_count;
    total.host_launch_count += code.host_launch_count;
    total.compile_ns += code.compile_ns;
    moved.launch_count += run.launch_count;
    moved.uploaded_bytes += run.uploaded_bytes;
    moved.downloaded_bytes += run.downloaded_bytes;
    run_ns += run.end_ns - run.start_ns;
    encode_ns += encode.end_ns - encode.start_ns;
    pthread_mutex_unlock(&lock);
}

void filter_report(json *out)
{
    static const char *const engines[] = {"native", "interpreter", "ptx", "spirv"};
    json_open(out, "pipeline", '{');
    json_open(out, "engines", '[');
    for (size_t i = 0; i < sizeof engines / sizeof *engines; i++)
        if (total.engines >> i & 1)
            json_text(out, NULL, engines[i]);
    json_close(out, ']');
    json_count(out, "compiled", total.compiled_count);
    json_count(out, "launches", moved.launch_count);
    json_count(out, "host_launches", total.host_launch_count);
    json_count(out, "uploaded_bytes", moved.uploaded_bytes);
    json_count(out, "downloaded_bytes", moved.downloaded_bytes);
    json_milliseconds(out, "compile_ms", (double)total.compile_ns / 1e9);
    if (run_ns != 0) {
        json_milliseconds(out, "run_ms", (double)run_ns / 1e9);
        json_milliseconds(out, "encode_ms", (double)encode_ns / 1e9);
    }
    json_close(out, '}');
}
