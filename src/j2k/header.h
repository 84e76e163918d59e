/* Writes all that precedes a file's first tile: the container's boxes and the main header. */
#ifndef INSITU_J2K_HEADER_H
#define INSITU_J2K_HEADER_H

#include "j2k/image.h"
#include "j2k/plan.h"

/* Appends the header of `item`, whose tiles are already in the plan, and says where it is. */
insitu_status insitu_j2k_add_header(insitu_j2k_plan *plan, insitu_j2k_item *item,
                                    const insitu_j2k_image *image, const insitu_metadata *metadata);

/* Writes the low `size` bytes of `value`, high byte first, and returns their end. */
static inline uint8_t *insitu_j2k_put(uint8_t *to, uint32_t value, uint32_t size)
{
    while (size-- > 0)
        *to++ = (uint8_t)(value >> 8 * size);
    return to;
}

#endif
