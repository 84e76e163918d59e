/* The NEON loops, in the three files that hold them. Each overwrites its part of the table. */
#ifndef INSITU_JPEG_CPU_ARM_NEON_H
#define INSITU_JPEG_CPU_ARM_NEON_H

#include "jpeg/cpu/scalar.h"

#include <arm_neon.h>

void insitu_jpeg_neon_samples(insitu_jpeg_dsp *dsp);
void insitu_jpeg_neon_transform(insitu_jpeg_dsp *dsp);
void insitu_jpeg_neon_entropy(insitu_jpeg_dsp *dsp);

#endif
