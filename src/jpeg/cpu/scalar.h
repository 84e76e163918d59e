/* The scalar steps that every instruction set's loops share. */
#ifndef INSITU_JPEG_CPU_SCALAR_H
#define INSITU_JPEG_CPU_SCALAR_H

#include "jpeg/cpu/dsp.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define UNROLL /* GCC takes minutes to instrument the unrolled loops */
#else
#define UNROLL _Pragma("GCC unroll 64")
#endif
#define NO_UNROLL _Pragma("GCC unroll 1")

enum {
    STRIDE = INSITU_JPEG_STRIP_STRIDE,
    /* Vector and scalar work alternate over this many tokens, so neither waits for the other. */
    TOKEN_BATCH = 512,
    LONGEST_WORD = 56, /* the most bits that put_bits takes */
};

/* Steps through `count` >= `width` things a vector at a time. The last vector may overlap. */
ALWAYS_INLINE size_t next_vector(size_t x, size_t width, size_t count)
{
    size_t next = x + width;
    return next < count && next + width > count ? count - width : next;
}

/* The positions of a block that get a token, from those whose term is not zero. */
ALWAYS_INLINE uint64_t token_positions(uint64_t nonzero)
{
    uint64_t coded = nonzero | 1;
    uint64_t to_last = UINT64_MAX >> __builtin_clzll(coded);
    uint64_t near = coded | coded << 1;
    near |= near << 2;
    near |= near << 4;
    near |= near << 8;
    uint64_t after_16_zeros = to_last & ~near;
    uint64_t end_of_block = to_last + 1; /* none, if term 63 is coded */
    if (__builtin_expect(after_16_zeros == 0, 1))
        return coded | end_of_block;
    uint64_t first = after_16_zeros & ~(after_16_zeros << 1);
    uint64_t second = after_16_zeros & first << 16;
    uint64_t third = after_16_zeros & second << 16;
    return coded | first | second | third | end_of_block;
}

/* Chroma mostly ends within 16 terms. Luma does so too erratically to repay a branch. */
ALWAYS_INLINE bool is_worth_compacting_all(insitu_jpeg_turn turn, uint64_t positions)
{
    return turn.component == 0 || positions >> 16;
}

/* Advances the component's DC. */
ALWAYS_INLINE int16_t dc_token(int32_t dc, int32_t *previous_dc)
{
    int32_t difference = dc - *previous_dc;
    *previous_dc = dc;
    return (int16_t)(16 * difference);
}

#define TIMES_7(table) table, table, table, table, table, table, table
#define TIMES_21(table) TIMES_7(table), TIMES_7(table), TIMES_7(table)
#define TIMES_63(table) TIMES_21(table), TIMES_21(table), TIMES_21(table)

/* The tables of a block's tokens, for as many as it can have. The next block's overwrite the rest.
 */
ALWAYS_INLINE const uint8_t *block_tables(uint32_t component)
{
    alignas(64) static const uint8_t tables[3][64] = {
        {INSITU_JPEG_DC_LUMA, TIMES_63(INSITU_JPEG_AC_LUMA)},
        {INSITU_JPEG_DC_CHROMA, TIMES_63(INSITU_JPEG_AC_CHROMA)},
        {INSITU_JPEG_DC_CHROMA, TIMES_63(INSITU_JPEG_AC_CHROMA)},
    };
    return tables[component];
}

typedef struct symbols {
    alignas(INSITU_JPEG_SPAN) uint16_t index[TOKEN_BATCH];
    uint16_t extra_bits[TOKEN_BATCH];
} symbols;

/* Goes on into the padding, up to a multiple of 4. */
ALWAYS_INLINE void tally_symbols(insitu_jpeg_histogram *histogram, const symbols *found,
                                 size_t count)
{
    for (size_t first = 0; first < count; first += 4) {
        UNROLL
        for (size_t i = 0; i < 4; i++)
            histogram->count[i % 2][found->index[first + i]]++;
    }
}

ALWAYS_INLINE void put_bits(insitu_jpeg_bits *bits, uint64_t word, uint32_t length)
{
    bits->recent = bits->recent << length | word;
    bits->pending += length;
    uint64_t bytes = __builtin_bswap64(bits->recent << (-bits->pending & 63));
    memcpy(bits->next, &bytes, sizeof bytes);
    bits->next += bits->pending / 8;
    bits->pending %= 8;
}

ALWAYS_INLINE uint8_t shifted_byte(const uint8_t *from, uint32_t lead)
{
    return (uint8_t)((from[-1] << 8 | from[0]) >> lead);
}

ALWAYS_INLINE uint8_t *put_stuffed(uint8_t *to, uint8_t byte)
{
    *to++ = byte;
    if (byte == 0xFF)
        *to++ = 0;
    return to;
}

ALWAYS_INLINE uint8_t *stuff_bytes(uint8_t *to, const uint8_t *from, size_t count, uint32_t lead)
{
    for (size_t i = 0; i < count; i++)
        to = put_stuffed(to, shifted_byte(from + i, lead));
    return to;
}

/* Calls `function(type, ...)` with a constant type, so that each gets a loop of its own. */
#define WITH_CONSTANT_TYPE(function, type, ...)                                                    \
    switch (type) {                                                                                \
        TYPE_CASE(function, U8, __VA_ARGS__)                                                       \
        TYPE_CASE(function, I8, __VA_ARGS__)                                                       \
        TYPE_CASE(function, U16, __VA_ARGS__)                                                      \
        TYPE_CASE(function, I16, __VA_ARGS__)                                                      \
        TYPE_CASE(function, U32, __VA_ARGS__)                                                      \
        TYPE_CASE(function, I32, __VA_ARGS__)                                                      \
        TYPE_CASE(function, F16, __VA_ARGS__)                                                      \
        TYPE_CASE(function, BF16, __VA_ARGS__)                                                     \
    default:                                                                                       \
        function(INSITU_SAMPLE_F32, __VA_ARGS__);                                                  \
    }
#define TYPE_CASE(function, name, ...)                                                             \
    case INSITU_SAMPLE_##name:                                                                     \
        function(INSITU_SAMPLE_##name, __VA_ARGS__);                                               \
        break;

#endif
