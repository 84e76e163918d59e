/* Layouts, depths, samples out of range, padding and pieces. */
#include "j2k/check.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void every_depth_and_sign(void **state)
{
    (void)state;
    picture_spec specs[16];
    for (int type = INSITU_U8; type <= INSITU_I16; type++) {
        uint32_t most = 8 * insitu_type_size((insitu_type)type);
        for (uint32_t depth = 1; depth <= most; depth++)
            specs[depth - 1] = (picture_spec){scaled(37, 11),    scaled(21, 6),     CONTENT_NOISE,
                                              depth % 2 ? 1 : 3, (insitu_type)type, depth};
        check_batch(specs, most, INSITU_J2K(.levels = 2));
    }
}

static void every_number_of_channels(void **state)
{
    (void)state;
    picture_spec specs[INSITU_J2K_MAX_COMPONENTS];
    for (int i = 0; i < INSITU_J2K_MAX_COMPONENTS; i++)
        specs[i] = (picture_spec){scaled(35, 9), scaled(18, 5), .channels = i + 1,
                                  .type = i % 3 ? INSITU_U8 : INSITU_U16};
    check_batch(specs, COUNT_OF(specs), INSITU_J2K(.levels = 1, .container = true));
    check_batch(specs + 2, 5, INSITU_J2K(.levels = 1, .color_transform = INSITU_J2K_RCT_ON));
    check_batch(specs, 4, INSITU_J2K(.levels = 1, .color_transform = INSITU_J2K_RCT_OFF));
    CHECK(INSITU_J2K(.container = true), 20, 10, .color = INSITU_COLOR_YCBCR);
}

static void layouts_give_the_same_bytes(void **state)
{
    (void)state;
    picture_spec specs[] = {
        {0},
        {.planar = true},
        {.flip_x = true},
        {.flip_y = true, .row_padding = 16},
        {.transposed = true},
        {.offset = 1},
        {.offset = 16, .row_padding = 5},
        {.planar = true, .offset = 3, .row_padding = 1},
        {.memory = INSITU_MEMORY_HOST},
        {.memory = INSITU_MEMORY_PINNED, .offset = 2},
    };
    static const picture_spec kinds[] = {{.channels = 3},
                                         {.channels = 1, .type = INSITU_I16},
                                         {.channels = 4, .color = INSITU_COLOR_BGR},
                                         {.channels = 1},
                                         {.channels = 3, .type = INSITU_U16}};
    for (int kind = 0; kind < scaled(COUNT_OF(kinds), 3); kind++) {
        for (picture_spec *spec = specs; spec < specs + COUNT_OF(specs); spec++) {
            spec->width = scaled(320, 80);
            spec->height = scaled(21, 5);
            spec->channels = kinds[kind].channels;
            spec->type = kinds[kind].type;
            spec->color = kinds[kind].color;
        }
        job batch;
        job_init(&batch, specs, COUNT_OF(specs), INSITU_J2K(.levels = 1));
        for (size_t i = 1; i < batch.count; i++)
            assert_memory_equal(batch.files[i].bytes, batch.files[0].bytes, batch.files[0].size);
        job_check(&batch);
        job_free(&batch);
    }
}

/* On the CPU, only the pages of the rows can be read, and each row ends at the end of its own. */
static void rows_lie_gigabytes_apart(void **state)
{
    (void)state;
    bool on_cpu = strcmp(test_device_name(), "cpu") == 0;
    if (!on_cpu && (test_is_slow() || strstr(test_device_name(), "vulkan"))) /* no such buffer */
        skip();
    job batch;
    job_init(&batch, &(picture_spec){333, 4}, 1, INSITU_J2K(.tile = {0, 3}));
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t row_size = (size_t)batch.views->y_stride;
    size_t stride = (size_t)3 << 29;
    size_t size = 3 * stride + 2 * page;
    insitu_view view = batch.views[0];
    view.offset = page - row_size;
    view.y_stride = (int64_t)stride;

    uint8_t *pages = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED);
    assert_ok(on_cpu ? insitu_buffer_wrap(test_device, INSITU_WRAP(.pointer = pages, .size = size),
                                          &view.buffer)
                     : insitu_buffer_create(test_device, INSITU_MEMORY_DEVICE, size, &view.buffer));
    for (size_t y = 0; y < 4; y++) {
        assert_int_equal(mprotect(pages + y * stride, page, PROT_READ | PROT_WRITE), 0);
        assert_ok(insitu_buffer_upload(view.buffer, view.offset + y * stride,
                                       batch.pictures->bytes + y * row_size, row_size));
    }
    batch.views[0] = view;
    job_check(&batch);
    insitu_buffer_destroy(view.buffer);
    munmap(pages, size);
    job_free(&batch);
}

static void a_stack_of_items_in_one_view(void **state)
{
    (void)state;
    enum {
        COUNT = 5
    };
    job batch;
    picture_spec specs[COUNT];
    for (uint32_t i = 0; i < COUNT; i++)
        specs[i] = (picture_spec){32, 16, .seed = i};
    job_init(&batch, specs, COUNT, NULL);
    insitu_view stack = batch.views[0];
    size_t size = batch.pictures[0].size;
    stack.count = COUNT;
    assert_ok(insitu_buffer_create(test_device, INSITU_MEMORY_DEVICE, COUNT * size, &stack.buffer));
    for (size_t i = 0; i < COUNT; i++)
        assert_ok(insitu_buffer_upload(stack.buffer, i * size, batch.pictures[i].bytes, size));
    insitu_output *output = job_create_output(&batch, batch.total_size);
    assert_ok(insitu_run_j2k(test_device, &stack, 1, &batch.params, output, INSITU_OWN_STREAM));
    job_check_output(&batch, output, batch.total_size);
    insitu_output_destroy(output);
    insitu_buffer_destroy(stack.buffer);
    job_free(&batch);
}

static void the_parameters_can_declare_depth_and_sign(void **state)
{
    (void)state;
    const picture_spec specs[] = {{40, 20, CONTENT_NOISE},
                                  {40, 20, CONTENT_NOISE, 1, INSITU_I8},
                                  {40, 20, CONTENT_NOISE, 1, INSITU_U16, 11}};
    check_batch(specs, COUNT_OF(specs), INSITU_J2K(.depth = 12, .sign = INSITU_J2K_SIGNED));
    CHECK(INSITU_J2K(.depth = 16), 40, 20, CONTENT_NOISE);
}

static void a_sample_out_of_range_fails_its_item_alone(void **state)
{
    (void)state;
    static const struct {
        insitu_type type;
        uint32_t depth;
        int32_t value;
        uint32_t detail;
    } cases[] = {{INSITU_U16, 12, 4096, 13},
                 {INSITU_I16, 12, -2049, 13},
                 {INSITU_U8, 1, 255, 8},
                 {INSITU_I16, 10, 32767, 16},
                 {INSITU_I8, 7, 64, 8}};
    for (int i = 0; i < scaled(COUNT_OF(cases), 3); i++) {
        picture_spec spec = {150,   scaled(70, 10), CONTENT_SATURATED,
                             1 + i, cases[i].type,  cases[i].depth};
        job batch;
        job_init(
            &batch, (picture_spec[]){spec, spec, spec}, 3,
            INSITU_J2K(.tile = {i % 2 ? 64 : 0, 0}, .levels = i == 2 ? INSITU_J2K_NO_LEVELS : 2));
        picture_store(&batch.pictures[1], i % 2 ? 0 : 149, i % 3 ? 3 : spec.height - 1, i,
                      cases[i].value);
        job_refresh(&batch);
        assert_int_equal(batch.files[1].detail, cases[i].detail);
        job_check(&batch);
        job_free(&batch);
    }
}

static void a_sample_of_the_wrong_sign_fails(void **state)
{
    (void)state;
    job batch;
    job_init(&batch, &(picture_spec){20, 10, CONTENT_SATURATED, 1, INSITU_I16}, 1,
             INSITU_J2K(.sign = INSITU_J2K_UNSIGNED));
    assert_int_equal(batch.files[0].detail, 32);
    job_check(&batch);
    job_free(&batch);
    job_init(&batch, &(picture_spec){20, 10, CONTENT_SATURATED, 1, INSITU_U16}, 1,
             INSITU_J2K(.sign = INSITU_J2K_SIGNED));
    assert_int_equal(batch.files[0].detail, 17);
    job_check(&batch);
    job_free(&batch);
}

static void high_bits_are_masked_on_request(void **state)
{
    (void)state;
    const picture_spec specs[] = {{150, 9, CONTENT_NOISE, 1, INSITU_U16, 12, .dirty = true},
                                  {150, 9, CONTENT_NOISE, 1, INSITU_I16, 10, .dirty = true},
                                  {150, 9, CONTENT_NOISE, 3, INSITU_U8, 5, .dirty = true},
                                  {20, 9, CONTENT_NOISE, 2, INSITU_I8, 1, .dirty = true}};
    check_batch(specs, COUNT_OF(specs), INSITU_J2K(.mask_high_bits = true, .levels = 2));
    check_batch(specs, COUNT_OF(specs), INSITU_J2K(.levels = 2));
}

static void padding_fills_the_encoded_size(void **state)
{
    (void)state;
    const picture_spec specs[] = {{70, 33, .row_padding = 7},
                                  {1, 1, CONTENT_NOISE},
                                  {128, 20, .channels = 1, .type = INSITU_U16, .depth = 12},
                                  {30, 40, .channels = 2, .type = INSITU_I8}};
    const insitu_j2k_size sizes[] = {{71, 34}, {9, 0}, {0, 64}, {150, 41}};
    insitu_j2k_size all = {128, 40};
    check_batch(specs, COUNT_OF(specs), INSITU_J2K(.encoded_sizes = &all, .levels = 2));
    check_batch(specs, COUNT_OF(specs),
                INSITU_J2K(.encoded_sizes = sizes, .encoded_size_count = COUNT_OF(sizes),
                           .padding_value = 117, .tile = {50, 30}, .levels = 2));
    check_batch(specs, COUNT_OF(specs),
                INSITU_J2K(.encoded_sizes = sizes, .encoded_size_count = COUNT_OF(sizes),
                           .padding = INSITU_J2K_PAD_EDGE, .tile = {50, 30}, .levels = 2));
    check_batch(
        &specs[3], 1,
        INSITU_J2K(.encoded_sizes = &all, .padding_value = -128, .levels = INSITU_J2K_NO_LEVELS));
}

static void pieces_join_to_the_whole_file(void **state)
{
    (void)state;
    job whole;
    job_init(&whole, &(picture_spec){50, 71}, 1,
             INSITU_J2K(.tile = {32, 15}, .container = true, .plt = true, .levels = 3));
    size_t joined = 0;
    for (uint32_t row = 0; row < 71; row += 30) {
        insitu_view view = whole.views[0];
        view.offset += (uint64_t)(row * view.y_stride);
        view.height = row + 30 < 71 ? 30 : 71 - row;
        insitu_j2k_params params = whole.params;
        params.image_height = 71;
        params.first_row = row;
        void *bytes;
        size_t size;
        assert_ok(insitu_encode_j2k_with(test_device, &view, &params, openjpeg_decoder(),
                                         INSITU_OWN_STREAM, &bytes, &size, NULL));
        assert_true(joined + size <= whole.total_size);
        assert_memory_equal(bytes, whole.files[0].bytes + joined, size);
        joined += size;
        insitu_free(bytes);
    }
    assert_int_equal(joined, whole.total_size);
    job_free(&whole);
}

int run_input_tests(void)
{
    const struct CMUnitTest inputs[] = {
        cmocka_unit_test(every_depth_and_sign),
        cmocka_unit_test(every_number_of_channels),
        cmocka_unit_test(layouts_give_the_same_bytes),
        cmocka_unit_test(rows_lie_gigabytes_apart),
        cmocka_unit_test(a_stack_of_items_in_one_view),
        cmocka_unit_test(the_parameters_can_declare_depth_and_sign),
        cmocka_unit_test(a_sample_out_of_range_fails_its_item_alone),
        cmocka_unit_test(a_sample_of_the_wrong_sign_fails),
        cmocka_unit_test(high_bits_are_masked_on_request),
        cmocka_unit_test(padding_fills_the_encoded_size),
        cmocka_unit_test(pieces_join_to_the_whole_file),
    };
    return cmocka_run_group_tests(inputs, NULL, NULL);
}
