/* The contexts of arithmetic.h, for a whole patch at once. Each function gives six words: the coded
 * bit, then the five bits of the context. */

INSITU_FN patch_bytes symbols_without_context(u32 bits)
{
    patch_bytes symbols = no_bytes();
    symbols.word[0] = bits;
    return symbols;
}

INSITU_FN void give_context(INOUT(patch_bytes, symbols), u32 samples, u32 context)
{
    UNROLL
    for (u32 i = 0U; i < 5U; i++)
        symbols.word[i + 1U] |= (context >> i & 1U) != 0U ? samples : 0U;
}

INSITU_FN patch_bytes zero_symbols(u32 bits, neighbours seen, u32 band)
{
    u32 turned = band == INSITU_J2K_CLASSIC_HL ? ~0U : 0U;
    u32 along = blend(turned, seen.north | seen.south, seen.west | seen.east);
    u32 along_2 = blend(turned, seen.north & seen.south, seen.west & seen.east);
    u32 across = blend(turned, seen.west | seen.east, seen.north | seen.south);
    u32 across_2 = blend(turned, seen.west & seen.east, seen.north & seen.south);
    u32 upper = seen.north_west | seen.north_east;
    u32 upper_2 = seen.north_west & seen.north_east;
    u32 lower = seen.south_west | seen.south_east;
    u32 lower_2 = seen.south_west & seen.south_east;
    u32 diagonal = upper | lower;
    u32 diagonal_2 = upper_2 | lower_2 | (upper & lower);

    /* The samples whose context is at least i. */
    u32 at_least[10];
    if (band == INSITU_J2K_CLASSIC_HH) {
        u32 straight = along | across;
        u32 straight_2 = along_2 | across_2 | (along & across);
        at_least[8] = (upper_2 & lower) | (lower_2 & upper);
        at_least[7] = at_least[8] | (diagonal_2 & straight);
        at_least[6] = diagonal_2;
        at_least[5] = diagonal_2 | (diagonal & straight_2);
        at_least[4] = diagonal_2 | (diagonal & straight);
        at_least[3] = diagonal;
        at_least[2] = diagonal | straight_2;
        at_least[1] = diagonal | straight;
    } else {
        at_least[8] = along_2;
        at_least[7] = along_2 | (along & across);
        at_least[6] = at_least[7] | (along & diagonal);
        at_least[5] = along;
        at_least[4] = along | across_2;
        at_least[3] = along | across;
        at_least[2] = at_least[3] | diagonal_2;
        at_least[1] = at_least[3] | diagonal;
    }
    at_least[9] = 0U;
    patch_bytes symbols = symbols_without_context(bits);
    UNROLL
    for (u32 context = 1U; context < 9U; context++)
        give_context(symbols, at_least[context] & ~at_least[context + 1U], context);
    return symbols;
}

/* Replaces the contexts of the `significant` samples, of which `refined` have been refined. */
INSITU_FN void give_refinement_contexts(INOUT(patch_bytes, symbols), u32 significant, u32 refined,
                                        u32 has_neighbour)
{
    UNROLL
    for (u32 i = 1U; i < 6U; i++)
        symbols.word[i] &= ~significant;
    u32 first = significant & ~refined;
    give_context(symbols, first & ~has_neighbour, INSITU_J2K_CONTEXT_REFINE);
    give_context(symbols, first & has_neighbour, INSITU_J2K_CONTEXT_REFINE_NEAR);
    give_context(symbols, refined, INSITU_J2K_CONTEXT_REFINE_AGAIN);
}

/* Where two neighbours' signs do not cancel, and where their sum is then negative. */
INSITU_STRUCT(sign_sum)
{
    u32 nonzero;
    u32 negative;
};

INSITU_FN sign_sum add_signs(u32 first_seen, u32 first_negative, u32 second_seen,
                             u32 second_negative)
{
    sign_sum sum;
    sum.nonzero = (first_seen ^ second_seen) | (first_seen & ~(first_negative ^ second_negative));
    sum.negative = blend(first_seen, first_negative, second_negative);
    return sum;
}

INSITU_FN patch_bytes sign_symbols(u32 negative, neighbours negatives, neighbours seen)
{
    sign_sum h = add_signs(seen.west, negatives.west, seen.east, negatives.east);
    sign_sum v = add_signs(seen.north, negatives.north, seen.south, negatives.south);
    u32 opposed = h.negative ^ v.negative;
    patch_bytes symbols =
        symbols_without_context(negative ^ blend(h.nonzero, h.negative, v.nonzero & v.negative));
    give_context(symbols, ~h.nonzero & ~v.nonzero, INSITU_J2K_CONTEXT_SIGN);
    give_context(symbols, ~h.nonzero & v.nonzero, INSITU_J2K_CONTEXT_SIGN + 1U);
    give_context(symbols, h.nonzero & v.nonzero & opposed, INSITU_J2K_CONTEXT_SIGN + 2U);
    give_context(symbols, h.nonzero & ~v.nonzero, INSITU_J2K_CONTEXT_SIGN + 3U);
    give_context(symbols, h.nonzero & v.nonzero & ~opposed, INSITU_J2K_CONTEXT_SIGN + 4U);
    return symbols;
}
