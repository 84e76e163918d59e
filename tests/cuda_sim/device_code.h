/* Included ahead of every CUDA source, so that the host's C++ compiler accepts it. */
#ifndef INSITU_CUDA_SIM_DEVICE_CODE_H
#define INSITU_CUDA_SIM_DEVICE_CODE_H

#define INSITU_CUDA_SIM 1

#include "block.h"

#include <math.h>
#include <stddef.h>
#include <string.h>
#include <type_traits>

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): CUDA's own names. */

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __launch_bounds__(...)
#define __shared__ thread_local
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))

#define threadIdx (static_cast<const sim_dim &>(insitu_sim_position.thread))
#define blockIdx (static_cast<const sim_dim &>(insitu_sim_position.block))
#define blockDim (static_cast<const sim_dim &>(insitu_sim_position.threads))
#define gridDim (static_cast<const sim_dim &>(insitu_sim_position.blocks))
constexpr int warpSize = SIM_WARP_SIZE;

#define SIM_VECTORS(name, T)                                                                       \
    struct alignas(2 * sizeof(T)) name##2                                                          \
    {                                                                                              \
        T x, y;                                                                                    \
    };                                                                                             \
    struct alignas(4 * sizeof(T)) name##4                                                          \
    {                                                                                              \
        T x, y, z, w;                                                                              \
    };                                                                                             \
    inline name##2 make_##name##2(T x, T y)                                                        \
    {                                                                                              \
        return {x, y};                                                                             \
    }                                                                                              \
    inline name##4 make_##name##4(T x, T y, T z, T w)                                              \
    {                                                                                              \
        return {x, y, z, w};                                                                       \
    }
SIM_VECTORS(uchar, unsigned char)
SIM_VECTORS(short, short)
SIM_VECTORS(ushort, unsigned short)
SIM_VECTORS(int, int)
SIM_VECTORS(uint, unsigned)
SIM_VECTORS(float, float)

/* The bytes of `from`, cut short or padded with zeros. */
template <typename To, typename From>
inline To sim_bits(From from)
{
    To to{};
    memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
    return to;
}

/* A parameter that takes no part in deducing T. */
template <typename T>
using sim_same = std::common_type_t<T>;

#include "device_math.h"
#include "device_sync.h"

/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */
#endif
