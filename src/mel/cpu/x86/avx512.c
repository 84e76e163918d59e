#define LANES 16
#define DSP_NAME insitu_mel_dsp_avx512
#include "mel/cpu/vector.h"

#include <immintrin.h>

#define multiply_add _mm512_fmadd_ps
#define larger _mm512_max_ps
#define smaller _mm512_min_ps

MEL_FN floats slide(floats a, float next)
{
    return (floats)_mm512_alignr_epi32((__m512i)_mm512_set1_ps(next), (__m512i)a, 1);
}

MEL_FN floats load_halves(const uint8_t *low, const uint8_t *high)
{
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_loadu_ps((const void *)low)),
                              _mm256_loadu_ps((const void *)high), 1);
}

MEL_FN void transpose(const uint8_t *from, size_t pitch, floats *to)
{
    MEL_UNROLL
    for (size_t column = 0; column < LANES; column += 8) {
        /* Quarter q of rows[h][i] holds four columns of row 4 q + i. */
        floats rows[2][4];
        MEL_UNROLL
        for (size_t i = 0; i < 4; i++) {
            const uint8_t *row = from + i * pitch + 4 * column;
            floats top = load_halves(row, row + 4 * pitch);
            floats bottom = load_halves(row + 8 * pitch, row + 12 * pitch);
            rows[0][i] = _mm512_shuffle_f32x4(top, bottom, 0x88);
            rows[1][i] = _mm512_shuffle_f32x4(top, bottom, 0xDD);
        }
        MEL_UNROLL
        for (size_t h = 0; h < 2; h++) {
            floats low_01 = _mm512_unpacklo_ps(rows[h][0], rows[h][1]);
            floats high_01 = _mm512_unpackhi_ps(rows[h][0], rows[h][1]);
            floats low_23 = _mm512_unpacklo_ps(rows[h][2], rows[h][3]);
            floats high_23 = _mm512_unpackhi_ps(rows[h][2], rows[h][3]);
            to[column + 4 * h] = _mm512_shuffle_ps(low_01, low_23, 0x44);
            to[column + 4 * h + 1] = _mm512_shuffle_ps(low_01, low_23, 0xEE);
            to[column + 4 * h + 2] = _mm512_shuffle_ps(high_01, high_23, 0x44);
            to[column + 4 * h + 3] = _mm512_shuffle_ps(high_01, high_23, 0xEE);
        }
    }
}

MEL_FN floats load_i16(const uint8_t *address)
{
    return _mm512_cvtepi32_ps(_mm512_cvtepi16_epi32(_mm256_loadu_si256((const void *)address)));
}

MEL_FN halves to_f16(floats values)
{
    return (halves)_mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT);
}

MEL_FN floats from_f16(halves bits)
{
    return _mm512_cvtph_ps((__m256i)bits);
}

#include "mel/cpu/loops.h"
