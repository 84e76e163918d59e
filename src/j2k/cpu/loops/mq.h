/* The MQ arithmetic coder, fed with lists of symbols. It branches only when a byte is due. */
#ifndef INSITU_J2K_CPU_LOOPS_MQ_H
#define INSITU_J2K_CPU_LOOPS_MQ_H

#include "j2k/cpu/loops/vector.h"

/* A symbol is 2 * its context + its bit. This one stands for three: a run that ends, at row 0. */
enum {
    RUN_ENDS_AT_ONCE = 2 * INSITU_J2K_CONTEXTS
};

typedef struct mq_registers {
    uint64_t code;     /* the standard's C, not yet cut by the bytes that are due */
    uint32_t interval; /* A << 16 */
    int32_t until_due; /* CT */
    uint8_t *last;     /* the latest byte, which a carry can still reach */
} mq_registers;

typedef struct mq_coder {
    mq_registers now;
    uint32_t state[INSITU_J2K_CONTEXTS];
} mq_coder;

/* `before` is a byte that precedes the codeword. */
static void mq_start(mq_coder *coder, uint8_t *before, const insitu_j2k_code_tables *tables)
{
    *before = 0;
    coder->now = (mq_registers){0, 0x80000000U, 12, before};
    memcpy(coder->state, tables->mq_first, sizeof coder->state);
}

ALWAYS_INLINE void mq_write_byte(mq_registers *now)
{
    uint32_t place = (uint32_t)(19 - now->until_due);
    uint32_t next = (uint32_t)(now->code >> place);
    uint32_t last = *now->last;
    if (UNLIKELY(last + (next >> 8) >= 0xFF)) {
        next = last == 0xFF ? next >> 1 : next >> 1 & 0x7F;
        last = 0xFF;
        place++;
        now->until_due--;
    } else {
        last += next >> 8;
    }
    now->last[0] = (uint8_t)last;
    now->last[1] = (uint8_t)next;
    now->last++;
    now->code &= ((uint64_t)1 << place) - 1;
    now->until_due += 8;
}

ALWAYS_INLINE void mq_code(mq_registers *now, uint32_t *states, const uint32_t *next_states,
                           uint32_t symbol)
{
    uint32_t state = states[symbol >> 1];
    uint32_t share = state & 0xFFFF0000U;
    uint32_t next = next_states[(uint8_t)state + (symbol & 1)];
    uint32_t rest = now->interval - share;
    /* The likely bit takes the larger part of the interval, and `share` is the lower part. */
    uint32_t is_unlikely = (state >> 1 ^ symbol) << 31;
    bool is_lower = (int32_t)(((now->interval >> 1) - share) ^ is_unlikely) < 0;
    uint32_t part = is_lower ? share : rest;
    uint32_t shift = (uint32_t)__builtin_clz(part);
    states[symbol >> 1] = (int32_t)part < 0 ? state : next;
    now->code = (now->code + (is_lower ? 0 : share >> 16)) << shift;
    now->interval = part << shift;
    now->until_due -= (int32_t)shift;
    while (UNLIKELY(now->until_due <= 0))
        mq_write_byte(now);
}

NEVER_INLINE void mq_code_list(mq_coder *coder, const uint8_t *symbols, const uint8_t *end,
                               const insitu_j2k_code_tables *tables)
{
    static const uint8_t three[] = {2 * INSITU_J2K_CONTEXT_RUN + 1, 2 * INSITU_J2K_CONTEXT_UNIFORM,
                                    2 * INSITU_J2K_CONTEXT_UNIFORM};
    mq_registers now = coder->now;
    for (; symbols < end; symbols++) {
        uint32_t symbol = *symbols & 63;
        if (UNLIKELY(symbol == RUN_ENDS_AT_ONCE)) {
            for (size_t i = 0; i < sizeof three; i++)
                mq_code(&now, coder->state, tables->mq_next, three[i]);
        } else {
            mq_code(&now, coder->state, tables->mq_next, symbol);
        }
    }
    coder->now = now;
}

/* Returns the end of the codeword. */
static uint8_t *mq_finish(mq_coder *coder)
{
    mq_registers now = coder->now;
    uint64_t limit = now.code + (now.interval >> 16);
    now.code |= 0xFFFF;
    if (now.code >= limit)
        now.code -= 0x8000;
    for (int i = 0; i < 2; i++) {
        now.code <<= now.until_due;
        now.until_due = 0;
        mq_write_byte(&now);
    }
    return now.last + (*now.last != 0xFF);
}

#endif
