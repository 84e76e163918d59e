#include "runtime/view.h"

#include "runtime/buffer.h"

#include <math.h>

/* Extents, strides, offsets and their products stay below this, so that sums cannot overflow. */
#define LARGEST_SPAN (INT64_C(1) << 56)
#define LARGEST_CHROMA_SHIFT 2

_Static_assert(INSITU_SAMPLE_U8 == INSITU_U8 && INSITU_SAMPLE_I8 == INSITU_I8 &&
                   INSITU_SAMPLE_U16 == INSITU_U16 && INSITU_SAMPLE_I16 == INSITU_I16 &&
                   INSITU_SAMPLE_U32 == INSITU_U32 && INSITU_SAMPLE_I32 == INSITU_I32 &&
                   INSITU_SAMPLE_F16 == INSITU_F16 && INSITU_SAMPLE_BF16 == INSITU_BF16 &&
                   INSITU_SAMPLE_F32 == INSITU_F32,
               "kernels and callers number the types alike");

uint32_t insitu_type_size(insitu_type type)
{
    return (uint32_t)type <= INSITU_F32 ? insitu_sample_size(type) : 0;
}

/* count * |stride|, or LARGEST_SPAN if that is less. */
static int64_t span(int64_t count, int64_t stride)
{
    int64_t product;
    if (__builtin_mul_overflow(count, stride, &product) || product >= LARGEST_SPAN ||
        product <= -LARGEST_SPAN)
        return LARGEST_SPAN;
    return product < 0 ? -product : product;
}

static int64_t stride_or(int64_t given, int64_t fallback)
{
    if (given == INSITU_STRIDE_REPEAT)
        return 0;
    return given ? given : fallback;
}

static int64_t shrink(int64_t size, uint32_t shift)
{
    return (size + (INT64_C(1) << shift) - 1) >> shift;
}

static insitu_status check_extent(const char *field, int64_t extent)
{
    if (extent < 0)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "%s is %" PRId64 ", which is negative", field,
                           extent);
    if (extent >= LARGEST_SPAN)
        return INSITU_FAIL(INSITU_E_LIMIT, "%s is %" PRId64 ", past the limit of 2^56", field,
                           extent);
    return INSITU_OK;
}

static insitu_status read_color(insitu_layout *layout, const insitu_view *view)
{
    static const struct {
        const char *name;
        int64_t fewest;
        int64_t most;
    } colors[] = {
        [INSITU_COLOR_AUTO] = {"auto", 1, INT64_MAX},
        [INSITU_COLOR_GREY] = {"grey", 1, 2},
        [INSITU_COLOR_RGB] = {"RGB", 3, 4},
        [INSITU_COLOR_BGR] = {"BGR", 3, 4},
        [INSITU_COLOR_YCBCR] = {"YCbCr", 3, 3},
        [INSITU_COLOR_YCBCR_LIMITED] = {"YCbCr", 3, 3},
        [INSITU_COLOR_BANDS] = {"bands", 1, INT64_MAX},
    };
    if (view->color > INSITU_COLOR_BANDS)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "color is %" PRIu32 ", expected an insitu_color",
                           view->color);
    int64_t channels = view->channels ? view->channels : colors[view->color].fewest;
    if (channels < colors[view->color].fewest || channels > colors[view->color].most)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "channels is %" PRId64 ", but color %s takes %" PRId64 "..%" PRId64,
                           channels, colors[view->color].name, colors[view->color].fewest,
                           colors[view->color].most);
    layout->channels = channels;
    layout->color = view->color;
    if (view->color == INSITU_COLOR_AUTO)
        layout->color = channels <= 2   ? INSITU_COLOR_GREY
                        : channels <= 4 ? INSITU_COLOR_RGB
                                        : INSITU_COLOR_BANDS;
    return INSITU_OK;
}

static insitu_status read_range(insitu_layout *layout, const insitu_view *view)
{
    uint32_t bits = 8 * insitu_type_size((insitu_type)view->type);
    if (bits == 0)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "type is %" PRIu32 ", expected an insitu_type",
                           view->type);
    bool is_float = view->type >= INSITU_F16;
    layout->type = view->type;
    layout->depth = view->depth ? view->depth : bits;
    if (layout->depth > bits || (is_float && layout->depth != bits))
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "depth is %" PRIu32 ", but the type has %" PRIu32 " bits", view->depth,
                           bits);
    if (view->range_min != 0 || view->range_max != 0) {
        if (!isfinite(view->range_max - view->range_min) || view->range_min >= view->range_max)
            return INSITU_FAIL(INSITU_E_ARGUMENT,
                               "range is %g..%g, expected finite with range_min below range_max",
                               view->range_min, view->range_max);
        layout->range_min = view->range_min;
        layout->range_max = view->range_max;
    } else if (is_float) {
        layout->range_max = 1;
    } else {
        bool is_signed =
            view->type == INSITU_I8 || view->type == INSITU_I16 || view->type == INSITU_I32;
        int64_t values = INT64_C(1) << layout->depth;
        int64_t lowest = is_signed ? -values / 2 : 0;
        layout->range_min = (float)lowest;
        layout->range_max = (float)(lowest + values - 1);
    }
    return INSITU_OK;
}

static insitu_status read_chroma(insitu_stack *stack, const insitu_view *view)
{
    insitu_layout *layout = &stack->layout;
    if (layout->color != INSITU_COLOR_YCBCR && layout->color != INSITU_COLOR_YCBCR_LIMITED)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "the chroma lies apart, so color must be YCbCr");
    if (view->chroma_x_shift > LARGEST_CHROMA_SHIFT || view->chroma_y_shift > LARGEST_CHROMA_SHIFT)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "the chroma shifts are %" PRIu32 " and %" PRIu32 ", expected 0..%d",
                           view->chroma_x_shift, view->chroma_y_shift, LARGEST_CHROMA_SHIFT);
    if (stack->count > 1 && view->item_stride == 0)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "the chroma lies apart, so item_stride is required");
    layout->plane_count = 3;
    layout->chroma_x_shift = view->chroma_x_shift;
    layout->chroma_y_shift = view->chroma_y_shift;
    int64_t x_stride = stride_or(view->chroma_x_stride, insitu_sample_size(view->type));
    int64_t y_stride =
        stride_or(view->chroma_y_stride, span(shrink(view->width, view->chroma_x_shift), x_stride));
    layout->plane[0].channel_stride = 0;
    layout->plane[1] = (insitu_plane){0, (int64_t)view->cb_offset, x_stride, y_stride, 0};
    layout->plane[2] = (insitu_plane){0, (int64_t)view->cr_offset, x_stride, y_stride, 0};
    stack->buffer[1] = view->cb_buffer;
    stack->buffer[2] = view->cr_buffer ? view->cr_buffer : view->cb_buffer;
    return INSITU_OK;
}

static insitu_status read_strides(insitu_stack *stack, const insitu_view *view)
{
    insitu_layout *layout = &stack->layout;
    bool apart = view->cb_buffer || view->cr_buffer || view->chroma_x_shift || view->chroma_y_shift;
    int64_t sample = insitu_sample_size(view->type);
    int64_t pixel = span(layout->channels, sample);
    int64_t channel_stride = stride_or(view->channel_stride, sample);
    /* Channels that are not side by side are planes, or one plane repeated. */
    bool interleaved = !apart && span(1, channel_stride) == sample;
    int64_t x_stride = stride_or(view->x_stride, interleaved ? pixel : sample);
    int64_t y_stride = stride_or(view->y_stride, span(view->width, x_stride));
    int64_t by_rows = span(view->height ? view->height : 1, y_stride);
    int64_t by_channels = span(layout->channels, channel_stride);
    stack->item_stride =
        stride_or(view->item_stride, by_rows > by_channels ? by_rows : by_channels);
    layout->plane_count = 1;
    layout->plane[0] = (insitu_plane){0, (int64_t)view->offset, x_stride, y_stride, channel_stride};
    stack->buffer[0] = view->buffer;
    return apart ? read_chroma(stack, view) : INSITU_OK;
}

static insitu_status measure_plane(insitu_stack *stack, uint32_t index)
{
    const insitu_layout *layout = &stack->layout;
    const insitu_plane *plane = &layout->plane[index];
    /* A height of zero counts as one row, which is what audio has. */
    const int64_t extents[] = {
        shrink(layout->width, index ? layout->chroma_x_shift : 0),
        shrink(layout->height ? layout->height : 1, index ? layout->chroma_y_shift : 0),
        layout->channels, stack->count};
    const int64_t strides[] = {plane->x_stride, plane->y_stride, plane->channel_stride,
                               stack->item_stride};
    bool too_large = plane->offset < 0 || plane->offset >= LARGEST_SPAN;
    int64_t low = too_large ? 0 : plane->offset;
    int64_t high = low + insitu_sample_size(layout->type);
    for (int axis = 0; axis < 4; axis++) {
        int64_t reach = span(extents[axis] ? extents[axis] - 1 : 0, strides[axis]);
        too_large |= reach == LARGEST_SPAN;
        if (strides[axis] < 0)
            low -= reach;
        else
            high += reach;
    }
    if (too_large)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "its offset and strides reach past 2^56 bytes, outside any buffer");
    bool empty = layout->width == 0;
    stack->low[index] = empty ? 0 : low;
    stack->high[index] = empty ? 0 : high;
    return INSITU_OK;
}

insitu_status insitu_stack_read(insitu_stack *stack, const insitu_view *view)
{
    insitu_view ours;
    INSITU_TRY(INSITU_READ_STRUCT(insitu_view, &ours, view));
    INSITU_TRY(check_extent("width", ours.width));
    INSITU_TRY(check_extent("height", ours.height));
    INSITU_TRY(check_extent("channels", ours.channels));
    INSITU_TRY(check_extent("count", ours.count));
    *stack = (insitu_stack){.layout = {.width = ours.width, .height = ours.height},
                            .count = ours.count ? ours.count : 1};
    INSITU_TRY(read_color(&stack->layout, &ours));
    INSITU_TRY(read_range(&stack->layout, &ours));
    INSITU_TRY(read_strides(stack, &ours));
    for (uint32_t i = 0; i < stack->layout.plane_count; i++)
        INSITU_TRY(measure_plane(stack, i));
    return INSITU_OK;
}

insitu_status insitu_stack_check_buffers(const insitu_stack *stack)
{
    static const char *const fields[] = {"buffer", "cb_buffer", "cr_buffer"};
    for (uint32_t i = 0; i < stack->layout.plane_count && i < 3; i++) {
        if (!stack->buffer[i])
            return INSITU_FAIL(INSITU_E_ARGUMENT, "%s is NULL", fields[i]);
        if (stack->low[i] < 0 || (uint64_t)stack->high[i] > stack->buffer[i]->size)
            return INSITU_FAIL(INSITU_E_ARGUMENT,
                               "its samples span bytes %" PRId64 "..%" PRId64
                               ", outside its %s of %" PRIu64 " bytes",
                               stack->low[i], stack->high[i], fields[i], stack->buffer[i]->size);
    }
    return INSITU_OK;
}

static insitu_status set_video_planes(insitu_view *view, bool interleaved)
{
    INSITU_REQUIRE(view);
    if (view->struct_size < offsetof(insitu_view, chroma_y_shift) + sizeof view->chroma_y_shift)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "struct_size is %" PRIu32 "; set it to sizeof(insitu_view)",
                           view->struct_size);
    if (view->color != INSITU_COLOR_YCBCR && view->color != INSITU_COLOR_YCBCR_LIMITED)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "a video frame's color must be INSITU_COLOR_YCBCR or "
                                              "INSITU_COLOR_YCBCR_LIMITED");
    int64_t pitch = view->y_stride ? view->y_stride : view->width;
    if (view->type != INSITU_U8 || view->width <= 0 || view->height <= 0 || pitch < view->width ||
        span(view->height, pitch) == LARGEST_SPAN)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "a video frame needs type u8, a positive width and "
                                              "height, and a y_stride of at least its width");
    /* An odd width's last chroma pair makes an NV12 row one byte longer than the luma's. */
    int64_t pairs = 2 * shrink(view->width, 1);
    view->chroma_x_stride = interleaved ? 2 : 1;
    view->chroma_y_stride = interleaved ? (pitch > pairs ? pitch : pairs) : shrink(pitch, 1);
    view->chroma_x_shift = view->chroma_y_shift = 1;
    view->cb_buffer = view->cr_buffer = view->buffer;
    view->cb_offset = view->offset + (uint64_t)(view->height * pitch);
    view->cr_offset =
        view->cb_offset +
        (interleaved ? 1 : (uint64_t)(shrink(view->height, 1) * view->chroma_y_stride));
    return INSITU_OK;
}

insitu_status insitu_view_set_nv12(insitu_view *view)
{
    return set_video_planes(view, true);
}

insitu_status insitu_view_set_i420(insitu_view *view)
{
    return set_video_planes(view, false);
}
