#include "io/raster.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool holds(const io_raster *raster, io_message *error)
{
    if (raster->type != INSITU_U8 && raster->type != INSITU_U16)
        return io_fail(error, "PNM holds only u8 and u16 samples; write a TIFF");
    if (raster->channels != 1 && raster->channels != 3)
        return io_fail(error, "PNM holds 1 or 3 channels, not %" PRIu32 "; write a PNG or a TIFF",
                       raster->channels);
    return true;
}

static bool write_big_endian(const uint8_t *samples, size_t size, io_sink *sink, io_message *error)
{
    uint8_t block[1 << 15];
    for (size_t done = 0; done < size; done += sizeof block) {
        size_t length = size - done < sizeof block ? size - done : sizeof block;
        for (size_t i = 0; i < length; i += 2) {
            uint16_t sample;
            memcpy(&sample, samples + done + i, sizeof sample);
            block[i] = (uint8_t)(sample >> 8);
            block[i + 1] = (uint8_t)sample;
        }
        if (!io_sink_write(sink, block, length, error))
            return false;
    }
    return true;
}

static bool write_pnm(const io_raster *raster, io_sink *sink, io_message *error)
{
    bool wide = raster->type == INSITU_U16;
    char header[48];
    int length =
        snprintf(header, sizeof header, "P%d\n%" PRIu32 " %" PRIu32 "\n%d\n",
                 raster->channels == 1 ? 5 : 6, raster->width, raster->height, wide ? 65535 : 255);
    size_t size = io_raster_row_size(raster) * raster->height;
    return io_sink_write(sink, header, (size_t)length, error) &&
           (wide ? write_big_endian(raster->samples, size, sink, error)
                 : io_sink_write(sink, raster->samples, size, error));
}

const io_raster_format io_pnm_raster = {holds, write_pnm};
