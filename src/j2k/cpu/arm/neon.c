/* The loops' helpers for NEON. loops/vector.h says what each does. */
#define WIDTH 16
#include "j2k/cpu/loops/vector.h"

#include <arm_neon.h>

#define OWN_BITS ((vu8)((vu64){0} + 0x8040201008040201U))

ALWAYS_INLINE uint64_t top_bits8(vi8 lanes)
{
    uint8x16_t bits = (uint8x16_t)((vu8)(lanes < 0) & OWN_BITS);
    return vaddvq_u16((uint16x8_t)vzip1q_u8(bits, vextq_u8(bits, bits, 8)));
}

ALWAYS_INLINE uint32_t top_bits32(vi32 lanes)
{
    return vaddvq_u32((uint32x4_t)((lanes < 0) & (vi32){1, 2, 4, 8}));
}

ALWAYS_INLINE vi8 spread_bits8(uint64_t bits)
{
    uint8x16_t copies = vcombine_u8(vdup_n_u8((uint8_t)bits), vdup_n_u8((uint8_t)(bits >> 8)));
    return (vi8)vtstq_u8(copies, (uint8x16_t)OWN_BITS);
}

ALWAYS_INLINE vi32 larger32(vi32 a, vi32 b)
{
    return (vi32)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
}

ALWAYS_INLINE vi32 shift_in32(vi32 before, vi32 lanes)
{
    return (vi32)vextq_s32((int32x4_t)before, (int32x4_t)lanes, 3);
}

#define BOTH(operation, bits, type)                                                                \
    (vector_pair)                                                                                  \
    {                                                                                              \
        (vu8) operation##1q_u##bits((type)a, (type)b),                                             \
            (vu8)operation##2q_u##bits((type)a, (type)b)                                           \
    }

ALWAYS_INLINE vector_pair zip(vu8 a, vu8 b, int size)
{
    if (size == 1)
        return BOTH(vzip, 8, uint8x16_t);
    return size == 2 ? BOTH(vzip, 16, uint16x8_t) : BOTH(vzip, 32, uint32x4_t);
}

ALWAYS_INLINE vector_pair unzip(vu8 a, vu8 b, int size)
{
    return size == 2 ? BOTH(vuzp, 16, uint16x8_t) : BOTH(vuzp, 32, uint32x4_t);
}

ALWAYS_INLINE void look_up_all(int32_t *indices, size_t count, const uint32_t *table)
{
    look_up_each(indices, count, table);
}

ALWAYS_INLINE vi8 look_up8(const int8_t table[16], vi8 index)
{
    return (vi8)vqtbl1q_s8(vld1q_s8(table), (uint8x16_t)index);
}

ALWAYS_INLINE uint8_t *compact(uint8_t *to, const vu8 *from, uint64_t chosen,
                               const insitu_j2k_code_tables *tables)
{
    for (int first = 0; first < WIDTH; first += 8) {
        uint8_t mask = (uint8_t)(chosen >> first);
        vst1_u8(to, vtbl1_u8(vld1_u8((const uint8_t *)from + first),
                             vcreate_u8(tables->compaction[mask])));
        to += count_ones(mask);
    }
    return to;
}

#include "j2k/cpu/loops/table.h"

void insitu_j2k_dsp_init_neon(insitu_j2k_dsp *dsp, uint32_t coefficient_size)
{
    fill_table(dsp, coefficient_size);
}
