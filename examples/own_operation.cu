/* The CUDA kernel of own_operation.c. */
#include <insitu/kernel_args.h>

extern "C" __global__ void apply_curve(const __grid_constant__ insitu_kernel_args args)
{
    uint8_t *pixels = static_cast<uint8_t *>(args.binding[0]);
    const uint8_t *curve = static_cast<const uint8_t *>(args.binding[1]);
    const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < args.constants[0])
        pixels[i] = curve[pixels[i]];
}
