/* Kernels with known answers. They run on a real GPU too, which keeps the simulator honest. */
#include <insitu/kernel_args.h>

#define KERNEL(name)                                                                               \
    extern "C" __global__ void name(const __grid_constant__ insitu_kernel_args args)

/* Binding 0 counts the checks made, then holds the line of one that failed. */
#define CHECK(condition)                                                                           \
    do {                                                                                           \
        unsigned *tally = static_cast<unsigned *>(args.binding[0]);                                \
        atomicAdd(tally, 1U);                                                                      \
        if (!(condition))                                                                          \
            atomicMax(tally + 1, unsigned{__LINE__});                                              \
    } while (0)

static constexpr unsigned ALL = ~0U;

KERNEL(sim_test_arithmetic)
{
    /* The host passes zero; the compiler does not know that, so the chip computes the answers. */
    const unsigned zero = args.constants[0];
    const unsigned low = 0x33221100U + zero;
    const unsigned high = 0xF7665544U + zero;
    const float one = __uint_as_float(0x3F800000U + zero);
    const float not_a_number = __uint_as_float(0x7FC00000U + zero);
    CHECK(__clz(zero) == 32 && __clz(low) == 2 && __clzll(low) == 34);
    CHECK(__ffs(zero) == 0 && __ffs(low) == 9 && __ffsll((1LL + zero) << 40) == 41);
    CHECK(__popc(low) == 8 && __popcll(~0ULL + zero) == 64 && __brev(low) == 0x008844CCU);
    CHECK(__byte_perm(low, high, 0x7140 + zero) == 0xF7114400U);
    CHECK(__funnelshift_l(low, high, 40) == 0x66554433U && __funnelshift_lc(low, high, 40) == low);
    CHECK(__funnelshift_r(low, high, 40) == 0x44332211U && __funnelshift_rc(low, high, 40) == high);
    CHECK(__umulhi(high, 256) == 0xF7 && __mulhi(high, 256) == -9);
    CHECK(__dp4a(high, 0x01000002U, 1U) == 0xF7 + 2 * 0x44 + 1);
    CHECK(__dp4a(static_cast<int>(high), 0x01000002, 1) == -9 + 2 * 0x44 + 1);
    CHECK(__dp2a_lo(high, 0x04030201U, 0U) == 0x5544 + 2 * 0xF766);
    CHECK(__dp2a_hi(static_cast<int>(high), 0x04FF0201, 0) == -0x5544 + 4 * (0xF766 - 0x10000));
    CHECK(__float2int_rn(2.5F * one) == 2 && __float2int_rn(-3.5F * one) == -4);
    CHECK(__float2int_rn(not_a_number) == 0 && __float2int_rn(1e20F * one) == INT32_MAX);
    CHECK(__saturatef(not_a_number) == 0 && __saturatef(2 * one) == 1);
    CHECK(min(static_cast<int>(high), 1) < 0 && max(high, 1U) == high);
}

KERNEL(sim_test_collectives)
{
    const unsigned lane = threadIdx.x % 32;
    const unsigned long long wide = 0x100000001ULL * lane;
    CHECK(__shfl_sync(ALL, lane, 11, 8) == lane / 8 * 8 + 3);
    CHECK(__shfl_up_sync(ALL, wide, 2, 16) == (lane % 16 < 2 ? wide : wide - 0x200000002ULL));
    CHECK(__shfl_down_sync(ALL, lane, 3, 8) == (lane % 8 < 5 ? lane + 3 : lane));
    CHECK(__shfl_xor_sync(ALL, 0.5F * lane, 5) == 0.5F * (lane ^ 5));
    CHECK(__shfl_xor_sync(ALL, lane, 8, 8) == (lane & ~8U));
    CHECK(__ballot_sync(ALL, lane & 1) == 0xAAAAAAAAU);
    CHECK(__match_any_sync(ALL, lane / 4) == 0xFU << lane / 4 * 4);
    const unsigned half = lane < 16 ? 0xFFFFU : 0xFFFF0000U;
    CHECK(!!__any_sync(half, lane == 3) == (lane < 16));
    CHECK(!!__all_sync(half, lane != 3) == (lane >= 16));
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
    CHECK(__reduce_add_sync(half, lane) == (lane < 16 ? 120U : 376U));
    CHECK(__reduce_min_sync(ALL, static_cast<int>(lane) - 5) == -5);
    CHECK(__reduce_max_sync(ALL, lane - 5) == ALL && __reduce_or_sync(ALL, lane) == 31);
#endif
    CHECK(__syncthreads_count(lane < 3) == static_cast<int>(blockDim.x / 32 * 3));
    CHECK(__syncthreads_or(threadIdx.x == 40) && !__syncthreads_and(threadIdx.x != 40));
}

/* Constant 0 leaves the barrier out. */
KERNEL(sim_test_shared)
{
    __shared__ unsigned fixed[1024];
#ifdef INSITU_CUDA_SIM
    unsigned *dynamic = static_cast<unsigned *>(insitu_sim_dynamic_shared());
#else
    extern __shared__ unsigned dynamic[];
#endif
    fixed[threadIdx.x] = threadIdx.x;
    dynamic[threadIdx.x] = blockIdx.x;
    if (!args.constants[0])
        __syncthreads();
    const unsigned other = blockDim.x - 1 - threadIdx.x;
    CHECK(fixed[other] == other && dynamic[other] == blockIdx.x);
}

/* Passes only if a block inherits what the block before it left. */
KERNEL(sim_test_stale_shared)
{
    __shared__ volatile unsigned left;
    if (blockIdx.x > 0)
        CHECK(left == 7);
    left = 7;
}

KERNEL(sim_test_spin)
{
    __shared__ unsigned turn;
    if (threadIdx.x == 0)
        turn = 0;
    __syncthreads();
    if (threadIdx.x % 32 != 0)
        return;
    while (atomicAdd(&turn, 0U) != threadIdx.x)
        __nanosleep(20);
    CHECK(atomicAdd(&turn, 32U) == threadIdx.x);
}

/* Ends only if all its blocks run at once. */
KERNEL(sim_test_meet)
{
    unsigned *arrived = static_cast<unsigned *>(args.binding[0]);
    atomicAdd(arrived, 1U);
    while (atomicAdd(arrived, 0U) < gridDim.x)
        __nanosleep(20);
}

KERNEL(sim_test_deadlock)
{
    if (threadIdx.x < 16)
        CHECK(__ballot_sync(ALL, 1));
    __syncthreads();
}
