/* From tokens to stuffed bytes. Compiled for each vector width: see avx2.c. */

/* Of words under 2^11: the longest that any nibble accounts for. */
ALWAYS_INLINE vector bit_lengths(vector magnitudes)
{
    vector low = each_lane(_mm_setr_epi8(0, 1, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4));
    vector middle = each_lane(_mm_setr_epi8(0, 5, 6, 6, 7, 7, 7, 7, 8, 8, 8, 8, 8, 8, 8, 8));
    vector high = each_lane(_mm_setr_epi8(0, 9, 10, 10, 11, 11, 11, 11, 0, 0, 0, 0, 0, 0, 0, 0));
    return V(max_epu8)(V(max_epu8)(V(shuffle_epi8)(low, magnitudes & V(set1_epi16)(15)),
                                   V(shuffle_epi8)(middle, V(srli_epi16)(magnitudes, 4))),
                       V(shuffle_epi8)(high, V(srli_epi16)(magnitudes, 8)));
}

/* In each word, its own count of low bits. */
ALWAYS_INLINE vector low_ones(vector counts)
{
    vector ones = each_lane(_mm_setr_epi8(0, 1, 3, 7, 15, 31, 63, 127, -1, -1, -1, -1, 0, 0, 0, 0));
    vector in_both_bytes = V(mullo_epi16)(counts, V(set1_epi16)(0x0101));
    return V(shuffle_epi8)(ones, V(subs_epu8)(in_both_bytes, V(set1_epi16)(0x0800)));
}

/* Returns how many there are, up to a batch. Those up to a whole vector are filled in. */
ALWAYS_INLINE size_t find_symbols(symbols *found, const insitu_jpeg_tokens *tokens, size_t first)
{
    size_t count = tokens->count - first < TOKEN_BATCH ? tokens->count - first : TOKEN_BATCH;
    const uint8_t *start =
        (const uint8_t *)tokens + offsetof(insitu_jpeg_tokens, token) + 2 * first;
    for (size_t i = 0; i < count; i += WIDTH / 2) {
        vector token = load(start + 2 * i);
        vector run = V(add_epi16)(token, ~load(start + 2 * i - 2)) & V(set1_epi16)(15);
        vector table = V(cvtepu8_epi16)(load_half(tokens->table + first + i));
        vector value = V(srai_epi16)(token, 4);
        vector size = bit_lengths(V(abs_epi16)(value));
        store(found->index + i, V(slli_epi16)(table, 8) | V(slli_epi16)(run, 4) | size);
        store(found->extra_bits + i,
              V(add_epi16)(value, V(srai_epi16)(token, 15)) & low_ones(size));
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

/* In each qword, some bits and how many they are. */
typedef struct words {
    vector bits;
    vector length;
} words;

ALWAYS_INLINE words join(words first, words second)
{
    return (words){V(sllv_epi64)(first.bits, second.length) | second.bits,
                   V(add_epi64)(first.length, second.length)};
}

ALWAYS_INLINE words code_pairs(const symbols *found, size_t first,
                               const insitu_jpeg_code_book *book)
{
    vector entry = look_up(book->entry, found->index + first);
    vector bits = V(srli_epi32)(entry, 5) | V(cvtepu16_epi32)(load_half(found->extra_bits + first));
    vector length = entry & V(set1_epi32)(31);
    vector low_dwords = V(srli_epi64)(V(set1_epi32)(-1), 32);
    return join((words){bits & low_dwords, length & low_dwords},
                (words){V(srli_epi64)(bits, 32), V(srli_epi64)(length, 32)});
}

ALWAYS_INLINE vector with_length_byte(words word)
{
    return V(slli_epi64)(word.bits, 8) | word.length;
}

/* Two tokens always fit a word, and four nearly always do. */
ALWAYS_INLINE uint64_t *code_words(uint64_t *to, const symbols *found, size_t first,
                                   const insitu_jpeg_code_book *book)
{
    words a = code_pairs(found, first, book);
    words b = code_pairs(found, first + WIDTH / 4, book);
    words fours =
        join((words){V(unpacklo_epi64)(a.bits, b.bits), V(unpacklo_epi64)(a.length, b.length)},
             (words){V(unpackhi_epi64)(a.bits, b.bits), V(unpackhi_epi64)(a.length, b.length)});
    if (__builtin_expect(!any_dword_above(fours.length, LONGEST_WORD), 1)) {
        store(to, order_qwords(with_length_byte(fours)));
        return to + WIDTH / 8;
    }
    store(to, with_length_byte(a));
    store(to + WIDTH / 8, with_length_byte(b));
    return to + WIDTH / 4;
}

static void pack(insitu_jpeg_bits *bits, const insitu_jpeg_tokens *tokens,
                 const insitu_jpeg_code_book *book)
{
    insitu_jpeg_bits local = *bits;
    for (size_t first = 0; first < tokens->count; first += TOKEN_BATCH) {
        symbols found;
        size_t count = find_symbols(&found, tokens, first);
        alignas(WIDTH) uint64_t coded[TOKEN_BATCH / 2];
        uint64_t *end = coded;
        for (size_t i = 0; i < count; i += WIDTH / 2)
            end = code_words(end, &found, i, book);
        for (const uint64_t *word = coded; word < end; word += 4) {
            UNROLL
            for (size_t i = 0; i < 4; i++)
                put_bits(&local, word[i] >> 8, word[i] & 0xFF);
        }
    }
    *bits = local;
}

static uint32_t count_ff(const uint8_t *from, uint32_t count, uint32_t lead)
{
    /* Order does not matter here, so the bits of a byte are picked where they lie. */
    vector leading = V(set1_epi8)((char)((1 << lead) - 1));
    uint32_t found = 0;
    size_t i = 0;
    for (; i + WIDTH <= count; i += WIDTH)
        found += (uint32_t)_mm_popcnt_u64(
            ff_bytes((load(from + i - 1) & leading) | (load(from + i) & ~leading)));
    uint64_t last = ff_bytes((load(from + i - 1) & leading) | (load(from + i) & ~leading));
    return found + (uint32_t)_mm_popcnt_u64(_bzhi_u64(last, (uint32_t)(count - i)));
}

static uint8_t *stuff(uint8_t *to, const uint8_t *from, uint32_t count, uint32_t lead)
{
    __m128i up = _mm_cvtsi32_si128((int)(8 - lead));
    __m128i down = _mm_cvtsi32_si128((int)lead);
    vector trailing = V(set1_epi8)((char)(0xFF >> lead));
    const uint8_t *end = from + count;
    while (end - from >= WIDTH) {
        vector bytes = (V(sll_epi16)(load(from - 1), up) & ~trailing) |
                       (V(srl_epi16)(load(from), down) & trailing);
        uint64_t found = ff_bytes(bytes);
        store(to, bytes);
        size_t taken = WIDTH;
        if (found) {
            taken = (size_t)__builtin_ctzll(found) + 1;
            (to++)[taken] = 0;
        }
        to += taken;
        from += taken;
    }
    return stuff_bytes(to, from, (size_t)(end - from), lead);
}
