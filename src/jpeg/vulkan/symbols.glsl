/* Turns a block's terms into symbols, and counts them or codes them. Each function's `counts` is a
 * literal, so the compiler makes a version for each. */

/* By component and entry: code << 8 | length, or a count. */
shared u32 entries[2U * INSITU_JPEG_ENTRIES];

struct bit_writer {
    u32 first_entry; /* its component's */
    u32 written;     /* words of `coded` */
    u64 bits;        /* the latest are lowest */
    u32 count;       /* of those not yet written */
};

void put(bool counts, inout bit_writer writer, u32 entry, i32 value, u32 size)
{
    if (counts) {
        atomicAdd(entries[writer.first_entry + entry], 1U);
        return;
    }
    u32 code = entries[writer.first_entry + entry];
    u32 bit_count = (code & 0xFFU) + size;
    /* A negative value is coded as value - 1, which is what this leaves in the low bits. */
    u32 bits = ((code >> 8) + (U32(value) >> 31) << size) + U32(value + (value >> 31));
    writer.bits = writer.bits << bit_count | bits;
    writer.count += bit_count;
    if (writer.count >= 32U) {
        writer.count -= 32U;
        coded[writer.written++] = U32(writer.bits >> writer.count);
    }
}

i32 term_at(i32 upper, i32 bit)
{
    u32 pair = WORD(U32(31 - max(bit, 0)), thread);
    return bitfieldExtract(I32(pair), 16 * upper, 16);
}

/* Terms from 32 * upper on, each at the bit of its flag. `last` is the bit of the term last coded. */
void walk_half(bool counts, inout bit_writer writer, i32 upper, u32 nonzero, inout i32 last)
{
    /* Stepping at most 16 stops on a zero just where the symbol for sixteen zeros is due. The
     * next term is fetched a turn ahead, to hide the latency. */
    i32 bit = max(findMSB(nonzero), last - 16);
    i32 value = term_at(upper, bit);
    [[dont_unroll]] do {
        u32 size = insitu_bit_length(abs(value));
        u32 entry = value == 0 ? INSITU_JPEG_ENTRY_SIXTEEN_ZEROS : U32(10 * (last - bit) - 11) + size;
        last = bit;
        nonzero &= ~(~0U << bit);
        bit = max(findMSB(nonzero), last - 16);
        i32 next = term_at(upper, bit);
        put(counts, writer, entry, value, size);
        value = next;
    } while (nonzero != 0U);
}

/* Returns the block's bit count. */
u32 walk_block(bool counts, u32 chroma, uvec2 nonzero, i32 dc_difference)
{
    bit_writer writer = {chroma * INSITU_JPEG_ENTRIES, 0U, 0UL, 0U};
    u32 size = insitu_jpeg_value_size(dc_difference);
    put(counts, writer, INSITU_JPEG_ENTRY_DC + size, dc_difference, size);
    i32 last = 31;
    if (nonzero.x != 0U)
        walk_half(counts, writer, 0, nonzero.x, last);
    last += 32;
    if (nonzero.y != 0U) {
        if (last - 16 > 31) { /* sixteen zeros that end in the first half */
            put(counts, writer, INSITU_JPEG_ENTRY_SIXTEEN_ZEROS, 0, 0U);
            last -= 16;
        }
        walk_half(counts, writer, 1, nonzero.y, last);
    }
    if (last != 0)
        put(counts, writer, INSITU_JPEG_ENTRY_END_OF_BLOCK, 0, 0U);
    if (counts)
        return 0U;
    coded[writer.written] = U32(writer.bits << 32U - writer.count);
    coded[writer.written + 1U] = 0U;
    return 32U * writer.written + writer.count;
}
