#include "j2k/classic/reference.h"

#include <stdlib.h>

#define MAX_SAMPLES 4096
#define STRIPE 4

static const u32 mq_states[INSITU_J2K_MQ_STATE_COUNT] = {INSITU_J2K_MQ_STATES};

typedef struct mq_coder {
    u32 interval; /* A, C and CT in the standard */
    u32 code;
    u32 shifts_left;
    u32 state[INSITU_J2K_CONTEXTS];
    bool likely[INSITU_J2K_CONTEXTS];
    uint8_t *bytes;
    u32 length;
} mq_coder;

/* Nothing carries out of the first byte, and a byte after FF has a spare bit that takes a carry. */
static void put_byte(mq_coder *mq)
{
    u32 last = mq->length ? mq->bytes[mq->length - 1] : 0;
    if (last != 0xFF && mq->code >> 27) {
        mq->bytes[mq->length - 1] = (uint8_t)++last;
        mq->code -= 1U << 27;
    }
    mq->shifts_left = last == 0xFF ? 7 : 8;
    u32 kept = 27 - mq->shifts_left;
    mq->bytes[mq->length++] = (uint8_t)(mq->code >> kept);
    mq->code &= (1U << kept) - 1;
}

static void put_symbol(mq_coder *mq, u32 context, bool bit)
{
    u32 state = mq->state[context];
    u32 share = INSITU_J2K_MQ_SHARE(mq_states[state]);
    u32 rest = mq->interval - share;
    bool is_likely = bit == mq->likely[context];
    /* The likely symbol takes the larger part, even when that is the other symbol's share. */
    if (is_likely == (rest >= share)) {
        mq->code += share;
        mq->interval = rest;
    } else {
        mq->interval = share;
    }
    if (mq->interval >= 0x8000)
        return;

    mq->state[context] = is_likely ? INSITU_J2K_MQ_AFTER_LIKELY(mq_states[state])
                                   : INSITU_J2K_MQ_AFTER_UNLIKELY(mq_states[state]);
    if (!is_likely && insitu_j2k_mq_switches(state))
        mq->likely[context] = bit;
    while (mq->interval < 0x8000) {
        mq->interval <<= 1;
        mq->code <<= 1;
        if (--mq->shifts_left == 0)
            put_byte(mq);
    }
}

static void finish_codeword(mq_coder *mq)
{
    u32 end = mq->code + mq->interval;
    mq->code |= 0xFFFF;
    if (mq->code >= end)
        mq->code -= 0x8000;
    for (int i = 0; i < 2; i++) {
        mq->code <<= mq->shifts_left;
        put_byte(mq);
    }
    if (mq->bytes[mq->length - 1] == 0xFF)
        mq->length--;
}

typedef struct sample {
    u32 magnitude;
    bool negative;
    bool significant;
    bool refined;
    bool coded; /* in this plane */
} sample;

typedef struct block {
    int width;
    int height;
    u32 band;
    u32 plane;
    mq_coder mq;
    sample samples[MAX_SAMPLES];
} block;

static sample *sample_at(block *b, int x, int y)
{
    return &b->samples[y * b->width + x];
}

static bool plane_bit(block *b, int x, int y)
{
    return sample_at(b, x, y)->magnitude >> b->plane & 1;
}

/* 1 or -1 for a significant sample; 0 for any other, and outside the block. */
static i32 sign_at(block *b, int x, int y)
{
    if (x < 0 || x >= b->width || y < 0 || y >= b->height || !sample_at(b, x, y)->significant)
        return 0;
    return sample_at(b, x, y)->negative ? -1 : 1;
}

static u32 significant_pair(block *b, int x, int y, int dx, int dy)
{
    return (u32)(abs(sign_at(b, x - dx, y - dy)) + abs(sign_at(b, x + dx, y + dy)));
}

/* Is 0 exactly when no neighbour is significant. */
static u32 zero_context(block *b, int x, int y)
{
    return insitu_j2k_zero_context(
        b->band, significant_pair(b, x, y, 1, 0), significant_pair(b, x, y, 0, 1),
        significant_pair(b, x, y, 1, 1) + significant_pair(b, x, y, 1, -1));
}

static void become_significant(block *b, int x, int y)
{
    sample *s = sample_at(b, x, y);
    i32 trend = insitu_j2k_sign_trend(sign_at(b, x - 1, y) + sign_at(b, x + 1, y),
                                      sign_at(b, x, y - 1) + sign_at(b, x, y + 1));
    put_symbol(&b->mq, INSITU_J2K_CONTEXT_SIGN + (u32)abs(trend), s->negative != (trend < 0));
    s->significant = true;
}

static void code_insignificant(block *b, int x, int y)
{
    put_symbol(&b->mq, zero_context(b, x, y), plane_bit(b, x, y));
    if (plane_bit(b, x, y))
        become_significant(b, x, y);
    sample_at(b, x, y)->coded = true;
}

/* Each pass takes one column of a stripe at a time: rows `top` up to `end`. */
typedef void coding_pass(block *b, int x, int top, int end);

static void propagate(block *b, int x, int top, int end)
{
    for (int y = top; y < end; y++)
        if (!sample_at(b, x, y)->significant && zero_context(b, x, y) != 0)
            code_insignificant(b, x, y);
}

static void refine(block *b, int x, int top, int end)
{
    for (int y = top; y < end; y++) {
        sample *s = sample_at(b, x, y);
        if (!s->significant || s->coded)
            continue;
        u32 context = s->refined                   ? INSITU_J2K_CONTEXT_REFINE_AGAIN
                      : zero_context(b, x, y) != 0 ? INSITU_J2K_CONTEXT_REFINE_NEAR
                                                   : INSITU_J2K_CONTEXT_REFINE;
        put_symbol(&b->mq, context, plane_bit(b, x, y));
        s->refined = s->coded = true;
    }
}

static bool starts_run(block *b, int x, int top, int end)
{
    for (int y = top; y < end; y++)
        if (sample_at(b, x, y)->coded || zero_context(b, x, y) != 0)
            return false;
    return end - top == STRIPE;
}

static void clean_up(block *b, int x, int top, int end)
{
    int y = top;
    if (starts_run(b, x, top, end)) {
        while (y < end && !plane_bit(b, x, y))
            y++;
        put_symbol(&b->mq, INSITU_J2K_CONTEXT_RUN, y < end);
        if (y < end) {
            put_symbol(&b->mq, INSITU_J2K_CONTEXT_UNIFORM, (y - top) & 2);
            put_symbol(&b->mq, INSITU_J2K_CONTEXT_UNIFORM, (y - top) & 1);
            become_significant(b, x, y++);
        }
    }
    for (; y < end; y++)
        if (!sample_at(b, x, y)->coded)
            code_insignificant(b, x, y);
}

static void scan(block *b, coding_pass *pass)
{
    for (int top = 0; top < b->height; top += STRIPE)
        for (int x = 0; x < b->width; x++)
            pass(b, x, top, top + STRIPE < b->height ? top + STRIPE : b->height);
}

insitu_j2k_classic_coded insitu_j2k_classic_reference(const i32 *coefficients, size_t pitch,
                                                      u32 width, u32 height, u32 band,
                                                      uint8_t *bytes)
{
    block b = {.width = (int)width,
               .height = (int)height,
               .band = band,
               .mq = {.interval = 0x8000, .shifts_left = 12, .bytes = bytes}};
    u32 all_bits = 0;
    for (u32 i = 0; i < width * height; i++) {
        i32 value = coefficients[i / width * pitch + i % width];
        b.samples[i] = (sample){.magnitude = (u32)abs(value), .negative = value < 0};
        all_bits |= b.samples[i].magnitude;
    }
    u32 planes = insitu_bit_length(all_bits);
    if (planes == 0)
        return (insitu_j2k_classic_coded){0};

    for (u32 context = 0; context < INSITU_J2K_CONTEXTS; context++)
        b.mq.state[context] = insitu_j2k_mq_first_state(context);
    /* In the top plane nothing is significant yet, so only the cleanup pass finds work. */
    for (b.plane = planes; b.plane-- > 0;) {
        for (u32 i = 0; i < width * height; i++)
            b.samples[i].coded = false;
        scan(&b, propagate);
        scan(&b, refine);
        scan(&b, clean_up);
    }
    finish_codeword(&b.mq);
    return (insitu_j2k_classic_coded){.length = b.mq.length, .planes = planes};
}
