/* The views and parameters of JPEG, JPEG 2000 and log-mel. */
#include "fuzz/fuzz.h"
#include "io/openjpeg/decoder.h"

#define MOST_VIEWS 2
#define MOST_ITEMS 8
#define LARGEST_BOUND (1 << 20)
#define MOST_FRAMES 3100

typedef struct call {
    insitu_device *device;
    insitu_view views[MOST_VIEWS];
    size_t view_count;
    size_t item_count;
    insitu_metadata metadata[MOST_ITEMS];
    insitu_j2k_size sizes[MOST_ITEMS];
    bool is_j2k;
    insitu_jpeg_params jpeg;
    insitu_j2k_params j2k;
} call;

static uint32_t option(choices *from, int64_t most)
{
    return (uint32_t)choose_option(from, 0, most);
}

static int64_t stride(choices *from, int64_t reach)
{
    return choose_rarely(from) ? INSITU_STRIDE_REPEAT : choose_option(from, -reach, reach);
}

static void choose_strides(choices *from, insitu_view *view)
{
    view->offset = (uint64_t)choose_option(from, 0, 7);
    view->x_stride = stride(from, 16);
    view->y_stride = stride(from, 1000);
    view->channel_stride = stride(from, 100);
    view->item_stride = stride(from, 1000);
}

static void choose_image(choices *from, insitu_view *view, insitu_type last_type)
{
    *view = *INSITU_VIEW(.type = (uint32_t)choose_number(from, 0, last_type));
    view->width = choose_number(from, 1, 140);
    view->height = choose_number(from, 1, 70);
    view->channels = choose_number(from, 0, 5);
    view->count = choose_option(from, 0, 3);
    /* A batch just within the limit is right, but slow. */
    view->count += view->count > 3 && view->count <= INSITU_MAX_BATCH ? INSITU_MAX_BATCH : 0;
    choose_strides(from, view);
    view->color = option(from, INSITU_COLOR_BANDS);
    view->depth = option(from, 16);
    if (choose_below(from, 8) == 7) {
        view->range_min = (float)choose_real(from);
        view->range_max = (float)choose_real(from);
    }
    if (view->color == INSITU_COLOR_YCBCR || view->color == INSITU_COLOR_YCBCR_LIMITED) {
        view->chroma_x_shift = (uint32_t)choose_number(from, 0, 1);
        view->chroma_y_shift = (uint32_t)choose_number(from, 0, 1);
        view->chroma_x_stride = stride(from, 8);
        view->chroma_y_stride = stride(from, 200);
    }
}

static const insitu_metadata *choose_metadata(choices *from, call *made, uint32_t *count)
{
    static const uint8_t blob[140000] = "Exif\0\0II*\0\10\0\0\0........GRAY";
    if (choose_below(from, 4) != 3)
        return NULL;
    *count = option(from, MOST_ITEMS) % (MOST_ITEMS + 1);
    for (size_t i = 0; i < MOST_ITEMS; i++) {
        const size_t icc = (size_t)choose_option(from, 0, 200) % sizeof blob;
        const size_t exif = (size_t)choose_option(from, 0, 200) % sizeof blob;
        made->metadata[i] =
            *INSITU_METADATA(.icc = blob + sizeof blob - icc, .icc_size = icc,
                             .exif = blob + i % 2 * (sizeof blob - exif), .exif_size = exif);
    }
    return made->metadata;
}

static void choose_jpeg(choices *from, call *made)
{
    static const uint32_t subsamplings[] = {0, 400, 420, 422, 444, 411};
    insitu_jpeg_params *params = &made->jpeg;
    params->struct_size = sizeof *params;
    params->quality = (int32_t)choose_number(from, 0, 100);
    params->subsampling = subsamplings[choose_below(from, COUNT_OF(subsamplings))];
    params->optimize = choose_below(from, 2);
    params->restart_interval = option(from, 20);
    params->metadata = choose_metadata(from, made, &params->metadata_count);
}

static insitu_j2k_size choose_powers(choices *from)
{
    if (choose_below(from, 4) != 3)
        return (insitu_j2k_size){0};
    const uint32_t width = 1U << choose_below(from, 11);
    return (insitu_j2k_size){width << (option(from, 24) % 32), 1U << choose_below(from, 8)};
}

static void choose_j2k(choices *from, call *made)
{
    static const uint32_t presets[] = {0, 90, 201, 202};
    insitu_j2k_params *params = &made->j2k;
    params->struct_size = sizeof *params;
    params->coder = (uint32_t)choose_number(from, 0, 2);
    params->preset = presets[option(from, 3) % 4];
    params->container = choose_below(from, 2);
    params->levels = (uint32_t)choose_number(from, -1, INSITU_J2K_MAX_LEVELS);
    params->progression = (uint32_t)choose_number(from, 0, 5);
    params->color_transform = option(from, 2);
    params->alpha = option(from, 2);
    params->block = choose_powers(from);
    params->tile.width = option(from, 100);
    params->tile.height = option(from, 60);
    for (uint32_t i = 0, count = option(from, 11); i < count && i <= INSITU_J2K_MAX_LEVELS; i++)
        params->precincts[i] = choose_powers(from);
    params->tlm = option(from, 1);
    params->plt = option(from, 1);
    params->resolution_parts = option(from, 1);
    params->depth = option(from, 16);
    params->sign = option(from, 2);
    params->mask_high_bits = choose_below(from, 2);
    params->padding = option(from, 1);
    params->padding_value = (int32_t)choose_option(from, -200, 200);
    if (choose_below(from, 8) == 7) {
        params->encoded_sizes = made->sizes;
        params->encoded_size_count = option(from, MOST_ITEMS) % (MOST_ITEMS + 1);
        for (size_t i = 0; i < MOST_ITEMS; i++) {
            made->sizes[i].width = option(from, 200);
            made->sizes[i].height = option(from, 100);
        }
    }
    params->metadata = choose_metadata(from, made, &params->metadata_count);
    params->image_height = option(from, 200);
    params->first_row = params->image_height ? params->tile.height * option(from, 3) : 0;
    params->cmyk = choose_rarely(from);
    params->memory_budget = (uint64_t)choose_option(from, 0, 4000000);
}

/* Returns the capacity that was needed, or zero if the call was refused. */
static uint64_t encode(const call *made, uint64_t capacity, insitu_status *status)
{
    insitu_buffer *data = exact_buffer(made->device, capacity, 0);
    insitu_output *output;
    EXPECT(insitu_output_create(made->device,
                                INSITU_OUTPUT(.data = data, .count = made->item_count),
                                &output) == INSITU_OK);
    *status = made->is_j2k ? insitu_run_j2k(made->device, made->views, made->view_count, &made->j2k,
                                            output, INSITU_OWN_STREAM)
                           : insitu_run_jpeg(made->device, made->views, made->view_count,
                                             &made->jpeg, output, INSITU_OWN_STREAM);
    insitu_result last = {0};
    if (*status == INSITU_OK || *status == INSITU_E_CAPACITY)
        EXPECT(insitu_output_get_results(output, made->item_count - 1, 1, &last) == INSITU_OK);
    if (*status == INSITU_OK && made->is_j2k && last.offset + last.needed == capacity)
        EXPECT(insitu_j2k_verify(made->views, made->view_count, &made->j2k, output,
                                 INSITU_J2K_DECODER(.decode = io_openjpeg_decode)) == INSITU_OK);
    insitu_output_destroy(output);
    insitu_buffer_destroy(data);
    return last.offset + last.needed;
}

static void try_encoder(choices *from, call *made)
{
    made->view_count = choose_below(from, 2) ? MOST_VIEWS : 1;
    for (size_t i = 0; i < made->view_count; i++)
        choose_image(from, &made->views[i], made->is_j2k ? INSITU_I16 : INSITU_F32);
    (made->is_j2k ? choose_j2k : choose_jpeg)(from, made);
    uint64_t bound;
    insitu_status status =
        made->is_j2k ? insitu_j2k_bound(made->views, made->view_count, &made->j2k, &bound)
                     : insitu_jpeg_bound(made->views, made->view_count, &made->jpeg, &bound);
    if (status != INSITU_OK || bound > LARGEST_BOUND)
        return;
    for (size_t i = 0; i < made->view_count; i++) {
        made->item_count += made->views[i].count ? (size_t)made->views[i].count : 1;
        if (!attach_buffers(made->device, &made->views[i], choose_below(from, 256)))
            return;
    }
    const uint64_t capacity = 1 + choose_below(from, 4096);
    const uint64_t needed = encode(made, capacity, &status);
    if (needed == 0)
        return;
    EXPECT(needed <= bound && (status == INSITU_OK) == (needed <= capacity));
    const bool fits = !choose_rarely(from);
    const uint64_t again = encode(made, needed - !fits, &status);
    EXPECT(status == INSITU_E_DATA ||
           (again == needed && status == (fits ? INSITU_OK : INSITU_E_CAPACITY)));
}

static bool choose_clip(choices *from, insitu_device *device, insitu_view *clip)
{
    *clip = *INSITU_VIEW(.type = choose_below(from, 2) ? INSITU_F32 : INSITU_I16);
    clip->type += choose_rarely(from);
    clip->width = choose_number(from, 0, 6000);
    clip->height = choose_option(from, 0, 1);
    choose_strides(from, clip);
    return attach_buffers(device, clip, choose_below(from, 256));
}

static bool choose_features(choices *from, insitu_device *device, const insitu_mel_shape *shape,
                            insitu_view *features)
{
    *features = *INSITU_VIEW(.type = (uint32_t)choose_number(from, INSITU_F16, INSITU_F32),
                             .width = (int64_t)shape->frames, .height = shape->bands);
    features->width -= choose_rarely(from);
    choose_strides(from, features);
    return shape->frames <= MOST_FRAMES && attach_buffers(device, features, 0);
}

static void try_stream(choices *from, insitu_device *device, const insitu_mel_params *params,
                       insitu_mel_shape shape)
{
    insitu_mel_stream *stream;
    if (insitu_mel_stream_create(device, params, &stream) != INSITU_OK)
        return;
    for (uint32_t left = choose_below(from, 5); left > 0; left--) {
        insitu_view views[2] = {0};
        const bool finish = left == 1 || choose_rarely(from);
        if (choose_clip(from, device, &views[0]) &&
            insitu_mel_stream_frames(stream, (uint64_t)views[0].width, finish, &shape.frames) ==
                INSITU_OK &&
            choose_features(from, device, &shape, &views[1]))
            insitu_run_mel_push(device,
                                INSITU_MEL_PUSH(.finish = finish, .stream = stream,
                                                .chunk = &views[0], .frames = &views[1]),
                                1, INSITU_OWN_STREAM);
        destroy_buffers(views, 2);
    }
    insitu_mel_stream_destroy(stream);
}

static void try_mel(choices *from, call *made)
{
    static float filters[INSITU_MEL_MAX_BANDS * INSITU_MEL_BINS];
    insitu_mel_params params = *INSITU_MEL(.style = option(from, INSITU_MEL_WHISPER_CPP));
    params.bands = (uint32_t)choose_number(from, 0, params.style ? 16 : INSITU_MEL_MAX_BANDS);
    params.raw = choose_below(from, 2);
    if (choose_below(from, 4) == 3) {
        memset(filters, 0, sizeof filters);
        for (uint32_t left = choose_below(from, 32); left > 0; left--) {
            const uint32_t at = choose_below(from, params.bands % 256 * INSITU_MEL_BINS + 1);
            filters[at] = (float)choose_real(from);
        }
        params.filters = filters;
        params.filter_width = (uint64_t)choose_number(from, INSITU_MEL_BINS, INSITU_MEL_BINS);
    }
    insitu_view *clip = &made->views[0], *features = &made->views[1];
    insitu_mel_shape shape = {sizeof shape};
    const bool has_clip = choose_clip(from, made->device, clip);
    if (insitu_mel_measure((uint64_t)clip->width, &params, &shape) != INSITU_OK)
        return;
    if (has_clip && choose_features(from, made->device, &shape, features) &&
        insitu_run_mel(made->device, clip, 1, &params, features, 1, INSITU_OWN_STREAM) == INSITU_OK)
        insitu_run_mel_normalize(made->device, features, 1, features, 1, INSITU_OWN_STREAM);
    try_stream(from, made->device, &params, shape);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    choices from = {data, size};
    const uint32_t operation = choose_below(&from, 4);
    call made = {open_cpu(choose_below(&from, 4) == 3), .is_j2k = operation >= 2};
    (operation == 0 ? try_mel : try_encoder)(&from, &made);
    destroy_buffers(made.views, MOST_VIEWS);
    return 0;
}
