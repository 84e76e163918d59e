/* Reads PNG, JPEG, TIFF and PNM, from top to bottom in bands of any height.
 *
 * Samples come as stored: at their depth and sign, never scaled, turned or inverted. They are
 * interleaved and in the host's byte order. A palette is expanded, a transparent colour becomes
 * alpha, and JPEG-compressed YCbCr becomes RGB.
 *
 * Memory beyond the caller's band is one row of tiles or one strip, except that an interlaced PNG
 * or a progressive JPEG is held whole. Different images can be read by different threads. */
#ifndef INSITU_IO_IMAGE_H
#define INSITU_IO_IMAGE_H

#include "io/source.h"

#include <insitu/view.h>

typedef enum io_color {
    IO_GREY,
    IO_RGB,
    IO_CMYK,
    IO_BANDS, /* channels with no meaning as colour */
} io_color;

typedef enum io_alpha {
    IO_NO_ALPHA,
    IO_STRAIGHT_ALPHA,
    IO_PREMULTIPLIED_ALPHA,
} io_alpha;

typedef struct io_blob {
    uint8_t *data;
    size_t size;
} io_blob;

typedef struct io_image_info {
    uint32_t width;
    uint32_t height;
    uint32_t channels; /* colour first, then alpha, then any others */
    insitu_type type;
    uint32_t depth;  /* the low bits that count; signed samples are extended */
    uint32_t maxval; /* unsigned samples: full scale, which is 2^depth - 1 except in some PNMs */
    size_t row_size; /* in bytes */
    io_color color;
    io_alpha alpha;
    bool inverted; /* in the colour channels, zero is white (grey) or full ink (CMYK) */

    /* A PNG may put these after its pixels, so they are final once the last row is read. */
    uint32_t orientation; /* 1..8, as in EXIF */
    io_blob icc;
    io_blob exif;       /* from its TIFF header on */
    io_message warning; /* what the file holds that could not be given; usually empty */
} io_image_info;

typedef enum io_recognition {
    IO_READABLE,
    IO_UNSUPPORTED, /* an image, in a format that is not read */
    IO_UNKNOWN,
} io_recognition;

/* Judges by the first bytes. Unless the source is readable, `error` says why not. */
io_recognition io_image_recognize(const io_source *source, io_message *error);

/* Where the images of a file start. Free `offsets` with free. */
typedef struct io_pages {
    uint64_t *offsets;
    size_t count;
} io_pages;

/* Finds at least one page. A TIFF's thumbnails, overviews and masks are not pages. */
bool io_image_list_pages(const io_source *source, io_pages *pages, io_message *error);

typedef struct io_image io_image;

/* Reads a page's header, which is cheap. Refuses an image of more than `max_pixels`, and one that
 * the file is too short to hold. `source` is settled, and outlives the image. */
bool io_image_open(const io_source *source, uint64_t page_offset, uint64_t max_pixels,
                   io_image **image, io_message *error);

const io_image_info *io_image_describe(const io_image *image);

/* Reads the next `count` rows to `rows`, `stride` bytes apart and aligned for the sample type. The
 * call that reads the last row also checks the rest of the file. After a failure, only close. */
bool io_image_read(io_image *image, void *rows, size_t stride, uint32_t count, io_message *error);

void io_image_close(io_image *image);

/* 1 for grey, 3 for RGB, 4 for CMYK, all for bands. */
uint32_t io_color_channels(const io_image_info *info);

/* Replaces `blob`'s contents with a copy of `data`. False if memory ran out. */
bool io_blob_set(io_blob *blob, const void *data, size_t size);

#endif
