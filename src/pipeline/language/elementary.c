/* Changing any step here changes what pipelines compute. */
#include "pipeline/language/elementary.h"

#include <math.h>

/* ln 2 in two parts, the first so short that its multiples are exact. */
#define LN2_HEAD 0x1.62ep-1F
#define LN2_TAIL 0x1.0bfbe8p-15F

/* head + tail, for more precision than one f32 has. */
typedef struct pair {
    expr head, tail;
} pair;

static expr scale(expr x, float factor)
{
    return mul(x, real(x, factor));
}

/* The top twelve bits. The product of two such numbers is exact. */
static expr head_of(expr x)
{
    return bitcast(bit_and_k(bitcast(x), 0xFFFFF000));
}

static expr polynomial(expr x, const float *coefficients, int count)
{
    expr sum = real(x, coefficients[count - 1]);
    for (int i = count - 2; i >= 0; i--)
        sum = add(mul(sum, x), real(x, coefficients[i]));
    return sum;
}

static expr power_of_two(expr exponent)
{
    return bitcast(shl_k(bit_and_k(cast(INSITU_IR_U32, add_k(exponent, 127)), 0xFF), 23));
}

/* e^x = 2^n e^r, with |r| at most ln 2 / 2. */
static expr exp_of(pair x)
{
    static const float series[] = {1.0F / 2,   1.0F / 6,    1.0F / 24,   1.0F / 120,
                                   1.0F / 720, 1.0F / 5040, 1.0F / 40320};
    expr whole = add(x.head, x.tail);
    expr rounder = real(whole, 0x1.8p23F); /* adding it leaves an integer in the low bits */
    expr shifted = add(scale(whole, 0x1.715476p0F), rounder);
    expr n = sub(shifted, rounder);
    expr r_head = sub(x.head, scale(n, LN2_HEAD));
    expr r_tail = sub(x.tail, scale(n, LN2_TAIL));
    expr r = add(r_head, r_tail);
    expr lost = add(sub(r_head, r), r_tail);
    expr curve = mul(mul(r, r), polynomial(r, series, 7));
    expr result = add_k(add(r, add(lost, curve)), 1);

    expr exponent = cast(INSITU_IR_I32, sub(bitcast(shifted), bitcast(rounder)));
    expr half = shr_k(exponent, 1);
    result = mul(mul(result, power_of_two(half)), power_of_two(sub(exponent, half)));
    result = pick(lt_k(whole, -88), number(whole, 0), result);
    return pick(lt(number(whole, 89), whole), real(whole, INFINITY), result);
}

/* For x = 2^e m, positive and finite: ln m = 2 atanh(s), where s = (m - 1) / (m + 1). */
static pair log_of(expr x)
{
    static const float series[] = {2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9, 2.0F / 11};
    const int64_t root_half = 0x3F3504F3;
    expr bits = sub_k(bitcast(x), root_half);
    expr e = cast(INSITU_IR_F32, shr_k(cast(INSITU_IR_I32, bits), 23));
    expr m = bitcast(add_k(bit_and_k(bits, 0x7FFFFF), root_half));

    expr above = sub_k(m, 1);
    expr below = add_k(m, 1);
    expr inverse = divide(number(m, 1), below);
    expr s_head = head_of(mul(above, inverse));
    expr below_head = head_of(below);
    expr below_tail = sub(m, sub_k(below_head, 1));
    expr s_tail = mul(sub(sub(above, mul(s_head, below_head)), mul(s_head, below_tail)), inverse);
    expr s = add(s_head, s_tail);
    expr square = mul(s, s);

    expr large = scale(e, LN2_HEAD);
    expr middle = add(s_head, s_head);
    expr small = add(add(add(s_tail, s_tail), mul(mul(s, square), polynomial(square, series, 5))),
                     scale(e, LN2_TAIL));
    expr head = head_of(add(large, add(middle, small)));
    return (pair){head, add(add(sub(large, head), middle), small)};
}

expr insitu_pipe_exp(expr x)
{
    return exp_of((pair){x, real(x, -0.0F)});
}

expr insitu_pipe_log(expr x)
{
    pair parts = log_of(x);
    expr result = pick(lt(x, real(x, INFINITY)), add(parts.head, parts.tail), x);
    result = pick(eq_k(x, 0), real(x, -INFINITY), result);
    return pick(lt_k(x, 0), real(x, NAN), result);
}

static expr is_whole(expr x)
{
    return eq(unary(INSITU_IR_FLOOR, INSITU_IR_F32, x), x);
}

expr insitu_pipe_pow(expr x, expr y)
{
    expr zero = number(x, 0);
    expr infinity = real(x, INFINITY);
    expr base = magnitude(x);
    pair logarithm = log_of(base);
    expr power = clamp(y, real(y, -0x1p40F), real(y, 0x1p40F));
    expr power_head = head_of(power);
    expr result = exp_of(
        (pair){mul(power_head, logarithm.head),
               add(mul(sub(power, power_head), logarithm.head), mul(power, logarithm.tail))});

    result = pick(eq_k(base, 0), pick(lt_k(y, 0), infinity, zero), result);
    result = pick(eq(base, infinity), pick(lt_k(y, 0), zero, infinity), result);
    result = pick(eq_k(y, 1), base, result);
    expr sign = pick(is_whole(scale(y, 0.5F)), number(y, 1), number(y, -1));
    result = pick(lt_k(x, 0), mul(result, pick(is_whole(y), sign, real(y, NAN))), result);
    result = pick(bit_or(ne(x, x), ne(y, y)), real(x, NAN), result);
    return pick(bit_or(eq_k(y, 0), eq_k(x, 1)), number(x, 1), result);
}
