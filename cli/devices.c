#include "cli/devices.h"

#include "cli/console.h"

#include <inttypes.h>
#include <string.h>

/* As a line if `out` is NULL. */
static void print_device(const insitu_device_info *info, json *out)
{
    if (!out) {
        printf("%-9s %s (%s, ", info->name, info->description, info->architecture);
        if (info->processors != 0)
            printf("%" PRIu32 " %s%s, ", info->processors,
                   info->kind == INSITU_DEVICE_CPU ? "thread" : "multiprocessor",
                   info->processors == 1 ? "" : "s");
        printf("%.1f GiB)\n", (double)info->memory_bytes / (1 << 30));
        return;
    }
    json_open(out, NULL, '{');
    json_text(out, "name", info->name);
    json_text(out, "architecture", info->architecture);
    json_text(out, "description", info->description);
    json_count(out, "processors", info->processors);
    json_count(out, "memory_bytes", info->memory_bytes);
    json_close(out, '}');
}

static int print_all(json *out)
{
    int status = EXIT_DONE;
    for (uint32_t position = 0; position < insitu_device_count(); position++) {
        insitu_device_info info = {.struct_size = sizeof info};
        if (insitu_device_list(position, &info) == INSITU_OK) {
            print_device(&info, out);
        } else {
            console_say("%s", insitu_error_message());
            status = EXIT_FAILED;
        }
    }
    return status;
}

int list_devices(const job_settings *settings)
{
    job named = {.settings = *settings};
    bool all = strcmp(settings->device, "auto") == 0;
    int status = all ? EXIT_DONE : job_open_devices(&named, settings->device);
    if (status == EXIT_DONE) {
        json report = {0}, *out = settings->report ? &report : NULL;
        if (out) {
            json_open(out, NULL, '{');
            json_open(out, "devices", '[');
        }
        if (all)
            status = print_all(out);
        for (size_t i = 0; i < named.device_count; i++)
            print_device(&named.devices[i].info, out);
        if (out) {
            json_close(out, ']');
            json_close(out, '}');
        }
    }
    job_free(&named);
    return status;
}
