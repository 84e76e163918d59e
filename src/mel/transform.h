/* The power spectrum of one frame, for every back end. A lane of a vector, or a GPU's thread, works
 * on a frame of its own, so no frame's rounding depends on another.
 *
 * Sample 20 j + c is entry j of column c. Each of the 20 columns gets a real 20-point transform.
 * Its terms 1 to 9 go to rows 1 to 9, which get twiddles and a complex 20-point transform. Its
 * terms 0 and 10 are real, and share row 0. Each 20 is 4 by 5, which needs no twiddles.
 *
 * Define before including:
 *   mel_value                f32, or a vector of them with + - and *
 *   mel_scale(a, k)          a * k, for an f32 k
 *   mel_scale_add(a, k, b)   a * k + b
 *   mel_square_add(a, b)     a * a + b
 *   MEL_FN, MEL_UNROLL       what makes a function inline, and a loop unrolled */
#ifndef INSITU_MEL_TRANSFORM_H
#define INSITU_MEL_TRANSFORM_H

#include "portable/portable.h"

#define MEL_COLUMNS 20
#define MEL_ROWS 10

#define MEL_COS_72 0.30901699437F
#define MEL_COS_144 (-0.80901699437F)
#define MEL_SIN_72 0.95105651630F
#define MEL_SIN_144 0.58778525229F
#define MEL_SIN_RATIO 0.61803398875F /* sin 144 / sin 72 */
#define MEL_SIN_45 0.70710678119F

INSITU_STRUCT(mel_complex)
{
    mel_value re;
    mel_value im;
};

INSITU_STRUCT(mel_terms)
{
    mel_complex at[5];
};

INSITU_STRUCT(mel_reals)
{
    mel_value at[MEL_COLUMNS];
};

INSITU_STRUCT(mel_column)
{
    mel_complex at[MEL_ROWS];
};

INSITU_STRUCT(mel_row)
{
    mel_complex at[MEL_COLUMNS];
};

INSITU_STRUCT(mel_powers)
{
    mel_value at[MEL_COLUMNS + 1];
};

MEL_FN mel_complex mel_pair(mel_value re, mel_value im)
{
    mel_complex z = {re, im};
    return z;
}

MEL_FN mel_complex mel_sum(mel_complex a, mel_complex b)
{
    return mel_pair(a.re + b.re, a.im + b.im);
}

MEL_FN mel_complex mel_difference(mel_complex a, mel_complex b)
{
    return mel_pair(a.re - b.re, a.im - b.im);
}

/* a * k + b */
MEL_FN mel_complex mel_mix(mel_complex a, f32 k, mel_complex b)
{
    return mel_pair(mel_scale_add(a.re, k, b.re), mel_scale_add(a.im, k, b.im));
}

/* a * k * -i + b */
MEL_FN mel_complex mel_mix_turned(mel_complex a, f32 k, mel_complex b)
{
    return mel_pair(mel_scale_add(a.im, k, b.re), mel_scale_add(a.re, -k, b.im));
}

MEL_FN mel_complex mel_twiddle(mel_complex z, f32 re, f32 im)
{
    return mel_pair(mel_scale_add(z.re, re, -mel_scale(z.im, im)),
                    mel_scale_add(z.im, re, mel_scale(z.re, im)));
}

MEL_FN mel_complex mel_conjugate(mel_complex z)
{
    return mel_pair(z.re, -z.im);
}

MEL_FN mel_value mel_power(mel_complex z)
{
    return mel_square_add(z.re, z.im * z.im);
}

MEL_FN mel_terms mel_complex_4(mel_complex a, mel_complex b, mel_complex c, mel_complex d)
{
    mel_complex even = mel_sum(a, c);
    mel_complex odd = mel_sum(b, d);
    mel_complex across = mel_difference(a, c);
    mel_complex up = mel_difference(b, d);
    mel_terms terms = {{mel_sum(even, odd), mel_pair(across.re + up.im, across.im - up.re),
                        mel_difference(even, odd), mel_pair(across.re - up.im, across.im + up.re),
                        a}};
    return terms;
}

MEL_FN mel_terms mel_complex_5(mel_complex a, mel_complex b, mel_complex c, mel_complex d,
                               mel_complex e)
{
    mel_complex outer = mel_sum(b, e);
    mel_complex inner = mel_sum(c, d);
    mel_complex outer_gap = mel_difference(b, e);
    mel_complex inner_gap = mel_difference(d, c);
    mel_complex even_1 = mel_mix(inner, MEL_COS_144, mel_mix(outer, MEL_COS_72, a));
    mel_complex even_2 = mel_mix(inner, MEL_COS_72, mel_mix(outer, MEL_COS_144, a));
    mel_complex odd_1 = mel_mix(inner_gap, -MEL_SIN_RATIO, outer_gap);
    mel_complex odd_2 = mel_mix(outer_gap, MEL_SIN_RATIO, inner_gap);
    mel_terms terms = {
        {mel_sum(a, mel_sum(outer, inner)), mel_mix_turned(odd_1, MEL_SIN_72, even_1),
         mel_mix_turned(odd_2, MEL_SIN_72, even_2), mel_mix_turned(odd_2, -MEL_SIN_72, even_2),
         mel_mix_turned(odd_1, -MEL_SIN_72, even_1)}};
    return terms;
}

/* Terms 0 to 2 of five reals. */
INSITU_STRUCT(mel_half_terms)
{
    mel_value total;
    mel_complex first;
    mel_complex second;
};

MEL_FN mel_half_terms mel_real_5(mel_value a, mel_value b, mel_value c, mel_value d, mel_value e)
{
    mel_value outer = b + e;
    mel_value inner = c + d;
    mel_value outer_gap = b - e;
    mel_value inner_gap = c - d;
    mel_half_terms terms = {
        a + (outer + inner),
        mel_pair(mel_scale_add(inner, MEL_COS_144, mel_scale_add(outer, MEL_COS_72, a)),
                 mel_scale_add(inner_gap, -MEL_SIN_144, mel_scale(outer_gap, -MEL_SIN_72))),
        mel_pair(mel_scale_add(inner, MEL_COS_72, mel_scale_add(outer, MEL_COS_144, a)),
                 mel_scale_add(inner_gap, MEL_SIN_72, mel_scale(outer_gap, -MEL_SIN_144)))};
    return terms;
}

/* Takes a windowed column. Term k is term k mod 4 of the fives' terms k mod 5. */
MEL_FN mel_column mel_transform_column(mel_reals x)
{
    mel_half_terms a = mel_real_5(x.at[0], x.at[4], x.at[8], x.at[12], x.at[16]);
    mel_half_terms b = mel_real_5(x.at[5], x.at[9], x.at[13], x.at[17], x.at[1]);
    mel_half_terms c = mel_real_5(x.at[10], x.at[14], x.at[18], x.at[2], x.at[6]);
    mel_half_terms d = mel_real_5(x.at[15], x.at[19], x.at[3], x.at[7], x.at[11]);
    mel_value even = a.total + c.total;
    mel_value odd = b.total + d.total;
    mel_terms first = mel_complex_4(a.first, b.first, c.first, d.first);
    mel_terms second = mel_complex_4(a.second, b.second, c.second, d.second);
    mel_column column = {{mel_pair(even + odd, even - odd), first.at[1], second.at[2],
                          mel_conjugate(second.at[1]), mel_conjugate(first.at[0]),
                          mel_pair(a.total - c.total, d.total - b.total), first.at[2], second.at[3],
                          mel_conjugate(second.at[0]), mel_conjugate(first.at[3])}};
    return column;
}

/* The bin of power `term` of row 1 to 9. */
MEL_FN i32 mel_row_bin(i32 row, i32 term)
{
    return term < MEL_ROWS ? 20 * term + row : 400 - 20 * term - row;
}

/* Takes one of rows 1 to 9, after its twiddles. */
MEL_FN mel_powers mel_transform_row(mel_row z)
{
    mel_terms a = mel_complex_5(z.at[0], z.at[4], z.at[8], z.at[12], z.at[16]);
    mel_terms b = mel_complex_5(z.at[5], z.at[9], z.at[13], z.at[17], z.at[1]);
    mel_terms c = mel_complex_5(z.at[10], z.at[14], z.at[18], z.at[2], z.at[6]);
    mel_terms d = mel_complex_5(z.at[15], z.at[19], z.at[3], z.at[7], z.at[11]);
    mel_powers powers;
    MEL_UNROLL
    for (i32 of_five = 0; of_five < 5; of_five++) {
        mel_terms terms = mel_complex_4(a.at[of_five], b.at[of_five], c.at[of_five], d.at[of_five]);
        MEL_UNROLL
        for (i32 of_four = 0; of_four < 4; of_four++)
            powers.at[(16 * of_five + 5 * of_four) % 20] = mel_power(terms.at[of_four]);
    }
    powers.at[MEL_COLUMNS] = powers.at[0];
    return powers;
}

/* Terms 1, 3, 5 and 7 of eight values whose second half is the negative of the first. */
MEL_FN mel_terms mel_odd_4(mel_complex a, mel_complex b, mel_complex c, mel_complex d)
{
    return mel_complex_4(a, mel_twiddle(b, MEL_SIN_45, -MEL_SIN_45), mel_pair(c.im, -c.re),
                         mel_twiddle(d, -MEL_SIN_45, -MEL_SIN_45));
}

/* Takes row 0, and gives the power of bin 10 j at j. The odd j are the odd terms of 40 = 8 by 5
 * values, in which entry n + 20 is the negative of entry n. */
MEL_FN mel_powers mel_transform_first_row(mel_row z)
{
    mel_powers powers;
    mel_reals totals;
    MEL_UNROLL
    for (i32 i = 0; i < MEL_COLUMNS; i++)
        totals.at[i] = z.at[i].re;
    mel_column even = mel_transform_column(totals);
    powers.at[0] = even.at[0].re * even.at[0].re;
    powers.at[20] = even.at[0].im * even.at[0].im;
    MEL_UNROLL
    for (i32 i = 1; i < MEL_ROWS; i++)
        powers.at[2 * i] = mel_power(even.at[i]);

    mel_half_terms a = mel_real_5(z.at[0].im, z.at[8].im, z.at[16].im, -z.at[4].im, -z.at[12].im);
    mel_half_terms b = mel_real_5(z.at[5].im, z.at[13].im, -z.at[1].im, -z.at[9].im, -z.at[17].im);
    mel_half_terms c = mel_real_5(z.at[10].im, z.at[18].im, -z.at[6].im, -z.at[14].im, z.at[2].im);
    mel_half_terms d = mel_real_5(z.at[15].im, -z.at[3].im, -z.at[11].im, -z.at[19].im, z.at[7].im);
    mel_complex across = mel_pair(a.total, -c.total);
    mel_complex up = mel_pair(b.total - d.total, -(b.total + d.total));
    powers.at[5] = mel_power(mel_mix(up, -MEL_SIN_45, across));
    powers.at[15] = mel_power(mel_mix(up, MEL_SIN_45, across));
    mel_terms first = mel_odd_4(a.first, b.first, c.first, d.first);
    powers.at[1] = mel_power(first.at[0]);
    powers.at[11] = mel_power(first.at[1]);
    powers.at[19] = mel_power(first.at[2]);
    powers.at[9] = mel_power(first.at[3]);
    mel_terms second = mel_odd_4(a.second, b.second, c.second, d.second);
    powers.at[17] = mel_power(second.at[0]);
    powers.at[13] = mel_power(second.at[1]);
    powers.at[3] = mel_power(second.at[2]);
    powers.at[7] = mel_power(second.at[3]);
    return powers;
}

#endif
