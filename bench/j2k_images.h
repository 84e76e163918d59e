/* The images that JPEG 2000 is measured on, and the check of their codestreams. */
#ifndef INSITU_BENCH_J2K_IMAGES_H
#define INSITU_BENCH_J2K_IMAGES_H

#include <stddef.h>
#include <stdint.h>

/* Packed, interleaved and unsigned. Samples of more than 8 bits take two bytes. */
typedef struct j2k_image {
    int width;
    int height;
    int channels;
    int depth;
    void *samples;
} j2k_image;

typedef enum j2k_workload {
    J2K_FRAME,
    J2K_ODD_FRAME,
    J2K_TEXT_FRAME,
    J2K_FLAT_FRAME,
    J2K_NOISE_FRAME,
    J2K_GREY12_FRAME, /* like a scan: photographs, with noise in the bits that they lack */
    J2K_GREY16_FRAME,
    J2K_RGB16_FRAME,
    J2K_TILES,
    J2K_ONE_TILE,
} j2k_workload;

/* Made once, and kept. */
const j2k_image *j2k_images_of(j2k_workload workload, const char *photos, size_t *count);

size_t j2k_image_size(const j2k_image *image);

static inline int32_t j2k_image_sample(const j2k_image *image, size_t pixel, int channel)
{
    size_t index = pixel * (size_t)image->channels + (size_t)channel;
    return image->depth > 8 ? ((const uint16_t *)image->samples)[index]
                            : ((const uint8_t *)image->samples)[index];
}

/* Exits unless OpenJPEG decodes the codestream to exactly the image. */
void j2k_image_check(const j2k_image *image, const uint8_t *codestream, size_t size);

#endif
