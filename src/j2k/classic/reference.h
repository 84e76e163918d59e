/* The classic (Part 1) block coder in plain C: the definition of what every back end writes. */
#ifndef INSITU_J2K_CLASSIC_REFERENCE_H
#define INSITU_J2K_CLASSIC_REFERENCE_H

#include "j2k/classic/arithmetic.h"

#include <stddef.h>

typedef struct insitu_j2k_classic_coded {
    u32 length;
    u32 planes; /* the bit length of the largest magnitude; 0 leaves the block out */
} insitu_j2k_classic_coded;

/* Codes a block of up to 4096 coefficients, whose rows are `pitch` coefficients apart, as one
 * codeword. `bytes` needs room for insitu_j2k_classic_byte_bound. */
insitu_j2k_classic_coded insitu_j2k_classic_reference(const i32 *coefficients, size_t pitch,
                                                      u32 width, u32 height, u32 band,
                                                      uint8_t *bytes);

#endif
