/* The arithmetic that fixes JPEG 2000's bytes, for the reference and every back end. */
#ifndef INSITU_J2K_ARITHMETIC_H
#define INSITU_J2K_ARITHMETIC_H

#include "j2k/tables.h"

/* The channel of the source that holds a component. */
INSITU_FN u32 insitu_j2k_channel(u32 flags, u32 component)
{
    return (flags & INSITU_J2K_ITEM_BGR) != 0U && component < 3U ? 2U - component : component;
}

/* The value of a sample whose bits are given zero-extended. */
INSITU_FN i32 insitu_j2k_sample(u32 type, u32 bits)
{
    if (type == INSITU_SAMPLE_I8)
        return I32(bits << 24) >> 24;
    return type == INSITU_SAMPLE_I16 ? I32(bits << 16) >> 16 : I32(bits);
}

/* OR this over the samples of a checked item. If the bit length of that passes the depth, the item
 * fails with INSITU_E_DATA and that length as its detail, whether it fits the output or not. It
 * still takes the room of its masked samples. */
INSITU_FN u32 insitu_j2k_used_bits(u32 flags, i32 value)
{
    return (flags & INSITU_J2K_ITEM_SIGNED) != 0U ? U32(value ^ (value >> 31)) << 1 : U32(value);
}

/* Keeps the low `depth` bits, and centres them on zero. */
INSITU_FN i32 insitu_j2k_centre(u32 flags, u32 depth, i32 value)
{
    i32 middle = I32(1U << (depth - 1U));
    i32 biased = (flags & INSITU_J2K_ITEM_SIGNED) != 0U ? value + middle : value;
    return (biased & (2 * middle - 1)) - middle;
}

INSITU_FN i32 insitu_j2k_rct(u32 component, i32 red, i32 green, i32 blue)
{
    if (component == 0U)
        return (red + 2 * green + blue) >> 2;
    return (component == 1U ? blue : red) - green;
}

/* The two lifting steps of the 5/3 wavelet: odd samples first, then even ones. */
INSITU_FN i32 insitu_j2k_predict(i32 odd, i32 before, i32 after)
{
    return odd - ((before + after) >> 1);
}

INSITU_FN i32 insitu_j2k_update(i32 even, i32 before, i32 after)
{
    return even + ((before + after + 2) >> 2);
}

/* The HT cleanup pass. Its VLC table has an entry for each of these, with `later_row` 0 or 1, and
 * `eps` 0 where the quad's u is 0. Quads that write nothing have an entry of 0. */
#define INSITU_J2K_VLC_ENTRIES 4096U
#define INSITU_J2K_VLC_INDEX(later_row, context, rho, eps)                                         \
    ((later_row) << 11 | (context) << 8 | (rho) << 4 | (eps))
#define INSITU_J2K_VLC_CODE(entry) ((entry) >> 8)
#define INSITU_J2K_VLC_LENGTH(entry) ((entry) >> 4 & 7U)
#define INSITU_J2K_VLC_KNOWN(entry) (15U & (entry)) /* e_k */

/* The code of a quad's u, bit 0 first. */
INSITU_FN u32 insitu_j2k_u_prefix(u32 u)
{
    return u <= 2U ? u : u <= 4U ? 4U : 0U;
}

INSITU_FN u32 insitu_j2k_u_prefix_length(u32 u)
{
    return u < 3U ? u : 3U;
}

INSITU_FN u32 insitu_j2k_u_suffix(u32 u)
{
    return u <= 2U ? 0U : u <= 4U ? u - 3U : u - 5U;
}

INSITU_FN u32 insitu_j2k_u_suffix_length(u32 u)
{
    return u <= 2U ? 0U : u <= 4U ? 1U : 5U;
}

/* A MEL run in state 0..12 has 2 to this power symbols. */
INSITU_FN u32 insitu_j2k_mel_exponent(u32 state)
{
    return state < 9U ? state / 3U : state < 11U ? 3U : state - 7U;
}

/* The most bytes in each stream of an HT block whose band has `planes` for its Mb. */
INSITU_FN u32 insitu_j2k_magsgn_bound(u32 width, u32 height, u32 planes)
{
    return (2U * width * height * (planes + 1U) + 14U) / 15U + 1U;
}

INSITU_FN u32 insitu_j2k_vlc_bound(u32 width, u32 height)
{
    return 2U * ((width + 1U) / 2U) * ((height + 1U) / 2U) + 3U;
}

INSITU_FN u32 insitu_j2k_mel_bound(u32 width, u32 height)
{
    return (((width + 1U) / 2U) * ((height + 1U) / 2U) + (width + 3U) / 4U + 4U) / 5U + 2U;
}

INSITU_FN u32 insitu_j2k_ht_bound(u32 width, u32 height, u32 planes)
{
    return insitu_j2k_magsgn_bound(width, height, planes) + insitu_j2k_vlc_bound(width, height) +
           insitu_j2k_mel_bound(width, height);
}

/* A packet header's fields, high bit first. The pass count comes from a block's `planes`. */
INSITU_FN u32 insitu_j2k_passes(u32 planes)
{
    return 3U * planes - 2U;
}

INSITU_FN u32 insitu_j2k_passes_code(u32 passes)
{
    if (passes <= 2U)
        return 2U * (passes - 1U);
    if (passes <= 5U)
        return 0xCU | (passes - 3U);
    return passes <= 36U ? 0x1E0U | (passes - 6U) : 0xFF80U | (passes - 37U);
}

INSITU_FN u32 insitu_j2k_passes_length(u32 passes)
{
    return passes <= 2U ? passes : passes <= 5U ? 4U : passes <= 36U ? 9U : 16U;
}

/* A block's length is this many 1s and a 0, then the length in insitu_j2k_length_width bits. */
INSITU_FN u32 insitu_j2k_length_growth(u32 length, u32 passes)
{
    u32 usual = 2U + insitu_bit_length(passes);
    return insitu_bit_length(length) > usual ? insitu_bit_length(length) - usual : 0U;
}

INSITU_FN u32 insitu_j2k_length_width(u32 length, u32 passes)
{
    return 2U + insitu_bit_length(passes) + insitu_j2k_length_growth(length, passes);
}

/* SOT is FF90, 000A, u16 tile, u32 Psot, u8 part, u8 parts; SOD is FF93; EOC is FFD9. */
#define INSITU_J2K_SOT_BYTES 12U
#define INSITU_J2K_MARKER_BYTES 2U

/* A PLT segment is FF58, a u16 length that counts all but the marker, a u8 index within the
 * tile-part, and entries. A new one starts after this many packets, however short their entries. */
#define INSITU_J2K_PLT_ENTRIES 13106U
#define INSITU_J2K_PLT_HEAD_BYTES 5U

INSITU_FN u32 insitu_j2k_plt_entry_size(u32 packet_length)
{
    return (insitu_bit_length(packet_length) + 6U) / 7U;
}

INSITU_FN u32 insitu_j2k_plt_entry_byte(u32 packet_length, u32 index)
{
    u32 later = insitu_j2k_plt_entry_size(packet_length) - 1U - index;
    return (packet_length >> (7U * later) & 0x7FU) | (later != 0U ? 0x80U : 0U);
}

/* Where the big-endian Psot of an item's tile-part `entry` goes, counted from its `tlm_offset`. */
#define INSITU_J2K_TLM_ENTRIES 10921U

INSITU_FN u32 insitu_j2k_tlm_position(u32 entry)
{
    return 6U * (entry / INSITU_J2K_TLM_ENTRIES + 1U) + 6U * entry + 2U;
}

#endif
