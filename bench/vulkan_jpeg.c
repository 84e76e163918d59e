/* JPEG on Vulkan, beside our CUDA path and nvJPEG on the same GPU, where there are such. */
#include "nvjpeg_peer.h"

#include <stdlib.h>
#include <string.h>

#define CUDA_TARGET 0.5

/* NULL unless CUDA has a device of that name. */
static insitu_device *open_cuda_twin(const char *description)
{
    insitu_device_info info = {sizeof info};
    insitu_device *cuda = NULL;
    for (uint32_t i = 0; !cuda && insitu_device_list(i, &info) == INSITU_OK; i++)
        if (info.kind == INSITU_DEVICE_CUDA && strcmp(info.description, description) == 0)
            BENCH_OK(insitu_device_open(info.name, &cuda));
    return cuda;
}

static void compare_with_cuda(const bench_options *options, insitu_device *vulkan,
                              insitu_device *cuda, double *our_ms)
{
    bench_print_heading("our CUDA ms");
    for (size_t i = 0; i < jpeg_row_count; i++) {
        if (!bench_wanted(options, jpeg_rows[i].name))
            continue;
        jpeg_job job = jpeg_job_open(vulkan, &jpeg_rows[i], options->photos);
        bench_row result = jpeg_job_measure(&job);
        our_ms[i] = result.our_ms;
        jpeg_job_close(&job);
        if (cuda) {
            job = jpeg_job_open(cuda, &jpeg_rows[i], options->photos);
            result.peer_ms = bench_time_ms(jpeg_job_run, &job);
            picture_check_output(job.pictures, &job.row->params, job.output, 0);
            jpeg_job_close(&job);
        }
        result.target = jpeg_rows[i].cuda_target != 0 ? CUDA_TARGET : 0;
        bench_report(&result);
    }
}

#if BENCH_HAVE_NVJPEG
static void compare_with_nvjpeg(const bench_options *options, insitu_device *cuda,
                                const double *our_ms)
{
    const char *peer = nvjpeg_start();
    bench_print_heading("nvJPEG ms");
    for (size_t i = 0; i < jpeg_row_count; i++) {
        if (!bench_wanted(options, jpeg_rows[i].name) || jpeg_rows[i].cuda_target == 0)
            continue;
        jpeg_job job = jpeg_job_open(cuda, &jpeg_rows[i], options->photos);
        bench_print_row(jpeg_rows[i].name, our_ms[i], nvjpeg_time_ms(&job),
                        jpeg_rows[i].workload == WORK_FRAME, peer);
        jpeg_job_close(&job);
    }
}
#endif

int main(int argc, char **argv)
{
    bench_options options = bench_parse(argc, argv);
    insitu_device *vulkan;
    if (insitu_device_open("vulkan", &vulkan) == INSITU_E_NO_DEVICE) {
        printf("SKIPPED: %s\n", insitu_error_message());
        return 0;
    }
    insitu_device_info info = {sizeof info};
    BENCH_OK(insitu_device_describe(vulkan, &info));
    bench_print_title("%s, %s", info.description, info.architecture);
    insitu_device *cuda = options.peers ? open_cuda_twin(info.description) : NULL;
    double *our_ms = bench_allocate(jpeg_row_count * sizeof *our_ms);
    compare_with_cuda(&options, vulkan, cuda, our_ms);
#if BENCH_HAVE_NVJPEG
    if (cuda)
        compare_with_nvjpeg(&options, cuda, our_ms);
#endif
    free(our_ms);
    insitu_device_close(cuda);
    insitu_device_close(vulkan);
    return 0;
}
