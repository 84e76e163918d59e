/* The loops' helpers for AVX-512. loops/vector.h says what each does. */
#define WIDTH 64
#define HAS_OWN_JOIN
#include "j2k/cpu/loops/bits.h"

#include <immintrin.h>

#define M(value) ((__m512i)(value))

ALWAYS_INLINE uint64_t top_bits8(vi8 lanes)
{
    return _mm512_movepi8_mask(M(lanes));
}

ALWAYS_INLINE uint32_t top_bits32(vi32 lanes)
{
    return _mm512_movepi32_mask(M(lanes));
}

ALWAYS_INLINE vi8 spread_bits8(uint64_t bits)
{
    return (vi8)_mm512_movm_epi8(bits);
}

ALWAYS_INLINE vi32 larger32(vi32 a, vi32 b)
{
    return (vi32)_mm512_max_epi32(M(a), M(b));
}

ALWAYS_INLINE vi32 shift_in32(vi32 before, vi32 lanes)
{
    return (vi32)_mm512_alignr_epi32(M(lanes), M(before), 15);
}

ALWAYS_INLINE vector_pair zip(vu8 a, vu8 b, int size)
{
    __m512i low = size == 1   ? _mm512_unpacklo_epi8(M(a), M(b))
                  : size == 2 ? _mm512_unpacklo_epi16(M(a), M(b))
                              : _mm512_unpacklo_epi32(M(a), M(b));
    __m512i high = size == 1   ? _mm512_unpackhi_epi8(M(a), M(b))
                   : size == 2 ? _mm512_unpackhi_epi16(M(a), M(b))
                               : _mm512_unpackhi_epi32(M(a), M(b));
    const vu64 first = {0, 1, 8, 9, 2, 3, 10, 11};
    return (vector_pair){(vu8)_mm512_permutex2var_epi64(low, M(first), high),
                         (vu8)_mm512_permutex2var_epi64(low, M(first + 4), high)};
}

ALWAYS_INLINE vector_pair unzip(vu8 a, vu8 b, int size)
{
    const vu32 evens = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    if (size == 4)
        return (vector_pair){(vu8)_mm512_permutex2var_epi32(M(a), M(evens), M(b)),
                             (vu8)_mm512_permutex2var_epi32(M(a), M(evens + 1), M(b))};
    const vu32 pairs = (vu32){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * 0x08080808;
    return (vector_pair){(vu8)_mm512_permutex2var_epi8(M(a), M(pairs + 0x05040100), M(b)),
                         (vu8)_mm512_permutex2var_epi8(M(a), M(pairs + 0x07060302), M(b))};
}

ALWAYS_INLINE void look_up_all(int32_t *indices, size_t count, const uint32_t *table)
{
    for (size_t i = 0; i < count; i += WIDTH / 4)
        STORE(indices + i, _mm512_i32gather_epi32(M(load(indices + i)), table, 4));
}

ALWAYS_INLINE vi8 look_up8(const int8_t table[16], vi8 index)
{
    __m512i copies = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table));
    return (vi8)_mm512_shuffle_epi8(copies, M(index));
}

ALWAYS_INLINE uint8_t *compact(uint8_t *to, const vu8 *from, uint64_t chosen,
                               const insitu_j2k_code_tables *tables)
{
    (void)tables;
    STORE(to, _mm512_maskz_compress_epi8(chosen, M(*from)));
    return to + count_ones(chosen);
}

#define EARLIER(lanes, count)                                                                      \
    ((vu64)_mm512_alignr_epi64(M(lanes), _mm512_setzero_si512(), 8 - (count)))
#define LAST(lanes) ((vu64)_mm512_permutexvar_epi64(_mm512_set1_epi64(7), M(lanes)))

/* Both running totals are scans, so eight words go at once. */
static void join_words(bit_stream *stream, const word_list *list, size_t count)
{
    uint64_t *next = stream->words + stream->length / 64;
    vu64 length = (vu64){0} + stream->length;
    vu64 sum = (vu64){0} + stream->sum;
    for (size_t i = 0; i < count; i += WORD_LANES) {
        vu64 words = (vu64)load(list->word + i);
        vu64 lengths = (vu64)load(list->length + i);
        vu64 ends = lengths + EARLIER(lengths, 1);
        ends += EARLIER(ends, 2);
        ends += EARLIER(ends, 4) + length;
        vu64 starts = ends - lengths;
        vu64 turned = (vu64)_mm512_rolv_epi64(M(words), M(starts));
        vu64 sums = turned ^ EARLIER(turned, 1);
        sums ^= EARLIER(sums, 2);
        sums ^= EARLIER(sums, 4) ^ sum;
        __mmask8 fills = _mm512_test_epi64_mask(M(starts ^ ends), _mm512_set1_epi64(64));
        STORE(next, _mm512_maskz_compress_epi64(fills, M(sums ^ turned ^ words << (starts & 63))));
        next += count_ones(fills);
        length = LAST(ends);
        sum = LAST(sums);
    }
    stream->length = length[0];
    stream->sum = sum[0];
}

#include "j2k/cpu/loops/table.h"

void insitu_j2k_dsp_init_avx512(insitu_j2k_dsp *dsp, uint32_t coefficient_size)
{
    fill_table(dsp, coefficient_size);
}
