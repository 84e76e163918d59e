/* The scalar steps that every instruction set's loops share. */
#ifndef INSITU_JPEG_CPU_SCALAR_H
#define INSITU_JPEG_CPU_SCALAR_H

#include "jpeg/cpu/dsp.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 64")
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

/* Copies with the widest vectors there are, which memcpy does not. */
typedef uint8_t widest_bytes __attribute__((vector_size(64), aligned(1), may_alias));

/* Completes a block whose tokens start at `first`: the DC difference, and each one's table. */
ALWAYS_INLINE void finish_block(insitu_jpeg_tokens *tokens, size_t first, int32_t dc,
                                uint32_t component, int32_t previous_dc[3])
{
    alignas(64) static const uint8_t tables[2][64] = {
#define AC_7(table) table, table, table, table, table, table, table
#define AC_21(table) AC_7(table), AC_7(table), AC_7(table)
#define AC_63(table) AC_21(table), AC_21(table), AC_21(table)
        {INSITU_JPEG_DC_LUMA, AC_63(INSITU_JPEG_AC_LUMA)},
        {INSITU_JPEG_DC_CHROMA, AC_63(INSITU_JPEG_AC_CHROMA)},
    };
    tokens->token[first] = (int16_t)(16 * (dc - previous_dc[component]));
    previous_dc[component] = dc;
    *(widest_bytes *)(tokens->table + first) = *(const widest_bytes *)tables[component > 0];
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
