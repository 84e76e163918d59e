#include "kernels.h"

#define KERNEL(name)                                                                               \
    extern "C" __global__ void name(const __grid_constant__ insitu_kernel_args args)

KERNEL(test_add)
{
    const uint32_t i = blockIdx.x * GROUP_SIZE + threadIdx.x;
    const uint32_t *from = static_cast<const uint32_t *>(args.binding[1]);
    if (i < args.constants[1])
        static_cast<uint32_t *>(args.binding[0])[i] = from[i] + args.constants[0];
}

KERNEL(test_gate)
{
    volatile uint32_t *gate = static_cast<uint32_t *>(args.binding[0]);
    const long long start = clock64(); /* a tick is about a nanosecond */
    while (threadIdx.x == 0 && !gate[GATE_OPEN] && !gate[GATE_TIMED_OUT]) {
        __nanosleep(1000);
        if (clock64() - start > GATE_LIMIT_NS)
            gate[GATE_TIMED_OUT] = 1;
    }
}

KERNEL(test_weigh_slots)
{
    uint32_t sum = 0;
    for (uint32_t i = 0; i < args.constants[0]; i++)
        sum += (i + 1) * *static_cast<const uint32_t *>(INSITU_SLOT(&args, i));
    if (threadIdx.x == 0)
        *static_cast<uint32_t *>(args.binding[0]) = sum;
}

KERNEL(test_echo)
{
    if (blockIdx.x == 0 && blockIdx.y == args.grid[1] - 1 && blockIdx.z == args.grid[2] - 1 &&
        threadIdx.x == 0)
        *static_cast<insitu_kernel_args *>(args.binding[0]) = args;
}

KERNEL(test_reverse)
{
#ifdef INSITU_CUDA_SIM
    uint32_t *shared = static_cast<uint32_t *>(insitu_sim_dynamic_shared());
#else
    extern __shared__ uint32_t shared[];
#endif
    uint32_t *words = static_cast<uint32_t *>(args.binding[0]);
    for (uint32_t i = threadIdx.x; i < REVERSE_WORDS; i += GROUP_SIZE)
        shared[i] = words[i];
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < REVERSE_WORDS; i += GROUP_SIZE)
        words[i] = shared[REVERSE_WORDS - 1 - i];
}
