#include "cli/batch.h"
#include "cli/filter.h"
#include "cli/images.h"
#include "cli/j2k.h"
#include "cli/jpeg.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

typedef struct named_format {
    const char *ending;
    filter_format format;
} named_format;

static const named_format formats[] = {
    {".png", {NULL, &io_png_raster}},
    {".jpg", {&jpeg_command}},
    {".jpeg", {&jpeg_command}},
    {".jph", {&j2k_command}},
    {".jp2", {&j2k_command}},
    {".j2c", {&j2k_command}},
    {".j2k", {&j2k_command}},
    {".jhc", {&j2k_command}},
    {".jpc", {&j2k_command}},
    {".tif", {NULL, &io_tiff_raster}},
    {".tiff", {NULL, &io_tiff_raster}},
    {".pnm", {NULL, &io_pnm_raster}},
    {".ppm", {NULL, &io_pnm_raster}},
    {".pgm", {NULL, &io_pnm_raster}},
    {NULL},
};

static const named_format *chosen;

static const named_format *find(const char *name)
{
    const named_format *each = formats;
    while (each->ending && strcasecmp(each->ending + 1, name) != 0)
        each++;
    return each->ending ? each : NULL;
}

bool filter_parse_format(const char *name)
{
    return (chosen = find(name)) != NULL;
}

/* The ending of a file's name, without its dot; NULL for a folder or a name with none. */
static const char *ending_of(const char *output)
{
    struct stat status;
    const char *dot = strrchr(output, '.');
    if (!dot || strchr(dot, '/') || (stat(output, &status) == 0 && S_ISDIR(status.st_mode)))
        return NULL;
    return dot + 1;
}

bool filter_choose_format(const char *output, const char **ending, filter_format *format,
                          io_message *error)
{
    const option *for_jpeg = options_first_given(jpeg_encoder_options);
    const option *for_j2k = options_first_given(j2k_options);
    const char *named = output ? ending_of(output) : NULL;
    if (!chosen && named && !filter_parse_format(named))
        return io_fail(error,
                       "cannot tell a format from the ending .%s; use .png, .jpg, .jph, .jp2, "
                       ".j2c, .tif or .pnm, or add --format",
                       named);
    const bool explicit = chosen != NULL;
    if (!chosen)
        chosen = find(for_jpeg ? "jpg" : for_j2k ? "jph" : "png");
    *format = explicit || output || chosen->format.encoder ? chosen->format : (filter_format){0};
    *ending = chosen->ending;
    if (for_jpeg && format->encoder != &jpeg_command)
        return io_fail(error, "--%s is for JPEG, and the output is %s", for_jpeg->name, *ending);
    if (for_j2k && format->encoder != &j2k_command)
        return io_fail(error, "--%s is for JPEG 2000, and the output is %s", for_j2k->name,
                       *ending);
    return format->encoder != &j2k_command || j2k_prepare(explicit ? *ending : NULL, ending, error);
}

io_raster filter_raster(const insitu_view *shape, const payload *loaded)
{
    return (io_raster){(uint32_t)shape->width,
                       (uint32_t)shape->height,
                       (uint32_t)shape->channels,
                       shape->type,
                       NULL,
                       loaded->icc,
                       loaded->exif};
}

static void drop(io_blob *blob, payload *loaded, const char *warning)
{
    if (blob->size > 0 && warning)
        io_message_add(&loaded->warning, warning);
    free(blob->data);
    *blob = (io_blob){0};
}

bool filter_fit_output(const filter_format *format, const insitu_view *shape, payload *loaded,
                       io_message *error)
{
    const bool jpeg = format->encoder == &jpeg_command;
    const bool bare = format->raster == &io_pnm_raster ||
                      (format->encoder == &j2k_command && !j2k_params().container);
    if ((shape->channels < 3) != (loaded->view.channels < 3) || shape->channels > 4)
        drop(&loaded->icc, loaded,
             "its ICC profile does not fit the output's colours, and is left out");
    if (bare || (jpeg && loaded->icc.size > JPEG_MAX_ICC_SIZE))
        drop(&loaded->icc, loaded, "the output has no room for its ICC profile");
    if (bare || (jpeg && loaded->exif.size > JPEG_MAX_EXIF_SIZE))
        drop(&loaded->exif, loaded, NULL);

    const io_raster raster = filter_raster(shape, loaded);
    if (shape->count > 1)
        return io_fail(error, "the output stacks %" PRId64 " images, and a file holds one",
                       shape->count);
    if (shape->width < 1 || shape->height < 1 || shape->channels < 1)
        return io_fail(error, "the output is empty");
    uint64_t bytes;
    if (__builtin_mul_overflow(io_raster_row_size(&raster), raster.height, &bytes) ||
        !image_within_limit((uint64_t)raster.width * raster.height))
        return io_fail(error, "the output would be %" PRIu32 "x%" PRIu32 ", past --max-pixels",
                       raster.width, raster.height);
    loaded->output_estimate = jpeg ? jpeg_estimate_output(shape, loaded)
                              : format->encoder
                                  ? bytes + bytes / 4 + loaded->icc.size + loaded->exif.size + 4096
                                  : bytes + BATCH_ALIGNMENT;
    return !format->raster || format->raster->holds(&raster, error);
}
