/* Reads one sample of an item on the host. */
#ifndef INSITU_J2K_READ_H
#define INSITU_J2K_READ_H

#include "j2k/arithmetic.h"

/* The value at (x, y), or the padding's there. `samples` is the start of the item's slot. */
static inline int32_t insitu_j2k_read(const insitu_j2k_item *item, const uint8_t *samples,
                                      uint32_t x, uint32_t y, uint32_t component)
{
    bool outside = x >= item->valid_width || y >= item->valid_height;
    if (outside && !(item->flags & INSITU_J2K_ITEM_EDGE))
        return item->padding_value;
    x = x < item->valid_width ? x : item->valid_width - 1;
    y = y < item->valid_height ? y : item->valid_height - 1;

    const insitu_source *source = &item->source;
    const uint8_t *address =
        samples +
        (insitu_wide_value(source->offset) + x * insitu_wide_value(source->x_stride) +
         y * insitu_wide_value(source->y_stride) +
         insitu_j2k_channel(item->flags, component) * insitu_wide_value(source->channel_stride));
    uint16_t bits = *address;
    if (insitu_sample_size(source->type) == sizeof bits)
        memcpy(&bits, address, sizeof bits);
    return insitu_j2k_sample(source->type, bits);
}

#endif
