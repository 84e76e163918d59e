/* The loops' helpers in plain C, for any processor. loops/vector.h says what each does. */
#define WIDTH 16
#include "j2k/cpu/loops/vector.h"

ALWAYS_INLINE uint64_t top_bits8(vi8 lanes)
{
    const uint64_t gatherer = 0x0102040810204080U;
    vu64 bits = (vu64)lanes >> 7 & 0x0101010101010101U;
    return bits[0] * gatherer >> 56 | bits[1] * gatherer >> 56 << 8;
}

ALWAYS_INLINE uint32_t top_bits32(vi32 lanes)
{
    vu32 bits = (vu32)lanes >> 31;
    return bits[0] | bits[1] << 1 | bits[2] << 2 | bits[3] << 3;
}

ALWAYS_INLINE vi8 spread_bits8(uint64_t bits)
{
    vu64 copies = {(bits & 0xFF) * 0x0101010101010101U, (bits >> 8 & 0xFF) * 0x0101010101010101U};
    return (vu8)(copies & 0x8040201008040201U) != 0;
}

ALWAYS_INLINE vi32 larger32(vi32 a, vi32 b)
{
    return a ^ ((a ^ b) & (b > a));
}

ALWAYS_INLINE vi32 shift_in32(vi32 before, vi32 lanes)
{
    return (vi32){before[3], lanes[0], lanes[1], lanes[2]};
}

ALWAYS_INLINE vector_pair zip(vu8 a, vu8 b, int size)
{
    uint8_t both[2 * WIDTH];
    for (int at = 0; at < WIDTH; at += size) {
        memcpy(both + 2 * at, (const uint8_t *)&a + at, size);
        memcpy(both + 2 * at + size, (const uint8_t *)&b + at, size);
    }
    return (vector_pair){load(both), load(both + WIDTH)};
}

ALWAYS_INLINE vector_pair unzip(vu8 a, vu8 b, int size)
{
    if (size == 4) {
        vu32 c = (vu32)a;
        vu32 d = (vu32)b;
        return (vector_pair){(vu8)(vu32){c[0], c[2], d[0], d[2]},
                             (vu8)(vu32){c[1], c[3], d[1], d[3]}};
    }
    vu16 c = (vu16)a;
    vu16 d = (vu16)b;
    return (vector_pair){(vu8)(vu16){c[0], c[2], c[4], c[6], d[0], d[2], d[4], d[6]},
                         (vu8)(vu16){c[1], c[3], c[5], c[7], d[1], d[3], d[5], d[7]}};
}

ALWAYS_INLINE void look_up_all(int32_t *indices, size_t count, const uint32_t *table)
{
    look_up_each(indices, count, table);
}

ALWAYS_INLINE vi8 look_up8(const int8_t table[16], vi8 index)
{
    vi8 found = {0};
    for (int lane = 0; lane < WIDTH; lane++)
        found[lane] = table[index[lane]];
    return found;
}

ALWAYS_INLINE uint8_t *compact(uint8_t *to, const vu8 *from, uint64_t chosen,
                               const insitu_j2k_code_tables *tables)
{
    (void)tables;
    for (int lane = 0; lane < WIDTH; lane++) {
        *to = ((const uint8_t *)from)[lane];
        to += chosen >> lane & 1;
    }
    return to;
}

#include "j2k/cpu/loops/table.h"

void insitu_j2k_dsp_init_portable(insitu_j2k_dsp *dsp, uint32_t coefficient_size)
{
    fill_table(dsp, coefficient_size);
}
