/* From terms to stuffed bytes. */
#include "jpeg/cpu/arm/neon.h"

static uint64_t nonzero_terms(const int16_t *term)
{
    const uint8x16_t place = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t bits[4];
    UNROLL
    for (size_t i = 0; i < 4; i++) {
        int8x16_t bytes =
            vqmovn_high_s16(vqmovn_s16(vld1q_s16(term + 16 * i)), vld1q_s16(term + 16 * i + 8));
        bits[i] = vandq_u8(vtstq_s8(bytes, bytes), place);
    }
    uint8x16_t halves = vpaddq_u8(vpaddq_u8(bits[0], bits[1]), vpaddq_u8(bits[2], bits[3]));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(halves, halves)), 0);
}

/* Of groups of 8 terms. Byte i of `starts` is where group i's tokens go. */
ALWAYS_INLINE void compact(const insitu_jpeg_dsp *dsp, int16_t *to, const int16_t *term,
                           uint64_t chosen, uint64_t starts, size_t first, size_t end)
{
    const int16x8_t positions[2] = {{0, 1, 2, 3, 4, 5, 6, 7}, {8, 9, 10, 11, 12, 13, 14, 15}};
    UNROLL
    for (size_t group = first; group < end; group++) {
        int16x8_t all = vsliq_n_s16(positions[group % 2], vld1q_s16(term + 8 * group), 4);
        uint8x16_t shuffle = vld1q_u8(dsp->compaction[chosen >> 8 * group & 0xFF]);
        vst1q_s16(to + (starts >> 8 * group & 0xFF),
                  vreinterpretq_s16_u8(vqtbl1q_u8(vreinterpretq_u8_s16(all), shuffle)));
    }
}

static void tokenise(const insitu_jpeg_dsp *dsp, insitu_jpeg_tokens *tokens,
                     const insitu_jpeg_block *blocks, const insitu_jpeg_turn *turns, uint32_t count,
                     int32_t previous_dc[3])
{
    uint64_t positions[INSITU_JPEG_CHUNK_BLOCKS];
    for (size_t i = 0; i < count; i++)
        positions[i] = token_positions(nonzero_terms(blocks[turns[i].block].term));
    size_t end = 0;
    for (size_t i = 0; i < count; i++) {
        insitu_jpeg_turn turn = turns[i];
        const int16_t *term = blocks[turn.block].term;
        uint64_t chosen = positions[i];
        uint64_t counts = vget_lane_u64(vreinterpret_u64_u8(vcnt_u8(vcreate_u8(chosen))), 0);
        uint64_t ends = counts * 0x0101010101010101U;
        compact(dsp, tokens->token + end, term, chosen, ends << 8, 0, 2);
        if (is_worth_compacting_all(turn, chosen))
            compact(dsp, tokens->token + end, term, chosen, ends << 8, 2, 8);
        tokens->token[end] = dc_token(term[0], &previous_dc[turn.component]);
        memcpy(tokens->table + end, block_tables(turn.component), 64);
        end += ends >> 56;
    }
    tokens->count = (uint32_t)end;
}

/* Returns how many there are, up to a batch. Those up to a multiple of 8 are filled in. */
ALWAYS_INLINE size_t find_symbols(symbols *found, const insitu_jpeg_tokens *tokens, size_t first)
{
    size_t count = tokens->count - first < TOKEN_BATCH ? tokens->count - first : TOKEN_BATCH;
    int16x8_t previous = vdupq_n_s16(first > 0 ? tokens->token[first - 1] : 0);
    for (size_t i = 0; i < count; i += 8) {
        int16x8_t token = vld1q_s16(tokens->token + first + i);
        int16x8_t run = vaddq_s16(token, vmvnq_s16(vextq_s16(previous, token, 7)));
        int16x8_t table = vreinterpretq_s16_u16(vmovl_u8(vld1_u8(tokens->table + first + i)));
        int16x8_t value = vshrq_n_s16(token, 4);
        int16x8_t size = vsubq_s16(vdupq_n_s16(16), vclzq_s16(vabsq_s16(value)));
        int16x8_t extra_bits =
            vbicq_s16(vsraq_n_s16(value, token, 15), vshlq_s16(vdupq_n_s16(-1), size));
        vst1q_u16(found->index + i,
                  vreinterpretq_u16_s16(vsliq_n_s16(vsliq_n_s16(size, run, 4), table, 8)));
        vst1q_u16(found->extra_bits + i, vreinterpretq_u16_s16(extra_bits));
        previous = token;
    }
    return count;
}

static void tally(insitu_jpeg_histogram *histogram, const insitu_jpeg_tokens *tokens)
{
    for (size_t first = 0; first < tokens->count; first += TOKEN_BATCH) {
        symbols found;
        tally_symbols(histogram, &found, find_symbols(&found, tokens, first));
    }
}

typedef struct word {
    uint64_t bits;
    uint32_t length;
} word;

ALWAYS_INLINE word code(const symbols *found, size_t i, const insitu_jpeg_code_book *book)
{
    uint32_t entry = book->entry[found->index[i]];
    return (word){entry >> 5 | found->extra_bits[i], entry % 32};
}

ALWAYS_INLINE word join(word first, word second)
{
    return (word){first.bits << second.length | second.bits, first.length + second.length};
}

/* Two tokens always fit a word, and four nearly always do. */
static void pack(insitu_jpeg_bits *bits, const insitu_jpeg_tokens *tokens,
                 const insitu_jpeg_code_book *book)
{
    insitu_jpeg_bits local = *bits;
    for (size_t first = 0; first < tokens->count; first += TOKEN_BATCH) {
        symbols found;
        size_t count = find_symbols(&found, tokens, first);
        for (size_t i = 0; i < count; i += 4) {
            word early = join(code(&found, i, book), code(&found, i + 1, book));
            word late = join(code(&found, i + 2, book), code(&found, i + 3, book));
            if (__builtin_expect(early.length + late.length <= LONGEST_WORD, 1))
                late = join(early, late);
            else
                put_bits(&local, early.bits, early.length);
            put_bits(&local, late.bits, late.length);
        }
    }
    *bits = local;
}

ALWAYS_INLINE uint8x16_t shifted_bytes(const uint8_t *from, uint32_t lead)
{
    return vorrq_u8(vshlq_u8(vld1q_u8(from - 1), vdupq_n_s8((int8_t)(8 - lead))),
                    vshlq_u8(vld1q_u8(from), vdupq_n_s8((int8_t)-lead)));
}

static uint32_t count_ff(const uint8_t *from, uint32_t count, uint32_t lead)
{
    /* Order does not matter here, so the bits of a byte are picked where they lie. */
    uint8x16_t leading = vdupq_n_u8((uint8_t)((1 << lead) - 1));
    uint32_t found = 0;
    size_t i = 0;
    while (i + 16 <= count) {
        size_t end = count - i < 255 * 16 ? count : i + 255 * 16; /* before a byte overflows */
        uint8x16_t tallies = vdupq_n_u8(0);
        for (; i + 16 <= end; i += 16) {
            uint8x16_t bytes = vbslq_u8(leading, vld1q_u8(from + i - 1), vld1q_u8(from + i));
            tallies = vsubq_u8(tallies, vceqq_u8(bytes, vdupq_n_u8(0xFF)));
        }
        found += vaddlvq_u8(tallies);
    }
    for (; i < count; i++)
        found += shifted_byte(from + i, lead) == 0xFF;
    return found;
}

static uint8_t *stuff(uint8_t *to, const uint8_t *from, uint32_t count, uint32_t lead)
{
    const uint8_t *end = from + count;
    while (end - from >= 16) {
        uint8x16_t bytes = shifted_bytes(from, lead);
        uint16x8_t is_ff = vreinterpretq_u16_u8(vceqq_u8(bytes, vdupq_n_u8(0xFF)));
        uint64_t nibbles = vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(is_ff, 4)), 0);
        vst1q_u8(to, bytes);
        size_t taken = 16;
        if (nibbles) {
            taken = (size_t)__builtin_ctzll(nibbles) / 4 + 1;
            (to++)[taken] = 0;
        }
        to += taken;
        from += taken;
    }
    return stuff_bytes(to, from, (size_t)(end - from), lead);
}

void insitu_jpeg_neon_entropy(insitu_jpeg_dsp *dsp)
{
    dsp->tokenise = tokenise;
    dsp->tally = tally;
    dsp->pack = pack;
    dsp->count_ff = count_ff;
    dsp->stuff = stuff;
}
