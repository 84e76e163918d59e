/* One item's file: all that its view and the options decide about it. */
#ifndef INSITU_J2K_IMAGE_H
#define INSITU_J2K_IMAGE_H

#include "j2k/options.h"
#include "j2k/tables.h"
#include "runtime/batch.h"

/* It has no padding, so equal files are equal bytes. */
typedef struct insitu_j2k_image {
    uint32_t width;
    uint32_t height;
    insitu_j2k_size tile;
    uint32_t first_row; /* the rows that this item holds */
    uint32_t end_row;
    uint32_t components;
    uint32_t depth;
    uint32_t is_signed;
    uint32_t rct;
    uint32_t levels;
    uint32_t color; /* insitu_color: grey, RGB, YCbCr or bands */
} insitu_j2k_image;

/* Checks item `index`, and describes its file and its samples. */
insitu_status insitu_j2k_image_init(insitu_j2k_image *image, insitu_j2k_item *item,
                                    const insitu_batch *batch, uint32_t index,
                                    const insitu_j2k_options *options);

#define INSITU_J2K_GUARD_BITS 2U

/* Mb, with room for the wavelet's gain, and for its rounding at small depths. */
static inline uint32_t insitu_j2k_planes(uint32_t depth, bool rct, uint32_t orientation)
{
    uint32_t exponent = (depth > 8 ? depth : 8) + rct + (orientation + 1) / 2;
    return INSITU_J2K_GUARD_BITS + exponent - 1;
}

/* For values under 2^31. */
static inline uint32_t insitu_j2k_divide_up(uint32_t value, uint32_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static inline uint32_t insitu_j2k_shift_up(uint32_t value, uint32_t shift)
{
    return (value + (1U << shift) - 1) >> shift;
}

#endif
