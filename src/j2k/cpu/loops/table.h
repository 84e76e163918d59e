/* Every loop, for the instruction set whose file includes this after its helpers. */
#include "j2k/cpu/loops/classic.h"
#include "j2k/cpu/loops/ht.h"

#define BITS 16
#include "j2k/cpu/loops/rows.h"
#define BITS 32
#include "j2k/cpu/loops/rows.h"

#define DEFINE_TABLE(bits)                                                                         \
    static insitu_j2k_coded code_ht_##bits(uint8_t *bytes, const insitu_j2k_patch *patch,          \
                                           const insitu_j2k_code_tables *tables, void *work)       \
    {                                                                                              \
        if (magnitude_bits_##bits(patch, true) == 0)                                               \
            return (insitu_j2k_coded){0};                                                          \
        return code_ht(bytes, patch, tables, work, (bits) / 8);                                    \
    }                                                                                              \
                                                                                                   \
    static insitu_j2k_coded code_classic_##bits(uint8_t *bytes, const insitu_j2k_patch *patch,     \
                                                const insitu_j2k_code_tables *tables, void *work)  \
    {                                                                                              \
        uint32_t planes = insitu_bit_length(magnitude_bits_##bits(patch, false));                  \
        if (planes == 0)                                                                           \
            return (insitu_j2k_coded){0};                                                          \
        return code_classic(bytes, patch, tables, work, planes, slice_row_##bits);                 \
    }                                                                                              \
                                                                                                   \
    static const insitu_j2k_dsp table_##bits = {                                                   \
        fetch_##bits,    fetch_three_##bits, survey_##bits,                                        \
        centre_##bits,   decorrelate_##bits, lift_columns_##bits,                                  \
        lift_row_##bits, code_ht_##bits,     code_classic_##bits,                                  \
    }

DEFINE_TABLE(16);
DEFINE_TABLE(32);

static void fill_table(insitu_j2k_dsp *dsp, uint32_t coefficient_size)
{
    *dsp = coefficient_size == 2 ? table_16 : table_32;
}
