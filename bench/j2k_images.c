#include "j2k_images.h"

#include "harness.h"
#include "pictures.h"

#include <openjpeg.h>
#include <stdlib.h>
#include <string.h>

#define SCAN_NOISE_BITS 6

size_t j2k_image_size(const j2k_image *image)
{
    return (size_t)image->width * image->height * image->channels * (image->depth > 8 ? 2 : 1);
}

static j2k_image of_picture(picture from)
{
    return (j2k_image){from.width, from.height, 3, 8, from.rgb};
}

static j2k_image deepen(picture from, int channels, int depth)
{
    j2k_image image = {from.width, from.height, channels, depth};
    uint16_t *samples = image.samples = bench_allocate(j2k_image_size(&image));
    uint64_t state = 1;
    for (size_t i = 0; i < j2k_image_size(&image) / 2; i++) {
        const uint8_t *rgb = from.rgb + i / channels * 3;
        uint32_t value =
            channels == 3 ? rgb[i % 3] * 256U : rgb[0] * 77U + rgb[1] * 150U + rgb[2] * 29U;
        state = state * 6364136223846793005U + 1442695040888963407U;
        samples[i] = (uint16_t)((value + (state >> (64 - SCAN_NOISE_BITS))) >> (16 - depth));
    }
    free(from.rgb);
    return image;
}

static j2k_image make_frame(j2k_workload workload, const char *photos)
{
    int odd = workload == J2K_ODD_FRAME;
    picture_content content = workload == J2K_FLAT_FRAME    ? CONTENT_FLAT
                              : workload == J2K_NOISE_FRAME ? CONTENT_NOISE
                              : workload == J2K_TEXT_FRAME  ? CONTENT_TEXT
                                                            : CONTENT_PHOTOS;
    picture frame = picture_make(content, photos, FRAME_WIDTH - odd, FRAME_HEIGHT - odd);
    if (workload < J2K_GREY12_FRAME)
        return of_picture(frame);
    return deepen(frame, workload == J2K_RGB16_FRAME ? 3 : 1,
                  workload == J2K_GREY12_FRAME ? 12 : 16);
}

const j2k_image *j2k_images_of(j2k_workload workload, const char *photos, size_t *count)
{
    static j2k_image frames[J2K_TILES];
    static j2k_image tiles[TILE_COUNT];
    *count = workload == J2K_TILES ? TILE_COUNT : 1;
    if (workload < J2K_TILES) {
        if (!frames[workload].samples)
            frames[workload] = make_frame(workload, photos);
        return &frames[workload];
    }
    if (!tiles[0].samples) {
        picture cut[TILE_COUNT];
        picture_make_tiles(photos, cut);
        for (size_t i = 0; i < TILE_COUNT; i++)
            tiles[i] = of_picture(cut[i]);
    }
    return tiles;
}

typedef struct reader {
    const uint8_t *next;
    size_t left;
} reader;

static OPJ_SIZE_T read_bytes(void *to, OPJ_SIZE_T size, void *context)
{
    reader *from = context;
    if (from->left == 0)
        return (OPJ_SIZE_T)-1;
    size = size < from->left ? size : from->left;
    memcpy(to, from->next, size);
    from->next += size;
    from->left -= size;
    return size;
}

static bool is_same(const j2k_image *image, const opj_image_t *decoded)
{
    if (decoded->numcomps != (uint32_t)image->channels)
        return false;
    for (int channel = 0; channel < image->channels; channel++) {
        const opj_image_comp_t *plane = &decoded->comps[channel];
        if (plane->w != (uint32_t)image->width || plane->h != (uint32_t)image->height)
            return false;
        for (size_t pixel = 0; pixel < (size_t)plane->w * plane->h; pixel++)
            if (plane->data[pixel] != j2k_image_sample(image, pixel, channel))
                return false;
    }
    return true;
}

void j2k_image_check(const j2k_image *image, const uint8_t *codestream, size_t size)
{
    reader from = {codestream, size};
    opj_stream_t *stream = opj_stream_default_create(OPJ_TRUE);
    opj_stream_set_user_data(stream, &from, NULL);
    opj_stream_set_user_data_length(stream, size);
    opj_stream_set_read_function(stream, read_bytes);
    opj_dparameters_t settings;
    opj_set_default_decoder_parameters(&settings);
    opj_codec_t *codec = opj_create_decompress(OPJ_CODEC_J2K);
    opj_image_t *decoded = NULL;
    if (!opj_setup_decoder(codec, &settings) || !opj_codec_set_threads(codec, opj_get_num_cpus()) ||
        !opj_read_header(stream, codec, &decoded) || !opj_decode(codec, stream, decoded))
        bench_die("OpenJPEG cannot decode a codestream");
    if (!is_same(image, decoded))
        bench_die("a codestream decodes to another image");
    opj_image_destroy(decoded);
    opj_destroy_codec(codec);
    opj_stream_destroy(stream);
}
