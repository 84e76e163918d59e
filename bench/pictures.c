#include "pictures.h"

#include "harness.h"

#include <glob.h>
#include <math.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CELL_WIDTH 768
#define CELL_HEIGHT 512
#define MOST_PHOTOS 64
#define LEAST_PSNR 25.0

size_t picture_size(const picture *image)
{
    return (size_t)image->width * (size_t)image->height * 3;
}

static picture blank(int width, int height)
{
    picture image = {width, height, NULL};
    image.rgb = bench_allocate(picture_size(&image));
    return image;
}

static uint8_t *pixel(const picture *image, int x, int y)
{
    return image->rgb + ((size_t)y * (size_t)image->width + (size_t)x) * 3;
}

static picture read_png(const char *path)
{
    png_image png = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_file(&png, path))
        bench_die("%s: %s", path, png.message);
    png.format = PNG_FORMAT_RGB;
    picture image = blank((int)png.width, (int)png.height);
    if (!png_image_finish_read(&png, NULL, image.rgb, 0, NULL))
        bench_die("%s: %s", path, png.message);
    return image;
}

static void tile_photos(picture *image, const char *folder)
{
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/*.png", folder);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0 || found.gl_pathc == 0)
        bench_die("no PNG files in %s", folder);
    picture photos[MOST_PHOTOS];
    int count = 0;
    do
        photos[count] = read_png(found.gl_pathv[count]);
    while (++count < MOST_PHOTOS && (size_t)count < found.gl_pathc);
    globfree(&found);

    int across = (image->width + CELL_WIDTH - 1) / CELL_WIDTH;
    for (int y = 0; y < image->height; y++) {
        for (int x = 0; x < image->width; x++) {
            const picture *photo = &photos[(y / CELL_HEIGHT * across + x / CELL_WIDTH) % count];
            memcpy(pixel(image, x, y),
                   pixel(photo, x % CELL_WIDTH % photo->width, y % CELL_HEIGHT % photo->height), 3);
        }
    }
    while (count > 0)
        free(photos[--count].rgb);
}

/* Lines of dark marks on white, from an alphabet of 64 in cells of 8 by 16. */
static void draw_text(const picture *image)
{
    for (int y = 0; y < image->height; y++) {
        for (int x = 0; x < image->width; x++) {
            uint32_t cell = (uint32_t)(y / 16 * 1009 + x / 8);
            uint64_t letter = cell * cell * 2654435761U >> 26;
            uint64_t strokes = letter < 10 ? 0 : letter * 0x9E3779B97F4A7C15U >> 20;
            bool ink = x % 8 < 6 && y % 16 < 12 && strokes >> (y % 16 / 2 * 6 + x % 8) & 1;
            memset(pixel(image, x, y), ink ? 20 : 255, 3);
        }
    }
}

picture picture_make(picture_content content, const char *photos, int width, int height)
{
    picture image = blank(width, height);
    if (content == CONTENT_TEXT) {
        draw_text(&image);
        return image;
    }
    if (content == CONTENT_PHOTOS) {
        tile_photos(&image, photos);
        return image;
    }
    uint64_t state = 1;
    for (size_t i = 0; i < picture_size(&image); i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        image.rgb[i] =
            content == CONTENT_NOISE ? (uint8_t)(state >> 56) : (uint8_t)(90 + i % 3 * 40);
    }
    return image;
}

void picture_make_tiles(const char *photos, picture *tiles)
{
    const int across = 16;
    picture whole = picture_make(CONTENT_PHOTOS, photos, across * TILE_SIDE, across * TILE_SIDE);
    for (int i = 0; i < TILE_COUNT; i++) {
        tiles[i] = blank(TILE_SIDE, TILE_SIDE);
        for (int y = 0; y < TILE_SIDE; y++)
            memcpy(pixel(&tiles[i], 0, y),
                   pixel(&whole, i % across * TILE_SIDE, i / across * TILE_SIDE + y),
                   (size_t)TILE_SIDE * 3);
    }
    free(whole.rgb);
}

/* level / 255, cut short to a half-precision float. */
static uint16_t half_of(uint8_t level)
{
    float value = (float)level / 255;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return level == 0 ? 0 : (uint16_t)((bits - 0x38000000U) >> 13);
}

static void make_nv12(const picture *image, uint8_t *frame)
{
    size_t pixels = picture_size(image) / 3;
    uint8_t *planes = bench_allocate(2 * pixels);
    tjhandle turbo = tjInitCompress();
    if (tjEncodeYUV3(turbo, image->rgb, image->width, 0, image->height, TJPF_RGB, planes, 1,
                     TJSAMP_420, 0) != 0)
        bench_die("TurboJPEG: %s", tjGetErrorStr2(turbo));
    tjDestroy(turbo);
    memcpy(frame, planes, pixels);
    for (size_t i = 0; i < pixels / 2; i++)
        frame[pixels + i] = planes[pixels + i % 2 * (pixels / 4) + i / 2];
    free(planes);
}

insitu_view picture_upload(insitu_device *device, const picture *image, picture_form form)
{
    size_t pixels = picture_size(image) / 3;
    static const size_t half_bytes_per_pixel[] = {[FORM_RGB] = 6,
                                                  [FORM_RGBA] = 8,
                                                  [FORM_PLANAR] = 6,
                                                  [FORM_PLANAR_F16] = 12,
                                                  [FORM_NV12] = 3};
    size_t size = pixels * half_bytes_per_pixel[form] / 2;
    uint8_t *bytes = bench_allocate(size);
    insitu_view view = *INSITU_VIEW(.width = image->width, .height = image->height, .channels = 3);
    BENCH_OK(insitu_buffer_create(device, INSITU_MEMORY_DEVICE, size, &view.buffer));
    switch (form) {
    case FORM_RGB:
        memcpy(bytes, image->rgb, size);
        break;
    case FORM_RGBA:
        view.channels = 4;
        for (size_t i = 0; i < pixels; i++)
            memcpy(bytes + 4 * i, image->rgb + 3 * i, 3);
        break;
    case FORM_PLANAR:
        view.channel_stride = (int64_t)pixels;
        for (size_t i = 0; i < 3 * pixels; i++)
            bytes[i % 3 * pixels + i / 3] = image->rgb[i];
        break;
    case FORM_PLANAR_F16:
        view.type = INSITU_F16;
        view.channel_stride = 2 * (int64_t)pixels;
        for (size_t i = 0; i < 3 * pixels; i++)
            memcpy(bytes + 2 * (i % 3 * pixels + i / 3), &(uint16_t){half_of(image->rgb[i])}, 2);
        break;
    case FORM_NV12:
        view.color = INSITU_COLOR_YCBCR;
        BENCH_OK(insitu_view_set_nv12(&view));
        make_nv12(image, bytes);
        break;
    }
    BENCH_OK(insitu_buffer_upload(view.buffer, 0, bytes, size));
    free(bytes);
    return view;
}

static int turbo_subsampling(uint32_t subsampling)
{
    return subsampling == INSITU_SUBSAMPLING_444   ? TJSAMP_444
           : subsampling == INSITU_SUBSAMPLING_422 ? TJSAMP_422
                                                   : TJSAMP_420;
}

tjhandle picture_turbo_open(const insitu_jpeg_params *params)
{
    tjhandle turbo = tj3Init(TJINIT_COMPRESS);
    if (!turbo || tj3Set(turbo, TJPARAM_QUALITY, params->quality) != 0 ||
        tj3Set(turbo, TJPARAM_SUBSAMP, turbo_subsampling(params->subsampling)) != 0 ||
        tj3Set(turbo, TJPARAM_OPTIMIZE, params->optimize != 0) != 0 ||
        tj3Set(turbo, TJPARAM_RESTARTBLOCKS, (int)params->restart_interval) != 0)
        bench_die("TurboJPEG: %s", tj3GetErrorStr(turbo));
    return turbo;
}

static void check_exact(const picture *image, const insitu_jpeg_params *params, const uint8_t *file,
                        size_t size)
{
    tjhandle turbo = picture_turbo_open(params);
    uint8_t *wanted = NULL;
    size_t wanted_size = 0;
    if (tj3Compress8(turbo, image->rgb, image->width, 0, image->height, TJPF_RGB, &wanted,
                     &wanted_size) != 0)
        bench_die("TurboJPEG: %s", tj3GetErrorStr(turbo));
    if (size != wanted_size || memcmp(file, wanted, size) != 0)
        bench_die("our %zu bytes differ from libjpeg-turbo's %zu", size, wanted_size);
    tj3Free(wanted);
    tj3Destroy(turbo);
}

void picture_check_close(const picture *image, const uint8_t *file, size_t size)
{
    picture decoded = blank(image->width, image->height);
    tjhandle turbo = tjInitDecompress();
    if (tjDecompress2(turbo, file, size, decoded.rgb, image->width, 0, image->height, TJPF_RGB,
                      0) != 0)
        bench_die("an output does not decode: %s", tjGetErrorStr2(turbo));
    tjDestroy(turbo);
    uint64_t squares = 1;
    for (size_t i = 0; i < picture_size(image); i++)
        squares += (uint64_t)((decoded.rgb[i] - image->rgb[i]) * (decoded.rgb[i] - image->rgb[i]));
    free(decoded.rgb);
    double psnr = 10 * log10(255.0 * 255 * (double)picture_size(image) / (double)squares);
    if (psnr < LEAST_PSNR)
        bench_die("an output does not show its picture: %.1f dB", psnr);
}

size_t picture_check_output(const picture *image, const insitu_jpeg_params *params,
                            const insitu_output *output, size_t item)
{
    insitu_result result;
    BENCH_OK(insitu_output_get_results(output, item, 1, &result));
    uint8_t *file = bench_allocate(result.needed);
    size_t size;
    BENCH_OK(insitu_output_read(output, item, file, result.needed, &size));
    check_exact(image, params, file, size);
    free(file);
    return size;
}
