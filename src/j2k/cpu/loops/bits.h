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

typedef struct bit_stream {
    uint64_t *words; /* the one that `length` falls in is always written, with zeros to spare */
    uint64_t length;
} bit_stream;

/* Lists each two neighbouring lanes as one word, and returns the list's new count. */
ALWAYS_INLINE size_t list_codes(word_list *list, size_t count, vi32 codes, vi32 lengths)
{
    vu64 first_length = (vu64)lengths & UINT32_MAX;
    STORE(list->word + count, ((vu64)codes & UINT32_MAX) | (vu64)codes >> 32 << first_length);
    STORE(list->length + count, first_length + ((vu64)lengths >> 32));
    return count + WORD_LANES;
}

#ifdef HAS_JOIN_WORDS
static void join_words(bit_stream *stream, const word_list *list, size_t count);
#else
NEVER_INLINE void join_words(bit_stream *stream, const word_list *list, size_t count)
{
    uint64_t *words = stream->words;
    uint64_t length = stream->length;
    uint64_t open = words[length / 64];
    for (size_t group = 0; group < count; group += WORD_LANES) {
        for (size_t i = group; i < group + WORD_LANES; i++) {
            uint64_t word = list->word[i];
            uint64_t spilled = word >> 1 >> (~length & 63);
            uint64_t end = length + list->length[i];
            open |= word << (length & 63);
            words[length / 64] = open;
            open = (end ^ length) & 64 ? spilled : open;
            length = end;
        }
    }
    words[length / 64] = open;
    stream->length = length;
}
#endif

/* A vector of the bytes that start at bit `position`. */
ALWAYS_INLINE vu8 bytes_at(const bit_stream *stream, uint64_t position)
{
    const uint8_t *from = (const uint8_t *)stream->words + position / 8;
    return (vu8)((vu64)load(from) >> position % 8 | (vu64)load(from + 1) << (8 - position % 8));
}

#endif
