#include "j2k/image.h"

#include "runtime/error.h"

#define WRONG(...) INSITU_FAIL(INSITU_E_ARGUMENT, __VA_ARGS__)

enum {
    /* With usual blocks, such a tile stays under the 4 GiB of a tile-part or a Vulkan buffer. */
    MOST_UNTILED_HT_SAMPLES = 1 << 28,
    MOST_UNTILED_CLASSIC_SAMPLES = 1 << 27,
    LARGE_IMAGE_TILE = 2048,
    DICOM_LARGEST_SIDE = 65535,
    DICOM_THUMBNAIL_SIDE = 64,
};

static insitu_status read_side(const char *name, int64_t valid, uint32_t encoded, uint32_t *side)
{
    int64_t chosen = encoded ? encoded : valid;
    if (valid < 1)
        return WRONG("%s is %" PRId64 ", expected at least 1", name, valid);
    if (chosen < valid)
        return WRONG("its encoded %s, %" PRIu32 ", is less than the view's, %" PRId64, name,
                     encoded, valid);
    if (chosen > INSITU_J2K_MAX_SIDE)
        return INSITU_FAIL(INSITU_E_LIMIT, "%s is %" PRId64 ", past the limit of %d", name, chosen,
                           INSITU_J2K_MAX_SIDE);
    *side = (uint32_t)chosen;
    return INSITU_OK;
}

static insitu_status read_color(insitu_j2k_image *image, const insitu_layout *layout,
                                const insitu_j2k_settings *settings)
{
    if (layout->plane_count != 1 || layout->color == INSITU_COLOR_YCBCR_LIMITED)
        return INSITU_FAIL(INSITU_E_UNSUPPORTED,
                           "YCbCr must have full range, and its chroma must not lie apart");
    if (layout->channels > INSITU_J2K_MAX_COMPONENTS)
        return INSITU_FAIL(INSITU_E_LIMIT, "channels is %" PRId64 ", past the limit of %d",
                           layout->channels, INSITU_J2K_MAX_COMPONENTS);
    image->components = (uint32_t)layout->channels;
    image->color = layout->color == INSITU_COLOR_BGR ? INSITU_COLOR_RGB : layout->color;
    if (settings->cmyk && (image->components != 4 || layout->color == INSITU_COLOR_BGR))
        return WRONG("CMYK needs 4 channels, in that order");
    if (settings->cmyk)
        image->color = INSITU_COLOR_BANDS;
    image->rct = settings->color_transform ? settings->color_transform == INSITU_J2K_RCT_ON
                                           : image->color == INSITU_COLOR_RGB;
    if (image->rct && image->components < 3)
        return WRONG("the colour transform needs 3 channels, and it has %" PRIu32,
                     image->components);
    return INSITU_OK;
}

static insitu_status read_samples(insitu_j2k_image *image, insitu_j2k_item *item,
                                  const insitu_layout *layout, const insitu_j2k_settings *settings)
{
    if (layout->type > INSITU_I16)
        return INSITU_FAIL(INSITU_E_UNSUPPORTED,
                           "its samples are %s; convert them to u8, i8, u16 or i16",
                           layout->type >= INSITU_F16 ? "floating point" : "32-bit integers");
    bool stored_signed = layout->type == INSITU_I8 || layout->type == INSITU_I16;
    image->depth = settings->depth ? settings->depth : layout->depth;
    image->is_signed = settings->sign ? settings->sign == INSITU_J2K_SIGNED : stored_signed;

    int32_t lowest = image->is_signed ? -(1 << (image->depth - 1)) : 0;
    int32_t highest = lowest + (1 << image->depth) - 1;
    if (settings->padding_value < lowest || settings->padding_value > highest)
        return WRONG("padding_value is %" PRId32 ", expected %" PRId32 "..%" PRId32,
                     settings->padding_value, lowest, highest);
    int32_t values = 1 << 8 * insitu_sample_size(layout->type);
    int32_t stored_lowest = stored_signed ? -values / 2 : 0;
    bool can_exceed = stored_lowest < lowest || stored_lowest + values - 1 > highest;
    uint32_t excess = settings->mask_high_bits ? INSITU_J2K_ITEM_MASKED : INSITU_J2K_ITEM_CHECKED;
    *item = (insitu_j2k_item){
        .source = insitu_layout_source(layout, 0),
        .valid_width = (u32)layout->width,
        .valid_height = (u32)layout->height,
        .components = image->components,
        .depth = image->depth,
        .flags = (image->is_signed ? INSITU_J2K_ITEM_SIGNED : 0) |
                 (image->rct ? INSITU_J2K_ITEM_RCT : 0) |
                 (layout->color == INSITU_COLOR_BGR ? INSITU_J2K_ITEM_BGR : 0) |
                 (can_exceed ? excess : 0) |
                 (settings->padding == INSITU_J2K_PAD_EDGE ? INSITU_J2K_ITEM_EDGE : 0) |
                 (image->end_row == image->height ? INSITU_J2K_ITEM_ENDS : 0),
        .padding_value = settings->padding_value,
    };
    return INSITU_OK;
}

static insitu_status read_rows(insitu_j2k_image *image, uint32_t rows,
                               const insitu_j2k_settings *settings)
{
    image->height = settings->image_height ? settings->image_height : rows;
    uint64_t end = (uint64_t)settings->first_row + rows;
    if (end > image->height)
        return WRONG("its %" PRIu32 " rows from row %" PRIu32 " pass image_height, %" PRIu32, rows,
                     settings->first_row, image->height);
    if (end < image->height && rows % settings->tile.height != 0)
        return WRONG("its %" PRIu32 " rows neither end the image nor fill tiles of %" PRIu32, rows,
                     settings->tile.height);
    image->first_row = settings->first_row;
    image->end_row = (uint32_t)end;
    return INSITU_OK;
}

static uint32_t tile_side(uint32_t asked, uint32_t side)
{
    return asked && asked < side ? asked : side;
}

static insitu_status choose_tiles(insitu_j2k_image *image, const insitu_j2k_settings *settings)
{
    insitu_j2k_size asked = settings->tile;
    uint32_t most = settings->classic ? MOST_UNTILED_CLASSIC_SAMPLES : MOST_UNTILED_HT_SAMPLES;
    bool large = (uint64_t)image->width * image->height > most / image->components;
    if (large && asked.width == 0 && asked.height == 0)
        asked = (insitu_j2k_size){LARGE_IMAGE_TILE, LARGE_IMAGE_TILE};
    image->tile.width = tile_side(asked.width, image->width);
    image->tile.height = tile_side(asked.height, image->height);
    uint64_t count = (uint64_t)insitu_j2k_divide_up(image->width, image->tile.width) *
                     insitu_j2k_divide_up(image->height, image->tile.height);
    if (count > INSITU_J2K_MAX_TILES)
        return INSITU_FAIL(INSITU_E_LIMIT,
                           "it has %" PRIu64 " tiles of %" PRIu32 " by %" PRIu32
                           ", and the format allows %d; use larger tiles",
                           count, image->tile.width, image->tile.height, INSITU_J2K_MAX_TILES);
    return INSITU_OK;
}

static insitu_status meet_dicom(insitu_j2k_image *image, const insitu_j2k_settings *settings)
{
    uint32_t longer = image->width > image->height ? image->width : image->height;
    if (longer > DICOM_LARGEST_SIDE)
        return WRONG("a side is %" PRIu32 ", and DICOM allows %d", longer, DICOM_LARGEST_SIDE);
    if (image->color == INSITU_COLOR_BANDS || (image->components != 1 && image->components != 3))
        return WRONG("DICOM takes grey, RGB or YCbCr, without alpha or other bands");
    if (image->components == 3 && image->is_signed)
        return WRONG("DICOM's colour samples are unsigned");
    if (image->color == INSITU_COLOR_YCBCR && image->rct)
        return WRONG("DICOM allows the colour transform on RGB alone");
    if (settings->preset != INSITU_J2K_DICOM_202)
        return INSITU_OK;
    while (insitu_j2k_shift_up(longer, image->levels) > DICOM_THUMBNAIL_SIDE)
        image->levels++;
    if (settings->levels_given && image->levels != settings->levels)
        return WRONG("levels is %" PRIu32 ", but DICOM's syntax .202 needs %" PRIu32
                     " at this size",
                     settings->levels, image->levels);
    return INSITU_OK;
}

static insitu_status describe(insitu_j2k_image *image, insitu_j2k_item *item,
                              const insitu_layout *layout, insitu_j2k_size encoded,
                              const insitu_j2k_settings *settings)
{
    *image = (insitu_j2k_image){.levels = settings->levels};
    uint32_t rows = 0;
    INSITU_TRY(read_side("width", layout->width, encoded.width, &image->width));
    INSITU_TRY(read_side("height", layout->height, encoded.height, &rows));
    INSITU_TRY(read_rows(image, rows, settings));
    INSITU_TRY(read_color(image, layout, settings));
    INSITU_TRY(read_samples(image, item, layout, settings));
    INSITU_TRY(choose_tiles(image, settings));
    /* It repays its segment only over many packets, and early HT decoders ignore the segment. */
    image->luma_apart = settings->classic && image->rct &&
                        (settings->precincts_given || image->tile.width < image->width ||
                         image->tile.height < image->height);
    return settings->preset ? meet_dicom(image, settings) : INSITU_OK;
}

insitu_status insitu_j2k_image_init(insitu_j2k_image *image, insitu_j2k_item *item,
                                    const insitu_batch *batch, uint32_t index,
                                    const insitu_j2k_options *options)
{
    insitu_status status =
        describe(image, item, &batch->items[index], insitu_j2k_options_encoded_size(options, index),
                 &options->settings);
    if (status != INSITU_OK)
        return INSITU_FAIL(status, "j2k: item %" PRIu32 ": %s", index, insitu_error_message());
    return INSITU_OK;
}
