/* Runs each inner loop of each instruction set beside the plain C one, on seeded input that leans
 * to the extremes. With --time it prints how long each takes on typical input instead. */
#include "backend/cpu/features.h"
#include "jpeg/cpu/dsp.h"
#include "os/os.h"
#include "support/support.h"

#include <stdio.h>

enum {
    STRIDE = INSITU_JPEG_STRIP_STRIDE,
    SPAN = INSITU_JPEG_SPAN,
    BLOCKS = INSITU_JPEG_CHUNK_BLOCKS,
    BYTES = 24576,
};

/* The arguments of one call. With seed 0 they are typical, and as large as they come. */
static struct {
    insitu_jpeg_block blocks[BLOCKS];
    uint64_t random;
    bool is_typical;
    uint32_t count;
    uint32_t choice; /* for whatever else the function takes */
    uint8_t bytes[BYTES];
    insitu_jpeg_quantiser quantiser;
    insitu_jpeg_turn turns[BLOCKS];
    insitu_jpeg_tokens tokens;
    insitu_jpeg_code_book book;
} in;

/* What a call writes. All of it is compared, once `tidy` has cleared what may be anything. */
typedef struct outcome {
    insitu_jpeg_block blocks[32];
    uint8_t bytes[2 * BYTES];
    insitu_jpeg_histogram histogram;
    insitu_jpeg_tokens tokens;
    int32_t previous_dc[3];
    uint64_t size;
} outcome;

static insitu_jpeg_dsp plain;

static uint32_t below(uint32_t limit)
{
    return (uint32_t)(test_random(&in.random) % limit);
}

static uint32_t count_between(uint32_t fewest, uint32_t most)
{
    return in.is_typical ? most : fewest + below(most - fewest + 1);
}

static void draw_bytes(void)
{
    test_random_bytes(&in.random, in.bytes, BYTES);
    uint32_t style = in.is_typical ? 0 : below(3);
    for (size_t i = 0; style > 0 && i < BYTES; i++) {
        if (style == 1 || in.bytes[i] & 2)
            in.bytes[i] = in.bytes[i] & 1 ? 0xFF : 0;
    }
    in.choice = in.is_typical ? 1 : below(1U << 30);
}

static void draw_row(void)
{
    draw_bytes();
    in.count = count_between(SPAN, INSITU_JPEG_CHUNK_WIDTH);
}

static void draw_floats(void)
{
    draw_row();
    if (!in.is_typical && below(2))
        return;
    in.choice += INSITU_SAMPLE_F32 - in.choice % 9;
    for (size_t i = 0; i < in.count; i++) {
        float tie = (float)below(560) / 2 - 10;
        memcpy(in.bytes + 1 + i * sizeof tie, &tie, sizeof tie);
    }
}

static void call_scale(const insitu_jpeg_dsp *dsp, outcome *out)
{
    static const float ranges[][2] = {
        {0, 1},    {0, 255},      {-1, 127.5F}, {-32768, 255.0F / 65535},
        {0, 0.5F}, {0, 0x1p-24F}, {100, -3}};
    const float *range = ranges[in.choice / 9 % 7];
    dsp->scale(out->bytes + 1, in.bytes + 1, in.count, in.choice % 9, range[0], range[1]);
}

static void call_stretch(const insitu_jpeg_dsp *dsp, outcome *out)
{
    memcpy(out->bytes + 1, in.bytes, in.count);
    dsp->stretch(out->bytes + 1, out->bytes + 1, in.count, in.choice % 2);
}

static void call_every_other(const insitu_jpeg_dsp *dsp, outcome *out)
{
    dsp->every_other(out->bytes + 1, in.bytes + 1, in.count);
}

static void call_colour(insitu_jpeg_colour_fn convert, outcome *out)
{
    insitu_jpeg_pixels pixels = {
        {in.bytes + 1, in.bytes + 300, in.bytes + 603}, 1031, in.count, 16, in.choice % 2};
    convert((uint8_t *const[]){out->bytes + 8, out->bytes + 8 + 16 * STRIDE,
                               out->bytes + 8 + 32 * STRIDE},
            &pixels);
}

static void call_from_planar(const insitu_jpeg_dsp *dsp, outcome *out)
{
    call_colour(dsp->from_planar, out);
}

static void call_from_packed3(const insitu_jpeg_dsp *dsp, outcome *out)
{
    call_colour(dsp->from_packed3, out);
}

static void call_from_packed4(const insitu_jpeg_dsp *dsp, outcome *out)
{
    call_colour(dsp->from_packed4, out);
}

static void call_reduce(const insitu_jpeg_dsp *dsp, outcome *out)
{
    memcpy(out->bytes, in.bytes, 16 * STRIDE);
    dsp->reduce(out->bytes, in.count > 128 ? 2 * SPAN : SPAN, in.choice % 2);
}

/* Some blocks follow the signs of one basis function, which drives that term to its largest. */
static void draw_strip(void)
{
    static const uint8_t signs[8] = {0x00, 0xF0, 0x3C, 0x8E, 0x66, 0xB2, 0x5A, 0xAA};
    draw_bytes();
    in.count = count_between(1, 32);
    for (size_t block = 0; block < 32; block += 1 + below(3)) {
        uint32_t across = signs[below(8)] ^ (below(2) ? 0xFF : 0);
        uint32_t down = signs[below(8)];
        for (size_t i = 0; i < 64; i++)
            in.bytes[i / 8 * STRIDE + 8 * block + i % 8] =
                (across >> i % 8 ^ down >> i / 8) & 1 ? 255 : 0;
    }
    uint32_t steps[64];
    uint32_t largest = 255 >> below(8);
    for (size_t i = 0; i < 64; i++)
        steps[i] = 1 + below(largest);
    insitu_jpeg_quantiser_init(&in.quantiser, steps);
}

static void call_transform(const insitu_jpeg_dsp *dsp, outcome *out)
{
    dsp->transform(out->blocks, in.bytes, in.count, &in.quantiser);
}

static void tidy_blocks(outcome *out)
{
    for (size_t block = in.count; block % INSITU_JPEG_TRANSFORM_BLOCKS; block++)
        out->blocks[block] = (insitu_jpeg_block){0};
}

static void draw_blocks(void)
{
    in.count = count_between(1, BLOCKS);
    for (uint32_t block = 0; block < BLOCKS; block++) {
        uint32_t one_in = in.is_typical ? 2 : 1U << below(7);
        uint32_t end = in.is_typical ? (block % 3 ? 10 : 40) : below(2) ? 64 : below(64);
        uint32_t largest = in.is_typical ? 7 : 1023 >> below(10);
        int16_t *term = in.blocks[block].term;
        for (uint32_t i = 0; i < 64; i++) {
            int size = (int)(below(4) ? below(largest + 1) : largest);
            term[i] = (int16_t)(i >= end || below(one_in) ? 0 : below(2) ? size : -size);
        }
        if (!in.is_typical && below(4) == 0)
            term[0] = below(2) ? -1024 : 1016;
        in.turns[block] = (insitu_jpeg_turn){(uint8_t)(in.is_typical ? block : below(BLOCKS)),
                                             (uint8_t)(in.is_typical ? block % 3 : below(3))};
    }
}

static void call_tokenise(const insitu_jpeg_dsp *dsp, outcome *out)
{
    dsp->tokenise(dsp, &out->tokens, in.blocks, in.turns, in.count, out->previous_dc);
}

static void tidy_tokens(outcome *out)
{
    memset(out->tokens.token + out->tokens.count, 0, SPAN * sizeof *out->tokens.token);
    memset(out->tokens.table + out->tokens.count, 0, SPAN);
}

static void draw_tokens(void)
{
    draw_blocks();
    plain.tokenise(&plain, &in.tokens, in.blocks, in.turns, in.count, (int32_t[3]){0});
    insitu_jpeg_tokens_pad(&in.tokens);
    in.choice = below(1U << 30);
    bool longest_codes = !in.is_typical && below(4) == 0;
    for (uint32_t table = 0; table < 4; table++) {
        insitu_jpeg_huffman huffman;
        insitu_jpeg_huffman_standard(&huffman, table);
        if (longest_codes) {
            memset(huffman.counts, 0, sizeof huffman.counts);
            huffman.counts[15] = (uint8_t)huffman.symbol_count;
        }
        insitu_jpeg_code_book_set(&in.book, table, &huffman);
    }
}

static void call_tally(const insitu_jpeg_dsp *dsp, outcome *out)
{
    dsp->tally(&out->histogram, &in.tokens);
}

/* Only sums mean anything: over the halves, and over the runs of a DC. Padding does not count. */
static void tidy_histogram(outcome *out)
{
    insitu_jpeg_histogram sums = {0};
    for (uint32_t index = 0; index < 256 * INSITU_JPEG_NO_TABLE; index++)
        sums.count[0][index & 256 ? index : index & ~0xF0U] +=
            out->histogram.count[0][index] + out->histogram.count[1][index];
    out->histogram = sums;
}

static void call_pack(const insitu_jpeg_dsp *dsp, outcome *out)
{
    insitu_jpeg_bits bits = {out->bytes + 3, in.choice >> 3, in.choice % 8};
    dsp->pack(&bits, &in.tokens, &in.book);
    out->size = 8 * (uint64_t)(bits.next - out->bytes) + bits.pending;
}

static void tidy_bits(outcome *out)
{
    memset(out->bytes + (out->size + 7) / 8, 0, 8 - (out->size % 8 > 0));
}

static void draw_scan(void)
{
    draw_bytes();
    in.count = count_between(0, in.is_typical || below(4) == 0 ? 9000 : 200);
    if (!in.is_typical && below(8) == 0)
        memset(in.bytes, 0xFF, BYTES);
}

static void call_count_ff(const insitu_jpeg_dsp *dsp, outcome *out)
{
    out->size = dsp->count_ff(in.bytes + 5, in.count, in.choice % 8);
}

static void call_stuff(const insitu_jpeg_dsp *dsp, outcome *out)
{
    uint8_t *end = dsp->stuff(out->bytes + 1, in.bytes + 5, in.count, in.choice % 8);
    out->size = (uint64_t)(end - out->bytes);
}

typedef struct loop {
    const char *name;
    void (*draw)(void);
    void (*call)(const insitu_jpeg_dsp *dsp, outcome *out);
    void (*tidy)(outcome *out);
} loop;

static const loop loops[] = {
    {"scale", draw_floats, call_scale},
    {"stretch", draw_row, call_stretch},
    {"every_other", draw_row, call_every_other},
    {"from_planar", draw_row, call_from_planar},
    {"from_packed3", draw_row, call_from_packed3},
    {"from_packed4", draw_row, call_from_packed4},
    {"reduce", draw_row, call_reduce},
    {"transform", draw_strip, call_transform, tidy_blocks},
    {"tokenise", draw_blocks, call_tokenise, tidy_tokens},
    {"tally", draw_tokens, call_tally, tidy_histogram},
    {"pack", draw_tokens, call_pack, tidy_bits},
    {"count_ff", draw_scan, call_count_ff},
    {"stuff", draw_scan, call_stuff},
};
#define LOOPS_END (loops + sizeof loops / sizeof *loops)

static insitu_jpeg_dsp tables[INSITU_CPU_NEON + 1];
static const char *names[INSITU_CPU_NEON + 1];
static size_t table_count;

static void find_tables(void)
{
    for (insitu_cpu_level level = INSITU_CPU_SCALAR; level <= INSITU_CPU_NEON; level++) {
        insitu_cpu_level chosen;
        if (insitu_cpu_choose(insitu_cpu_level_name(level), &chosen) != INSITU_OK)
            continue;
        names[table_count] = insitu_cpu_level_name(level);
        insitu_jpeg_dsp_init(&tables[table_count++], level);
    }
    plain = tables[0];
}

static void draw(const loop *tested, uint64_t seed)
{
    in.random = seed;
    in.is_typical = seed == 0;
    tested->draw();
}

static void run(const loop *tested, const insitu_jpeg_dsp *dsp, outcome *out)
{
    memset(out, 0, sizeof *out);
    memset(out->bytes, 0xA5, sizeof out->bytes);
    tested->call(dsp, out);
    if (tested->tidy)
        tested->tidy(out);
}

static void compare(const loop *tested, uint64_t seed)
{
    static outcome want;
    static outcome got;
    draw(tested, seed);
    run(tested, &plain, &want);
    for (size_t i = 1; i < table_count; i++) {
        run(tested, &tables[i], &got);
        const uint8_t *got_bytes = (const uint8_t *)&got;
        const uint8_t *want_bytes = (const uint8_t *)&want;
        if (memcmp(got_bytes, want_bytes, sizeof got) == 0)
            continue;
        size_t same = 0;
        while (got_bytes[same] == want_bytes[same])
            same++;
        fail_msg("%s with %s, seed %u, count %u: byte %zu of the outcome is %u, not %u",
                 tested->name, names[i], (unsigned)seed, in.count, same, got_bytes[same],
                 want_bytes[same]);
    }
}

static void tuned_loops_equal_plain_c(void **state)
{
    (void)state;
    for (const loop *tested = loops; tested < LOOPS_END; tested++) {
        for (uint64_t seed = 0; seed < (test_is_slow() ? 200U : 1500U); seed++)
            compare(tested, seed);
    }
}

static void colour_is_exact_for_every_pixel(void **state)
{
    (void)state;
    static uint8_t strips[3][STRIDE];
    uint8_t channels[3][256];
    insitu_jpeg_pixels pixels = {{channels[0], channels[1], channels[2]}, 0, 256, 1, false};
    for (uint32_t blue = 0; blue < 256; blue++)
        channels[2][blue] = (uint8_t)blue;
    for (uint32_t both = 0; both < 0x10000; both += test_is_slow() ? 61 : 1) {
        uint32_t red = both >> 8;
        uint32_t green = both & 0xFF;
        memset(channels[0], (int)red, 256);
        memset(channels[1], (int)green, 256);
        for (size_t i = 1; i < table_count; i++) {
            tables[i].from_planar((uint8_t *const[]){strips[0], strips[1], strips[2]}, &pixels);
            for (uint32_t blue = 0; blue < 256; blue++) {
                if (strips[0][blue] != insitu_jpeg_luma(red, green, blue) ||
                    strips[1][blue] != insitu_jpeg_cb(red, green, blue) ||
                    strips[2][blue] != insitu_jpeg_cr(red, green, blue))
                    fail_msg("%s converts %u, %u, %u wrongly", names[i], red, green, blue);
            }
        }
    }
}

static void multipliers_divide_exactly(void **state)
{
    (void)state;
    for (uint32_t step = 1; step <= 255; step++) {
        uint32_t steps[64];
        insitu_jpeg_quantiser q;
        for (size_t i = 0; i < 64; i++)
            steps[i] = step;
        insitu_jpeg_quantiser_init(&q, steps);
        for (uint32_t size = 0; size <= 8192; size++) {
            if (((size + q.bias[0]) * q.multiplier[0] >> 16) * q.shifter[0] >> 16 !=
                (size + 4 * step) / (8 * step))
                fail_msg("%u with a step of %u", size, step);
        }
    }
}

static double shortest_call_ns(const loop *timed, const insitu_jpeg_dsp *dsp)
{
    enum {
        CALLS = 32
    };
    static outcome out;
    uint64_t shortest = UINT64_MAX;
    for (int round = 0; round < 50; round++) {
        uint64_t start = insitu_now();
        for (int call = 0; call < CALLS; call++)
            timed->call(dsp, &out);
        uint64_t taken = insitu_now() - start;
        shortest = taken < shortest ? taken : shortest;
    }
    return (double)shortest / CALLS;
}

static void print_times(void)
{
    printf("%-14s", "ns a call");
    for (size_t i = 0; i < table_count; i++)
        printf("%10s", names[i]);
    for (const loop *timed = loops; timed < LOOPS_END; timed++) {
        draw(timed, 0);
        printf("\n%-14s", timed->name);
        for (size_t i = 0; i < table_count; i++)
            printf("%10.1f", shortest_call_ns(timed, &tables[i]));
    }
    printf("\n");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest inner_loops[] = {
        cmocka_unit_test(tuned_loops_equal_plain_c),
        cmocka_unit_test(colour_is_exact_for_every_pixel),
        cmocka_unit_test(multipliers_divide_exactly),
    };
    find_tables();
    if (argc > 1 && strcmp(argv[1], "--time") == 0) {
        print_times();
        return 0;
    }
    if (table_count == 1) {
        printf("SKIPPED for want of an instruction set with tuned loops\n");
        return TEST_SKIPPED;
    }
    for (size_t i = 1; i < table_count; i++)
        print_message("%s: tested\n", names[i]);
    return cmocka_run_group_tests(inner_loops, NULL, NULL) > 0;
}
