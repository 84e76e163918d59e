#include "nvjpeg_peer.h"

#include <cuda_runtime_api.h>
#include <nvjpeg.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_THREADS 16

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

double nvjpeg_time_ms(jpeg_job *job)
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

double nvjpeg_first_call_ms(jpeg_job *job)
{
    peer team;
    double start = bench_now_ms();
    peer_open(&team, job, 1);
    peer_run(&team);
    double time = bench_now_ms() - start;
    peer_close(&team);
    return time;
}

const char *nvjpeg_start(void)
{
    static char name[32];
    PEER_OK(cudaFree(NULL));
    snprintf(name, sizeof name, "nvJPEG %d.%d.%d", NVJPEG_VER_MAJOR, NVJPEG_VER_MINOR,
             NVJPEG_VER_PATCH);
    return name;
}
