/* Reads a run of MCUs from an item of any layout and type, as the samples that the DCT takes. */
#ifndef INSITU_JPEG_CPU_STRIPS_H
#define INSITU_JPEG_CPU_STRIPS_H

#include "jpeg/cpu/dsp.h"

#include <insitu/kernel_args.h>

typedef struct insitu_jpeg_reader {
    const insitu_jpeg_dsp *dsp;
    const insitu_jpeg_item *item;
    const uint8_t *origin[3]; /* of each plane, or with packed colour, all of the first pixel */
    ptrdiff_t x_stride[3];
    ptrdiff_t y_stride[3];
    uint32_t sample_size;
    uint32_t packed; /* the samples in a pixel, 3 or 4, if colour is packed; else 0 */
    bool blue_first;
} insitu_jpeg_reader;

void insitu_jpeg_reader_init(insitu_jpeg_reader *reader, const insitu_jpeg_dsp *dsp,
                             const insitu_jpeg_item *item, const insitu_kernel_args *args);

typedef struct insitu_jpeg_strips {
    alignas(INSITU_JPEG_SPAN) uint8_t plane[3][16][INSITU_JPEG_STRIP_STRIDE];
} insitu_jpeg_strips;

/* Lays `count` MCUs, no more than a chunk, side by side, even where they come from several rows of
 * the image. Edges are padded, and chroma ends up reduced, in its top 8 rows. */
void insitu_jpeg_read_mcus(const insitu_jpeg_reader *reader, insitu_jpeg_strips *strips,
                           uint32_t first, uint32_t count);

/* The rows that a chunk will read. They are too many and too short for the hardware to foresee. */
typedef struct insitu_jpeg_lookahead {
    const uint8_t *row[3 * 16];
    uint32_t size[3 * 16];
    uint32_t count;
    uint32_t fetched;
} insitu_jpeg_lookahead;

void insitu_jpeg_look_ahead(const insitu_jpeg_reader *reader, insitu_jpeg_lookahead *ahead,
                            uint32_t first, uint32_t count);

/* Prefetches this share of the rows that are left. Other work between the calls hides the wait. */
void insitu_jpeg_prefetch(insitu_jpeg_lookahead *ahead, uint32_t calls_left);

#endif
