/* The loops' helpers for AVX2. loops/vector.h says what each does. */
#define WIDTH 32
#include "j2k/cpu/loops/vector.h"

#include <immintrin.h>

#define M(value) ((__m256i)(value))

ALWAYS_INLINE uint64_t top_bits8(vi8 lanes)
{
    return (uint32_t)_mm256_movemask_epi8(M(lanes));
}

ALWAYS_INLINE uint32_t top_bits32(vi32 lanes)
{
    return (uint32_t)_mm256_movemask_ps((__m256)lanes);
}

ALWAYS_INLINE vi8 spread_bits8(uint64_t bits)
{
    const vu64 places = (vu64){0, 1, 2, 3} * 0x0101010101010101U;
    const vu8 own = (vu8)((vu64){0} + 0x8040201008040201U);
    return ((vu8)_mm256_shuffle_epi8(_mm256_set1_epi32((int)bits), M(places)) & own) == own;
}

ALWAYS_INLINE vi32 larger32(vi32 a, vi32 b)
{
    return (vi32)_mm256_max_epi32(M(a), M(b));
}

ALWAYS_INLINE vi32 shift_in32(vi32 before, vi32 lanes)
{
    __m256i middle = _mm256_permute2x128_si256(M(before), M(lanes), 0x21);
    return (vi32)_mm256_alignr_epi8(M(lanes), middle, 12);
}

ALWAYS_INLINE vector_pair zip(vu8 a, vu8 b, int size)
{
    __m256i low = size == 1   ? _mm256_unpacklo_epi8(M(a), M(b))
                  : size == 2 ? _mm256_unpacklo_epi16(M(a), M(b))
                              : _mm256_unpacklo_epi32(M(a), M(b));
    __m256i high = size == 1   ? _mm256_unpackhi_epi8(M(a), M(b))
                   : size == 2 ? _mm256_unpackhi_epi16(M(a), M(b))
                               : _mm256_unpackhi_epi32(M(a), M(b));
    return (vector_pair){(vu8)_mm256_permute2x128_si256(low, high, 0x20),
                         (vu8)_mm256_permute2x128_si256(low, high, 0x31)};
}

ALWAYS_INLINE vector_pair unzip(vu8 a, vu8 b, int size)
{
    __m256i evens = size == 2 ? _mm256_packus_epi32(M((vu32)a & 0xFFFF), M((vu32)b & 0xFFFF))
                              : M(_mm256_shuffle_ps((__m256)a, (__m256)b, 0x88));
    __m256i odds = size == 2 ? _mm256_packus_epi32(M((vu32)a >> 16), M((vu32)b >> 16))
                             : M(_mm256_shuffle_ps((__m256)a, (__m256)b, 0xDD));
    return (vector_pair){(vu8)_mm256_permute4x64_epi64(evens, 0xD8),
                         (vu8)_mm256_permute4x64_epi64(odds, 0xD8)};
}

ALWAYS_INLINE void look_up_all(int32_t *indices, size_t count, const uint32_t *table)
{
    look_up_each(indices, count, table);
}

ALWAYS_INLINE vi8 look_up8(const int8_t table[16], vi8 index)
{
    __m256i twice = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table));
    return (vi8)_mm256_shuffle_epi8(twice, M(index));
}

ALWAYS_INLINE uint8_t *compact(uint8_t *to, const vu8 *from, uint64_t chosen,
                               const insitu_j2k_code_tables *tables)
{
    for (int first = 0; first < WIDTH; first += 8) {
        uint8_t mask = (uint8_t)(chosen >> first);
        __m128i bytes = _mm_loadl_epi64((const void *)((const uint8_t *)from + first));
        __m128i places = _mm_loadl_epi64((const void *)&tables->compaction[mask]);
        _mm_storel_epi64((void *)to, _mm_shuffle_epi8(bytes, places));
        to += count_ones(mask);
    }
    return to;
}

#include "j2k/cpu/loops/table.h"

void insitu_j2k_dsp_init_avx2(insitu_j2k_dsp *dsp, uint32_t coefficient_size)
{
    fill_table(dsp, coefficient_size);
}
