/* How the CUDA kernels share out a tile. */
#ifndef INSITU_MEL_CUDA_LAYOUT_H
#define INSITU_MEL_CUDA_LAYOUT_H

/* A lane takes a frame. A warp takes two columns of its transform, and then one row. */
#define INSITU_MEL_TILE_FRAMES 32
#define INSITU_MEL_TRANSFORM_THREADS 320
#define INSITU_MEL_TRANSFORM_SHARED (INSITU_MEL_TILE_FRAMES * 400 * 4)

/* After that a warp takes a cell, and a lane four frames of one of its bands. */
#define INSITU_MEL_CELL_BANDS 4
#define INSITU_MEL_CELL_THREADS 128

#define INSITU_MEL_CARRY_THREADS 544 /* one for each sample held */

#endif
