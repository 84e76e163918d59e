/* JPEG 2000 on CUDA and Vulkan, beside nvJPEG2000. All start from pixels on the device. nvJPEG2000
 * delivers only to the host, so the rows marked "to host" do too; "resident" ones stop short. */
#include "j2k_nvjpeg2k.h"

#include <stdlib.h>
#include <string.h>

#define RESIDENT_HT_TARGET 10
#define VULKAN_TARGET 1           /* beside nvJPEG2000, on the HT frame */
#define VULKAN_TO_CUDA_TARGET 0.5 /* on the reference workloads */
#define NAME_SIZE 64

typedef struct comparison {
    const char *name;
    double vulkan_ms;
    double cuda_ms;
    bool is_reference;
} comparison;

static void report(bench_row row, const char *suffix, double peer_ms, double target)
{
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s, %s", row.name, suffix);
    row.name = name;
    row.peer_ms = peer_ms;
    row.target = target;
    bench_report(&row);
}

/* Times the job again with an output in pinned memory, which the last kernel writes directly. Exits
 * unless that holds the `expected` bytes. */
static bench_row measure_to_host(j2k_job job, bench_row resident, const void *expected)
{
    BENCH_OK(insitu_output_create(
        job.device,
        INSITU_OUTPUT(.memory = INSITU_MEMORY_PINNED, .capacity = job.bytes, .count = job.count),
        &job.output));
    bench_row row = {resident.name, bench_time_ms(j2k_job_run, &job),
                     .peak_bytes = resident.peak_bytes, .note = "the same bytes"};
    if (memcmp(insitu_buffer_host_pointer(insitu_output_data(job.output)), expected, job.bytes) !=
        0)
        bench_die("%s: the codestreams on the host differ from CUDA's resident ones", row.name);
    insitu_output_destroy(job.output);
    return row;
}

static double report_vulkan(insitu_device *vulkan, const j2k_row *row, const char *photos,
                            const void *expected, double peer_ms)
{
    j2k_job job = j2k_job_open(vulkan, row, photos);
    bench_row resident = j2k_job_measure(&job);
    bool has_target = row->workload == J2K_FRAME && row->coder == INSITU_J2K_HT;
    report(measure_to_host(job, resident, expected), "Vulkan to host", peer_ms,
           has_target ? VULKAN_TARGET : 0);
    report(resident, "Vulkan resident", peer_ms, 0);
    j2k_job_close(&job);
    return resident.our_ms;
}

static comparison report_row(insitu_device *cuda, insitu_device *vulkan, const j2k_row *row,
                             const bench_options *options)
{
    j2k_job job = j2k_job_open(cuda, row, options->photos);
    bench_row resident = j2k_job_measure(&job);
    void *expected = bench_allocate(job.bytes);
    BENCH_OK(insitu_buffer_download(insitu_output_data(job.output), 0, expected, job.bytes));
    double peer_ms = options->peers ? j2k_nvjpeg2k_time_ms(&job) : 0;

    comparison times = {row->name, 0, resident.our_ms, row->cuda_target > 0};
    report(measure_to_host(job, resident, expected), "to host", peer_ms, row->cuda_target);
    report(resident, "resident", peer_ms,
           times.is_reference && row->coder == INSITU_J2K_HT ? RESIDENT_HT_TARGET : 0);
    j2k_job_close(&job);
    if (vulkan)
        times.vulkan_ms = report_vulkan(vulkan, row, options->photos, expected, peer_ms);
    free(expected);
    return times;
}

/* Only the same chip makes a fair comparison. */
static insitu_device *open_vulkan(const char *description)
{
    insitu_device *device;
    if (insitu_device_open("vulkan", &device) != INSITU_OK) {
        printf("SKIPPED the Vulkan rows: %s\n", insitu_error_message());
        return NULL;
    }
    insitu_device_info info = {sizeof info};
    BENCH_OK(insitu_device_describe(device, &info));
    if (strncmp(info.description, description, strlen("NVIDIA ")) == 0)
        return device;
    printf("SKIPPED the Vulkan rows: its first device is %s\n", info.description);
    insitu_device_close(device);
    return NULL;
}

int main(int argc, char **argv)
{
    bench_options options = bench_parse(argc, argv);
    insitu_device *cuda;
    if (insitu_device_open("cuda", &cuda) == INSITU_E_NO_DEVICE) {
        printf("SKIPPED: %s\n", insitu_error_message());
        return 0;
    }
    insitu_device_info info = {sizeof info};
    BENCH_OK(insitu_device_describe(cuda, &info));
    insitu_device *vulkan = open_vulkan(info.description);

    bench_print_title("%s, nvJPEG2000 %s", info.description, j2k_nvjpeg2k_version());
    bench_print_heading("nvJPEG2000");
    comparison *times = bench_allocate(j2k_row_count * sizeof *times);
    size_t count = 0;
    for (const j2k_row *row = j2k_rows; row < j2k_rows + j2k_row_count; row++)
        if (bench_wanted(&options, row->name))
            times[count++] = report_row(cuda, vulkan, row, &options);

    if (vulkan)
        bench_print_heading("our CUDA");
    for (size_t i = 0; vulkan && i < count; i++)
        report((bench_row){times[i].name, times[i].vulkan_ms, .note = "both resident"}, "Vulkan",
               times[i].cuda_ms, times[i].is_reference ? VULKAN_TO_CUDA_TARGET : 0);
    free(times);
    insitu_device_close(vulkan);
    insitu_device_close(cuda);
    return 0;
}
