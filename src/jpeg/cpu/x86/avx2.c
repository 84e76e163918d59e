/* What the shared x86 loops need of AVX2, and the one loop that they do not share. */
#include "jpeg/cpu/scalar.h"

#include <immintrin.h>

#define WIDTH 32
#define V(operation) _mm256_##operation
typedef __m256i vector;
typedef __m256 floats;

ALWAYS_INLINE vector load(const void *from)
{
    return _mm256_loadu_si256(from);
}

ALWAYS_INLINE __m128i load_half(const void *from)
{
    return _mm_loadu_si128(from);
}

ALWAYS_INLINE __m128i load_quarter(const void *from)
{
    return _mm_loadl_epi64(from);
}

ALWAYS_INLINE vector load_lanes(const void *low, const void *high)
{
    return _mm256_inserti128_si256(_mm256_castsi128_si256(load_half(low)), load_half(high), 1);
}

ALWAYS_INLINE void store(void *to, vector value)
{
    _mm256_storeu_si256(to, value);
}

/* Stores the 128-bit lanes `apart` bytes from each other. */
ALWAYS_INLINE void scatter_lanes(void *to, size_t apart, vector value)
{
    _mm_storeu_si128(to, _mm256_castsi256_si128(value));
    _mm_storeu_si128((void *)((char *)to + apart), _mm256_extracti128_si256(value, 1));
}

ALWAYS_INLINE vector each_lane(__m128i lane)
{
    return _mm256_broadcastsi128_si256(lane);
}

/* Packing works within lanes. These restore the order after one level of it, and after two. */
ALWAYS_INLINE vector order_qwords(vector packed)
{
    return _mm256_permute4x64_epi64(packed, 0xD8);
}

ALWAYS_INLINE vector order_dwords(vector packed)
{
    return _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

/* To each dword of `sum`, adds the products of its two words. */
ALWAYS_INLINE vector dot(vector sum, vector words, vector weights)
{
    return _mm256_add_epi32(sum, _mm256_madd_epi16(words, weights));
}

/* Pairs the high words of two vectors' dwords. */
ALWAYS_INLINE vector high_words(vector low, vector high)
{
    return _mm256_blend_epi16(_mm256_srli_epi32(low, 16), high, 0xAA);
}

ALWAYS_INLINE vector with_sign(vector magnitudes, vector signed_words)
{
    return _mm256_sign_epi16(magnitudes, signed_words);
}

ALWAYS_INLINE vector repeat(uint32_t dword)
{
    return _mm256_set1_epi32((int)dword);
}

/* Gathers are slower than this on AMD's processors, and on Intel's older ones. */
ALWAYS_INLINE vector look_up(const uint32_t *table, const uint16_t *index)
{
    vector pair[4];
    UNROLL
    for (size_t i = 0; i < 4; i++)
        pair[i] =
            _mm256_blend_epi32(repeat(table[index[2 * i]]), repeat(table[index[2 * i + 1]]), 0xAA);
    return _mm256_blend_epi32(_mm256_blend_epi32(pair[0], pair[1], 0xCC),
                              _mm256_blend_epi32(pair[2], pair[3], 0xCC), 0xF0);
}

ALWAYS_INLINE bool any_dword_above(vector dwords, int limit)
{
    return _mm256_movemask_epi8(_mm256_cmpgt_epi32(dwords, _mm256_set1_epi32(limit))) != 0;
}

/* One bit for each byte. */
ALWAYS_INLINE uint64_t ff_bytes(vector bytes)
{
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(-1)));
}

/* As load_planar gives them, and in its order. */
ALWAYS_INLINE void load_packed(vector pixel[4], const uint8_t *from, size_t step)
{
    __m128i spread = step == 3 ? _mm_setr_epi8(1, 0, 1, 2, 4, 3, 4, 5, 7, 6, 7, 8, 10, 9, 10, 11)
                               : _mm_setr_epi8(1, 0, 1, 2, 5, 4, 5, 6, 9, 8, 9, 10, 13, 12, 13, 14);
    UNROLL
    for (size_t i = 0; i < 4; i++) {
        size_t early = i == 3 ? 16 - 4 * step : 0; /* so that the last load ends with its pixels */
        const uint8_t *low = from + 4 * i * step - early;
        pixel[i] = _mm256_shuffle_epi8(load_lanes(low, low + 16 * step),
                                       each_lane(_mm_add_epi8(spread, _mm_set1_epi8((char)early))));
    }
}

/* The third byte of each dword, in the order of the pixels. The fourth may be anything. */
ALWAYS_INLINE vector third_bytes(const vector dwords[4], bool from_planar)
{
    (void)from_planar;
    vector pick = _mm256_set1_epi32(0x0E0A0602);
    vector first = _mm256_blend_epi32(_mm256_shuffle_epi8(dwords[0], pick),
                                      _mm256_shuffle_epi8(dwords[1], pick), 0xAA);
    vector second = _mm256_blend_epi32(_mm256_shuffle_epi8(dwords[2], pick),
                                       _mm256_shuffle_epi8(dwords[3], pick), 0xAA);
    return _mm256_blend_epi32(first, second, 0xCC);
}

ALWAYS_INLINE uint64_t nonzero_terms(const int16_t *term)
{
    vector bytes = order_qwords(_mm256_packs_epi16(load(term), load(term + 16)));
    return ~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_setzero_si256()));
}

/* Appends the tokens of 16 terms. */
ALWAYS_INLINE size_t compact(const insitu_jpeg_dsp *dsp, int16_t *to, size_t end,
                             const int16_t *term, uint64_t chosen)
{
    size_t low = chosen & 0xFF;
    size_t high = chosen >> 8 & 0xFF;
    vector all = _mm256_slli_epi16(load(term), 4) |
                 _mm256_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    size_t low_count = (size_t)_mm_popcnt_u64(low);
    scatter_lanes(
        to + end, 2 * low_count,
        _mm256_shuffle_epi8(all, load_lanes(dsp->compaction[low], dsp->compaction[high])));
    return end + low_count + (size_t)_mm_popcnt_u64(high);
}

static void tokenise(const insitu_jpeg_dsp *dsp, insitu_jpeg_tokens *tokens,
                     const insitu_jpeg_block *blocks, const insitu_jpeg_turn *turns, uint32_t count,
                     int32_t previous_dc[3])
{
    uint64_t positions[INSITU_JPEG_CHUNK_BLOCKS];
    for (size_t i = 0; i < count; i++) {
        const int16_t *term = blocks[turns[i].block].term;
        positions[i] = token_positions(nonzero_terms(term) | nonzero_terms(term + 32) << 32);
    }
    size_t end = 0;
    for (size_t i = 0; i < count; i++) {
        insitu_jpeg_turn turn = turns[i];
        const int16_t *term = blocks[turn.block].term;
        uint64_t chosen = positions[i];
        size_t first = end;
        end = compact(dsp, tokens->token, end, term, chosen);
        if (is_worth_compacting_all(turn, chosen)) {
            UNROLL
            for (size_t at = 16; at < 64; at += 16)
                end = compact(dsp, tokens->token, end, term + at, chosen >> at);
            store(tokens->table + first + WIDTH, load(block_tables(turn.component) + WIDTH));
        }
        tokens->token[first] = dc_token(term[0], &previous_dc[turn.component]);
        store(tokens->table + first, load(block_tables(turn.component)));
    }
    tokens->count = (uint32_t)end;
}

#include "jpeg/cpu/x86/table.h"

void insitu_jpeg_dsp_init_avx2(insitu_jpeg_dsp *dsp)
{
    fill_table(dsp);
}
