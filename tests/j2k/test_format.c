/* What no release may change, and what the manual promises about size. */
#include "j2k/check.h"

#include <inttypes.h>

/* Archives compare files by their hashes. If this fails, mend the encoder and leave the table. */
static void the_bytes_are_those_of_the_first_release(void **state)
{
    (void)state;
    static const insitu_metadata metadata = {sizeof metadata, 0, "profile", 7, "exif", 4};
    static const insitu_j2k_size padded = {64, 48};
    static const struct {
        picture_spec spec;
        insitu_j2k_params params;
        uint64_t hashes[2]; /* HT, classic */
    } cases[] = {
        {{140, 70}, {0}, {0x55AE56B3F7EA211D, 0x32EADE3FF7AA108F}},
        {{1, 1, CONTENT_NOISE, 1},
         {.levels = INSITU_J2K_NO_LEVELS},
         {0x53077DCF7DFD19DC, 0x7523D38B81F949A2}},
        {{70, 66, CONTENT_SCENE, 1, INSITU_I16, 12},
         {.container = true},
         {0xD05978AFD8B40668, 0xCB728191666CEF1A}},
        {{33, 31, CONTENT_NOISE, 4, INSITU_U16},
         {.container = true, .metadata = &metadata},
         {0x5D1670DE93077662, 0xD4B898E3C86BCD2C}},
        {{150, 90, CONTENT_SPARSE, 1, .seed = 3},
         {.block = {8, 8}, .levels = 1},
         {0x547C5D16D7F265CB, 0x519FCB8225150B89}},
        {{90, 50},
         {.tile = {33, 40}, .tlm = true, .plt = true, .resolution_parts = true},
         {0x82BE0360DDFA984E, 0xCBAAABEEB2EE91E2}},
        {{60, 40, .channels = 5},
         {.container = true, .precincts = {{32, 16}}, .progression = INSITU_J2K_PCRL},
         {0xEAF7217F5BF12358, 0xCDC5FD310E0A063D}},
        {{50, 30, CONTENT_FAINT, 2, .depth = 3},
         {.encoded_sizes = &padded, .padding = INSITU_J2K_PAD_EDGE},
         {0xA60BBB56FC2E1929, 0x4A9AE9FED81166D1}},
    };
    int changed = 0;
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        insitu_j2k_params params = cases[i / 2].params;
        params.struct_size = sizeof params;
        params.coder = i % 2 ? INSITU_J2K_CLASSIC : INSITU_J2K_HT;
        job batch;
        job_init(&batch, &cases[i / 2].spec, 1, &params);
        job_check(&batch);
        uint64_t hash = test_hash(batch.files[0].bytes, batch.files[0].size);
        if (hash != cases[i / 2].hashes[i % 2]) {
            print_error("case %zu, coder %u: 0x%016" PRIX64 "\n", i / 2, params.coder, hash);
            changed++;
        }
        job_free(&batch);
    }
    assert_int_equal(changed, 0);
}

static void each_item_is_described(void **state)
{
    (void)state;
    const insitu_view views[] = {
        *INSITU_VIEW(.width = 5000, .height = 20, .type = INSITU_I16, .depth = 12, .count = 2),
        *INSITU_VIEW(.width = 30, .height = 20, .color = INSITU_COLOR_BGR),
        *INSITU_VIEW(.width = 30, .height = 20, .color = INSITU_COLOR_YCBCR),
    };
    insitu_j2k_info infos[4] = {{.struct_size = sizeof *infos}};
    assert_ok(insitu_j2k_describe(views, 3, INSITU_J2K(.preset = INSITU_J2K_DICOM_202), infos));
    assert_true(infos[1].width == 5000 && infos[1].height == 20 && infos[1].components == 1);
    assert_true(infos[1].depth == 12 && infos[1].sign == INSITU_J2K_SIGNED && infos[1].levels == 7);
    assert_true(infos[2].coder == INSITU_J2K_HT && infos[2].levels == 5);
    assert_string_equal(infos[0].transfer_syntax, "1.2.840.10008.1.2.4.202");
    assert_string_equal(infos[1].photometric, "MONOCHROME2");
    assert_string_equal(infos[2].photometric, "YBR_RCT");
    assert_string_equal(infos[3].photometric, "YBR_FULL");

    const insitu_view *vast = INSITU_VIEW(.width = 50000, .height = 50000, .channels = 4);
    uint64_t bound;
    assert_ok(insitu_j2k_describe(vast, 1, NULL, infos));
    assert_true(infos->tile.width == 2048 && !infos->photometric && !infos->transfer_syntax);
    assert_ok(insitu_j2k_bound(vast, 1, NULL, &bound));
    assert_in_range(bound, UINT64_C(10000000000), UINT64_C(30000000000));
}

static uint64_t scratch_of(insitu_view view, const insitu_j2k_params *params)
{
    insitu_output *output;
    insitu_sequence *sequence;
    insitu_j2k_report report = {.struct_size = sizeof report};
    view.x_stride = view.y_stride = view.item_stride = INSITU_STRIDE_REPEAT;
    assert_ok(insitu_buffer_create(test_device, INSITU_MEMORY_DEVICE, 64, &view.buffer));
    assert_ok(insitu_output_create(
        test_device, INSITU_OUTPUT(.capacity = 64, .count = (uint64_t)view.count), &output));
    assert_ok(insitu_sequence_create(test_device, NULL, &sequence));
    assert_ok(insitu_record_j2k(sequence, &view, 1, params, output));
    assert_ok(insitu_sequence_j2k_report(sequence, 0, &report));
    insitu_sequence_destroy(sequence);
    insitu_output_destroy(output);
    insitu_buffer_destroy(view.buffer);
    return report.scratch_bytes;
}

static void scratch_keeps_to_its_formula(void **state)
{
    (void)state;
    static const int shapes[][4] = {
        {1, 1, 1, 1}, {512, 512, 3, 4}, {1920, 1080, 3, 1}, {64, 64, 1, 999}};
    insitu_device_info device = {.struct_size = sizeof device};
    assert_ok(insitu_device_describe(test_device, &device));
    double threads = device.kind == INSITU_DEVICE_CPU ? device.processors : 1;
    for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
        const int *size = shapes[shape];
        for (uint32_t setting = 0; setting < 4; setting++) {
            insitu_view view =
                *INSITU_VIEW(.width = size[0], .height = size[1], .channels = size[2],
                             .count = size[3], .type = setting & 1 ? INSITU_U16 : INSITU_U8);
            bool classic = setting & 2;
            double depth = setting & 1 ? 16 : 8;
            double each = (setting & 1 ? 6 : 3) + (classic ? depth + 6 : (depth + 9) / 7);
            double most = each * size[0] * size[1] * size[2] * size[3] + threads * (1 << 20);
            uint32_t coder = classic ? INSITU_J2K_CLASSIC : INSITU_J2K_HT;
            assert_in_range(scratch_of(view, INSITU_J2K(.coder = coder)), 1, (uint64_t)most);
        }
    }
}

int run_format_tests(void)
{
    const struct CMUnitTest format[] = {
        cmocka_unit_test(the_bytes_are_those_of_the_first_release),
        cmocka_unit_test(each_item_is_described),
        cmocka_unit_test(scratch_keeps_to_its_formula),
    };
    return cmocka_run_group_tests(format, NULL, NULL);
}
