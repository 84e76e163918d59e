#include "io/spectrogram.h"

#include "io/raster.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NPY_HEADER_SIZE 128
#define SILENCE (-1.5F)
#define RANGE 2.0F

bool io_spectrogram_write_npy(const io_spectrogram *features, io_sink *sink, io_message *error)
{
    static const uint8_t start[] = {0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, NPY_HEADER_SIZE - 10, 0};
    uint32_t size = insitu_type_size(features->type);
    char text[NPY_HEADER_SIZE];
    int length = snprintf(text, sizeof text,
                          "{'descr': '%cf%" PRIu32 "', 'fortran_order': False, 'shape': (%" PRIu32
                          ", %" PRIu64 "), }",
                          __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<', size, features->bands,
                          features->frames);
    uint8_t header[NPY_HEADER_SIZE];
    memset(header, ' ', sizeof header);
    memcpy(header, start, sizeof start);
    memcpy(header + sizeof start, text, (size_t)length);
    header[NPY_HEADER_SIZE - 1] = '\n';
    return io_sink_write(sink, header, sizeof header, error) &&
           io_sink_write(sink, features->values, features->bands * features->frames * size, error);
}

/* From black through purple and orange to pale yellow, ever lighter. A NaN is black. */
static void paint(float level, uint8_t *pixel)
{
    enum {
        STEPS = 4
    };
    static const float ramp[STEPS + 1][3] = {
        {0, 0, 0}, {70, 20, 120}, {190, 50, 100}, {250, 140, 30}, {255, 250, 190}};
    float position = fminf(fmaxf(level, 0), 1) * STEPS;
    int step = position < STEPS ? (int)position : STEPS - 1;
    float share = position - (float)step;
    for (int c = 0; c < 3; c++)
        pixel[c] = (uint8_t)lrintf(ramp[step][c] + share * (ramp[step + 1][c] - ramp[step][c]));
}

static float largest_of(const float *values, uint64_t count)
{
    float largest = SILENCE;
    for (uint64_t i = 0; i < count; i++)
        largest = values[i] > largest ? values[i] : largest;
    return largest;
}

bool io_spectrogram_write_png(const io_spectrogram *features, io_sink *sink, io_message *error)
{
    const float *values = features->values;
    uint64_t frames = features->frames;
    uint64_t each = (frames - 1) / IO_SPECTROGRAM_MAX_WIDTH + 1;
    io_raster raster = {.width = (uint32_t)((frames - 1) / each + 1),
                        .height = features->bands,
                        .channels = 3,
                        .type = INSITU_U8};
    uint8_t *pixels = malloc(io_raster_row_size(&raster) * raster.height);
    if (!pixels)
        return io_fail_memory(error);
    float black = fmaxf(largest_of(values, frames * features->bands) - RANGE, SILENCE);
    uint8_t *pixel = pixels;
    for (uint32_t band = features->bands; band-- > 0;) {
        for (uint64_t frame = 0; frame < frames; frame += each, pixel += 3) {
            uint64_t count = frames - frame < each ? frames - frame : each;
            paint((largest_of(values + band * frames + frame, count) - black) / RANGE, pixel);
        }
    }
    raster.samples = pixels;
    bool written = io_png_raster.write(&raster, sink, error);
    free(pixels);
    return written;
}
