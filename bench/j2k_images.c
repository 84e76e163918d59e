#include "j2k_images.h"

#include "harness.h"
#include "io/openjpeg/decoder.h"
#include "pictures.h"

#include <stdlib.h>

#define SCAN_NOISE_BITS 6
#define DECODER_THREADS 8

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

void j2k_image_check(const j2k_image *image, const uint8_t *codestream, size_t size)
{
    insitu_j2k_info info = {sizeof info};
    BENCH_OK(insitu_j2k_describe(INSITU_VIEW(.type = INSITU_U16, .width = image->width,
                                             .height = image->height, .channels = image->channels,
                                             .depth = image->depth),
                                 1, NULL, &info));
    size_t pixels = (size_t)image->width * image->height;
    int32_t *decoded = bench_allocate(pixels * image->channels * sizeof *decoded);
    BENCH_OK(io_openjpeg_decode(&(int){DECODER_THREADS}, codestream, size, &info, decoded));
    for (int channel = 0; channel < image->channels; channel++)
        for (size_t pixel = 0; pixel < pixels; pixel++)
            if (decoded[channel * pixels + pixel] != j2k_image_sample(image, pixel, channel))
                bench_die("a codestream decodes to another image");
    free(decoded);
}
