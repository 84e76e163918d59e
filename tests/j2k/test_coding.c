/* Sizes, contents and every option that shapes the codestream. */
#include "j2k/check.h"

#define NO_LEVELS INSITU_J2K_NO_LEVELS

static void one_block(void **state)
{
    (void)state;
    CHECK(INSITU_J2K(.levels = NO_LEVELS), 64, 64, .channels = 1);
}

static void the_defaults(void **state)
{
    (void)state;
    CHECK(NULL, scaled(700, 200), scaled(530, 140));
    CHECK(NULL, scaled(512, 256), scaled(512, 32), .channels = 1, .type = INSITU_U16);
}

static void every_small_size(void **state)
{
    (void)state;
    picture_spec specs[81];
    int side = scaled(9, 5);
    for (int i = 0; i < side * side; i++)
        specs[i] =
            (picture_spec){1 + i % side, 1 + i / side, CONTENT_NOISE, 1, .seed = (uint32_t)i};
    check_batch(specs, (size_t)side * (size_t)side, INSITU_J2K(.levels = NO_LEVELS));
    check_batch(specs, (size_t)side * (size_t)side, INSITU_J2K(.levels = 3));
}

static void single_rows_and_columns(void **state)
{
    (void)state;
    int length = scaled(1100, 150);
    const picture_spec specs[] = {{1, length}, {length, 1}, {2, length}, {length, 2}};
    check_batch(specs, COUNT_OF(specs), NULL);
    if (!test_is_slow()) { /* past the default precinct, and past 16 bits */
        CHECK(NULL, 70000, 1, .channels = 1);
        CHECK(NULL, 1, 70000, .channels = 1);
    }
}

static void every_number_of_levels(void **state)
{
    (void)state;
    const picture_spec specs[] = {{scaled(131, 37), scaled(77, 21)}, {1, 1}, {3, 2, CONTENT_NOISE}};
    for (uint32_t levels = 0; levels <= INSITU_J2K_MAX_LEVELS; levels += (uint32_t)scaled(1, 2))
        check_batch(specs, COUNT_OF(specs), INSITU_J2K(.levels = levels ? levels : NO_LEVELS));
    if (!test_is_slow())
        CHECK(INSITU_J2K(.levels = 10), 2100, 35, .channels = 1);
}

static void every_content(void **state)
{
    (void)state;
    picture_spec specs[CONTENT_COUNT];
    for (uint32_t round = 0; round < (uint32_t)scaled(8, 4); round++) {
        for (int i = 0; i < CONTENT_COUNT; i++)
            specs[i] = (picture_spec){scaled(130, 64),
                                      scaled(66, 10),
                                      (content)i,
                                      .channels = round % 4 == 1 || round % 4 == 2 ? 3 : 1,
                                      .type = round & 2 ? INSITU_U16 : INSITU_U8,
                                      .seed = round};
        check_batch(specs, CONTENT_COUNT, INSITU_J2K(.levels = round % 2 ? 2 : NO_LEVELS));
    }
}

static void the_largest_coefficients(void **state)
{
    (void)state;
    picture_spec specs[11];
    /* 11 bits of colour and 12 of grey are the most whose coefficients fit 16 bits. */
    static const uint32_t depths[] = {16, 11, 12, 8, 13, 1};
    for (int round = 0; round < scaled(COUNT_OF(depths), 3); round++) {
        for (uint32_t i = 0; i < COUNT_OF(specs); i++)
            specs[i] = (picture_spec){scaled(66, 33),
                                      scaled(66, 17),
                                      i < 8 ? CONTENT_RESONANT : CONTENT_CHECKERBOARD,
                                      .channels = depths[round] == 12 ? 1 : 3,
                                      .type = INSITU_U16,
                                      .depth = depths[round],
                                      .seed = i};
        check_batch(specs, COUNT_OF(specs), INSITU_J2K(.levels = 4));
    }
}

/* The signs of the taps of a coefficient's filter: the worst input for that coefficient. */
static void find_worst_signs(int level, bool high_pass, int centre, bool *positive, int count)
{
    static const double low[] = {-0.125, 0.25, 0.75, 0.25, -0.125};
    static const double high[] = {0, -0.5, 1, -0.5, 0};
    double taps[2][256] = {0};
    taps[level % 2][centre] = 1;
    for (const double *filter = high_pass ? high : low; level-- > 0; filter = low) {
        for (int i = 0; i < count; i++) {
            taps[level % 2][i] = 0;
            for (int k = 0, from = i - (2 << level); k < 5; k++, from += 1 << level)
                if (from >= 0 && from < count)
                    taps[level % 2][i] += filter[k] * taps[1 - level % 2][from];
        }
    }
    for (int i = 0; i < count; i++)
        positive[i] = taps[0][i] > 0;
}

static void the_worst_input_for_each_band(void **state)
{
    (void)state;
    for (int level = 1; level <= scaled(5, 3); level++) {
        int side = 6 << level;
        bool signs[2][256];
        find_worst_signs(level, false, 3 << level, signs[0], side);
        find_worst_signs(level, true, 5 << (level - 1), signs[1], side);
        picture_spec specs[6];
        for (int i = 0; i < 6; i++)
            specs[i] = (picture_spec){side, side, CONTENT_MIDDLE,
                                      .type = level % 2 ? INSITU_U8 : INSITU_U16};
        job batch;
        job_init(&batch, specs, 6,
                 INSITU_J2K(.levels = (uint32_t)level, .precincts = {{16384, 16384}}));
        /* LL, HL and HH, driven through luma and then through chroma. */
        for (int i = 0; i < 6; i++)
            for (int y = 0; y < side; y++)
                for (int x = 0; x < 3 * side; x++) {
                    bool bright = signs[i % 3 > 0][x / 3] == signs[i % 3 > 1][y];
                    picture_store(&batch.pictures[i], x / 3, y, x % 3,
                                  bright != (i >= 3 && x % 3 == 1) ? 0 : 65535);
                }
        job_refresh(&batch);
        job_check(&batch);
        job_free(&batch);
    }
    CHECK(INSITU_J2K(.tile = {1, 1}, .levels = 1), 4, 4, CONTENT_SATURATED);
    CHECK(INSITU_J2K(.tile = {1, 1}, .levels = 1), 2, 2, CONTENT_CHECKERBOARD, 1);
}

static void the_longest_blocks(void **state)
{
    (void)state;
    const picture_spec specs[] = {{64, 64, CONTENT_NOISE, .type = INSITU_U16},
                                  {64, 64, CONTENT_SATURATED, .type = INSITU_U16},
                                  {64, 64, CONTENT_STUFFING, 1, .type = INSITU_U16}};
    check_batch(specs, COUNT_OF(specs), INSITU_J2K(.levels = NO_LEVELS));
    CHECK(INSITU_J2K(.levels = 1), 128, 128, CONTENT_SATURATED, scaled(3, 1), .type = INSITU_U16);
}

/* Many short blocks reach every rule for stuffing and for ending a stream. */
static void many_short_blocks(void **state)
{
    (void)state;
    static const content shown[] = {CONTENT_STUFFING, CONTENT_FAINT, CONTENT_SPARSE, CONTENT_SCENE};
    picture_spec specs[COUNT_OF(shown)];
    for (uint32_t round = 0; round < 3; round++) {
        for (size_t i = 0; i < COUNT_OF(shown); i++)
            specs[i] =
                (picture_spec){scaled(256, 64), scaled(192, 32), shown[i], 1, .seed = 5 - round};
        check_batch(specs, COUNT_OF(specs),
                    INSITU_J2K(.levels = NO_LEVELS, .block = {4U << round, 4U << round}));
    }
}

static void every_block_size(void **state)
{
    (void)state;
    for (uint32_t across = 2; across <= 10; across++) {
        for (uint32_t down = test_is_slow() ? 12 - across : 2; across + down <= 12; down++) {
            insitu_j2k_size block = {1U << across, 1U << down};
            CHECK(INSITU_J2K(.levels = NO_LEVELS, .block = block), (int)block.width + 3,
                  (int)block.height + 1, down % 2 ? CONTENT_SCENE : CONTENT_SPARSE, 1, .seed = 5);
        }
    }
}

static void tiles_at_odd_origins(void **state)
{
    (void)state;
    static const insitu_j2k_size tiles[] = {{33, 17}, {64, 32}, {7, 50}, {65, 3}, {500, 20}};
    for (size_t i = 0; i < COUNT_OF(tiles); i++) /* the first leaves a last row and column of 1 */
        CHECK(INSITU_J2K(.tile = tiles[i], .block = {16, 16}), scaled(133, 67), scaled(69, 35),
              .channels = i % 2 ? 1 : scaled(3, 1));
    CHECK(INSITU_J2K(.tile = {1, 1}, .levels = 3), 5, 4, CONTENT_NOISE, .type = INSITU_U16);
    CHECK(INSITU_J2K(.tile = {scaled(333, 141), 131}), scaled(700, 290), scaled(280, 9));
}

static void every_progression(void **state)
{
    (void)state;
    for (uint32_t order = INSITU_J2K_LRCP; order <= INSITU_J2K_CPRL; order++) {
        CHECK(INSITU_J2K(.progression = order, .levels = 2), 30, 20);
        CHECK(INSITU_J2K(.progression = order, .levels = 3, .tile = {45, 29}, .block = {8, 8},
                         .precincts = {{32, 16}, {8, 16}, {4, 2}}),
              scaled(100, 60), scaled(70, 31));
    }
}

static void tile_parts_and_length_markers(void **state)
{
    (void)state;
    const picture_spec specs[] = {{70, 41}, {70, 41, CONTENT_MIDDLE}, {33, 2, .channels = 1}};
    for (uint32_t bits = 1; bits < 8; bits += (uint32_t)scaled(1, 3))
        check_batch(specs, COUNT_OF(specs),
                    INSITU_J2K(.tlm = bits & 1, .plt = bits & 2, .resolution_parts = bits & 4,
                               .container = bits % 3 == 1, .levels = 3, .tile = {31, 40}));
}

static void lists_longer_than_a_segment(void **state)
{
    (void)state;
    if (test_is_slow())
        skip();
    CHECK(INSITU_J2K(.plt = true, .levels = NO_LEVELS, .precincts = {{2, 2}}), 240, 230,
          .channels = 1);
    CHECK(INSITU_J2K(.tlm = true, .resolution_parts = true, .levels = 2, .tile = {4, 4}), 250, 240,
          .channels = 1);
}

static void deep_tag_trees(void **state)
{
    (void)state;
    for (uint32_t seed = 0; seed < (uint32_t)scaled(6, 2); seed++)
        CHECK(INSITU_J2K(.levels = 1, .block = {4, 4}), scaled(530, 140), scaled(150, 40),
              seed == 1 ? CONTENT_SCENE : CONTENT_SPARSE, 1, .seed = seed);
}

static void dicom_presets(void **state)
{
    (void)state;
    const picture_spec specs[] = {{70, 40},
                                  {40, 33, .channels = 1, .type = INSITU_I16, .depth = 12},
                                  {2100, 1, .channels = 1}};
    bool classic = test_coder == INSITU_J2K_CLASSIC;
    check_batch(specs, COUNT_OF(specs),
                INSITU_J2K(.preset = classic ? INSITU_J2K_DICOM_90 : INSITU_J2K_DICOM_202));
}

static void random_batches(void **state)
{
    (void)state;
    uint64_t random = 2000 + test_coder;
    for (int round = 0; round < scaled(200, 14); round++) {
        picture_spec specs[3];
        size_t count = 1 + (size_t)round % COUNT_OF(specs);
        for (size_t i = 0; i < count; i++)
            specs[i] = picture_random_spec(&random, scaled(150, 70), scaled(100, 40));
        insitu_j2k_params params = random_params(&random);
        check_batch(specs, count, &params);
    }
}

int run_coding_tests(void)
{
    const struct CMUnitTest coding[] = {
        cmocka_unit_test(one_block),
        cmocka_unit_test(the_defaults),
        cmocka_unit_test(every_small_size),
        cmocka_unit_test(single_rows_and_columns),
        cmocka_unit_test(every_number_of_levels),
        cmocka_unit_test(every_content),
        cmocka_unit_test(the_largest_coefficients),
        cmocka_unit_test(the_worst_input_for_each_band),
        cmocka_unit_test(the_longest_blocks),
        cmocka_unit_test(many_short_blocks),
        cmocka_unit_test(every_block_size),
        cmocka_unit_test(tiles_at_odd_origins),
        cmocka_unit_test(every_progression),
        cmocka_unit_test(tile_parts_and_length_markers),
        cmocka_unit_test(lists_longer_than_a_segment),
        cmocka_unit_test(deep_tag_trees),
        cmocka_unit_test(dicom_presets),
        cmocka_unit_test(random_batches),
    };
    return cmocka_run_group_tests(coding, NULL, NULL);
}
