/* From a block's samples to its quantised terms, in one thread's registers. */
#ifndef INSITU_JPEG_CUDA_TRANSFORM_CUH
#define INSITU_JPEG_CUDA_TRANSFORM_CUH

#include "jpeg/cuda/tile.cuh"

/* The terms themselves are in the thread's words from INSITU_JPEG_TERMS_WORD: word k holds terms k
 * and k + 32 of the zigzag order. */
struct block_terms {
    i32 dc;
    u32 nonzero[2]; /* terms 1..31 and 32..63, the earliest in the highest bit */
};

/* insitu_jpeg_dct as a matrix product, straight from packed bytes. */
INSITU_FN insitu_jpeg_line transform_row(u32 left, u32 right)
{
    const i32 matrix[8][4] = {
        {}, {11363, 9633, 6437, 2260},  {10703, 4433, -4433, -10703}, {9633, -2259, -11362, -6436},
        {}, {6437, -11362, 2261, 9633}, {4433, -10704, 10704, -4433}, {2260, -6436, 9633, -11363}};
    insitu_jpeg_line line;
    /* These two have weights of 4 after the shift. Only the first feels the level shift. */
    line.at[0] = dot4(0x04040404U, right, dot4(0x04040404U, left, -4 * 8 * 128));
    line.at[4] = dot4(0x04FCFC04U, right, dot4(0x04FCFC04U, left, 0));
#pragma unroll
    for (int u = 1; u < 8; u++) {
        if (u == 4)
            continue;
        const i32 *half = matrix[u];
        const i32 mirror = u % 2 ? -1 : 1;
        i32 sum = 1 << (INSITU_JPEG_ROW_SHIFT - 1);
        sum = dot2<true>(weights2(half[0], half[1]), left, 0, sum);
        sum = dot2<true>(weights2(half[2], half[3]), left, 1, sum);
        sum = dot2<true>(weights2(mirror * half[3], mirror * half[2]), right, 0, sum);
        sum = dot2<true>(weights2(mirror * half[1], mirror * half[0]), right, 1, sum);
        line.at[u] = sum >> INSITU_JPEG_ROW_SHIFT;
    }
    return line;
}

/* The quotient, in the low 16 bits: adding 1.5 * 2^23 leaves a float no room for a fraction. */
INSITU_FN u32 quantise(i32 value, f32 reciprocal)
{
    return __float_as_uint(__fmaf_rn(F32(value), reciprocal, 12582912.0F));
}

/* `reciprocal` is in column order. */
INSITU_FN block_terms transform_block(tile_memory &memory, const f32 *reciprocal)
{
    insitu_jpeg_line rows[8];
#pragma unroll
    for (int y = 0; y < 8; y++)
        rows[y] =
            transform_row(memory.word[2 * y][threadIdx.x], memory.word[2 * y + 1][threadIdx.x]);

    u32 quantised[64];
#pragma unroll
    for (int x = 0; x < 8; x++) {
        insitu_jpeg_line column;
#pragma unroll
        for (int y = 0; y < 8; y++)
            column.at[y] = rows[y].at[x];
        column = insitu_jpeg_dct(column, INSITU_JPEG_COLUMN_SHIFT);
#pragma unroll
        for (int y = 0; y < 8; y++)
            quantised[8 * y + x] = quantise(column.at[y], reciprocal[8 * x + y]);
    }

    u32 flags[2] = {};
#pragma unroll
    for (u32 k = 0; k < 32; k++) {
        u32 pair = __byte_perm(quantised[insitu_jpeg_zigzag(k)],
                               quantised[insitu_jpeg_zigzag(k + 32)], 0x5410);
        memory.word[INSITU_JPEG_TERMS_WORD + k][threadIdx.x] = pair;
        flags[k / 16] += nonzero_halves(pair) << (15 - k % 16);
    }
    return {(int16_t)quantised[0],
            {__byte_perm(flags[1], flags[0], 0x5410) & 0x7FFFFFFFU,
             __byte_perm(flags[1], flags[0], 0x7632)}};
}

#endif
