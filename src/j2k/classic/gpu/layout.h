/* How the classic coder's two kernels fit together. Both are written once, for CUDA and Vulkan.
 *
 * contexts.h  A group takes a block, and writes all its symbols to its slot, one byte each. An
 *             encoder knows every sample in advance, so no symbol waits for another.
 * mq.h        A lane takes a block, and turns those symbols into its codeword. The codeword is
 *             always the shorter, so it overwrites the symbols already read.
 *
 * Between the two, the block's `length` counts chunks of symbols. */
#ifndef INSITU_J2K_CLASSIC_GPU_LAYOUT_H
#define INSITU_J2K_CLASSIC_GPU_LAYOUT_H

#include "j2k/classic/arithmetic.h"

#define INSITU_J2K_SYMBOL(context, bit) (2U * (context) + (bit))

/* Chunks are padded with a symbol that leaves the MQ coder as it was. */
#define INSITU_J2K_IDLE_SYMBOL INSITU_J2K_SYMBOL(INSITU_J2K_CONTEXTS, 0U)

/* The MQ kernel has two threads for each block of a group. */
#define INSITU_J2K_MQ_BLOCKS 32U
#define INSITU_J2K_MQ_THREADS 64

/* A thread of the context kernel has a patch of 8 columns of a stripe. A stripe gets a power of
 * two of them, and this is that power. */
INSITU_FN u32 insitu_j2k_patch_shift(u32 width)
{
    return insitu_bit_length((width - 1U) / 8U);
}

INSITU_FN u32 insitu_j2k_patch_count(u32 width, u32 height)
{
    return (height + 3U) / 4U << insitu_j2k_patch_shift(width);
}

#endif
