/* Runs each inner loop of each instruction set beside plain C, on seeded input that leans to the
 * extremes. Buffers are as small as dsp.h allows, so that a sanitizer sees any step past them. */
#include "backend/cpu/features.h"
#include "j2k/classic/reference.h"
#include "j2k/cpu/dsp.h"
#include "j2k/reference.h"
#include "support/support.h"

#include <malloc.h>
#include <stdlib.h>

enum {
    SPAN = INSITU_J2K_SPAN,
    MOST_COUNT = 300,
};

/* The table under test, and the numbers that it is tested with. */
static insitu_j2k_dsp dsp;
static insitu_cpu_level level;
static uint32_t size;
static uint64_t seed;
static uint64_t generator;

static uint32_t below(uint32_t limit)
{
    return (uint32_t)(test_random(&generator) % limit);
}

static void expect(int64_t got, int64_t want, const char *what, size_t index)
{
    if (got != want)
        fail_msg("%s, %u-bit, seed %u: %s %zu is %lld, not %lld", insitu_cpu_level_name(level),
                 8 * size, (unsigned)seed, what, index, (long long)got, (long long)want);
}

static void *junk(size_t bytes)
{
    void *memory = memalign(SPAN, bytes);
    if (!memory)
        abort();
    memset(memory, below(2) ? 0xFF : (int)below(256), bytes);
    return memory;
}

static int32_t get(const void *row, size_t index)
{
    return size == 2 ? ((const int16_t *)row)[index] : ((const int32_t *)row)[index];
}

static uint32_t get_bits(const void *row, size_t index)
{
    return size == 2 ? ((const uint16_t *)row)[index] : ((const uint32_t *)row)[index];
}

static void put(void *row, size_t index, int32_t value)
{
    if (size == 2)
        ((int16_t *)row)[index] = (int16_t)value;
    else
        ((int32_t *)row)[index] = value;
}

/* Values from `least` to `most`, half of them at either end. */
static void *draw_row(size_t count, int32_t least, int32_t most, size_t spans)
{
    void *row = junk(count * size + spans * SPAN);
    for (size_t i = 0; i < count; i++)
        put(row, i, below(2) ? least + (int32_t)below(most - least + 1) : below(2) ? least : most);
    return row;
}

static void *copy_row(const void *row, size_t count)
{
    return memcpy(junk(count * size), row, count * size);
}

static void free_all(void *const *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(rows[i]);
}

static void check_fetch(void)
{
    uint32_t count = 1 + below(MOST_COUNT);
    uint32_t sample_size = 1 + below(2);
    uint32_t channels = below(2) ? 3 : 1;
    size_t apart = below(8) ? (1 + below(4)) * sample_size : below(12);
    size_t reach = apart * (count - 1);
    uint8_t *bytes = junk(1 + reach + channels * sample_size);
    test_random_bytes(&generator, bytes + 1, reach + channels * sample_size);
    bool is_flipped = below(8) == 0;
    const uint8_t *from = bytes + 1 + (is_flipped ? reach : 0);
    ptrdiff_t step = is_flipped ? -(ptrdiff_t)apart : (ptrdiff_t)apart;

    void *const rows[3] = {junk(count * size), junk(count * size), junk(count * size)};
    if (channels == 3)
        dsp.fetch_three(rows, from, step, sample_size, count);
    else
        dsp.fetch(rows[0], from, step, sample_size, count);
    for (uint32_t channel = 0; channel < channels; channel++) {
        for (ptrdiff_t i = 0; i < count; i++) {
            uint16_t want = 0;
            memcpy(&want, from + i * step + channel * sample_size, sample_size);
            expect(get_bits(rows[channel], i), want, "sample", i);
        }
    }
    free_all(rows, 3);
    free(bytes);
}

static void check_survey(void)
{
    uint32_t count = below(MOST_COUNT);
    uint32_t flip = below(2) * 0x8000;
    void *row = draw_row(count, 20000, 40000, 0);
    for (int i = 0; count > 0 && i < 2; i++)
        put(row, below(2) ? count - 1 : below(count), (int32_t)below(65536));
    insitu_j2k_extremes got = {below(65536), below(65536)};
    insitu_j2k_extremes want = got;
    dsp.survey(&got, row, flip, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t sample = get_bits(row, i) ^ flip;
        want.least = sample < want.least ? sample : want.least;
        want.most = sample > want.most ? sample : want.most;
    }
    expect(got.least, want.least, "least of", count);
    expect(got.most, want.most, "most of", count);
    free(row);
}

static void check_centre(void)
{
    uint32_t count = 1 + below(MOST_COUNT);
    uint32_t depth = 1 + below(size == 2 ? 14 : 16);
    uint32_t flags = below(2) * INSITU_J2K_ITEM_SIGNED;
    uint32_t type = below(4);
    insitu_j2k_centring centring = insitu_j2k_centring_of(type, flags, depth);
    void *row = draw_row(count, 0, (1 << 8 * insitu_sample_size(type)) - 1, 1);
    void *before = copy_row(row, count);
    dsp.centre(row, &centring, count);
    for (size_t i = 0; i < count; i++)
        expect(get(row, i),
               insitu_j2k_centre(flags, depth, insitu_j2k_sample(type, get_bits(before, i))),
               "sample", i);
    free(row);
    free(before);
}

static void check_decorrelate(void)
{
    uint32_t count = 1 + below(MOST_COUNT);
    int32_t middle = size == 2 ? 1 << 12 : 1 << 15;
    void *rows[6];
    for (int i = 0; i < 3; i++) {
        rows[i] = draw_row(count, -middle, middle - 1, 1);
        rows[3 + i] = copy_row(rows[i], count);
    }
    dsp.decorrelate(rows, count);
    for (uint32_t component = 0; component < 3; component++)
        for (size_t i = 0; i < count; i++)
            expect(get(rows[component], i),
                   insitu_j2k_rct(component, get(rows[3], i), get(rows[4], i), get(rows[5], i)),
                   "sample", i);
    free_all(rows, 6);
}

/* Large enough that sums of high-pass coefficients pass 16 bits, while the results do not. */
static int32_t largest_input(void)
{
    return size == 2 ? 16000 : 1 << 19;
}

static void check_lift_columns(void)
{
    uint32_t count = 1 + below(MOST_COUNT);
    int32_t most = largest_input();
    void *rows[9];
    for (int i = 0; i < 8; i++)
        rows[i] = i < 4 ? draw_row(count, -most, most, 2) : junk(count / 2 * size + SPAN);
    rows[8] = copy_row(rows[3], count);
    dsp.lift_columns(
        &(insitu_j2k_column_step){
            rows[0], rows[1], rows[2], rows[3], {rows[4], rows[5]}, {rows[6], rows[7]}},
        count);
    for (size_t i = 0; i < count; i++) {
        int32_t high = insitu_j2k_predict(get(rows[1], i), get(rows[0], i), get(rows[2], i));
        expect(get(rows[3], i), high, "kept coefficient", i);
        expect(get(rows[6 + i % 2], i / 2), high, "high-pass coefficient", i);
        expect(get(rows[4 + i % 2], i / 2),
               insitu_j2k_update(get(rows[0], i), get(rows[8], i), high), "low-pass coefficient",
               i);
    }
    free_all(rows, 9);
}

static void check_lift_row(void)
{
    uint32_t count = 1 + below(MOST_COUNT);
    int32_t most = largest_input();
    void *const rows[] = {draw_row(count + 2, -most, most, 1), draw_row(count + 1, -most, most, 1),
                          junk(count * size + SPAN), junk(count * size + SPAN)};
    dsp.lift_row(rows[2], rows[3], rows, count);
    for (size_t i = 0; i < count; i++) {
        int32_t even = get(rows[0], i + 1);
        int32_t before = insitu_j2k_predict(get(rows[1], i), get(rows[0], i), even);
        int32_t after = insitu_j2k_predict(get(rows[1], i + 1), even, get(rows[0], i + 2));
        expect(get(rows[3], i), after, "high-pass coefficient", i);
        expect(get(rows[2], i), insitu_j2k_update(even, before, after), "low-pass coefficient", i);
    }
    free_all(rows, 4);
}

static int32_t draw_coefficient(uint32_t style, uint32_t planes)
{
    int32_t top = 1 << (planes - 1);
    int32_t sign = below(2) ? -1 : 1;
    switch (style) {
    case 0:
        return sign * (int32_t)below(2 * top);
    case 1:
        return sign * (int32_t)(below(2 * top) >> below(planes));
    case 2:
        return sign * (2 * top - 1);
    case 3: /* all 1s in MagSgn */
        return below(50) ? -top : sign;
    case 4:
        return -(1 << below(planes));
    default:
        return sign * (int32_t)below(3) / (planes > 1 ? 1 : 2);
    }
}

static insitu_j2k_patch draw_block(int32_t *values, uint32_t planes)
{
    uint32_t x_shift = below(2) ? 6 : 2 + below(9);
    uint32_t width = 1U << x_shift;
    uint32_t height = 4096 / width;
    uint32_t cut = below(4);
    width = cut == 0 ? width : 1 + below(cut == 1 ? 4 : width);
    height = cut == 0 ? height : 1 + below(cut == 1 ? 4 : height);
    size_t pitch = width + below(9);
    uint8_t *rows = junk((pitch * (height - 1) + width) * size + 2 * SPAN);
    uint32_t style = below(6);
    uint32_t rarity = below(2) ? 1 : 1U << below(12);
    for (size_t i = 0; i < width * height; i++) {
        values[i] = below(rarity) ? 0 : draw_coefficient(style, planes);
        put(rows, i / width * pitch + i % width, values[i]);
    }
    return (insitu_j2k_patch){rows, pitch * size, width, height, below(4)};
}

static void check_coder(bool classic)
{
    static insitu_j2k_code_tables tables[2];
    static int32_t values[4096];
    if (seed == 0)
        insitu_j2k_code_tables_init(&tables[classic], classic);
    uint32_t planes = 1 + below(below(2) ? 4 : size == 2 ? 15 : 20);
    insitu_j2k_patch patch = draw_block(values, planes);
    uint32_t width = patch.width;
    uint32_t height = patch.height;
    size_t bound = classic ? insitu_j2k_classic_byte_bound(width * height, planes)
                           : insitu_j2k_ht_bound(width, height, planes);
    uint8_t *want_bytes = junk(bound);
    uint8_t *got_bytes = junk(bound + SPAN);
    void *work =
        junk(classic ? insitu_j2k_classic_work_bytes(width, height) : INSITU_J2K_HT_WORK_BYTES);

    insitu_j2k_coded got =
        (classic ? dsp.code_classic : dsp.code_ht)(got_bytes, &patch, &tables[classic], work);
    insitu_j2k_coded want;
    if (classic) {
        insitu_j2k_classic_coded coded = insitu_j2k_classic_reference(
            values, width, width, height, patch.orientation, want_bytes);
        want = (insitu_j2k_coded){coded.length, coded.planes};
    } else {
        want = insitu_j2k_reference_ht(values, width, width, height, want_bytes);
    }
    expect(got.planes, want.planes, "planes at width", width);
    expect(got.length, want.length, "length at width", width);
    for (size_t i = 0; i < want.length; i++)
        expect(got_bytes[i], want_bytes[i], "byte", i);
    free_all((void *const[]){want_bytes, got_bytes, work, (void *)patch.first}, 4);
}

static void check_ht(void)
{
    check_coder(false);
}

static void check_classic(void)
{
    check_coder(true);
}

static bool runs_here(insitu_cpu_level tried)
{
    insitu_cpu_level chosen;
    return insitu_cpu_choose(insitu_cpu_level_name(tried), &chosen) == INSITU_OK;
}

static void check_everywhere(void (*check)(void), uint32_t rounds)
{
    for (level = INSITU_CPU_SCALAR; level <= INSITU_CPU_NEON; level++) {
        for (size = 2; size <= 4 && runs_here(level); size += 2) {
            insitu_j2k_dsp_init(&dsp, level, size);
            for (seed = 0; seed < (test_is_slow() ? rounds / 4 : rounds); seed++) {
                generator = seed << 8 | size;
                check();
            }
        }
    }
}

#define LOOP_TEST(name, rounds)                                                                    \
    static void name##_equals_plain_c(void **state)                                                \
    {                                                                                              \
        (void)state;                                                                               \
        check_everywhere(check_##name, rounds);                                                    \
    }

LOOP_TEST(fetch, 2000)
LOOP_TEST(survey, 600)
LOOP_TEST(centre, 600)
LOOP_TEST(decorrelate, 600)
LOOP_TEST(lift_columns, 600)
LOOP_TEST(lift_row, 600)
LOOP_TEST(ht, 4000)
LOOP_TEST(classic, 600)

int main(void)
{
    const struct CMUnitTest inner_loops[] = {
        cmocka_unit_test(fetch_equals_plain_c),        cmocka_unit_test(survey_equals_plain_c),
        cmocka_unit_test(centre_equals_plain_c),       cmocka_unit_test(decorrelate_equals_plain_c),
        cmocka_unit_test(lift_columns_equals_plain_c), cmocka_unit_test(lift_row_equals_plain_c),
        cmocka_unit_test(ht_equals_plain_c),           cmocka_unit_test(classic_equals_plain_c),
    };
    for (level = INSITU_CPU_SCALAR; level <= INSITU_CPU_NEON; level++)
        print_message("%s: %s\n", insitu_cpu_level_name(level),
                      runs_here(level) ? "tested" : "not on this processor");
    return cmocka_run_group_tests(inner_loops, NULL, NULL) > 0;
}
