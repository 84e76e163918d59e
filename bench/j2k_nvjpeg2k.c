#include "j2k_nvjpeg2k.h"

#include <cuda_runtime_api.h>
#include <nvjpeg2k.h>
#include <pthread.h>

#define MOST_THREADS 16
#define MOST_CHANNELS 4

typedef struct peer peer;

typedef struct encoder {
    peer *team;
    size_t index;
    cudaStream_t stream;
    nvjpeg2kEncoder_t handle;
    nvjpeg2kEncodeState_t state;
    nvjpeg2kEncodeParams_t params;
    void *codestream;
    size_t size;
    pthread_t thread;
} encoder;

/* nvJPEG2000 encodes one image a call, so a batch is shared among host threads. */
struct peer {
    const j2k_job *job;
    size_t capacity;
    size_t threads;
    encoder encoders[MOST_THREADS];
    pthread_barrier_t barrier;
    bool ending;
};

const char *j2k_nvjpeg2k_version(void)
{
    static char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", NVJPEG2K_VER_MAJOR, NVJPEG2K_VER_MINOR,
             NVJPEG2K_VER_PATCH);
    return version;
}

static void encode_share(encoder *self)
{
    const j2k_job *job = self->team->job;
    for (size_t i = self->index; i < job->count; i += self->team->threads) {
        const j2k_image *image = &job->images[i];
        void *pixels = (void *)(uintptr_t)insitu_buffer_device_address(job->views[i].buffer);
        size_t pitch = j2k_image_size(image) / (size_t)image->height;
        nvjpeg2kImage_t input = {&pixels, &pitch,
                                 image->depth > 8 ? NVJPEG2K_UINT16 : NVJPEG2K_UINT8,
                                 (uint32_t)image->channels};
        PEER_OK(nvjpeg2kEncode(self->handle, self->state, self->params, &input, self->stream));
        self->size = self->team->capacity;
        PEER_OK(nvjpeg2kEncodeRetrieveBitstream(self->handle, self->state, self->codestream,
                                                &self->size, self->stream));
        PEER_OK(cudaStreamSynchronize(self->stream));
    }
}

static void *encoder_main(void *argument)
{
    encoder *self = argument;
    for (;;) {
        pthread_barrier_wait(&self->team->barrier);
        if (self->team->ending)
            return NULL;
        encode_share(self);
        pthread_barrier_wait(&self->team->barrier);
    }
}

static void configure(nvjpeg2kEncodeParams_t params, const j2k_job *job)
{
    const j2k_image *image = job->images;
    bool ht = job->row->coder == INSITU_J2K_HT;
    bool color = image->channels == 3;
    nvjpeg2kImageComponentInfo_t components[MOST_CHANNELS];
    for (int i = 0; i < MOST_CHANNELS; i++)
        components[i] = (nvjpeg2kImageComponentInfo_t){
            (uint32_t)image->width, (uint32_t)image->height, (uint8_t)image->depth, 0};
    nvjpeg2kEncodeConfig_t config = {
        .stream_type = NVJPEG2K_STREAM_J2K,
        .color_space = color ? NVJPEG2K_COLORSPACE_SRGB : NVJPEG2K_COLORSPACE_GRAY,
        .rsiz = ht ? NVJPEG2K_RSIZ_HT : 0,
        .image_width = (uint32_t)image->width,
        .image_height = (uint32_t)image->height,
        .num_components = (uint32_t)image->channels,
        .image_comp_info = components,
        .prog_order = NVJPEG2K_RPCL,
        .num_layers = 1,
        .mct_mode = color,
        .num_resolutions = 6,
        .code_block_w = 64,
        .code_block_h = 64,
        .encode_modes = ht ? NVJPEG2K_MODE_HT : 0,
    };
    PEER_OK(nvjpeg2kEncodeParamsSetEncodeConfig(params, &config));
    PEER_OK(nvjpeg2kEncodeParamsSetInputFormat(params, color ? NVJPEG2K_FORMAT_INTERLEAVED
                                                             : NVJPEG2K_FORMAT_PLANAR));
}

static void peer_open(peer *team, const j2k_job *job)
{
    *team = (peer){.job = job,
                   .capacity = 2 * j2k_image_size(job->images),
                   .threads = job->count < MOST_THREADS ? job->count : MOST_THREADS};
    PEER_OK(pthread_barrier_init(&team->barrier, NULL, (unsigned)team->threads));
    for (size_t i = 0; i < team->threads; i++) {
        encoder *self = &team->encoders[i];
        *self = (encoder){.team = team, .index = i};
        PEER_OK(cudaStreamCreateWithFlags(&self->stream, cudaStreamNonBlocking));
        PEER_OK(cudaMallocHost(&self->codestream, team->capacity));
        PEER_OK(nvjpeg2kEncoderCreateSimple(&self->handle));
        PEER_OK(nvjpeg2kEncodeStateCreate(self->handle, &self->state));
        PEER_OK(nvjpeg2kEncodeParamsCreate(&self->params));
        configure(self->params, job);
        if (i > 0)
            PEER_OK(pthread_create(&self->thread, NULL, encoder_main, self));
    }
}

static void peer_run(void *context)
{
    peer *team = context;
    pthread_barrier_wait(&team->barrier);
    encode_share(&team->encoders[0]);
    pthread_barrier_wait(&team->barrier);
}

static void peer_close(peer *team)
{
    team->ending = true;
    pthread_barrier_wait(&team->barrier);
    for (size_t i = 0; i < team->threads; i++) {
        encoder *self = &team->encoders[i];
        if (i > 0)
            pthread_join(self->thread, NULL);
        nvjpeg2kEncodeParamsDestroy(self->params);
        nvjpeg2kEncodeStateDestroy(self->state);
        nvjpeg2kEncoderDestroy(self->handle);
        cudaFreeHost(self->codestream);
        cudaStreamDestroy(self->stream);
    }
    pthread_barrier_destroy(&team->barrier);
}

double j2k_nvjpeg2k_time_ms(const j2k_job *job)
{
    peer team;
    peer_open(&team, job);
    double time = bench_time_ms(peer_run, &team);
    const encoder *last = &team.encoders[(job->count - 1) % team.threads];
    j2k_image_check(&job->images[job->count - 1], last->codestream, last->size);
    peer_close(&team);
    return time;
}
