/* Joins short codes into a stream of bits, lowest first and with no stuffing. Vectors list them as
 * words of up to 64 bits; a loop with no branches then joins the list. */
#ifndef INSITU_J2K_CPU_LOOPS_BITS_H
#define INSITU_J2K_CPU_LOOPS_BITS_H

#include "j2k/cpu/loops/vector.h"

enum {
    LIST_WORDS = 256,
    WORD_LANES = WIDTH / 8,
};

typedef struct word_list {
    alignas(WIDTH) uint64_t word[LIST_WORDS + 4 * WORD_LANES];
    alignas(WIDTH) uint64_t length[LIST_WORDS + 4 * WORD_LANES];
} word_list;

/* Until it is settled, a stream holds running XORs: word n is that of all its true words up to n.
 * So a writer never has to notice that a word is full. */
typedef struct bit_stream {
    uint64_t *words; /* a zero precedes them */
    uint64_t length;
    uint64_t sum; /* of all so far */
} bit_stream;

/* Lists each two neighbouring lanes as one word, and returns the list's new count. */
ALWAYS_INLINE size_t list_codes(word_list *list, size_t count, vi32 codes, vi32 lengths)
{
    vu64 first_length = (vu64)lengths & UINT32_MAX;
    STORE(list->word + count, ((vu64)codes & UINT32_MAX) | (vu64)codes >> 32 << first_length);
    STORE(list->length + count, first_length + ((vu64)lengths >> 32));
    return count + WORD_LANES;
}

#ifdef HAS_OWN_JOIN
static void join_words(bit_stream *stream, const word_list *list, size_t count);
#else
NEVER_INLINE void join_words(bit_stream *stream, const word_list *list, size_t count)
{
    uint64_t *words = stream->words;
    uint64_t length = stream->length;
    uint64_t sum = stream->sum;
    for (size_t group = 0; group < count / WORD_LANES; group++) {
#pragma GCC unroll 8
        for (size_t i = 0; i < WORD_LANES; i++) {
            uint64_t word = list->word[group * WORD_LANES + i];
            words[length / 64] = sum ^ word << length % 64;
            sum ^= word << length % 64 | word >> -length % 64;
            length += list->length[group * WORD_LANES + i];
        }
    }
    stream->length = length;
    stream->sum = sum;
}
#endif

/* Makes the words true. The one that `length` falls in ends with zeros. */
static void settle_words(const bit_stream *stream)
{
    uint64_t *words = stream->words;
    words[stream->length / 64] = stream->sum;
    for (ptrdiff_t at = stream->length / 64 / WORD_LANES * WORD_LANES; at >= 0; at -= WORD_LANES)
        store(words + at, load(words + at) ^ load(words + at - 1));
}

/* A vector of the bytes that start at bit `position`. */
ALWAYS_INLINE vu8 bytes_at(const bit_stream *stream, uint64_t position)
{
    const uint8_t *from = (const uint8_t *)stream->words + position / 8;
    return (vu8)((vu64)load(from) >> position % 8 | (vu64)load(from + 1) << (8 - position % 8));
}

#endif
