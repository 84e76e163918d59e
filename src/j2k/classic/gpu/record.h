/* The classic block coder, as a stage of the GPU's encoder. */
#ifndef INSITU_J2K_CLASSIC_GPU_RECORD_H
#define INSITU_J2K_CLASSIC_GPU_RECORD_H

#include "j2k/gpu/stage.h"

/* Codes a wave's blocks. It needs no scratch but their slots. */
insitu_status insitu_j2k_record_classic_gpu(const insitu_j2k_stage *stage);

#endif
