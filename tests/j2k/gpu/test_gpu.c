/* The cases at which the GPU's kernels change their way of working. Each file must be the
 * reference's. The argument picks tests by name, with wildcards. */
#include "j2k/check.h"

#define NO_LEVELS INSITU_J2K_NO_LEVELS

/* Those that the wavelet reads in runs. */
static const picture_spec run_layouts[] = {
    {.channels = 3},
    {.channels = 4, .color = INSITU_COLOR_BGR},
    {.channels = 1},
    {.channels = 3, .planar = true, .flip_y = true},
    {.channels = 1, .type = INSITU_I16, .depth = 12},
    {.channels = 3, .type = INSITU_U16, .depth = 10},
};

static void runs_end_at_every_column(void **state)
{
    (void)state;
    picture_spec specs[8];
    for (size_t layout = 0; layout < COUNT_OF(run_layouts); layout++) {
        for (int i = 0; i < 8; i++) {
            specs[i] = run_layouts[layout];
            specs[i].width = 65 + i;
            specs[i].height = 14;
            specs[i].content = CONTENT_NOISE;
            /* The padding holds values out of range, which the check must not see. */
            specs[i].row_padding = i % 2 * 6;
            specs[i].offset = i % 3 * (int)(1 + layout / 4);
        }
        check_batch(specs, 8, INSITU_J2K(.levels = 2));
    }
}

static void runs_stop_at_tiles_and_padding(void **state)
{
    (void)state;
    const insitu_j2k_size encoded = {100, 24};
    for (size_t layout = 0; layout < COUNT_OF(run_layouts); layout++) {
        picture_spec spec = run_layouts[layout];
        spec.width = 80 + (int)layout % 2;
        spec.height = 18;
        spec.content = CONTENT_NOISE;
        check_batch(&spec, 1, INSITU_J2K(.levels = 2, .tile = {35, 11}));
        check_batch(&spec, 1,
                    INSITU_J2K(.levels = 1, .encoded_sizes = &encoded, .padding = layout % 2));
    }
}

/* These outgrow MagSgn's shared memory, and are stuffed at every other byte. */
static void long_streams_drain_and_stuff(void **state)
{
    (void)state;
    static const content contents[] = {CONTENT_NOISE, CONTENT_STUFFING, CONTENT_SPARSE};
    for (size_t i = 0; i < COUNT_OF(contents); i++) {
        const insitu_j2k_params *params = INSITU_J2K(.levels = NO_LEVELS, .tlm = true, .plt = true);
        CHECK(params, 64, 67, contents[i], 1, INSITU_U16, 12);
        CHECK(params, 67, 64, contents[i], 1, INSITU_U16);
    }
    CHECK(INSITU_J2K(.block = {8, 8}), 90, 50, CONTENT_SCENE);
}

/* More blocks than one turn takes, and than one launch does where loops are capped. */
static void a_header_takes_many_turns(void **state)
{
    (void)state;
    CHECK(INSITU_J2K(.levels = NO_LEVELS, .block = {4, 4}), 280, 240, CONTENT_SPARSE, 1);
    CHECK(INSITU_J2K(.levels = NO_LEVELS, .block = {16, 16}), 4200, 16, CONTENT_NOISE, 1,
          INSITU_U16);
}

static void packets_are_summed_in_many_turns(void **state)
{
    (void)state;
    CHECK(INSITU_J2K(.levels = NO_LEVELS, .plt = true, .precincts = {{2, 2}}), 130, 128,
          CONTENT_MIDDLE, 1);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    test_device = test_open_device(NULL);
    test_coder = INSITU_J2K_HT;
    const struct CMUnitTest kernels[] = {
        cmocka_unit_test(runs_end_at_every_column),
        cmocka_unit_test(runs_stop_at_tiles_and_padding),
        cmocka_unit_test(long_streams_drain_and_stuff),
        cmocka_unit_test(a_header_takes_many_turns),
        cmocka_unit_test(packets_are_summed_in_many_turns),
    };
    int failures = cmocka_run_group_tests(kernels, NULL, NULL);
    insitu_device_close(test_device);
    return failures > 0;
}
