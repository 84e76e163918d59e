/* Vectors of WIDTH bytes, and the helpers that an instruction set defines for them. A comparison
 * gives lanes of all ones or all zeros. */
#ifndef INSITU_J2K_CPU_LOOPS_VECTOR_H
#define INSITU_J2K_CPU_LOOPS_VECTOR_H

#include "j2k/cpu/dsp.h"

#include <stdalign.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "lanes are read at several widths");

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define ALWAYS_INLINE static inline /* GCC is slow to instrument the inlined loops */
#else
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#endif
#define NEVER_INLINE static __attribute__((noinline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define VECTOR_OF(type) type __attribute__((vector_size(WIDTH)))
typedef VECTOR_OF(int8_t) vi8;
typedef VECTOR_OF(uint8_t) vu8;
typedef VECTOR_OF(int16_t) vi16;
typedef VECTOR_OF(uint16_t) vu16;
typedef VECTOR_OF(int32_t) vi32;
typedef VECTOR_OF(uint32_t) vu32;
typedef VECTOR_OF(uint64_t) vu64;
typedef VECTOR_OF(float) vf32;

typedef struct vector_pair {
    vu8 first;
    vu8 second;
} vector_pair;

ALWAYS_INLINE vu8 load(const void *from)
{
    vu8 value;
    memcpy(&value, from, sizeof value);
    return value;
}

#define STORE(to, value) store(to, (vu8)(value))
ALWAYS_INLINE void store(void *to, vu8 value)
{
    memcpy(to, &value, sizeof value);
}

/* All ones in the first `count` bytes. */
ALWAYS_INLINE vu8 first_bytes(ptrdiff_t count)
{
#define ONES UINT64_MAX
    static const uint64_t window[16] = {ONES, ONES, ONES, ONES, ONES, ONES, ONES, ONES};
#undef ONES
    count = count < 0 ? 0 : count > WIDTH ? WIDTH : count;
    return load((const uint8_t *)window + 64 - count);
}

ALWAYS_INLINE uint32_t count_ones(uint64_t bits)
{
    return (uint32_t)__builtin_popcountll(bits);
}

ALWAYS_INLINE uint32_t lowest_one(uint64_t bits)
{
    return (uint32_t)__builtin_ctzll(bits);
}

/* A choice that cannot be predicted. Left to itself, GCC makes it a branch on x86. */
ALWAYS_INLINE uint64_t if_negative(int64_t sign, uint64_t yes, uint64_t no)
{
#ifdef __x86_64__
    __asm__("test %1, %1\n\tcmovs %2, %0" : "+r"(no) : "r"(sign), "r"(yes) : "cc");
    return no;
#else
    return sign < 0 ? yes : no;
#endif
}

/* Where gathers are missing or slow. The empty statement keeps the compiler from making its own. */
ALWAYS_INLINE void look_up_each(int32_t *indices, size_t count, const uint32_t *table)
{
    for (int32_t *end = indices + count; indices < end; indices += WIDTH / 4) {
#pragma GCC unroll 8
        for (int i = 0; i < WIDTH / 4; i++) {
            uint32_t entry = table[(uint32_t)indices[i]];
            __asm__("" : "+r"(entry));
            indices[i] = (int32_t)entry;
        }
    }
}

/* The top bit of each lane, the first lane's lowest; and back to lanes of all ones. */
ALWAYS_INLINE uint64_t top_bits8(vi8 lanes);
ALWAYS_INLINE uint32_t top_bits32(vi32 lanes);
ALWAYS_INLINE vi8 spread_bits8(uint64_t bits);

ALWAYS_INLINE vi32 larger32(vi32 a, vi32 b);

/* The last lane of `before`, then all but the last of `lanes`. */
ALWAYS_INLINE vi32 shift_in32(vi32 before, vi32 lanes);

/* Lanes of `size` bytes from `a` and `b` in turn; and the even and odd ones of `a` then `b`. */
ALWAYS_INLINE vector_pair zip(vu8 a, vu8 b, int size);
ALWAYS_INLINE vector_pair unzip(vu8 a, vu8 b, int size);

/* Replaces each index with its entry. `count` fills whole vectors. */
ALWAYS_INLINE void look_up_all(int32_t *indices, size_t count, const uint32_t *table);
/* Each index is under 16. */
ALWAYS_INLINE vi8 look_up8(const int8_t table[16], vi8 index);

/* Appends the bytes that `chosen` marks, and may spoil a vector's worth after them. */
ALWAYS_INLINE uint8_t *compact(uint8_t *to, const vu8 *from, uint64_t chosen,
                               const insitu_j2k_code_tables *tables);

#endif
