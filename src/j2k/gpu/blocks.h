/* What a GPU's block coder is given, and what it leaves for the packets. */
#ifndef INSITU_J2K_GPU_BLOCKS_H
#define INSITU_J2K_GPU_BLOCKS_H

#include "portable/portable.h"

/* Coefficients are two's complement, in rows. The first may have any alignment that its size
 * allows; the pitch is a multiple of 16. What lies around the block is undefined. */
INSITU_STRUCT(insitu_j2k_gpu_block)
{
    insitu_wide coefficients; /* byte offset of the first one */
    insitu_wide slot;         /* byte offset of the room for its codeword, a multiple of 16 */
    u32 slot_size;            /* a multiple of 16 */
    u32 pitch;                /* bytes between rows */
    u32 width;
    u32 height;
    u32 orientation; /* 0 LL, 1 HL, 2 LH, 3 HH */
    u32 planes;      /* Mb */
    u32 wide;        /* 1 for 32-bit coefficients, 0 for 16-bit */
    u32 grid;        /* its band of its precinct, among the insitu_j2k_gpu_grid */
};

INSITU_STRUCT(insitu_j2k_gpu_coded)
{
    u32 size;        /* bytes in the slot */
    u32 passes;      /* 0 leaves the block out, and then the size is 0 */
    u32 zero_planes; /* Z */
    u32 overflow;    /* 1 if the codeword did not fit its slot, which fails the item */
};

#if !defined(GL_core_profile) && !defined(__cplusplus)
#include <insitu/operation.h>

/* One wave's blocks. */
typedef struct insitu_j2k_gpu_stage {
    const insitu_j2k_gpu_block *host_blocks; /* valid during the call */
    uint32_t block_count;
    insitu_range blocks; /* the same on the device */
    insitu_range coefficients;
    insitu_range slots;
    insitu_range coded; /* one insitu_j2k_gpu_coded for each block, to be written */
} insitu_j2k_gpu_stage;
#endif

#endif
