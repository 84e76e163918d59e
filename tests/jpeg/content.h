/* What test images show. */
#ifndef INSITU_TESTS_JPEG_CONTENT_H
#define INSITU_TESTS_JPEG_CONTENT_H

#include "jpeg/picture.h"

/* The same bits for the same arguments. */
static inline uint32_t content_hash(uint32_t seed, int x, int y, int plane)
{
    uint32_t mixed = (seed * 4 + (uint32_t)plane) * 0x9E3779B9U + ((uint32_t)y << 16 | (uint32_t)x);
    mixed = (mixed ^ mixed >> 16) * 0x7FEB352DU;
    mixed = (mixed ^ mixed >> 15) * 0x846CA68BU;
    return mixed ^ mixed >> 16;
}

void content_draw_row(const picture_spec *spec, int plane, int y, uint8_t *levels, int width);

#endif
