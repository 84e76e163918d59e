#define LANES 8
#define DSP_NAME insitu_mel_dsp_avx2
#include "mel/cpu/vector.h"

#include <immintrin.h>

#define multiply_add _mm256_fmadd_ps
#define larger _mm256_max_ps
#define smaller _mm256_min_ps

MEL_FN floats slide(floats a, float next)
{
    floats turned = _mm256_permutevar8x32_ps(a, _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 0));
    return _mm256_blend_ps(turned, _mm256_set1_ps(next), 0x80);
}

MEL_FN void transpose(const uint8_t *from, size_t pitch, floats *to)
{
    MEL_UNROLL
    for (size_t column = 0; column < LANES; column += 4) {
        floats rows[4];
        MEL_UNROLL
        for (size_t i = 0; i < 4; i++)
            rows[i] = _mm256_loadu2_m128((const void *)(from + (i + 4) * pitch + 4 * column),
                                         (const void *)(from + i * pitch + 4 * column));
        floats low_01 = _mm256_unpacklo_ps(rows[0], rows[1]);
        floats high_01 = _mm256_unpackhi_ps(rows[0], rows[1]);
        floats low_23 = _mm256_unpacklo_ps(rows[2], rows[3]);
        floats high_23 = _mm256_unpackhi_ps(rows[2], rows[3]);
        to[column] = _mm256_shuffle_ps(low_01, low_23, 0x44);
        to[column + 1] = _mm256_shuffle_ps(low_01, low_23, 0xEE);
        to[column + 2] = _mm256_shuffle_ps(high_01, high_23, 0x44);
        to[column + 3] = _mm256_shuffle_ps(high_01, high_23, 0xEE);
    }
}

MEL_FN floats load_i16(const uint8_t *address)
{
    return _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(_mm_loadu_si128((const void *)address)));
}

MEL_FN halves to_f16(floats values)
{
    return (halves)_mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT);
}

MEL_FN floats from_f16(halves bits)
{
    return _mm256_cvtph_ps((__m128i)bits);
}

#include "mel/cpu/loops.h"
