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
    uint32_t luma_apart; /* component 0 has its own Mb, in a QCC segment; else all have chroma's */
    uint32_t levels;
    uint32_t color; /* insitu_color: grey, RGB, YCbCr or bands */
} insitu_j2k_image;

/* Checks item `index`, and describes its file and its samples. */
insitu_status insitu_j2k_image_init(insitu_j2k_image *image, insitu_j2k_item *item,
                                    const insitu_batch *batch, uint32_t index,
                                    const insitu_j2k_options *options);

#define INSITU_J2K_GUARD_BITS 2U

/* Mb of a band of `level`, which is 1 for the finest. Every spare plane costs each packet a bit.
 * The wavelet's gain is under 3 for LL; for HL and LH 3 at level 1, then under 5; for HH 4 at level
 * 1, under 7.6 up to level 3, then under 8.3. Eight bits leave room for its rounding. */
static inline uint32_t insitu_j2k_planes(uint32_t depth, bool chroma, uint32_t level,
                                         uint32_t orientation)
{
    uint32_t least = (depth > 8 ? depth : 8) + chroma + 1;
    if (orientation == INSITU_J2K_LL)
        return least;
    /* A lone sample can be doubled twice, and only chroma is never -2^(bits - 1). */
    if (level == 1)
        return least + (orientation == INSITU_J2K_HH && !chroma);
    return least + 1 + (orientation == INSITU_J2K_HH && level > 3);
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
