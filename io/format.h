/* What each image format implements, and what they share. */
#ifndef INSITU_IO_FORMAT_H
#define INSITU_IO_FORMAT_H

#include "io/image.h"

/* Deflate cannot shrink data by more than this. */
#define IO_DEFLATE_RATIO 1032

typedef struct io_format {
    size_t state_size;
    bool (*matches)(const uint8_t head[16]);
    /* Optional. Without it a file has one page, at offset zero. */
    bool (*list_pages)(const io_source *source, io_pages *pages, io_message *error);
    /* Fills in `info`, ending with io_image_accept. */
    bool (*open)(io_image *image, uint64_t page_offset, io_message *error);
    bool (*read)(io_image *image, uint8_t *rows, size_t stride, uint32_t count, io_message *error);
    /* Optional. Also called after `open` has failed. */
    void (*close)(io_image *image);
} io_format;

extern const io_format io_png_format, io_jpeg_format, io_tiff_format, io_pnm_format;

struct io_image {
    io_image_info info;
    const io_format *format;
    const io_source *source;
    uint64_t max_pixels;
    uint32_t next_row;
    void *state; /* the format's own: `state_size` bytes, zero at first */
};

/* Checks the size in `info` against the limit, and works out `row_size`. */
bool io_image_accept(io_image *image, io_message *error);

/* Fails if the file is shorter than `least_size`, which the image's size implies. */
bool io_image_require_bytes(const io_image *image, uint64_t least_size, io_message *error);

/* Sets `type`, `depth` and `maxval` for unsigned samples. */
void io_image_set_unsigned(io_image_info *info, uint32_t depth);

/* Sets `exif`, less any prefix, and `orientation` from it. False if memory ran out. */
bool io_image_set_exif(io_image_info *info, const uint8_t *exif, size_t size);

bool io_pages_add(io_pages *pages, uint64_t offset, io_message *error);

#endif
