#include "j2k/cpu/dsp.h"

#include "j2k/plan.h"

void insitu_j2k_dsp_init(insitu_j2k_dsp *dsp, insitu_cpu_level level, uint32_t coefficient_size)
{
    insitu_j2k_dsp_init_portable(dsp, coefficient_size);
#if defined(__x86_64__)
    if (level == INSITU_CPU_AVX2)
        insitu_j2k_dsp_init_avx2(dsp, coefficient_size);
    if (level == INSITU_CPU_AVX512)
        insitu_j2k_dsp_init_avx512(dsp, coefficient_size);
#elif defined(__aarch64__)
    if (level == INSITU_CPU_NEON)
        insitu_j2k_dsp_init_neon(dsp, coefficient_size);
#else
    (void)level;
#endif
}

static uint32_t u_pair_entry(bool first_row, uint32_t first, uint32_t second)
{
    if (first_row && first > 2 && second > 2)
        return u_pair_entry(false, first - 2, second - 2);
    bool second_is_a_bit = first_row && first > 2 && second > 0;
    const uint32_t fields[4][2] = {
        {insitu_j2k_u_prefix(first), insitu_j2k_u_prefix_length(first)},
        {second_is_a_bit ? second - 1 : insitu_j2k_u_prefix(second),
         second_is_a_bit ? 1 : insitu_j2k_u_prefix_length(second)},
        {insitu_j2k_u_suffix(first), insitu_j2k_u_suffix_length(first)},
        {insitu_j2k_u_suffix(second), insitu_j2k_u_suffix_length(second)},
    };
    uint32_t code = 0;
    uint32_t length = 0;
    for (int i = 0; i < 4; i++) {
        code |= fields[i][0] << length;
        length += fields[i][1];
    }
    return code << 5 | length;
}

static void init_ht(insitu_j2k_code_tables *tables)
{
    uint16_t codes[INSITU_J2K_VLC_ENTRIES];
    insitu_j2k_vlc_table(codes);
    for (uint32_t i = 0; i < INSITU_J2K_VLC_ENTRIES; i++) {
        uint32_t entry = codes[i];
        tables->quad[i] = (INSITU_J2K_VLC_KNOWN(entry) * 0x204081U & 0x01010101U) |
                          INSITU_J2K_VLC_CODE(entry) << 1 | INSITU_J2K_VLC_LENGTH(entry) << 9;
    }
    for (uint32_t i = 0; i < 2048; i++)
        tables->u_pair[i] = u_pair_entry(i >> 10, i & 31, i >> 5 & 31);
}

static uint32_t mq_state(const uint32_t *states, uint32_t number, uint32_t likely)
{
    return INSITU_J2K_MQ_SHARE(states[number]) << 16 | number << 2 | 3 * likely;
}

static void init_classic(insitu_j2k_code_tables *tables)
{
    static const uint32_t states[] = {INSITU_J2K_MQ_STATES};
    for (uint32_t i = 0; i < 4 * INSITU_J2K_MQ_STATE_COUNT; i++) {
        uint32_t number = i >> 2;
        uint32_t likely = i >> 1 & 1;
        tables->mq_next[i] =
            (i & 1) == 0 ? mq_state(states, INSITU_J2K_MQ_AFTER_LIKELY(states[number]), likely)
                         : mq_state(states, INSITU_J2K_MQ_AFTER_UNLIKELY(states[number]),
                                    likely ^ insitu_j2k_mq_switches(number));
    }
    for (uint32_t context = 0; context < INSITU_J2K_CONTEXTS; context++)
        tables->mq_first[context] = mq_state(states, insitu_j2k_mq_first_state(context), 0);
    for (uint32_t mask = 0; mask < 256; mask++) {
        uint64_t places = 0;
        for (uint32_t place = 8; place-- > 0;)
            places = mask >> place & 1 ? places << 8 | place : places;
        tables->compaction[mask] = places;
    }
}

void insitu_j2k_code_tables_init(insitu_j2k_code_tables *tables, bool classic)
{
    *tables = (insitu_j2k_code_tables){0};
    if (classic)
        init_classic(tables);
    else
        init_ht(tables);
}
