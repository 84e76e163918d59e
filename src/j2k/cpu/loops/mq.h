/* The MQ arithmetic coder, fed with lists of symbols. It branches only when a byte is due. */
#ifndef INSITU_J2K_CPU_LOOPS_MQ_H
#define INSITU_J2K_CPU_LOOPS_MQ_H

#include "j2k/cpu/loops/vector.h"

/* A symbol is 2 * its context + its bit. This one stands for three: a run that ends, at row 0. */
enum {
    RUN_ENDS_AT_ONCE = 2 * INSITU_J2K_CONTEXTS
};

typedef struct mq_registers {
    uint64_t code;     /* the standard's C << 16, not yet cut by the bytes that are due */
    uint64_t interval; /* A << 16 */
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
    uint32_t place = (uint32_t)(16 + 19 - now->until_due);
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

ALWAYS_INLINE void mq_code(mq_registers *now, uint32_t *state, const uint32_t *next_states,
                           uint32_t bit)
{
    uint64_t before = *state;
    uint64_t share = before & 0xFFFF0000U;
    uint64_t index = (uint8_t)before ^ bit;
    /* The likely bit takes the larger part of the interval, and `share` is the lower part. */
    int64_t takes_lower = (int64_t)((now->interval - 2 * share) ^ index << 63);
    uint64_t part = if_negative(takes_lower, share, now->interval - share);
    uint32_t shift = (uint32_t)__builtin_clz((uint32_t)part);
    *state = (uint32_t)if_negative((int32_t)part, before, next_states[index]);
    now->code = (now->code + (share & ~(uint64_t)(takes_lower >> 63))) << shift;
    now->interval = part << shift;
    now->until_due -= (int32_t)shift;
    while (UNLIKELY(now->until_due <= 0))
        mq_write_byte(now);
}

NEVER_INLINE void mq_code_run_end(mq_coder *coder, const uint32_t *next_states)
{
    mq_code(&coder->now, &coder->state[INSITU_J2K_CONTEXT_RUN], next_states, 1);
    for (int i = 0; i < 2; i++)
        mq_code(&coder->now, &coder->state[INSITU_J2K_CONTEXT_UNIFORM], next_states, 0);
}

/* Stops early at RUN_ENDS_AT_ONCE, which must also follow the list. Returns where it stopped. */
NEVER_INLINE const uint8_t *mq_code_plain(mq_coder *coder, const uint8_t *symbols,
                                          const uint32_t *next_states)
{
    mq_registers now = coder->now;
    for (size_t symbol; (symbol = *symbols) != RUN_ENDS_AT_ONCE; symbols++)
        mq_code(&now, &coder->state[symbol >> 1], next_states, symbol & 1);
    coder->now = now;
    return symbols;
}

static void mq_code_list(mq_coder *coder, uint8_t *symbols, uint8_t *end,
                         const insitu_j2k_code_tables *tables)
{
    for (uint8_t *at = symbols; at < end; at += WIDTH)
        store(at, load(at) & 63);
    *end = RUN_ENDS_AT_ONCE;
    for (const uint8_t *at = symbols; (at = mq_code_plain(coder, at, tables->mq_next)) < end; at++)
        mq_code_run_end(coder, tables->mq_next);
}

/* Returns the end of the codeword. */
static uint8_t *mq_finish(mq_coder *coder)
{
    mq_registers now = coder->now;
    uint64_t limit = now.code + now.interval;
    now.code |= 0xFFFF0000U;
    if (now.code >= limit)
        now.code -= 0x80000000U;
    for (int i = 0; i < 2; i++) {
        now.code <<= now.until_due;
        now.until_due = 0;
        mq_write_byte(&now);
    }
    return now.last + (*now.last != 0xFF);
}

#endif
