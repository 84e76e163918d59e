#include "cli/images.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE_SIZE ((size_t)2 << 20)

#define USUAL_MAX_PIXELS ((uint64_t)1 << 30)
#define STREAMED_MAX_PIXELS ((uint64_t)1 << 40)

static uint64_t max_pixels; /* zero: the default */

static const option options[] = {
    {"max-pixels", 0, "N", "refuse larger images (default 1073741824)", .number = &max_pixels,
     .least = 1, .most = (uint64_t)1 << 48},
    {0},
};

static const char *const endings[] = {".png", ".jpg", ".jpeg", ".tif", ".tiff",
                                      ".pnm", ".pbm", ".pgm",  ".ppm", NULL};

bool image_within_limit(uint64_t pixels)
{
    return pixels <= (max_pixels ? max_pixels : USUAL_MAX_PIXELS);
}

bool image_open(const io_source *source, const part *which, io_image **image, io_message *error)
{
    uint64_t usual = which->streamed ? STREAMED_MAX_PIXELS : USUAL_MAX_PIXELS;
    return io_image_open(source, which->offset, max_pixels ? max_pixels : usual, image, error);
}

/* A page that cannot be opened keeps its place, and fails when it is loaded. */
static void measure(const io_source *source, part *page)
{
    io_image *image;
    io_message error;
    if (!image_open(source, page, &image, &error))
        return;
    const io_image_info *info = io_image_describe(image);
    page->samples = (uint64_t)info->width * info->height * info->channels;
    page->memory = info->row_size * info->height + info->icc.size + info->exif.size;
    io_image_close(image);
}

static bool survey(const io_source *source, part **parts, size_t *count, io_message *error)
{
    io_pages pages;
    if (!io_image_list_pages(source, &pages, error))
        return false;
    *parts = calloc(pages.count, sizeof **parts);
    *count = *parts ? pages.count : 0;
    for (size_t i = 0; i < *count; i++) {
        (*parts)[i].offset = pages.offsets[i];
        measure(source, &(*parts)[i]);
    }
    free(pages.offsets);
    return *parts || io_fail_memory(error);
}

const medium image_medium = {
    .plural = "images",
    .options = options,
    .endings = endings,
    .recognize = io_image_recognize,
    .survey = survey,
};

bool image_allocate(payload *loaded, size_t size, io_message *error)
{
    /* Faulting in small pages takes longer than reading an uncompressed file. */
    bool huge = size >= 2 * HUGE_PAGE_SIZE;
    void *data;
    if (posix_memalign(&data, huge ? HUGE_PAGE_SIZE : 64, size) != 0)
        return io_fail(error, "out of memory for %zu bytes of samples", size);
    if (huge)
        madvise(data, size, MADV_HUGEPAGE);
    loaded->samples = (io_blob){data, size};
    return true;
}

insitu_view image_stored_view(const io_image_info *info)
{
    bool is_float = info->type == INSITU_F16 || info->type == INSITU_F32;
    int64_t sample_size = insitu_type_size(info->type);
    return *INSITU_VIEW(.type = info->type, .width = info->width, .height = info->height,
                        .channels = info->channels, .depth = is_float ? 0 : info->depth,
                        .x_stride = sample_size * info->channels,
                        .y_stride = (int64_t)info->row_size, .channel_stride = sample_size);
}

bool image_read_stored(io_image *image, payload *loaded, io_message *error)
{
    const io_image_info *info = io_image_describe(image);
    loaded->view = image_stored_view(info);
    return image_allocate(loaded, info->row_size * info->height, error) &&
           io_image_read(image, loaded->samples.data, info->row_size, info->height, error);
}

bool image_profile_fits(const io_image_info *info, payload *loaded)
{
    enum {
        HEADER_SIZE = 128,
        COLOR_SPACE_OFFSET = 16
    };
    const char *space = info->color == IO_GREY ? "GRAY" : info->color == IO_CMYK ? "CMYK" : "RGB ";
    bool fits = info->color != IO_BANDS && info->icc.size >= HEADER_SIZE &&
                memcmp(info->icc.data + COLOR_SPACE_OFFSET, space, 4) == 0;
    if (!fits)
        io_message_add(&loaded->warning,
                       "its ICC profile does not fit its colours, and is left out");
    return fits;
}

void image_fix_polarity(const io_image_info *info, void *rows, uint32_t row_count)
{
    if (!info->inverted)
        return;
    uint32_t top = info->type == INSITU_I8 || info->type == INSITU_I16 ? UINT32_MAX : info->maxval;
    size_t count = (size_t)info->width * row_count * info->channels;
    uint8_t *narrow = rows;
    uint16_t *wide = rows;
    for (size_t channel = 0; channel < io_color_channels(info); channel++) {
        for (size_t i = channel; i < count; i += info->channels) {
            if (info->type <= INSITU_I8)
                narrow[i] = (uint8_t)(top - narrow[i]);
            else
                wide[i] = (uint16_t)(top - wide[i]);
        }
    }
}

static void reverse(uint64_t *offset, int64_t *stride, int64_t length)
{
    *offset += (uint64_t)(*stride * (length - 1));
    *stride = -*stride;
}

void image_turn_upright(insitu_view *view, uint32_t orientation)
{
    if (orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8)
        reverse(&view->offset, &view->x_stride, view->width);
    if (orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7)
        reverse(&view->offset, &view->y_stride, view->height);
    if (orientation >= 5) {
        insitu_view stored = *view;
        view->width = stored.height;
        view->height = stored.width;
        view->x_stride = stored.y_stride;
        view->y_stride = stored.x_stride;
    }
}
