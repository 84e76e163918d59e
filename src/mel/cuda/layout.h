/* How the CUDA kernels share out a tile. */
#ifndef INSITU_MEL_CUDA_LAYOUT_H
#define INSITU_MEL_CUDA_LAYOUT_H

/* A thread transforms one column of two frames, and then one row of one frame. */
#define INSITU_MEL_TILE_FRAMES 32
#define INSITU_MEL_TRANSFORM_THREADS 320
#define INSITU_MEL_GROUPS_PER_PROCESSOR 2
#define INSITU_MEL_LONGEST_RUN 12

/* A chip with less shared memory than the first figure puts the powers where the rows were. */
#define INSITU_MEL_ROOMY_SHARED (88 * 1024)
#define INSITU_MEL_TIGHT_SHARED (64 * 1024)

/* After that a warp takes a cell, and a lane four frames of one of its bands. */
#define INSITU_MEL_CELL_BANDS 4
#define INSITU_MEL_CELL_THREADS 128

#define INSITU_MEL_CARRY_THREADS 544 /* one for each sample held */

#endif
