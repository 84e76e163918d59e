/* The part of device_code.h through which threads meet: barriers, collectives and memory. */
#ifndef INSITU_CUDA_SIM_DEVICE_SYNC_H
#define INSITU_CUDA_SIM_DEVICE_SYNC_H

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): CUDA's own names. */

#define SIM_LINE int line = __builtin_LINE()

inline void __syncthreads(SIM_LINE)
{
    insitu_sim_barrier(false, line);
}

inline int __syncthreads_count(int predicate, SIM_LINE)
{
    return insitu_sim_barrier(predicate != 0, line);
}

inline int __syncthreads_or(int predicate, SIM_LINE)
{
    return insitu_sim_barrier(predicate != 0, line) != 0;
}

inline int __syncthreads_and(int predicate, SIM_LINE)
{
    return insitu_sim_barrier(predicate == 0, line) == 0;
}

inline void __syncwarp(unsigned mask = ~0U, SIM_LINE)
{
    insitu_sim_collective(SIM_SYNC, mask, 0, 0, line);
}

inline void __nanosleep(unsigned /*nanoseconds*/, SIM_LINE)
{
    insitu_sim_yield(line);
}

inline void __trap(SIM_LINE)
{
    insitu_sim_trap("trap", line);
}

inline long long clock64()
{
    return insitu_sim_now_ns();
}

/* `source` may use the caller's `lane`, the `first` lane of its segment and its `place` there. */
#define SIM_SHUFFLE_FROM(name, Operand, source)                                                    \
    template <typename T>                                                                          \
    inline auto name(unsigned mask, T value, Operand operand, int width = warpSize, SIM_LINE)      \
    {                                                                                              \
        static_assert(std::is_arithmetic_v<T>);                                                    \
        const unsigned size = width;                                                               \
        const unsigned lane = insitu_sim_position.lane;                                            \
        [[maybe_unused]] const unsigned place = lane % size;                                       \
        [[maybe_unused]] const unsigned first = lane - place;                                      \
        const unsigned n = operand & 31;                                                           \
        return sim_bits<decltype(+value)>(                                                         \
            insitu_sim_collective(SIM_SHUFFLE, mask, sim_bits<int64_t>(+value), source, line));    \
    }
SIM_SHUFFLE_FROM(__shfl_sync, int, first + n % size)
SIM_SHUFFLE_FROM(__shfl_up_sync, unsigned, place >= n ? lane - n : lane)
SIM_SHUFFLE_FROM(__shfl_down_sync, unsigned, place + n < size ? lane + n : lane)
SIM_SHUFFLE_FROM(__shfl_xor_sync, int, (lane ^ n) < first + size ? lane ^ n : lane)

inline unsigned __ballot_sync(unsigned mask, int predicate, SIM_LINE)
{
    unsigned bit = predicate ? 1U << insitu_sim_position.lane : 0;
    return insitu_sim_collective(SIM_VOTE, mask, bit, 0, line);
}

inline int __any_sync(unsigned mask, int predicate, SIM_LINE)
{
    return __ballot_sync(mask, predicate, line) != 0;
}

inline int __all_sync(unsigned mask, int predicate, SIM_LINE)
{
    return __ballot_sync(mask, !predicate, line) == 0;
}

template <typename T>
inline unsigned __match_any_sync(unsigned mask, T value, SIM_LINE)
{
    return insitu_sim_collective(SIM_MATCH, mask, sim_bits<int64_t>(value), 0, line);
}

#define SIM_REDUCE(name, kind, T)                                                                  \
    inline T name(unsigned mask, T value, SIM_LINE)                                                \
    {                                                                                              \
        return static_cast<T>(insitu_sim_collective(kind, mask, value, 0, line));                  \
    }
SIM_REDUCE(__reduce_add_sync, SIM_ADD, int)
SIM_REDUCE(__reduce_add_sync, SIM_ADD, unsigned)
SIM_REDUCE(__reduce_min_sync, SIM_MIN, int)
SIM_REDUCE(__reduce_min_sync, SIM_MIN, unsigned)
SIM_REDUCE(__reduce_max_sync, SIM_MAX, int)
SIM_REDUCE(__reduce_max_sync, SIM_MAX, unsigned)
SIM_REDUCE(__reduce_and_sync, SIM_AND, unsigned)
SIM_REDUCE(__reduce_or_sync, SIM_OR, unsigned)
SIM_REDUCE(__reduce_xor_sync, SIM_XOR, unsigned)

#define SIM_FENCE(name)                                                                            \
    inline void name()                                                                             \
    {                                                                                              \
        __atomic_thread_fence(__ATOMIC_ACQ_REL);                                                   \
    }
SIM_FENCE(__threadfence_block)
SIM_FENCE(__threadfence)
SIM_FENCE(__threadfence_system)

/* Really atomic, because other streams and the host run at the same time. */
#define SIM_ATOMIC(name, replacement)                                                              \
    template <typename T>                                                                          \
    inline T name(T *address, sim_same<T> value)                                                   \
    {                                                                                              \
        T old = *address;                                                                          \
        for (;;) {                                                                                 \
            T next = replacement;                                                                  \
            if (__atomic_compare_exchange(address, &old, &next, false, __ATOMIC_RELAXED,           \
                                          __ATOMIC_RELAXED))                                       \
                return old;                                                                        \
        }                                                                                          \
    }
SIM_ATOMIC(atomicAdd, old + value)
SIM_ATOMIC(atomicSub, old - value)
SIM_ATOMIC(atomicAnd, (old & value))
SIM_ATOMIC(atomicOr, old | value)
SIM_ATOMIC(atomicXor, old ^ value)
SIM_ATOMIC(atomicMin, min(old, value))
SIM_ATOMIC(atomicMax, max(old, value))
SIM_ATOMIC(atomicExch, value)
SIM_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
SIM_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)

template <typename T>
inline T atomicCAS(T *address, sim_same<T> expected, sim_same<T> value)
{
    __atomic_compare_exchange_n(address, &expected, value, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
    return expected;
}

#define SIM_LOAD(name)                                                                             \
    template <typename T>                                                                          \
    inline T name(const T *address)                                                                \
    {                                                                                              \
        return *address;                                                                           \
    }
SIM_LOAD(__ldg)
SIM_LOAD(__ldca)
SIM_LOAD(__ldcg)
SIM_LOAD(__ldcs)
SIM_LOAD(__ldcv)

#define SIM_STORE(name)                                                                            \
    template <typename T>                                                                          \
    inline void name(T *address, sim_same<T> value)                                                \
    {                                                                                              \
        *address = value;                                                                          \
    }
SIM_STORE(__stcg)
SIM_STORE(__stcs)
SIM_STORE(__stwt)

/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */
#endif
