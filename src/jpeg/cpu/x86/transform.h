/* The DCT and quantisation. Compiled for each vector width: see avx2.c.
 *
 * Each dword lane belongs to a different block and holds two of its values, ready for a
 * multiply-add. Nothing crosses lanes until the terms are stored, and the zigzag is only the order
 * in which vectors are read. */

/* One pass over the sums p and the differences d of mirrored values, paired (0, 1) and (3, 2). The
 * weights are the pass's matrix doubled, so that a result is the high word of its dword. */
ALWAYS_INLINE void dct(vector out[8], vector p01, vector p32, vector d01, vector d32, bool is_row)
{
#define WEIGHTS(low, high) word_pair(2 * (low), 2 * (high))
    vector rounding = V(set1_epi32)(0x8000);
    vector sums = V(add_epi16)(p01, p32);
    vector differences = V(sub_epi16)(p01, p32);
    if (is_row) { /* these two are exact, and the first takes 128 from each sample */
        out[0] = dot(V(set1_epi32)(-4096 * 0x10000), sums, WEIGHTS(8192, 8192));
        out[4] = V(madd_epi16)(sums, WEIGHTS(8192, -8192));
    } else {
        out[0] = dot(rounding, sums, WEIGHTS(8192, 8192));
        out[4] = dot(rounding, sums, WEIGHTS(8192, -8192));
    }
    out[2] = dot(rounding, differences, WEIGHTS(10703, 4433));
    out[6] = dot(rounding, differences, WEIGHTS(4433, -10704));
    out[1] = dot(dot(rounding, d01, WEIGHTS(11363, 9633)), d32, WEIGHTS(2260, 6437));
    out[3] = dot(dot(rounding, d01, WEIGHTS(9633, -2259)), d32, WEIGHTS(-6436, -11362));
    out[5] = dot(dot(rounding, d01, WEIGHTS(6437, -11362)), d32, WEIGHTS(9633, 2261));
    out[7] = dot(dot(rounding, d01, WEIGHTS(2260, -6436)), d32, WEIGHTS(-11363, 9633));
#undef WEIGHTS
}

/* The butterflies also multiply by 16, which makes this pass's shift that of the columns. */
ALWAYS_INLINE void transform_row(vector out[8], const uint8_t *samples)
{
    vector mirror = each_lane(_mm_setr_epi8(0, 7, 1, 6, 3, 4, 2, 5, 8, 15, 9, 14, 11, 12, 10, 13));
    floats left = (floats)V(shuffle_epi8)(load(samples), mirror);
    floats right = (floats)V(shuffle_epi8)(load(samples + WIDTH), mirror);
    vector outer = (vector)V(shuffle_ps)(left, right, 0x88);
    vector inner = (vector)V(shuffle_ps)(left, right, 0xDD);
    dct(out, V(maddubs_epi16)(outer, byte_pair(16, 16)), V(maddubs_epi16)(inner, byte_pair(16, 16)),
        V(maddubs_epi16)(outer, byte_pair(16, -16)), V(maddubs_epi16)(inner, byte_pair(16, -16)),
        true);
}

ALWAYS_INLINE vector repeat_pair(const uint16_t *pair)
{
    int32_t both;
    memcpy(&both, pair, sizeof both);
    return V(set1_epi32)(both);
}

ALWAYS_INLINE vector quantise(vector values, const insitu_jpeg_quantiser *quantiser,
                              size_t position)
{
    vector size = V(add_epi16)(V(abs_epi16)(values), repeat_pair(quantiser->bias + position));
    size = V(mulhi_epu16)(size, repeat_pair(quantiser->multiplier + position));
    return with_sign(V(mulhi_epu16)(size, repeat_pair(quantiser->shifter + position)), values);
}

/* Transposes four pairs of terms. transform_row gave each 128-bit lane two neighbouring blocks of
 * the left half and two of the right. */
ALWAYS_INLINE void store_terms(insitu_jpeg_block *blocks, size_t position, const vector pair[4])
{
    vector left[2] = {V(unpacklo_epi32)(pair[0], pair[1]), V(unpacklo_epi32)(pair[2], pair[3])};
    vector right[2] = {V(unpackhi_epi32)(pair[0], pair[1]), V(unpackhi_epi32)(pair[2], pair[3])};
    size_t apart = 2 * sizeof *blocks;
    scatter_lanes(blocks[0].term + position, apart, V(unpacklo_epi64)(left[0], left[1]));
    scatter_lanes(blocks[1].term + position, apart, V(unpackhi_epi64)(left[0], left[1]));
    blocks += WIDTH / 8;
    scatter_lanes(blocks[0].term + position, apart, V(unpacklo_epi64)(right[0], right[1]));
    scatter_lanes(blocks[1].term + position, apart, V(unpackhi_epi64)(right[0], right[1]));
}

static void transform_vector(insitu_jpeg_block *blocks, const uint8_t *strip,
                             const insitu_jpeg_quantiser *quantiser)
{
    static const uint8_t row_pairs[4][2] = {{0, 1}, {7, 6}, {3, 2}, {4, 5}};
    vector rows[4][8];
    NO_UNROLL
    for (size_t pair = 0; pair < 4; pair++) {
        vector low[8];
        vector high[8];
        transform_row(low, strip + row_pairs[pair][0] * STRIDE);
        transform_row(high, strip + row_pairs[pair][1] * STRIDE);
        UNROLL
        for (size_t x = 0; x < 8; x++)
            rows[pair][x] = high_words(low[x], high[x]);
    }

    vector values[64];
    NO_UNROLL
    for (size_t x = 0; x < 8; x++) {
        vector column[8];
        dct(column, V(add_epi16)(rows[0][x], rows[1][x]), V(add_epi16)(rows[2][x], rows[3][x]),
            V(sub_epi16)(rows[0][x], rows[1][x]), V(sub_epi16)(rows[2][x], rows[3][x]), false);
        UNROLL
        for (size_t y = 0; y < 8; y++)
            values[8 * y + x] = column[y];
    }

    UNROLL
    for (uint32_t position = 0; position < 64; position += 8) {
        vector pair[4];
        UNROLL
        for (uint32_t i = 0; i < 4; i++) {
            uint32_t at = position + 2 * i;
            pair[i] = quantise(
                high_words(values[insitu_jpeg_zigzag(at)], values[insitu_jpeg_zigzag(at + 1)]),
                quantiser, at);
        }
        store_terms(blocks, position, pair);
    }
}

static void transform(insitu_jpeg_block *blocks, const uint8_t *strip, uint32_t count,
                      const insitu_jpeg_quantiser *quantiser)
{
    for (size_t block = 0; block < count; block += WIDTH / 4)
        transform_vector(blocks + block, strip + 8 * block, quantiser);
}
