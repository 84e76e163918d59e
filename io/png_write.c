#include "io/raster.h"

#include <inttypes.h>
#include <png.h>
#include <stdlib.h>
#include <zlib.h>

/* Twice as fast as zlib's default, for files a few per cent larger. */
#define COMPRESSION_LEVEL 3

typedef struct writer {
    io_sink *sink;
    io_message *error;
    uint8_t *profile; /* deflated */
} writer;

static bool holds(const io_raster *raster, io_message *error)
{
    if (raster->type != INSITU_U8 && raster->type != INSITU_U16)
        return io_fail(error, "PNG holds only u8 and u16 samples; write a TIFF");
    if (raster->channels > 4)
        return io_fail(error, "PNG cannot hold %" PRIu32 " channels; write a TIFF",
                       raster->channels);
    return true;
}

static void on_error(png_structp png, png_const_charp text)
{
    const writer *to = png_get_error_ptr(png);
    io_message_set(to->error, "%s", text);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp text)
{
    (void)png;
    (void)text;
}

static void on_write(png_structp png, png_bytep data, size_t size)
{
    const writer *to = png_get_io_ptr(png);
    if (!io_sink_write(to->sink, data, size, to->error))
        png_longjmp(png, 1);
}

static void on_flush(png_structp png)
{
    (void)png;
}

/* png_set_iCCP would leave a profile out for faults that viewers pass over. */
static void write_profile(png_structp png, io_blob icc)
{
    static const png_byte name_and_method[] = "ICC profile\0";
    writer *to = png_get_io_ptr(png);
    uLongf size = compressBound(icc.size);
    to->profile = malloc(size);
    if (!to->profile || compress(to->profile, &size, icc.data, icc.size) != Z_OK)
        png_error(png, "out of memory");
    if (size > PNG_UINT_31_MAX - sizeof name_and_method)
        png_error(png, "the ICC profile is too large for a PNG");
    png_write_chunk_start(png, (png_const_bytep) "iCCP",
                          (png_uint_32)(sizeof name_and_method + size));
    png_write_chunk_data(png, name_and_method, sizeof name_and_method);
    png_write_chunk_data(png, to->profile, size);
    png_write_chunk_end(png);
}

static void write_all(png_structp png, png_infop info, const io_raster *raster)
{
    static const int color_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                      PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_compression_level(png, COMPRESSION_LEVEL);
    png_set_IHDR(png, info, raster->width, raster->height, raster->type == INSITU_U8 ? 8 : 16,
                 color_types[raster->channels - 1], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    if (raster->icc.size > 0)
        write_profile(png, raster->icc);
    if (raster->exif.size > 0)
        png_write_chunk(png, (png_const_bytep) "eXIf", raster->exif.data, raster->exif.size);
    if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
        png_set_swap(png);
    for (size_t y = 0; y < raster->height; y++)
        png_write_row(png, raster->samples + y * io_raster_row_size(raster));
    png_write_end(png, NULL);
}

static bool write_guarded(png_structp png, png_infop info, const io_raster *raster)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    write_all(png, info, raster);
    return true;
}

static bool write_png(const io_raster *raster, io_sink *sink, io_message *error)
{
    writer to = {sink, error};
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &to, on_error, on_warning);
    png_infop info = png ? png_create_info_struct(png) : NULL;
    if (info)
        png_set_write_fn(png, &to, on_write, on_flush);
    bool written = info ? write_guarded(png, info, raster) : io_fail_memory(error);
    png_destroy_write_struct(&png, &info);
    free(to.profile);
    return written;
}

const io_raster_format io_png_raster = {holds, write_png};
