/* Writes log-mel features: as they are for NumPy, or as a picture. */
#ifndef INSITU_IO_SPECTROGRAM_H
#define INSITU_IO_SPECTROGRAM_H

#include "io/sink.h"

#include <insitu/view.h>

/* A longer picture takes the loudest of several frames for each column. */
#define IO_SPECTROGRAM_MAX_WIDTH 16384

typedef struct io_spectrogram {
    uint32_t bands;
    uint64_t frames;
    insitu_type type;   /* f32 or f16 */
    const void *values; /* packed, in the host's byte order */
} io_spectrogram;

bool io_spectrogram_write_npy(const io_spectrogram *features, io_sink *sink, io_message *error);

/* Takes f32. The lowest band is at the bottom, and the colours span the 80 dB below the peak. */
bool io_spectrogram_write_png(const io_spectrogram *features, io_sink *sink, io_message *error);

#endif
