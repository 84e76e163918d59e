/* Test images in any layout, type and depth. */
#ifndef INSITU_TESTS_J2K_PICTURE_H
#define INSITU_TESTS_J2K_PICTURE_H

#include "support/support.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef enum content {
    CONTENT_SCENE, /* gradients, edges and patches of texture, like a photograph */
    CONTENT_NOISE,
    CONTENT_FLAT,
    CONTENT_MIDDLE, /* every coefficient is zero */
    CONTENT_SPARSE, /* specks on the middle value: empty blocks beside others, and long MEL runs */
    CONTENT_FAINT,  /* noise of one step */
    CONTENT_CHECKERBOARD, /* of the extremes, with green against red and blue */
    CONTENT_SATURATED,    /* noise of the extremes */
    CONTENT_RESONANT,     /* extremes with the signs of the low-pass or high-pass filter */
    CONTENT_STUFFING,     /* negative powers of two, whose codes are runs of 1 bits */
    CONTENT_COUNT,
} content;

/* Zero is the default for every field but the size. */
typedef struct picture_spec {
    int width;
    int height;
    content content;
    int channels; /* default 3 */
    insitu_type type;
    uint32_t depth;
    insitu_color color;
    bool planar;
    bool flip_x;
    bool flip_y;
    bool transposed;
    bool dirty;      /* the bits above `depth` are random */
    int offset;      /* bytes before the samples */
    int row_padding; /* bytes between rows */
    insitu_memory memory;
    uint32_t seed;
} picture_spec;

typedef struct picture {
    picture_spec spec; /* with its defaults filled in */
    insitu_view view;  /* it has a buffer after picture_upload */
    uint8_t *bytes;    /* what the buffer holds: it ends with the last sample */
    size_t size;
} picture;

void picture_init(picture *image, const picture_spec *spec);
void picture_upload(picture *image, insitu_device *device);
void picture_free(picture *image);

/* The low `depth` bits of a stored sample, as a value. */
int32_t picture_value(const picture *image, int x, int y, int channel);
void picture_store(picture *image, int x, int y, int channel, int32_t value);

/* A spec with every field drawn at random, and sides up to these. */
picture_spec picture_random_spec(uint64_t *random, int max_width, int max_height);

void picture_print(const picture *image);

#endif
