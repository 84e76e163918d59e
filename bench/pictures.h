/* The images that are measured, the forms that they are given in, and checks of their JPEGs. */
#ifndef INSITU_BENCH_PICTURES_H
#define INSITU_BENCH_PICTURES_H

#include <insitu/insitu.h>

#include <turbojpeg.h>

#define FRAME_WIDTH 3840
#define FRAME_HEIGHT 2160
#define TILE_SIDE 512
#define TILE_COUNT 256

/* Packed RGB. */
typedef struct picture {
    int width;
    int height;
    uint8_t *rgb;
} picture;

size_t picture_size(const picture *image);

typedef enum picture_content {
    CONTENT_PHOTOS,
    CONTENT_FLAT,
    CONTENT_NOISE,
    CONTENT_TEXT
} picture_content;

/* The photographs are tiled in name order, each in a cell of 768 by 512. */
picture picture_make(picture_content content, const char *photos, int width, int height);

/* TILE_COUNT tiles, cut from one square of photographs. */
void picture_make_tiles(const char *photos, picture *tiles);

typedef enum picture_form {
    FORM_RGB,
    FORM_RGBA,
    FORM_PLANAR,
    FORM_PLANAR_F16,
    FORM_NV12
} picture_form;

/* Puts the picture in a new buffer. Every form gives the same JPEG. */
insitu_view picture_upload(insitu_device *device, const picture *image, picture_form form);

/* Exits unless the file decodes to something like the picture. */
void picture_check_close(const picture *image, const uint8_t *file, size_t size);

/* Exits unless the item is libjpeg-turbo's file, byte for byte. Returns its size. */
size_t picture_check_output(const picture *image, const insitu_jpeg_params *params,
                            const insitu_output *output, size_t item);

/* libjpeg-turbo's encoder, at the same settings. */
tjhandle picture_turbo_open(const insitu_jpeg_params *params);

#endif
