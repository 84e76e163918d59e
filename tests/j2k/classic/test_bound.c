/* Proves the rate behind insitu_j2k_classic_byte_bound, from the table of states. */
#include "j2k/classic/arithmetic.h"
#include "support/support.h"

static const u32 states[INSITU_J2K_MQ_STATE_COUNT] = {INSITU_J2K_MQ_STATES};

/* In thirds of a bit. */
#define RATE 17

static int larger(int a, int b)
{
    return a > b ? a : b;
}

/* The interval is at least 0x8000, and the unlikely symbol gets the smaller of its two parts. */
static int most_unlikely_shifts(u32 state)
{
    u32 share = INSITU_J2K_MQ_SHARE(states[state]);
    return 16 - (int)insitu_bit_length(share < 0x4000 ? share : 0x8000 - share);
}

static void no_symbols_outrun_the_rate(void **unused)
{
    (void)unused;
    /* The most by which any symbols, starting in that state, exceed the rate. It would grow for
     * ever if a cycle of states did. */
    int excess[INSITU_J2K_MQ_STATE_COUNT] = {0};
    bool grew = true;
    for (u32 round = 0; grew; round++) {
        assert_true(round <= INSITU_J2K_MQ_STATE_COUNT);
        grew = false;
        for (u32 state = 0; state < INSITU_J2K_MQ_STATE_COUNT; state++) {
            int likely = 3 + excess[INSITU_J2K_MQ_AFTER_LIKELY(states[state])];
            int unlikely = 3 * most_unlikely_shifts(state) +
                           excess[INSITU_J2K_MQ_AFTER_UNLIKELY(states[state])];
            int most = larger(likely, unlikely) - RATE;
            grew |= most > excess[state];
            excess[state] = larger(most, excess[state]);
        }
    }
    for (u32 context = 0; context < INSITU_J2K_CONTEXTS; context++)
        assert_int_equal(excess[insitu_j2k_mq_first_state(context)], 0);
}

static void the_bound_covers_the_rate(void **unused)
{
    (void)unused;
    for (u32 samples = 1; samples <= 4096; samples++) {
        for (u32 planes = 1; planes <= 30; planes++) {
            u32 bits = insitu_j2k_classic_symbol_bound(samples, planes) * RATE / 3;
            u32 flushed = 2;
            assert_true(2 * bits / 15 + 1 + flushed <=
                        insitu_j2k_classic_byte_bound(samples, planes));
            assert_true(insitu_j2k_classic_byte_bound(samples, planes) + 16 <=
                        insitu_j2k_classic_slot_size(samples, planes));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_symbols_outrun_the_rate),
                                       cmocka_unit_test(the_bound_covers_the_rate)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
