/* Vectors of LANES values, which the including file defines first. */
#ifndef INSITU_MEL_CPU_VECTOR_H
#define INSITU_MEL_CPU_VECTOR_H

#include "mel/cpu/tile.h"

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t words __attribute__((vector_size(4 * LANES)));
typedef uint16_t halves __attribute__((vector_size(2 * LANES)));

#define MEL_FN static inline __attribute__((always_inline))
#define MEL_UNROLL _Pragma("GCC unroll 20")

MEL_FN floats splat(float value)
{
    return value - (floats){0};
}

MEL_FN floats load_floats(const void *address)
{
    floats values;
    memcpy(&values, address, sizeof values);
    return values;
}

MEL_FN floats choose(ints mask, floats yes, floats no)
{
    return (floats)(((ints)yes & mask) | ((ints)no & ~mask));
}

#endif
