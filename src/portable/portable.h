/* The subset of C that C11, CUDA and GLSL all compile: 32-bit scalars, structs of them, fixed
 * arrays and functions by value. No pointers, no C casts, no 64-bit types. Arithmetic and
 * descriptor layouts that back ends must agree on are written once, in this subset. */
#ifndef INSITU_PORTABLE_PORTABLE_H
#define INSITU_PORTABLE_PORTABLE_H

#ifdef GL_core_profile

#define u32 uint
#define i32 int
#define f32 float
#define U32(value) uint(value)
#define I32(value) int(value)
#define F32(value) float(value)
#define INSITU_FN
#define INSITU_STRUCT(name) struct name
#define INSITU_EXACT precise
#define insitu_bits_to_f32 uintBitsToFloat
#define insitu_f32_to_bits floatBitsToUint
#define insitu_bit_length(value) uint(findMSB(uint(value)) + 1)

#else

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef uint32_t u32;
typedef int32_t i32;
typedef float f32;
#define U32(value) ((u32)(value))
#define I32(value) ((i32)(value))
#define F32(value) ((f32)(value))
#define INSITU_STRUCT(name)                                                                        \
    typedef struct name name;                                                                      \
    struct name
/* Marks a float whose operations must not be fused. The build turns fusing off for C and CUDA. */
#define INSITU_EXACT

#ifdef __CUDACC__
#define INSITU_FN static __device__ __forceinline__
#else
#define INSITU_FN static inline
#endif

INSITU_FN f32 insitu_bits_to_f32(u32 bits)
{
    f32 value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INSITU_FN u32 insitu_f32_to_bits(f32 value)
{
    u32 bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INSITU_FN u32 insitu_bit_length(u32 value)
{
#ifdef __CUDACC__
    return 32U - U32(__clz(I32(value)));
#else
    return value == 0U ? 0U : 32U - U32(__builtin_clz(value));
#endif
}

#endif

/* A 64-bit value, in two's complement where it is signed. */
INSITU_STRUCT(insitu_wide)
{
    u32 low;
    u32 high;
};

#ifndef GL_core_profile
INSITU_FN int64_t insitu_wide_value(insitu_wide wide)
{
    return (int64_t)((uint64_t)wide.high << 32 | wide.low);
}

INSITU_FN insitu_wide insitu_wide_of(int64_t value)
{
    insitu_wide wide = {U32((uint64_t)value), U32((uint64_t)value >> 32)};
    return wide;
}
#endif

#endif
