/* JPEG on CUDA, beside nvJPEG. Both start from pixels on the device and leave the files there. */
#include "jpeg_rows.h"

#include <cuda_runtime_api.h>
#include <nvjpeg.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_THREADS 16
#define FIRST_CALL_TARGET 10

#define PEER_OK(call)                                                                              \
    do {                                                                                           \
        int result_ = (int)(call);                                                                 \
        if (result_ != 0)                                                                          \
            bench_die("%s: error %d", #call, result_);                                             \
    } while (0)

typedef struct peer peer;

typedef struct encoder {
    peer *team;
    size_t index;
    cudaStream_t stream;
    nvjpegEncoderState_t state;
    nvjpegEncoderParams_t params;
    pthread_t thread;
} encoder;

/* nvJPEG encodes one image a call, so a batch is shared among host threads. */
struct peer {
    jpeg_job *job;
    nvjpegHandle_t handle;
    size_t threads;
    encoder encoders[MOST_THREADS];
    pthread_barrier_t barrier;
    const insitu_view *views; /* NULL tells the threads to end */
};

static nvjpegChromaSubsampling_t subsampling_of(const jpeg_row *row)
{
    return row->params.subsampling == INSITU_SUBSAMPLING_444 ? NVJPEG_CSS_444 : NVJPEG_CSS_420;
}

static void encode_share(const encoder *self)
{
    const peer *team = self->team;
    bool planar = team->job->row->form == FORM_PLANAR;
    for (size_t i = self->index; i < team->job->count; i += team->threads) {
        const insitu_view *view = &team->views[i];
        nvjpegImage_t image = {0};
        for (int channel = 0; channel < (planar ? 3 : 1); channel++) {
            image.channel[channel] =
                (unsigned char *)(uintptr_t)insitu_buffer_device_address(view->buffer) +
                channel * view->channel_stride;
            image.pitch[channel] = (size_t)view->width * (planar ? 1 : 3);
        }
        PEER_OK(nvjpegEncodeImage(team->handle, self->state, self->params, &image,
                                  planar ? NVJPEG_INPUT_RGB : NVJPEG_INPUT_RGBI, (int)view->width,
                                  (int)view->height, self->stream));
    }
    PEER_OK(cudaStreamSynchronize(self->stream));
}

static void *encoder_main(void *argument)
{
    encoder *self = argument;
    for (;;) {
        pthread_barrier_wait(&self->team->barrier);
        if (!self->team->views)
            return NULL;
        encode_share(self);
        pthread_barrier_wait(&self->team->barrier);
    }
}

static void peer_open(peer *team, jpeg_job *job, size_t threads)
{
    *team = (peer){.job = job, .threads = threads};
    PEER_OK(nvjpegCreateSimple(&team->handle));
    PEER_OK(pthread_barrier_init(&team->barrier, NULL, (unsigned)threads));
    const insitu_jpeg_params *params = &job->row->params;
    for (size_t i = 0; i < threads; i++) {
        encoder *self = &team->encoders[i];
        *self = (encoder){.team = team, .index = i};
        PEER_OK(cudaStreamCreateWithFlags(&self->stream, cudaStreamNonBlocking));
        PEER_OK(nvjpegEncoderStateCreate(team->handle, &self->state, self->stream));
        PEER_OK(nvjpegEncoderParamsCreate(team->handle, &self->params, self->stream));
        PEER_OK(nvjpegEncoderParamsSetQuality(self->params, params->quality, self->stream));
        PEER_OK(nvjpegEncoderParamsSetOptimizedHuffman(self->params, (int)params->optimize,
                                                       self->stream));
        PEER_OK(nvjpegEncoderParamsSetSamplingFactors(self->params, subsampling_of(job->row),
                                                      self->stream));
        if (i > 0)
            PEER_OK(pthread_create(&self->thread, NULL, encoder_main, self));
    }
}

static void peer_run(void *context)
{
    peer *team = context;
    team->views = jpeg_job_next(team->job);
    if (team->threads > 1)
        pthread_barrier_wait(&team->barrier);
    encode_share(&team->encoders[0]);
    if (team->threads > 1)
        pthread_barrier_wait(&team->barrier);
}

/* Checks each thread's last file, too. */
static void peer_close(peer *team)
{
    team->views = NULL;
    pthread_barrier_wait(&team->barrier);
    for (size_t i = 0; i < team->threads; i++) {
        encoder *self = &team->encoders[i];
        if (i > 0)
            pthread_join(self->thread, NULL);
        size_t size;
        PEER_OK(
            nvjpegEncodeRetrieveBitstream(team->handle, self->state, NULL, &size, self->stream));
        uint8_t *file = bench_allocate(size);
        PEER_OK(
            nvjpegEncodeRetrieveBitstream(team->handle, self->state, file, &size, self->stream));
        PEER_OK(cudaStreamSynchronize(self->stream));
        picture_check_close(&team->job->pictures[team->job->count - team->threads + i], file, size);
        free(file);
        nvjpegEncoderParamsDestroy(self->params);
        nvjpegEncoderStateDestroy(self->state);
        cudaStreamDestroy(self->stream);
    }
    pthread_barrier_destroy(&team->barrier);
    nvjpegDestroy(team->handle);
}

/* At its best thread count, or 0 for work that it is not given. */
static double time_peer(jpeg_job *job)
{
    const jpeg_row *row = job->row;
    if ((row->form != FORM_RGB && row->form != FORM_PLANAR) || row->params.restart_interval != 0 ||
        row->workload == WORK_NOISE_FRAME)
        return 0;
    double best = 0;
    for (size_t threads = 1; threads <= MOST_THREADS && threads <= job->count; threads *= 2) {
        peer team;
        peer_open(&team, job, threads);
        double time = bench_time_ms(peer_run, &team);
        peer_close(&team);
        best = best == 0 || time < best ? time : best;
    }
    return best;
}

/* From a context and pixels on the device to the first file, set-up included. */
static void print_first_call(insitu_device *device, const bench_options *options)
{
    jpeg_job job = jpeg_job_open(device, &jpeg_rows[0], options->photos);
    double start = bench_now_ms();
    insitu_output *output;
    insitu_device *fresh;
    BENCH_OK(insitu_device_open("cuda", &fresh));
    BENCH_OK(insitu_output_create(fresh, INSITU_OUTPUT(.capacity = picture_size(job.pictures)),
                                  &output));
    BENCH_OK(insitu_run_jpeg(fresh, job.views, 1, &job.row->params, output, INSITU_OWN_STREAM));
    double our_ms = bench_now_ms() - start;
    picture_check_output(job.pictures, &job.row->params, output, 0);

    double peer_ms = 0;
    if (options->peers) {
        peer team;
        start = bench_now_ms();
        peer_open(&team, &job, 1);
        peer_run(&team);
        peer_ms = bench_now_ms() - start;
        peer_close(&team);
    }
    bench_print_row("first call", our_ms, peer_ms, FIRST_CALL_TARGET, "one run");
    insitu_output_destroy(output);
    insitu_device_close(fresh);
    jpeg_job_close(&job);
}

int main(int argc, char **argv)
{
    bench_options options = bench_parse(argc, argv);
    insitu_device *device;
    if (insitu_device_open("cuda", &device) == INSITU_E_NO_DEVICE) {
        printf("SKIPPED: %s\n", insitu_error_message());
        return 0;
    }
    insitu_device_info info = {sizeof info};
    BENCH_OK(insitu_device_describe(device, &info));
    PEER_OK(cudaFree(NULL)); /* starts the runtime, which is no part of nvJPEG's first call */
    bench_print_title("%s, nvJPEG %d.%d.%d", info.description, NVJPEG_VER_MAJOR, NVJPEG_VER_MINOR,
                      NVJPEG_VER_PATCH);

    bench_print_heading("nvJPEG ms");
    if (bench_wanted(&options, "first call"))
        print_first_call(device, &options);
    for (const jpeg_row *row = jpeg_rows; row < jpeg_rows + jpeg_row_count; row++) {
        if (!bench_wanted(&options, row->name))
            continue;
        jpeg_job job = jpeg_job_open(device, row, options.photos);
        bench_row result = jpeg_job_measure(&job);
        result.peer_ms = options.peers ? time_peer(&job) : 0;
        result.target = row->cuda_target;
        bench_report(&result);
        jpeg_job_close(&job);
    }
    insitu_device_close(device);
    return 0;
}
