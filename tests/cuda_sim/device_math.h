/* The part of device_code.h that does arithmetic. */
#ifndef INSITU_CUDA_SIM_DEVICE_MATH_H
#define INSITU_CUDA_SIM_DEVICE_MATH_H

/* NOLINTBEGIN(bugprone-reserved-identifier): CUDA's own names. */

template <typename A, typename B>
inline auto min(A a, B b)
{
    using T = decltype(a + b);
    if constexpr (std::is_floating_point_v<T>)
        return static_cast<T>(fmin(a, b));
    else
        return static_cast<T>(a) < static_cast<T>(b) ? static_cast<T>(a) : static_cast<T>(b);
}

template <typename A, typename B>
inline auto max(A a, B b)
{
    using T = decltype(a + b);
    if constexpr (std::is_floating_point_v<T>)
        return static_cast<T>(fmax(a, b));
    else
        return static_cast<T>(a) > static_cast<T>(b) ? static_cast<T>(a) : static_cast<T>(b);
}

inline int __clz(int x)
{
    return x ? __builtin_clz(x) : 32;
}

inline int __clzll(long long x)
{
    return x ? __builtin_clzll(x) : 64;
}

inline int __ffs(int x)
{
    return __builtin_ffs(x);
}

inline int __ffsll(long long x)
{
    return __builtin_ffsll(x);
}

inline int __popc(unsigned x)
{
    return __builtin_popcount(x);
}

inline int __popcll(unsigned long long x)
{
    return __builtin_popcountll(x);
}

inline unsigned __brev(unsigned x)
{
    x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
    x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
    return __builtin_bswap32((x & 0x0F0F0F0F) << 4 | (x >> 4 & 0x0F0F0F0F));
}

inline uint64_t sim_join(unsigned low, unsigned high)
{
    return uint64_t{high} << 32 | low;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector)
{
    unsigned result = 0;
    for (int i = 0; i < 4; i++)
        result |= (sim_join(low, high) >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i;
    return result;
}

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift)
{
    return sim_join(low, high) << (shift & 31) >> 32;
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift)
{
    return sim_join(low, high) << min(shift, 32U) >> 32;
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift)
{
    return sim_join(low, high) >> (shift & 31);
}

inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift)
{
    return sim_join(low, high) >> min(shift, 32U);
}

inline unsigned __umulhi(unsigned a, unsigned b)
{
    return uint64_t{a} * b >> 32;
}

inline int __mulhi(int a, int b)
{
    return int64_t{a} * b >> 32;
}

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b)
{
    return static_cast<unsigned __int128>(a) * b >> 64;
}

/* Adds the products of each A packed in `a` and the B of the same rank in `b`. */
template <typename A, typename B>
inline unsigned sim_dot(unsigned a, unsigned b, unsigned sum)
{
    for (size_t i = 0; i < 4 / sizeof(A); i++)
        sum += static_cast<A>(a >> 8 * sizeof(A) * i) * static_cast<B>(b >> 8 * sizeof(B) * i);
    return sum;
}

inline int __dp4a(int a, int b, int sum)
{
    return sim_dot<int8_t, int8_t>(a, b, sum);
}

inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum)
{
    return sim_dot<uint8_t, uint8_t>(a, b, sum);
}

inline int __dp2a_lo(int a, int b, int sum)
{
    return sim_dot<int16_t, int8_t>(a, b, sum);
}

inline unsigned __dp2a_lo(unsigned a, unsigned b, unsigned sum)
{
    return sim_dot<uint16_t, uint8_t>(a, b, sum);
}

inline int __dp2a_hi(int a, int b, int sum)
{
    return sim_dot<int16_t, int8_t>(a, b >> 16, sum);
}

inline unsigned __dp2a_hi(unsigned a, unsigned b, unsigned sum)
{
    return sim_dot<uint16_t, uint8_t>(a, b >> 16, sum);
}

inline unsigned __float_as_uint(float x)
{
    return sim_bits<unsigned>(x);
}

inline int __float_as_int(float x)
{
    return sim_bits<int>(x);
}

inline float __uint_as_float(unsigned x)
{
    return sim_bits<float>(x);
}

inline float __int_as_float(int x)
{
    return sim_bits<float>(x);
}

inline float __fadd_rn(float a, float b)
{
    return a + b;
}

inline float __fsub_rn(float a, float b)
{
    return a - b;
}

inline float __fmul_rn(float a, float b)
{
    return a * b;
}

inline float __fdiv_rn(float a, float b)
{
    return a / b;
}

inline float __fmaf_rn(float a, float b, float c)
{
    return fmaf(a, b, c);
}

inline float __saturatef(float x)
{
    return x > 0 ? fminf(x, 1) : 0;
}

inline float __int2float_rn(int x)
{
    return static_cast<float>(x);
}

inline float __uint2float_rn(unsigned x)
{
    return static_cast<float>(x);
}

inline int64_t sim_saturate(float whole, double low, double high)
{
    return isnan(whole) ? 0 : static_cast<int64_t>(fmin(fmax(whole, low), high));
}

inline int __float2int_rn(float x)
{
    return sim_saturate(rintf(x), INT32_MIN, INT32_MAX);
}

inline int __float2int_rz(float x)
{
    return sim_saturate(truncf(x), INT32_MIN, INT32_MAX);
}

inline unsigned __float2uint_rn(float x)
{
    return sim_saturate(rintf(x), 0, UINT32_MAX);
}

inline unsigned __float2uint_rz(float x)
{
    return sim_saturate(truncf(x), 0, UINT32_MAX);
}

/* NOLINTEND(bugprone-reserved-identifier) */
#endif
