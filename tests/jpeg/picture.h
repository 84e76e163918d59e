/* Test images in any layout and type, and what their samples are as 8 bits. */
#ifndef INSITU_TESTS_JPEG_PICTURE_H
#define INSITU_TESTS_JPEG_PICTURE_H

#include "support/support.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef enum content {
    CONTENT_SCENE, /* gradients, edges and patches of texture, like a photograph */
    CONTENT_SMOOTH,
    CONTENT_FLAT,
    CONTENT_MID_GREY, /* every block is a zero DC and nothing else */
    CONTENT_NOISE,
    CONTENT_BLACK_AND_WHITE, /* noise, which gives the longest blocks */
    CONTENT_WAVES,           /* one strong term in each block, which gives many FF bytes */
    CONTENT_EXTREMES,        /* blocks that drive each term to its largest */
    CONTENT_FADING,          /* noise that is rarely strong, which gives a skewed code */
    CONTENT_HALF_FLAT,       /* flat, then black and white noise */
    CONTENT_ODD_VALUES,      /* NaN, infinities, ties and values outside the range */
    CONTENT_COUNTING,        /* the stored bits count up */
    CONTENT_COUNT,
} content;

typedef enum arrangement {
    PACKED,
    PLANAR,
    /* The chroma lies apart in the rest. */
    NV12,
    I420,
    I422,
    I444,
    ARRANGEMENT_COUNT,
} arrangement;

/* Zero is the default for every field but the size. */
typedef struct picture_spec {
    int width;
    int height;
    content content;
    insitu_type type;
    insitu_color color; /* default: RGB, or YCbCr if the chroma is apart */
    arrangement arrangement;
    bool alpha;
    bool flip_x;
    bool flip_y;
    bool transposed;
    bool repeat_x;
    bool repeat_y;
    bool repeat_channels;
    int offset;      /* bytes before the samples */
    int row_padding; /* bytes between rows */
    uint32_t depth;
    float range_min;
    float range_max;
    insitu_memory memory;
    uint32_t seed;
    const uint8_t *rgb; /* optional: packed pixels to use in place of `content` */
} picture_spec;

typedef struct picture {
    picture_spec spec;
    insitu_view view; /* it has buffers after picture_upload */
    uint8_t *bytes;   /* what the buffer holds: it ends with the last sample */
    size_t size;
} picture;

void picture_init(picture *image, const picture_spec *spec);
void picture_upload(picture *image, insitu_device *device);
/* Takes over the reference to `buffer`, which must already hold the bytes. */
void picture_set_buffer(picture *image, insitu_buffer *buffer);
void picture_free(picture *image);

bool picture_is_apart(const picture *image);
int picture_plane_count(const picture *image);
int picture_plane_width(const picture *image, int plane);
int picture_plane_height(const picture *image, int plane);

/* Row `y` of grey, of R, G or B, or of Y, Cb or Cr, by the rules that the manual states. */
void picture_read_row(const picture *image, int plane, int y, uint8_t *levels, int step);

/* A spec with every field drawn at random, and sides up to these. */
picture_spec picture_random_spec(uint64_t *random, int max_width, int max_height);

void picture_print(const picture *image);

#endif
