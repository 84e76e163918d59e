/* The plain encoder that defines JPEG 2000's bytes. Only the tests link it. */
#ifndef INSITU_J2K_REFERENCE_H
#define INSITU_J2K_REFERENCE_H

#include "j2k/plan.h"

/* Encodes item `index`, whose slot starts at `samples`. Free `*bytes` with free. `*used_bits` is
 * the OR of insitu_j2k_used_bits over its samples if it is checked, else 0. */
insitu_status insitu_j2k_reference(const insitu_j2k_plan *plan, uint32_t index, const void *samples,
                                   uint8_t **bytes, size_t *size, uint32_t *used_bits);

/* Its stages. This one fills a tile's `coefficient_count` elements, and returns its used bits.
 * `plane` is room for one of its components. */
uint32_t insitu_j2k_reference_transform(const insitu_j2k_plan *plan, const insitu_j2k_tile *tile,
                                        const void *samples, int32_t *coefficients, int32_t *plane);

/* Codes a block into `bytes`, which has room for its bound. The last MEL and VLC bytes are merged
 * whenever they can be. */
insitu_j2k_coded insitu_j2k_reference_ht(const int32_t *coefficients, size_t pitch, uint32_t width,
                                         uint32_t height, uint8_t *bytes);

/* Writes a packet's header, given its tile's blocks, and returns its size, or 0 if memory ran out.
 * A packet with no included block is the byte 0. A left-out block has Mb missing bit-planes. */
uint32_t insitu_j2k_reference_packet(const insitu_j2k_packet *packet, const insitu_j2k_coded *coded,
                                     uint8_t *bytes);

#endif
