/* Turns a block's terms into symbols, and counts them or codes them. */
#ifndef INSITU_JPEG_CUDA_SYMBOLS_CUH
#define INSITU_JPEG_CUDA_SYMBOLS_CUH

#include "jpeg/cuda/transform.cuh"

/* A symbol's place in the lookup comes from the top nine bits of its value as a float, which are
 * its sign and its size. The zero that ends sixteen zeros then lands on 0, and the gap after it
 * holds the other symbols. */
#define PLACE_SIXTEEN_ZEROS 0
#define PLACE_END_OF_BLOCK 1
#define PLACE_DC 2
#define PLACE_NEGATIVE 256

/* `step` is one more than the zeros before the value. */
INSITU_FN i32 place_of(i32 value, i32 step)
{
    return I32(__float_as_uint(F32(value)) >> 23) + 160 - 10 * step;
}

/* For a value's entry, the place of the positive values. */
INSITU_FN i32 place_of_entry(u32 entry)
{
    if (entry >= INSITU_JPEG_ENTRY_DC)
        return I32(entry - INSITU_JPEG_ENTRY_DC) + PLACE_DC;
    if (entry >= INSITU_JPEG_ENTRY_END_OF_BLOCK)
        return entry == INSITU_JPEG_ENTRY_END_OF_BLOCK ? PLACE_END_OF_BLOCK : PLACE_SIXTEEN_ZEROS;
    return place_of(1 << entry % 10, I32(entry / 10) + 1);
}

/* Terms 32 * Half and on, each at the bit of its flag. `last` is the bit of the term last coded. */
template <int Half, typename Sink>
INSITU_FN void walk_half(const tile_memory &memory, u32 nonzero, i32 &last, Sink &sink)
{
    const u32 *words = &memory.word[0][threadIdx.x];
    auto term_at = [&](i32 bit) {
        u32 pair = words[(INSITU_JPEG_TERMS_WORD + 31 - bit) * TILE_BLOCKS];
        return Half ? I32(pair) >> 16 : I32((int16_t)pair);
    };
    /* Stepping at most 16 stops on a zero just where the symbol for sixteen zeros is due. The
     * next term is fetched a turn ahead, to hide the latency. */
    i32 bit = max(highest_bit(nonzero), last - 16);
    i32 value = term_at(bit);
#pragma unroll 1
    do {
        u32 found = sink.look_up(place_of(value, last - bit));
        last = bit;
        nonzero &= ~(~0U << bit);
        bit = max(highest_bit(nonzero), last - 16);
        i32 next = term_at(bit);
        sink.put(found, value);
        value = next;
    } while (nonzero != 0);
}

/* Hands `sink` every symbol of the block in order, with what its extra bits are made from. */
template <typename Sink>
INSITU_FN void walk_block(const tile_memory &memory, const block_terms &terms, i32 dc_difference,
                          Sink &sink)
{
    u32 size = insitu_jpeg_value_size(dc_difference);
    sink.put(sink.look_up(PLACE_DC + I32(size)), I32(insitu_jpeg_value_bits(dc_difference, size)));
    i32 last = 31;
    if (terms.nonzero[0] != 0)
        walk_half<0>(memory, terms.nonzero[0], last, sink);
    last += 32;
    if (terms.nonzero[1] != 0) {
        if (last - 16 > 31) { /* sixteen zeros that end in the first half */
            sink.put(sink.look_up(PLACE_SIXTEEN_ZEROS), 0);
            last -= 16;
        }
        walk_half<1>(memory, terms.nonzero[1], last, sink);
    }
    if (last != 0)
        sink.put(sink.look_up(PLACE_END_OF_BLOCK), 0);
}

struct symbol_counter {
    u32 *counts;

    __device__ u32 look_up(i32 place) const
    {
        return U32(place);
    }

    __device__ void put(u32 place, i32) const
    {
        atomicAdd(&counts[place], 1U);
    }
};

/* A code word has its bits above its length. Adding value << CODE_SHIFT to what the lookup holds
 * fills in the extra bits. */
#define CODE_SHIFT 6

/* Fills the lookup from one entry's code << 8 | length. */
INSITU_FN void spread_code(u32 *lookup, u32 entry, u32 code)
{
    u32 size = INSITU_JPEG_ENTRY_SYMBOL(entry) % 16;
    u32 word = (code >> 8 << size << CODE_SHIFT) + (code & 0xFF) + size;
    i32 place = place_of_entry(entry);
    lookup[place] = word;
    if (entry < INSITU_JPEG_ENTRY_END_OF_BLOCK)
        lookup[place + PLACE_NEGATIVE] = word + (((1U << size) - 1) << CODE_SHIFT);
}

/* Writes a block's bits to its thread's words, each filled from the top. */
struct bit_writer {
    const u32 *lookup;
    u32 *words;
    u32 written = 0; /* as an index into `words` */
    u32 bits = 0;    /* the latest 32 */
    u32 count = 0;   /* in its low six bits; those above are noise */
    u32 held = 0;    /* a code word, appended a turn late so that its lookup has arrived */

    __device__ u32 look_up(i32 place) const
    {
        return lookup[place];
    }

    __device__ void put(u32 found, i32 value)
    {
        /* Shifts use the low five bits of their count, which are the length. */
        u32 high = __funnelshift_l(bits, 0, held);
        bits = __funnelshift_l(0, bits, held) + (held >> CODE_SHIFT);
        u32 before = count;
        count += held;
        if ((count ^ before) & 32) {
            words[written] = __funnelshift_r(bits, high, count);
            written += TILE_BLOCKS;
        }
        held = found + (U32(value) << CODE_SHIFT);
    }

    /* Returns the block's bit count. Zeros follow its bits, for a whole word at least. */
    __device__ u32 finish()
    {
        put(0, 0);
        words[written] = __funnelshift_r(0, bits, count);
        words[written + TILE_BLOCKS] = 0;
        return written / (TILE_BLOCKS / 32) + count % 32;
    }
};

#endif
