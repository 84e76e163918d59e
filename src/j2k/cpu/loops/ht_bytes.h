/* The HT coder's three streams as bytes: the MEL coder, stuffing, and the joined segment. */
#ifndef INSITU_J2K_CPU_LOOPS_HT_BYTES_H
#define INSITU_J2K_CPU_LOOPS_HT_BYTES_H

#include "j2k/cpu/loops/bits.h"

typedef struct mel_coder {
    uint8_t *next;
    uint32_t bits;  /* those not yet in a byte, the latest lowest */
    uint32_t count; /* of them, with a stuffed one */
    uint32_t state;
    uint32_t run; /* may be longer than the state allows: it is coded when it ends */
} mel_coder;

/* Writes up to 7 bits. */
ALWAYS_INLINE void mel_write(mel_coder *mel, uint32_t bits, uint32_t count)
{
    mel->bits = mel->bits << count | bits;
    mel->count += count;
    if (mel->count < 8)
        return;
    mel->count -= 8;
    uint32_t byte = mel->bits >> mel->count;
    mel->bits &= (1U << mel->count) - 1;
    mel->count += byte == 0xFF;
    *mel->next++ = (uint8_t)byte;
}

/* Codes the run's whole parts, and returns the exponent for the rest. */
ALWAYS_INLINE uint32_t mel_catch_up(mel_coder *mel)
{
    static const uint8_t exponents[] = {0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5};
    while (mel->run >> exponents[mel->state] != 0) {
        mel_write(mel, 1, 1);
        mel->run -= 1U << exponents[mel->state];
        mel->state += mel->state < 12;
    }
    return exponents[mel->state];
}

/* Sends a symbol for each bit of `sent`: the same bit of `ones`. */
NEVER_INLINE void mel_send(mel_coder *coder, uint64_t sent, uint64_t ones)
{
    mel_coder mel = *coder;
    for (ones &= sent; ones != 0; ones &= ones - 1) {
        uint64_t so_far = ones ^ (ones - 1);
        mel.run += count_ones(sent & so_far) - 1;
        sent &= ~so_far;
        uint32_t exponent = mel_catch_up(&mel);
        mel_write(&mel, mel.run, exponent + 1);
        mel.run = 0;
        mel.state -= mel.state > 0;
    }
    mel.run += count_ones(sent);
    *coder = mel;
}

/* Stuffing is rare, so each of these copies whole vectors and starts again where one calls for it.
 * Both return the end of what they wrote. */
static uint8_t *stuff_magsgn(uint8_t *to, bit_stream *stream)
{
    uint64_t *last = stream->words + stream->length / 64;
    last[0] |= UINT64_MAX << stream->length % 64;
    last[1] = UINT64_MAX;
    for (uint64_t position = 0; position < stream->length;) {
        vu8 bytes = bytes_at(stream, position);
        store(to, bytes);
        uint64_t left = (stream->length - position + 7) / 8;
        uint64_t full = top_bits8(bytes == 0xFF);
        if (full == 0 && left > WIDTH) {
            to += WIDTH;
            position += 8 * WIDTH;
            continue;
        }
        if (full == 0 || lowest_one(full) >= left)
            return to + left;
        uint32_t plain = lowest_one(full) + 1;
        if (plain == left)
            return to + left - 1; /* decoders supply a last FF */
        to += plain;
        position += 8 * plain;
        *to++ = bytes_at(stream, position)[0] & 0x7F;
        position += 7;
    }
    return to;
}

/* `*spare` is how many bits of the last byte are unused. */
static uint8_t *stuff_vlc(uint8_t *to, const bit_stream *stream, uint32_t *spare)
{
    stream->words[stream->length / 64 + 1] = 0;
    *to++ = 0xFF;
    uint64_t position = 8;
    for (uint64_t exempt = 0; position < stream->length;) {
        vu8 bytes = bytes_at(stream, position);
        store(to, bytes);
        uint64_t left = (stream->length - position + 7) / 8;
        vi8 is_risky = (bytes_at(stream, position - 8) > 0x8F) & ((bytes | 0x80) == 0xFF);
        uint64_t risky = top_bits8(is_risky) & ~exempt;
        exempt = 0;
        if (risky == 0 && left > WIDTH) {
            to += WIDTH;
            position += 8 * WIDTH;
        } else if (risky == 0 || lowest_one(risky) >= left) {
            to += left;
            position += 8 * left;
        } else {
            to += lowest_one(risky);
            *to++ = 0x7F;
            position += 8 * lowest_one(risky) + 7;
            exempt = 1;
        }
    }
    *spare = (uint32_t)(position - stream->length);
    return to;
}

static uint8_t *copy_backwards(uint8_t *to, const uint8_t *first, const uint8_t *end)
{
    for (; end - first >= 8; end -= 8, to += 8) {
        uint64_t word;
        memcpy(&word, end - 8, sizeof word);
        word = __builtin_bswap64(word);
        memcpy(to, &word, sizeof word);
    }
    while (end > first)
        *to++ = *--end;
    return to;
}

/* Ends MEL, and writes it and VLC after MagSgn. Returns the end of the segment. */
static uint8_t *write_suffix(uint8_t *to, mel_coder *mel, const uint8_t *mel_bytes,
                             const bit_stream *vlc, uint8_t *vlc_bytes)
{
    mel_catch_up(mel);
    if (mel->run > 0)
        mel_write(mel, 1, 1);
    uint32_t spare;
    uint8_t *vlc_end = stuff_vlc(vlc_bytes, vlc, &spare);
    if (mel->count > 0) {
        uint32_t mel_last = mel->bits << (8 - mel->count);
        uint32_t both = mel_last | vlc_end[-1];
        uint32_t clash =
            (both ^ mel_last) >> (8 - mel->count) | ((both ^ vlc_end[-1]) & 0xFFU >> spare);
        if (spare > 0 && clash == 0 && both != 0xFF && vlc_end - vlc_bytes > 2)
            vlc_end[-1] = (uint8_t)both;
        else
            *mel->next++ = (uint8_t)mel_last;
    }
    size_t mel_size = (size_t)(mel->next - mel_bytes);
    memcpy(to, mel_bytes, mel_size);
    uint8_t *end = copy_backwards(to + mel_size, vlc_bytes, vlc_end);
    size_t size = (size_t)(end - to);
    end[-1] = (uint8_t)(size >> 4);
    end[-2] = (uint8_t)((end[-2] & 0xF0) | (size & 15));
    return end;
}

#endif
