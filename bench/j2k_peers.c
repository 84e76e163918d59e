#include "j2k_peers.h"

#include "harness.h"

#include <grok.h>
#include <openjpeg.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define RESOLUTIONS 6

const char *j2k_peer_versions(void)
{
    static char text[128];
    snprintf(text, sizeof text, "OpenJPH %s, OpenJPEG %s, Grok %s", j2k_openjph_version(),
             opj_version(), grk_version());
    return text;
}

static void fill_plane(int32_t *plane, size_t stride, const j2k_image *image, int channel)
{
    for (size_t y = 0; y < (size_t)image->height; y++)
        for (size_t x = 0; x < (size_t)image->width; x++)
            plane[y * stride + x] = j2k_image_sample(image, y * image->width + x, channel);
}

static OPJ_SIZE_T write_bytes(void *from, OPJ_SIZE_T size, void *context)
{
    j2k_file *file = context;
    if (size > file->capacity - file->size)
        return (OPJ_SIZE_T)-1;
    memcpy(file->bytes + file->size, from, size);
    file->size += size;
    return size;
}

double j2k_openjpeg_encode(const j2k_image *image, int threads, j2k_file *file)
{
    opj_image_cmptparm_t shape = {
        .dx = 1, .dy = 1, .w = image->width, .h = image->height, .prec = image->depth};
    opj_image_t *planar =
        opj_image_create(image->channels, (opj_image_cmptparm_t[]){shape, shape, shape},
                         image->channels == 3 ? OPJ_CLRSPC_SRGB : OPJ_CLRSPC_GRAY);
    planar->x1 = image->width;
    planar->y1 = image->height;
    for (int channel = 0; channel < image->channels; channel++)
        fill_plane(planar->comps[channel].data, image->width, image, channel);

    double start = bench_now_ms();
    opj_cparameters_t settings;
    opj_set_default_encoder_parameters(&settings);
    settings.numresolution = RESOLUTIONS;
    settings.tcp_numlayers = 1;
    settings.cp_disto_alloc = 1;
    settings.tcp_mct = (char)(image->channels == 3);
    file->size = 0;
    opj_stream_t *stream = opj_stream_default_create(OPJ_FALSE);
    opj_stream_set_user_data(stream, file, NULL);
    opj_stream_set_write_function(stream, write_bytes);
    opj_codec_t *codec = opj_create_compress(OPJ_CODEC_J2K);
    if (!opj_setup_encoder(codec, &settings, planar) ||
        !opj_codec_set_threads(codec, threads > 1 ? threads : 0) ||
        !opj_start_compress(codec, planar, stream) || !opj_encode(codec, stream) ||
        !opj_end_compress(codec, stream))
        bench_die("OpenJPEG failed");
    double time = bench_now_ms() - start;
    opj_destroy_codec(codec);
    opj_stream_destroy(stream);
    opj_image_destroy(planar);
    return time;
}

double j2k_grok_encode(const j2k_image *image, int threads, j2k_file *file)
{
    grk_initialize(NULL, threads);
    grk_image_comp shape = {
        .dx = 1, .dy = 1, .w = image->width, .h = image->height, .prec = image->depth};
    grk_image *planar = grk_image_new(image->channels, (grk_image_comp[]){shape, shape, shape},
                                      image->channels == 3 ? GRK_CLRSPC_SRGB : GRK_CLRSPC_GRAY);
    planar->x1 = image->width;
    planar->y1 = image->height;
    for (int channel = 0; channel < image->channels; channel++)
        fill_plane(planar->comps[channel].data, planar->comps[channel].stride, image, channel);
    /* Grok 10.0 fails when given a buffer to write to, so it gets a file that is in memory. */
    char path[64];
    int descriptor = memfd_create("grok", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);

    double start = bench_now_ms();
    grk_cparameters settings;
    grk_compress_set_default_params(&settings);
    settings.cod_format = GRK_FMT_J2K;
    settings.numresolution = RESOLUTIONS;
    settings.numThreads = threads;
    settings.mct = image->channels == 3;
    grk_stream_params stream = {.file = path};
    grk_codec *codec = grk_compress_init(&stream, &settings, planar);
    if (!codec || !grk_compress(codec, NULL))
        bench_die("Grok failed");
    double time = bench_now_ms() - start;
    grk_object_unref(codec);
    grk_object_unref(&planar->obj);
    ssize_t size = pread(descriptor, file->bytes, file->capacity, 0);
    file->size = size > 0 ? (size_t)size : 0;
    close(descriptor);
    return time;
}
