/* Works out a tile's bands, packets and code-blocks. */
#ifndef INSITU_J2K_SHAPE_H
#define INSITU_J2K_SHAPE_H

#include "j2k/image.h"
#include "j2k/plan.h"

/* All that a shape depends on, besides the settings. */
typedef struct insitu_j2k_shape_key {
    uint32_t start[2]; /* x, then y */
    uint32_t end[2];
    uint32_t components;
    uint32_t levels;
    uint32_t depth;
    uint32_t rct;
    uint32_t luma_apart;
} insitu_j2k_shape_key;

/* The key of the tile whose corner is (x, y) in the image. */
insitu_j2k_shape_key insitu_j2k_shape_key_of(const insitu_j2k_image *image, uint32_t x, uint32_t y);

/* Appends a shape, and its tables, to the plan. */
insitu_status insitu_j2k_add_shape(insitu_j2k_plan *plan, const insitu_j2k_shape_key *key);

#endif
