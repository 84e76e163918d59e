/* What the shared x86 loops need of AVX-512, and the one loop that they do not share. avx2.c says
 * what each helper does. */
#include "jpeg/cpu/scalar.h"

#include <immintrin.h>

#define WIDTH 64
#define V(operation) _mm512_##operation
typedef __m512i vector;
typedef __m512 floats;

ALWAYS_INLINE vector load(const void *from)
{
    return _mm512_loadu_si512(from);
}

ALWAYS_INLINE __m256i load_half(const void *from)
{
    return _mm256_loadu_si256(from);
}

ALWAYS_INLINE __m128i load_quarter(const void *from)
{
    return _mm_loadu_si128(from);
}

ALWAYS_INLINE void store(void *to, vector value)
{
    _mm512_storeu_si512(to, value);
}

ALWAYS_INLINE void scatter_lanes(void *to, size_t apart, vector value)
{
    _mm_storeu_si128(to, _mm512_castsi512_si128(value));
    _mm_storeu_si128((void *)((char *)to + apart), _mm512_extracti32x4_epi32(value, 1));
    _mm_storeu_si128((void *)((char *)to + 2 * apart), _mm512_extracti32x4_epi32(value, 2));
    _mm_storeu_si128((void *)((char *)to + 3 * apart), _mm512_extracti32x4_epi32(value, 3));
}

ALWAYS_INLINE vector each_lane(__m128i lane)
{
    return _mm512_broadcast_i32x4(lane);
}

ALWAYS_INLINE vector order_qwords(vector packed)
{
    return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed);
}

ALWAYS_INLINE vector order_dwords(vector packed)
{
    return _mm512_permutexvar_epi32(
        _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), packed);
}

ALWAYS_INLINE vector dot(vector sum, vector words, vector weights)
{
    return _mm512_dpwssd_epi32(sum, words, weights);
}

ALWAYS_INLINE vector high_words(vector low, vector high)
{
    vector down = each_lane(_mm_setr_epi8(2, 3, 0, 0, 6, 7, 0, 0, 10, 11, 0, 0, 14, 15, 0, 0));
    return _mm512_mask_shuffle_epi8(high, 0x3333333333333333, low, down);
}

ALWAYS_INLINE vector with_sign(vector magnitudes, vector signed_words)
{
    vector zero = _mm512_setzero_si512();
    return _mm512_mask_sub_epi16(magnitudes, _mm512_cmplt_epi16_mask(signed_words, zero), zero,
                                 magnitudes);
}

ALWAYS_INLINE vector look_up(const uint32_t *table, const uint16_t *index)
{
    return _mm512_i32gather_epi32(_mm512_cvtepu16_epi32(load_half(index)), table, 4);
}

ALWAYS_INLINE bool any_dword_above(vector dwords, int limit)
{
    return _mm512_cmpgt_epi32_mask(dwords, _mm512_set1_epi32(limit)) != 0;
}

ALWAYS_INLINE uint64_t ff_bytes(vector bytes)
{
    return _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(-1));
}

ALWAYS_INLINE vector dword_numbers(void)
{
    return _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
}

/* Unlike load_planar, this gives each vector 16 pixels in a row. */
ALWAYS_INLINE void load_packed(vector pixel[4], const uint8_t *from, size_t step)
{
    vector starts = _mm512_mullo_epi32(dword_numbers(), _mm512_set1_epi8((char)step));
    vector spread = _mm512_add_epi8(starts, _mm512_set1_epi32(0x02010001));
    UNROLL
    for (size_t i = 0; i < 4; i++) {
        size_t early = i == 3 ? 64 - 16 * step : 0; /* so that the last load ends with its pixels */
        pixel[i] = _mm512_permutexvar_epi8(_mm512_add_epi8(spread, _mm512_set1_epi8((char)early)),
                                           load(from + 16 * i * step - early));
    }
}

ALWAYS_INLINE vector third_bytes(const vector dwords[4], bool from_planar)
{
    vector in_lane = _mm512_set1_epi32(0x0E0A0602);
    vector across = each_lane(_mm_setr_epi32(0x0E0A0602, 0x1E1A1612, 0x2E2A2622, 0x3E3A3632));
    vector bytes = from_planar ? _mm512_shuffle_epi8(dwords[0], in_lane)
                               : _mm512_permutexvar_epi8(across, dwords[0]);
    UNROLL
    for (size_t i = 1; i < 4; i++) {
        bytes = from_planar
                    ? _mm512_mask_shuffle_epi8(bytes, 0x000F000F000F000FULL << 4 * i, dwords[i],
                                               in_lane)
                    : _mm512_mask_permutexvar_epi8(bytes, 0xFFFFULL << 16 * i, across, dwords[i]);
    }
    return bytes;
}

ALWAYS_INLINE uint64_t nonzero_terms(const int16_t *term)
{
    return _mm512_test_epi16_mask(load(term), load(term));
}

/* Appends the tokens of 32 terms. */
ALWAYS_INLINE size_t compact(int16_t *to, size_t end, const int16_t *term, uint32_t chosen)
{
    vector positions = _mm512_slli_epi16(_mm512_broadcast_i64x4(_mm256_setr_epi16(
                                             0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)),
                                         12);
    vector all = _mm512_shldi_epi16(load(term), positions, 4);
    /* The form that zeroes the rest waits for its destination on Zen 4. */
    store(to + end, _mm512_mask_compress_epi16(all, chosen, all));
    return end + (size_t)_mm_popcnt_u32(chosen);
}

static void tokenise(const insitu_jpeg_dsp *dsp, insitu_jpeg_tokens *tokens,
                     const insitu_jpeg_block *blocks, const insitu_jpeg_turn *turns, uint32_t count,
                     int32_t previous_dc[3])
{
    (void)dsp;
    uint64_t positions[INSITU_JPEG_CHUNK_BLOCKS];
    for (size_t i = 0; i < count; i++) {
        const int16_t *term = blocks[turns[i].block].term;
        positions[i] = token_positions(nonzero_terms(term) | nonzero_terms(term + 32) << 32);
    }
    size_t end = 0;
    for (size_t i = 0; i < count; i++) {
        insitu_jpeg_turn turn = turns[i];
        const int16_t *term = blocks[turn.block].term;
        size_t first = end;
        end = compact(tokens->token, end, term, (uint32_t)positions[i]);
        end = compact(tokens->token, end, term + 32, (uint32_t)(positions[i] >> 32));
        tokens->token[first] = dc_token(term[0], &previous_dc[turn.component]);
        store(tokens->table + first, load(block_tables(turn.component)));
    }
    tokens->count = (uint32_t)end;
}

#include "jpeg/cpu/x86/table.h"

void insitu_jpeg_dsp_init_avx512(insitu_jpeg_dsp *dsp)
{
    fill_table(dsp);
}
