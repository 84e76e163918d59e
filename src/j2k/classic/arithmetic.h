/* The classic block coder's contexts, probability states and size limits, for every back end. */
#ifndef INSITU_J2K_CLASSIC_ARITHMETIC_H
#define INSITU_J2K_CLASSIC_ARITHMETIC_H

#include "portable/portable.h"

/* Subbands. Bit 0 is set if high-pass across, and bit 1 if high-pass down. */
#define INSITU_J2K_CLASSIC_LL 0U
#define INSITU_J2K_CLASSIC_HL 1U
#define INSITU_J2K_CLASSIC_LH 2U
#define INSITU_J2K_CLASSIC_HH 3U

/* Contexts 0 to 8 code the bits of insignificant samples. */
#define INSITU_J2K_CONTEXT_SIGN 9U    /* to 13 */
#define INSITU_J2K_CONTEXT_REFINE 14U /* a first refinement, with no significant neighbour */
#define INSITU_J2K_CONTEXT_REFINE_NEAR 15U
#define INSITU_J2K_CONTEXT_REFINE_AGAIN 16U
#define INSITU_J2K_CONTEXT_RUN 17U
#define INSITU_J2K_CONTEXT_UNIFORM 18U
#define INSITU_J2K_CONTEXTS 19U

/* The context of an insignificant sample, from how many significant neighbours it has. */
INSITU_FN u32 insitu_j2k_zero_context(u32 band, u32 horizontal, u32 vertical, u32 diagonal)
{
    if (band == INSITU_J2K_CLASSIC_HH) {
        u32 straight = horizontal + vertical;
        if (diagonal >= 3U)
            return 8U;
        if (diagonal == 2U)
            return straight > 0U ? 7U : 6U;
        return 3U * diagonal + (straight < 2U ? straight : 2U);
    }
    u32 along = band == INSITU_J2K_CLASSIC_HL ? vertical : horizontal;
    u32 across = band == INSITU_J2K_CLASSIC_HL ? horizontal : vertical;
    if (along == 2U)
        return 8U;
    if (along == 1U)
        return across > 0U ? 7U : diagonal > 0U ? 6U : 5U;
    if (across > 0U)
        return 2U + across;
    return diagonal < 2U ? diagonal : 2U;
}

/* What the neighbours say about a sign, from -4 to 4. Each argument is the sum of two neighbours'
 * signs, an insignificant one counting 0. The context is CONTEXT_SIGN plus the result's
 * magnitude, and the sign is coded inverted if the result is negative. */
INSITU_FN i32 insitu_j2k_sign_trend(i32 horizontal, i32 vertical)
{
    return 3 * (I32(horizontal > 0) - I32(horizontal < 0)) + I32(vertical > 0) - I32(vertical < 0);
}

/* The MQ coder's states, as the items of an array. Each packs the less likely symbol's share of
 * the interval, and the states that follow a renormalisation after either symbol. */
#define INSITU_J2K_MQ_STATE_COUNT 47U
#define INSITU_J2K_MQ_STATES                                                                       \
    0x56010101U, 0x34010206U, 0x18010309U, 0x0AC1040CU, 0x0521051DU, 0x02212621U, 0x56010706U,     \
        0x5401080EU, 0x4801090EU, 0x38010A0EU, 0x30010B11U, 0x24010C12U, 0x1C010D14U, 0x16011D15U, \
        0x56010F0EU, 0x5401100EU, 0x5101110FU, 0x48011210U, 0x38011311U, 0x34011412U, 0x30011513U, \
        0x28011613U, 0x24011714U, 0x22011815U, 0x1C011916U, 0x18011A17U, 0x16011B18U, 0x14011C19U, \
        0x12011D1AU, 0x11011E1BU, 0x0AC11F1CU, 0x09C1201DU, 0x08A1211EU, 0x0521221FU, 0x04412320U, \
        0x02A12421U, 0x02212522U, 0x01412623U, 0x01112724U, 0x00852825U, 0x00492926U, 0x00252A27U, \
        0x00152B28U, 0x00092C29U, 0x00052D2AU, 0x00012D2BU, 0x56012E2EU
#define INSITU_J2K_MQ_SHARE(packed) ((packed) >> 16)
#define INSITU_J2K_MQ_AFTER_LIKELY(packed) ((packed) >> 8 & 0xFFU)
#define INSITU_J2K_MQ_AFTER_UNLIKELY(packed) ((packed)&0xFFU)

/* Whether the less likely symbol becomes the likely one when it occurs in this state. */
INSITU_FN bool insitu_j2k_mq_switches(u32 state)
{
    return state == 0U || state == 6U || state == 14U;
}

INSITU_FN u32 insitu_j2k_mq_first_state(u32 context)
{
    if (context == INSITU_J2K_CONTEXT_UNIFORM)
        return 46U;
    if (context == INSITU_J2K_CONTEXT_RUN)
        return 3U;
    return context == 0U ? 4U : 0U;
}

/* A sample has a symbol in each plane and a sign; ending a run adds up to two for a column. */
INSITU_FN u32 insitu_j2k_classic_symbol_bound(u32 samples, u32 planes)
{
    return samples * (planes + 1U) + samples / 2U;
}

/* No path through the states averages more than 5.67 bits a symbol, and stuffing leaves at least
 * 15 bits in two bytes. Noise needs a sixth of this, but only this holds for every input. */
INSITU_FN u32 insitu_j2k_classic_byte_bound(u32 samples, u32 planes)
{
    u32 symbols = insitu_j2k_classic_symbol_bound(samples, planes);
    return symbols - symbols / 5U + 8U;
}

/* A GPU first fills a block's slot with its symbols, a byte each, and pads each plane's to whole
 * chunks. The size is a multiple of 16, and at least 16 more than the bound above. */
#define INSITU_J2K_SYMBOL_CHUNK 32U

INSITU_FN u32 insitu_j2k_classic_slot_size(u32 samples, u32 planes)
{
    u32 padding = planes * (INSITU_J2K_SYMBOL_CHUNK - 1U);
    return (insitu_j2k_classic_symbol_bound(samples, planes) + padding + 15U) / 16U * 16U;
}

#endif
