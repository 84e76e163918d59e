/* Writes PNG, TIFF and PNM. Samples go out as they are: never scaled, and never narrowed. */
#ifndef INSITU_IO_RASTER_H
#define INSITU_IO_RASTER_H

#include "io/image.h"
#include "io/sink.h"

typedef struct io_raster {
    uint32_t width;
    uint32_t height;
    uint32_t channels; /* grey, grey and alpha, RGB, RGB and alpha, or more bands */
    insitu_type type;
    const uint8_t *samples; /* interleaved, with no padding, in the host's byte order */
    io_blob icc;            /* optional; PNM drops it */
    io_blob exif;           /* optional; TIFF keeps its orientation, and PNM nothing */
} io_raster;

typedef struct io_raster_format {
    /* Whether the format can hold the raster, whose samples are not needed yet. */
    bool (*holds)(const io_raster *raster, io_message *error);
    bool (*write)(const io_raster *raster, io_sink *sink, io_message *error);
} io_raster_format;

extern const io_raster_format io_png_raster;
extern const io_raster_format io_tiff_raster;
extern const io_raster_format io_pnm_raster;

static inline size_t io_raster_row_size(const io_raster *raster)
{
    return (size_t)raster->width * raster->channels * insitu_type_size(raster->type);
}

#endif
