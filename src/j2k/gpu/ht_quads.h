/* What the HT cleanup pass makes of a run: 8 columns by 2 rows of a code-block, which is 4 quads.
 *
 * Define WIDE: whether coefficients have 32 bits. Two 16-bit ones are worked on in one word. */

#include "j2k/gpu/locate.h"

#define RUN_QUADS 4
#define BOTH_HALVES 0x00010001U

/* Two coefficients side by side: the halves of `x`, or else `x` and `y`. */
#define duo uvec2

INSITU_STRUCT(duo_row)
{
    duo at[RUN_QUADS];
};

INSITU_FN u32 read_coefficient(u64 address)
{
    return WIDE ? read_u32(address) : read_u16(address);
}

/* The first `count` of 8 coefficients, then zeros. */
INSITU_FN duo_row read_duos(u64 address, i32 count)
{
    u32 words[8];
    if (count >= 8 && (U32(address) & 15U) == 0U) {
        UNROLL
        for (int i = 0; i < 8; i += 4) {
            uvec4 four =
                WIDE || i == 0 ? read_uvec4(address + U32(4 * i)) : make_uvec4(0U, 0U, 0U, 0U);
            words[i] = four.x;
            words[i + 1] = four.y;
            words[i + 2] = four.z;
            words[i + 3] = four.w;
        }
    } else {
        UNROLL
        for (int i = 0; i < 8; i++)
            words[i] = 0U;
        if (count > 0) {
            UNROLL
            for (int i = 0; i < 8; i++) {
                u32 bits = i < count ? read_coefficient(address + U32(WIDE ? 4 * i : 2 * i)) : 0U;
                words[WIDE ? i : i / 2] |= WIDE ? bits : bits << (i % 2 * 16);
            }
        }
    }
    duo_row duos;
    UNROLL
    for (int i = 0; i < RUN_QUADS; i++)
        duos.at[i] = WIDE ? make_uvec2(words[2 * i], words[2 * i + 1]) : make_uvec2(words[i], 0U);
    return duos;
}

INSITU_FN u32 left_magnitude(duo both)
{
    return U32(abs(WIDE ? I32(both.x) : I32(both.x << 16) >> 16));
}

INSITU_FN u32 right_magnitude(duo both)
{
    return U32(abs(WIDE ? I32(both.y) : I32(both.x) >> 16));
}

INSITU_STRUCT(split_duo)
{
    u32 significant; /* bit 0 for the left, bit 16 for the right */
    duo odd;         /* 2 |c| - 1, whose bit length is E, or 0 */
    duo value;       /* v, or 0 */
};

INSITU_FN split_duo split(duo both)
{
    split_duo parts;
    if (WIDE) {
        u32 left = min(both.x, 1U);
        u32 right = min(both.y, 1U);
        parts.significant = left | right << 16;
        parts.odd =
            make_uvec2(2U * left_magnitude(both) - left, 2U * right_magnitude(both) - right);
        parts.value =
            make_uvec2(parts.odd.x - left + (both.x >> 31), parts.odd.y - right + (both.y >> 31));
    } else {
        u32 signs = both.x >> 15 & BOTH_HALVES;
        u32 magnitudes = (both.x ^ signs * 0xFFFFU) + signs;
        parts.significant = (magnitudes + 0x7FFF7FFFU) >> 15 & BOTH_HALVES;
        parts.odd = make_uvec2(2U * magnitudes - parts.significant, 0U);
        parts.value = make_uvec2(parts.odd.x - parts.significant + signs, 0U);
    }
    return parts;
}

/* Bit `position` of each, in bits 0 and 16. Neither has a higher bit set. */
INSITU_FN u32 top_bits(duo both, u32 position)
{
    return WIDE ? both.x >> position | both.y >> position << 16 : both.x >> position & BOTH_HALVES;
}

INSITU_FN duo without_bits(duo both, u32 which, u32 position)
{
    if (WIDE)
        return make_uvec2(both.x & ~((which & 1U) << position),
                          both.y & ~(which >> 16 << position));
    return make_uvec2(both.x & ~(which << position), 0U);
}

/* From flags of a quad's left column in the low half and its right column in the high half, to the
 * order of its samples. */
INSITU_FN u32 gather_columns(u32 flags)
{
    return flags * 0x00010004U >> 16;
}

INSITU_STRUCT(bit_string)
{
    u64 bits;
    u32 length;
};

INSITU_FN void append(INOUT(bit_string, to), u64 bits, u32 length)
{
    to.bits |= bits << to.length;
    to.length += length;
}

INSITU_FN bit_string string_of(u32 bits, u32 length)
{
    bit_string made;
    made.bits = bits;
    made.length = length;
    return made;
}

INSITU_STRUCT(coded_run)
{
    bit_string magsgn[2 * RUN_QUADS]; /* each column; or each quad, in the even ones */
    bit_string vlc;
    u32 mel_symbols;
    u32 mel_count;
    u32 significant; /* not zero if any sample is */
};

INSITU_FN void code_magnitudes(INOUT(coded_run, coded), int quad, split_duo top, split_duo bottom,
                               u32 bound, u32 known)
{
    u32 spread = known * 0x4001U;
    u32 top_known = spread & BOTH_HALVES;
    u32 bottom_known = spread >> 1 & BOTH_HALVES;
    duo upper = without_bits(top.value, top_known, bound - 1U);
    duo lower = without_bits(bottom.value, bottom_known, bound - 1U);
    u32 top_lengths = bound * top.significant - top_known;
    u32 lengths = bound * bottom.significant - bottom_known + top_lengths;
    if (WIDE) {
        coded.magsgn[2 * quad].bits = upper.x | U64(lower.x) << (top_lengths & 31U);
        coded.magsgn[2 * quad].length = lengths & 63U;
        coded.magsgn[2 * quad + 1].bits = upper.y | U64(lower.y) << (top_lengths >> 16);
        coded.magsgn[2 * quad + 1].length = lengths >> 16;
    } else {
        u32 left = (upper.x & 0xFFFFU) | (lower.x & 0xFFFFU) << (top_lengths & 31U);
        u32 right = upper.x >> 16 | lower.x >> 16 << (top_lengths >> 16);
        coded.magsgn[2 * quad] = string_of(left, lengths & 63U);
        append(coded.magsgn[2 * quad], U64(right), lengths >> 16);
        coded.magsgn[2 * quad + 1] = string_of(0U, 0U);
    }
}

INSITU_FN void add_symbol(INOUT(coded_run, coded), u32 present, u32 symbol)
{
    coded.mel_symbols |= (symbol & present) << coded.mel_count;
    coded.mel_count += present;
}

/* The run starts at (x, y) of the block, and may lie below it. Every thread makes the call, with
 * the runs in raster order. `last_rho` carries the last quad's pattern to the next call. */
INSITU_FN coded_run code_run(u64 coefficients, located_block block, u64 codes, u32 x, u32 y,
                             INOUT(u32, last_rho))
{
    u32 size = WIDE ? 4U : 2U;
    u64 address = coefficients + U64(y) * block.pitch + x * size;
    i32 count = y < block.height ? I32(block.width - x) : 0;
    u32 later_row = min(y, 1U);
    i32 count_above = y > 0U ? count : 0;
    duo_row above = read_duos(address - block.pitch, count_above);
    duo_row upper = read_duos(address, count);
    duo_row lower = read_duos(address + block.pitch, y + 1U < block.height ? count : 0);
    u32 before = count_above > 0 && x > 0U ? read_coefficient(address - block.pitch - size) : 0U;
    u32 after = count_above > 8 ? read_coefficient(address - block.pitch + 8U * size) : 0U;

    /* The larger of the two samples above each quad's left edge. */
    u32 corners[RUN_QUADS + 1];
    UNROLL
    for (int i = 0; i <= RUN_QUADS; i++) {
        u32 left = i == 0 ? left_magnitude(make_uvec2(before, 0U))
                          : right_magnitude(above.at[max(i - 1, 0)]);
        u32 right = left_magnitude(i == RUN_QUADS ? make_uvec2(after, 0U)
                                                  : above.at[min(i, RUN_QUADS - 1)]);
        corners[i] = max(left, right);
    }

    split_duo tops[RUN_QUADS];
    split_duo bottoms[RUN_QUADS];
    u32 patterns[RUN_QUADS];
    coded_run coded;
    coded.significant = 0U;
    UNROLL
    for (int i = 0; i < RUN_QUADS; i++) {
        tops[i] = split(upper.at[i]);
        bottoms[i] = split(lower.at[i]);
        patterns[i] = gather_columns(tops[i].significant + 2U * bottoms[i].significant);
        coded.significant |= patterns[i];
    }
    u32 passed = thread_index() == GROUP_SIZE - 1U ? last_rho : patterns[RUN_QUADS - 1];
    u32 previous = group_shuffle(passed, (thread_index() - 1U) % GROUP_SIZE);
    previous = x == 0U ? 0U : previous;
    last_rho = patterns[RUN_QUADS - 1];

    coded.vlc = string_of(0U, 0U);
    coded.mel_symbols = 0U;
    coded.mel_count = 0U;
    UNROLL
    for (int pair = 0; pair < RUN_QUADS; pair += 2) {
        u32 entries[2];
        u32 offsets[2];
        UNROLL
        for (int side = 0; side < 2; side++) {
            int i = pair + side;
            u32 rho = patterns[i];
            u32 context = y == 0U ? previous >> 1 | (previous & 1U)
                                  : min(corners[i], 1U) + 2U * min(previous >> 2, 1U) +
                                        4U * min(corners[i + 1], 1U);
            previous = rho;

            u32 highest_above = max(max(corners[i], corners[i + 1]), 2U);
            u32 kappa = insitu_bit_length((rho & (rho - 1U)) != 0U ? highest_above - 1U : 1U);
            u32 odd = tops[i].odd.x | bottoms[i].odd.x;
            odd = WIDE ? odd | tops[i].odd.y | bottoms[i].odd.y : (odd | odd >> 16) & 0xFFFFU;
            u32 bound = max(insitu_bit_length(odd), kappa);
            offsets[side] = bound - kappa;
            u32 eps = gather_columns(top_bits(tops[i].odd, bound - 1U) +
                                     2U * top_bits(bottoms[i].odd, bound - 1U));
            u32 index = INSITU_J2K_VLC_INDEX(later_row, context, rho, bound > kappa ? eps : 0U);

            bool exists = 2 * i < count;
            entries[side] = read_u16(codes + 2U * (exists ? index : 0U));
            add_symbol(coded, U32(exists && context == 0U), min(rho, 1U));
            code_magnitudes(coded, i, tops[i], bottoms[i], bound,
                            INSITU_J2K_VLC_KNOWN(entries[side]));
        }
        u32 both = read_u32(codes + INSITU_J2K_PAIR_CODES +
                            4U * INSITU_J2K_PAIR_INDEX(later_row, offsets[0], offsets[1]));
        add_symbol(coded, INSITU_J2K_PAIR_HAS_SYMBOL(both), INSITU_J2K_PAIR_SYMBOL(both));
        u32 first_length = INSITU_J2K_VLC_LENGTH(entries[0]);
        u32 length = first_length + INSITU_J2K_VLC_LENGTH(entries[1]);
        u32 bits = INSITU_J2K_VLC_CODE(entries[0]) |
                   INSITU_J2K_VLC_CODE(entries[1]) << first_length |
                   INSITU_J2K_PAIR_CODE(both) << length;
        append(coded.vlc, U64(bits), length + INSITU_J2K_PAIR_LENGTH(both));
    }
    return coded;
}
