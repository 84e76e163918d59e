/* Whole files from every instruction set and several thread counts, against the reference. */
#include "io/openjpeg/decoder.h"
#include "j2k/check.h"

static const char *const architectures[] = {"scalar", "avx2", "avx512", "neon"};
static const uint32_t thread_counts[] = {1, 5};

#define MOST_DEVICES (COUNT_OF(architectures) * COUNT_OF(thread_counts))
static insitu_device *devices[MOST_DEVICES];
static size_t device_count;

/* This program links no decoder, so that it also builds for other processors. */
insitu_status io_openjpeg_decode(void *user, const void *bytes, size_t size,
                                 const insitu_j2k_info *expected, int32_t *samples)
{
    (void)user, (void)bytes, (void)size, (void)expected, (void)samples;
    return INSITU_E_UNSUPPORTED;
}

static void open_devices(void)
{
    for (size_t i = 0; i < MOST_DEVICES; i++) {
        const insitu_device_params *params =
            INSITU_DEVICE(.architecture = architectures[i / COUNT_OF(thread_counts)],
                          .threads = thread_counts[i % COUNT_OF(thread_counts)]);
        insitu_status status = insitu_device_open_with("cpu", params, &devices[device_count]);
        if (status != INSITU_E_UNSUPPORTED)
            assert_ok(status);
        device_count += status == INSITU_OK;
        if (params->threads == 1)
            print_message("%s: %s\n", params->architecture,
                          status == INSITU_OK ? "tested" : "not on this processor");
    }
}

static void check_everywhere(const picture_spec *specs, size_t count,
                             const insitu_j2k_params *params)
{
    job batch;
    test_device = devices[0];
    job_init(&batch, specs, count, params);
    for (size_t device = 0; device < device_count; device++) {
        test_device = devices[device];
        for (size_t i = 0; i < count; i++) {
            picture_upload(&batch.pictures[i], test_device);
            batch.views[i] = batch.pictures[i].view;
        }
        job_check(&batch);
    }
    job_free(&batch);
}

static void random_batches(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < (uint64_t)scaled(60, 16); seed++) {
        uint64_t random = seed;
        picture_spec specs[3];
        for (size_t i = 0; i < COUNT_OF(specs); i++)
            specs[i] = picture_random_spec(&random, i ? 20 : 150, i ? 20 : 60);
        insitu_j2k_params params = random_params(&random);
        test_coder = seed % 4 ? INSITU_J2K_HT : INSITU_J2K_CLASSIC;
        check_everywhere(specs, 1 + seed % COUNT_OF(specs), &params);
    }
}

/* On several threads these regions are 128 by 128, unless the blocks are long. These tiles end just
 * before, on and after their seams, and the second ones start at odd places. */
static void seams_between_regions(void **state)
{
    (void)state;
    static const insitu_j2k_size blocks[] = {{64, 64}, {1024, 4}, {4, 1024}, {32, 16}};
    test_coder = INSITU_J2K_HT;
    for (uint32_t round = 0; round < (uint32_t)scaled(14, 4); round++) {
        insitu_j2k_size tile = {509 + round % 7, 125 + (round + 2) % 7};
        picture_spec spec = {(int)tile.width + 530,
                             (int)tile.height + 12,
                             CONTENT_SCENE,
                             .channels = round % 5 ? 1 : 3,
                             .type = round % 2 ? INSITU_U16 : INSITU_U8,
                             .seed = round};
        check_everywhere(
            &spec, 1,
            INSITU_J2K(.tile = tile, .block = blocks[round % 4], .levels = 1 + round % 3));
    }
    check_everywhere(&(picture_spec){2051, 35, .channels = 1}, 1, INSITU_J2K(.block = blocks[1]));
    check_everywhere(&(picture_spec){35, 2051, .channels = 1}, 1, INSITU_J2K(.block = blocks[2]));
    check_everywhere(&(picture_spec){515, 131}, 1, INSITU_J2K(.levels = INSITU_J2K_NO_LEVELS));
}

/* Whole regions, and whole rows of them, that hold nothing but padding. */
static void regions_of_padding(void **state)
{
    (void)state;
    test_coder = INSITU_J2K_HT;
    for (uint32_t padding = INSITU_J2K_PAD_VALUE; padding <= INSITU_J2K_PAD_EDGE; padding++)
        check_everywhere(&(picture_spec){255, 40, .type = INSITU_U16, .depth = 14}, 1,
                         INSITU_J2K(.padding = padding, .padding_value = padding ? 0 : 77,
                                    .encoded_sizes = &(insitu_j2k_size){530, 140}));
}

int main(void)
{
    const struct CMUnitTest whole_files[] = {
        cmocka_unit_test(random_batches),
        cmocka_unit_test(seams_between_regions),
        cmocka_unit_test(regions_of_padding),
    };
    open_devices();
    int failures = cmocka_run_group_tests(whole_files, NULL, NULL);
    for (size_t i = 0; i < device_count; i++)
        insitu_device_close(devices[i]);
    return failures > 0;
}
