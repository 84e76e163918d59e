#include "cli/batch.h"
#include "cli/console.h"
#include "cli/job.h"

#include <inttypes.h>
#include <unistd.h>

static const char *const state_names[TASK_STATES] = {[TASK_PENDING] = "not_started",
                                                     [TASK_DONE] = "written",
                                                     [TASK_SKIPPED] = "skipped",
                                                     [TASK_IGNORED] = "ignored",
                                                     [TASK_FAILED] = "failed"};

typedef struct totals {
    uint64_t input_bytes;
    uint64_t output_bytes;
    uint64_t downloaded_bytes; /* finished files come back after each run, outside its sequence */
} totals;

/* Of the tasks that are done. A file counts once, however many pages it has. */
static totals add_up(const job *work)
{
    totals sum = {0};
    const input *counted = NULL;
    for (size_t i = 0; i < work->task_count; i++) {
        const task *item = &work->tasks[i];
        if (item->state != TASK_DONE)
            continue;
        sum.input_bytes += item->input == counted ? 0 : item->input->size;
        sum.output_bytes += item->output_size;
        if (item->device->info.kind != INSITU_DEVICE_CPU)
            sum.downloaded_bytes += item->fetched_size ? item->fetched_size : item->output_size;
        counted = item->input;
    }
    return sum;
}

/* Lists the text at `offset` in each device's description, with commas. */
static const char *join_devices(const job *work, size_t offset, io_message *list)
{
    list->text[0] = 0;
    for (size_t i = 0; i < work->device_count; i++)
        io_message_set(list, "%s%s%s", list->text, i ? "," : "",
                       (const char *)&work->devices[i].info + offset);
    return list->text;
}
#define DEVICE_LIST(work, field)                                                                   \
    join_devices(work, offsetof(insitu_device_info, field), &(io_message){0})

void job_print_heading(const job *work, json *out)
{
    json_text(out, "command", work->command->name);
    json_text(out, "version", insitu_version());
    json_text(out, "device", DEVICE_LIST(work, name));
    json_text(out, "architecture", DEVICE_LIST(work, architecture));
    json_text(out, "description", DEVICE_LIST(work, description));
    json_count(out, "threads", job_thread_count(work));
}

void residency_print(const residency *used, json *out)
{
    json_open(out, "residency", '{');
    json_count(out, "submissions", used->submissions);
    json_count(out, "launches", used->launches);
    json_count(out, "uploaded_bytes", used->uploaded_bytes);
    json_count(out, "downloaded_bytes", used->downloaded_bytes);
    json_count(out, "scratch_bytes", used->scratch_bytes);
    json_close(out, '}');
}

static void print_task(const job *work, const task *item, json *out)
{
    json_open(out, NULL, '{');
    json_text(out, "input", item->input->path);
    if (item->page)
        json_count(out, "page", item->page);
    json_text(out, "output", item->output);
    json_text(out, "status", state_names[item->state]);
    if (item->state == TASK_DONE) {
        json_text(out, "device", item->device->info.name);
        json_count(out, "width", (uint64_t)item->view.width);
        json_count(out, "height", (uint64_t)item->view.height);
        json_count(out, "channels", (uint64_t)item->view.channels);
        if (work->command->report_file)
            work->command->report_file(&item->view, out);
        json_count(out, "input_bytes", item->input->size);
        json_count(out, "output_bytes", item->output_size);
    }
    if (item->message)
        json_text(out, item->state == TASK_FAILED ? "error" : "warning", item->message);
    json_close(out, '}');
}

void job_print_report(const job *work)
{
    totals sum = add_up(work);
    json out = {0};
    json_open(&out, NULL, '{');
    job_print_heading(work, &out);
    for (task_state state = TASK_DONE; state < TASK_STATES; state++)
        json_count(&out, state_names[state], job_count_tasks(work, state));
    json_count(&out, "input_bytes", sum.input_bytes);
    json_count(&out, "output_bytes", sum.output_bytes);

    residency used = {.downloaded_bytes = sum.downloaded_bytes};
    for (size_t i = 0; i < work->device_count; i++)
        residency_merge(&used, &work->devices[i].residency);
    residency_print(&used, &out);

    json_open(&out, "time_ms", '{');
    json_milliseconds(&out, "survey", work->seconds.survey);
    json_milliseconds(&out, "start_device", work->seconds.start_device);
    json_milliseconds(&out, "read", work->seconds.read);
    json_milliseconds(&out, "encode", work->seconds.encode);
    json_milliseconds(&out, "readback", work->seconds.readback + used.readback_seconds);
    json_milliseconds(&out, "write", work->seconds.write);
    json_milliseconds(&out, "total", work->seconds.total);
    json_close(&out, '}');

    if (work->command->report)
        work->command->report(&out);

    json_open(&out, "files", '[');
    for (size_t i = 0; i < work->task_count; i++)
        print_task(work, &work->tasks[i], &out);
    json_close(&out, ']');
    json_close(&out, '}');
}

void job_print_summary(const job *work)
{
    size_t failed = job_count_tasks(work, TASK_FAILED);
    if (work->task_count < 2 || (failed == 0 && !isatty(STDERR_FILENO)))
        return;
    io_message line;
    io_message_set(&line, "%zu written", job_count_tasks(work, TASK_DONE));
    for (task_state state = TASK_SKIPPED; state < TASK_STATES; state++)
        if (job_count_tasks(work, state) > 0)
            io_message_set(&line, "%s, %zu %s", line.text, job_count_tasks(work, state),
                           state_names[state]);
    console_say("%s; %" PRIu64 " bytes in %.2f s on %s", line.text, add_up(work).output_bytes,
                work->seconds.total, DEVICE_LIST(work, name));
}
