/* Views: their defaults and their bounds, seen through the JPEG encoder. */
#include "fixture.h"

static insitu_status encode_from(insitu_view view, uint64_t buffer_size)
{
    view.struct_size = sizeof view;
    view.buffer = new_noise(INSITU_MEMORY_DEVICE, buffer_size, 1);
    if (view.chroma_x_shift)
        view.cb_buffer = view.buffer;
    return insitu_run_jpeg(device, &view, 1, NULL, new_output(1 << 15, 4), OWN);
}

TEST(a_view_fits_its_buffer_exactly_and_not_one_byte_less)
{
    static const struct {
        insitu_view view;
        uint64_t size;
    } cases[] = {
        {{.width = 5, .height = 3}, 15},
        {{.width = 5, .height = 3, .color = INSITU_COLOR_BGR}, 45},
        {{.width = 5, .height = 3, .channels = 3, .type = INSITU_F16, .offset = 1}, 91},
        {{.width = 5, .height = 3, .channels = 3, .channel_stride = 20}, 55},
        {{.width = 5, .height = 3, .channels = 3, .channel_stride = 20, .count = 2}, 115},
        {{.width = 5, .height = 3, .y_stride = 8, .count = 3}, 69},
        {{.width = 5, .height = 3, .y_stride = -8, .offset = 16}, 21},
        {{.width = 5, .height = 3, .x_stride = -2, .offset = 8}, 29},
        {{.width = 5, .height = 3, .y_stride = INSITU_STRIDE_REPEAT}, 5},
        {{.width = 5,
          .height = 3,
          .color = INSITU_COLOR_YCBCR,
          .cb_offset = 15,
          .cr_offset = 21,
          .chroma_x_shift = 1,
          .chroma_y_shift = 1},
         27},
    };
    reopen_device(INSITU_DEVICE(.cache_bytes = INSITU_NO_CACHE));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(encode_from(cases[i].view, cases[i].size));
        assert_fails(encode_from(cases[i].view, cases[i].size - 1), INSITU_E_ARGUMENT, "buffer");
    }
}

TEST(wrong_views_are_refused)
{
    static const insitu_view wrong[] = {
        {.width = 0, .height = 3},
        {.width = 5, .height = -3},
        {.width = 5, .height = 3, .channels = -1},
        {.width = 5, .height = 3, .count = -1},
        {.width = 5,
         .height = 3,
         .count = INSITU_MAX_BATCH + 1,
         .item_stride = INSITU_STRIDE_REPEAT},
        {.width = 5, .height = 3, .type = 99},
        {.width = 5, .height = 3, .color = 99},
        {.width = 5, .height = 3, .depth = 9},
        {.width = 5, .height = 3, .color = INSITU_COLOR_RGB, .channels = 2},
        {.width = 5, .height = 3, .range_min = 1, .range_max = 1},
        {.width = 5, .height = 3, .y_stride = -8, .offset = 15},
        {.width = 5, .height = 3, .offset = UINT64_MAX - 2},
        {.width = 5, .height = 5, .y_stride = INT64_C(1) << 62},
        {.width = 5, .height = 3, .x_stride = INT64_MAX},
        {.width = 5, .height = 3, .x_stride = INT64_MIN + 1},
        {.width = 5, .height = 3, .channels = INT64_MAX, .type = INSITU_F32},
        {.width = 5, .height = 3, .color = INSITU_COLOR_YCBCR, .chroma_x_shift = 64},
        {.width = 5, .height = 3, .color = INSITU_COLOR_YCBCR, .chroma_x_shift = 1, .count = 2},
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        insitu_status status = encode_from(wrong[i], 1000);
        if (status != INSITU_E_ARGUMENT && status != INSITU_E_LIMIT)
            fail_msg("view %zu gave %s", i, insitu_status_name(status));
    }
}

TEST(an_array_of_views_is_walked_by_the_first_ones_size)
{
    const size_t sizes[] = {offsetof(insitu_view, count), sizeof(insitu_view) + 16};
    const insitu_view images[] = {new_image(9, 9, 1), new_image(20, 5, 2)};
    insitu_output *output = new_output(8192, 2);
    insitu_result wanted[2];
    insitu_result got[2];
    assert_ok(insitu_run_jpeg(device, images, 2, NULL, output, OWN));
    assert_ok(insitu_output_get_results(output, 0, 2, wanted));
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        char *array = test_calloc(2, sizes[i]);
        for (size_t j = 0; j < 2; j++) {
            insitu_view view = images[j];
            view.struct_size = sizes[i];
            memcpy(array + j * sizes[i], &view, sizes[i] < sizeof view ? sizes[i] : sizeof view);
        }
        set_words(insitu_output_results(output), 0);
        assert_ok(insitu_run_jpeg(device, (insitu_view *)array, 2, NULL, output, OWN));
        test_free(array);
        assert_ok(insitu_output_get_results(output, 0, 2, got));
        assert_memory_equal(got, wanted, sizeof got);
    }
}

TEST(video_frames_get_their_chroma_fields)
{
    const insitu_view frame =
        *INSITU_VIEW(.buffer = new_words(100, 0), .width = 6, .height = 5, .offset = 2,
                     .y_stride = 8, .color = INSITU_COLOR_YCBCR_LIMITED);
    insitu_view nv12 = frame;
    assert_ok(insitu_view_set_nv12(&nv12));
    assert_ptr_equal(nv12.cb_buffer, frame.buffer);
    assert_int_equal(nv12.cb_offset, 42);
    assert_int_equal(nv12.cr_offset, 43);
    assert_int_equal(nv12.chroma_x_stride, 2);
    assert_int_equal(nv12.chroma_y_stride, 8);
    assert_true(nv12.chroma_x_shift == 1 && nv12.chroma_y_shift == 1);

    insitu_view i420 = frame;
    assert_ok(insitu_view_set_i420(&i420));
    assert_int_equal(i420.cb_offset, 42);
    assert_int_equal(i420.cr_offset, 42 + 3 * 4);
    assert_int_equal(i420.chroma_y_stride, 4);

    i420.color = INSITU_COLOR_RGB;
    assert_fails(insitu_view_set_i420(&i420), INSITU_E_ARGUMENT, "color");
    assert_fails(insitu_view_set_nv12(NULL), INSITU_E_ARGUMENT, "view");
}

TEST(each_type_has_its_size)
{
    static const uint32_t sizes[] = {1, 1, 2, 2, 4, 4, 2, 2, 4, 0};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_int_equal(insitu_type_size((insitu_type)i), sizes[i]);
}
