/* A TIFF is decoded in chunks: tiles, strips, or the single rows of a strip too large to hold. A
 * band is the chunks, of every plane, that lie side by side. */
#include "io/format.h"
#include "io/tiff_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LARGE_STRIP_SIZE (8 << 20)
#define MAX_STREAMED_PLANES 16
#define ADVICE "; convert it to grey or RGB of 8 or 16 bits"

typedef enum chunk_kind {
    CHUNK_TILE,
    CHUNK_STRIP,
    CHUNK_ROW,
} chunk_kind;

typedef struct tiff_state {
    /* A decoder keeps its place in one strip only, so rows need one file for each plane. */
    tiff_file files[MAX_STREAMED_PLANES];
    uint16_t bits; /* of a stored sample */
    uint16_t compression;
    uint32_t planes;
    uint32_t plane_channels;
    void *palette; /* RGB entries of the image's type, or NULL */

    chunk_kind kind;
    uint32_t chunk_width;
    uint32_t chunk_height;
    size_t chunk_row_size;
    uint8_t *chunk;
    uint8_t *band; /* for a band of which the caller wants a part */
} tiff_state;

static uint32_t smaller(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

static bool matches(const uint8_t head[16])
{
    return memcmp(head, "II*\0", 4) == 0 || memcmp(head, "MM\0*", 4) == 0 ||
           memcmp(head, "II+\0", 4) == 0 || memcmp(head, "MM\0+", 4) == 0;
}

static uint16_t short_field(TIFF *tiff, uint32_t tag)
{
    uint16_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

static bool describe_samples(TIFF *tiff, uint32_t bits, io_image_info *info, io_message *error)
{
    uint16_t format = short_field(tiff, TIFFTAG_SAMPLEFORMAT);
    bool integer_fits = (bits >= 1 && bits <= 16) || bits == 32;
    info->depth = bits;
    if ((format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID) && integer_fits)
        io_image_set_unsigned(info, bits);
    else if (format == SAMPLEFORMAT_INT && integer_fits)
        info->type = bits <= 8 ? INSITU_I8 : bits <= 16 ? INSITU_I16 : INSITU_I32;
    else if (format == SAMPLEFORMAT_IEEEFP && (bits == 16 || bits == 32))
        info->type = bits == 16 ? INSITU_F16 : INSITU_F32;
    else
        return io_fail(error, "a TIFF of %" PRIu32 "-bit %s samples is not supported" ADVICE, bits,
                       format == SAMPLEFORMAT_IEEEFP ? "floating-point"
                       : format > SAMPLEFORMAT_VOID  ? "complex"
                                                     : "integer");
    return true;
}

/* A colour map has 16 bits, but most hold 8: repeated, shifted, or (wrongly) as they are. */
static bool describe_palette(tiff_state *state, io_image_info *info, io_message *error)
{
    uint16_t *maps[3];
    if (info->channels != 1 || (info->type != INSITU_U8 && info->type != INSITU_U16))
        return io_fail(error,
                       "a palette TIFF with alpha or signed indices is not supported" ADVICE);
    if (!TIFFGetField(state->files[0].tiff, TIFFTAG_COLORMAP, &maps[0], &maps[1], &maps[2]))
        return io_fail(error, "damaged TIFF: its palette is missing");
    size_t count = (size_t)3 << state->bits;
    bool repeated = true, shifted = true, unscaled = true;
    for (size_t i = 0; i < count; i++) {
        uint16_t value = maps[i % 3][i / 3];
        repeated &= value % 257 == 0;
        shifted &= value % 256 == 0;
        unscaled &= value < 256;
    }
    bool deep = !repeated && !shifted && !unscaled;
    state->palette = calloc((size_t)3 << info->depth, sizeof(uint16_t));
    if (!state->palette)
        return io_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        uint16_t value = maps[i % 3][i / 3];
        if (deep)
            ((uint16_t *)state->palette)[i] = value;
        else
            ((uint8_t *)state->palette)[i] = (uint8_t)(unscaled ? value : value >> 8);
    }
    info->color = IO_RGB;
    info->channels = 3;
    io_image_set_unsigned(info, deep ? 16 : 8);
    return true;
}

static bool describe_extra_channels(TIFF *tiff, io_image_info *info, io_message *error)
{
    uint32_t colors = io_color_channels(info);
    if (info->channels < colors)
        return io_fail(error, "damaged TIFF: its colours need %" PRIu32 " channels", colors);
    uint16_t count = 0, *kinds = NULL;
    TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
    if (count > 0 && info->channels == colors + count)
        info->alpha = kinds[0] == EXTRASAMPLE_ASSOCALPHA   ? IO_PREMULTIPLIED_ALPHA
                      : kinds[0] == EXTRASAMPLE_UNASSALPHA ? IO_STRAIGHT_ALPHA
                                                           : IO_NO_ALPHA;
    /* Multispectral data calls itself grey with extra samples. */
    if (info->color == IO_GREY && info->channels > 1u + (info->alpha != IO_NO_ALPHA)) {
        info->color = IO_BANDS;
        info->alpha = IO_NO_ALPHA;
    }
    return true;
}

static bool describe_color(tiff_state *state, io_image_info *info, io_message *error)
{
    TIFF *tiff = state->files[0].tiff;
    uint16_t photometric;
    if (!TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &photometric))
        return io_fail(error, "damaged TIFF: it has no photometric interpretation");
    switch (photometric) {
    case PHOTOMETRIC_PALETTE:
        return describe_palette(state, info, error);
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
        info->color = IO_GREY;
        info->inverted = photometric == PHOTOMETRIC_MINISWHITE;
        break;
    case PHOTOMETRIC_RGB:
        info->color = IO_RGB;
        break;
    case PHOTOMETRIC_SEPARATED:
        info->color = short_field(tiff, TIFFTAG_INKSET) == INKSET_MULTIINK ? IO_BANDS : IO_CMYK;
        break;
    case PHOTOMETRIC_YCBCR:
        if (state->compression != COMPRESSION_JPEG || state->planes > 1)
            return io_fail(error, "a YCbCr TIFF is supported only as interleaved JPEG" ADVICE);
        TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
        info->color = IO_RGB;
        break;
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB:
    case PHOTOMETRIC_ITULAB:
        return io_fail(error, "a TIFF in Lab colour is not supported" ADVICE);
    default:
        return io_fail(error, "a TIFF of photometric interpretation %d is not supported" ADVICE,
                       photometric);
    }
    return describe_extra_channels(tiff, info, error);
}

static bool describe(io_image *image, io_message *error)
{
    tiff_state *state = image->state;
    io_image_info *info = &image->info;
    TIFF *tiff = state->files[0].tiff;
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &info->width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &info->height);
    info->channels = short_field(tiff, TIFFTAG_SAMPLESPERPIXEL);
    info->orientation = short_field(tiff, TIFFTAG_ORIENTATION);
    state->bits = short_field(tiff, TIFFTAG_BITSPERSAMPLE);
    state->compression = short_field(tiff, TIFFTAG_COMPRESSION);
    bool planar = short_field(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    state->planes = planar ? info->channels : 1;
    state->plane_channels = planar ? 1 : info->channels;

    uint32_t slices = 1;
    TIFFGetField(tiff, TIFFTAG_IMAGEDEPTH, &slices);
    if (slices > 1)
        return io_fail(error, "a TIFF volume is not supported; save its slices as pages");
    if (!TIFFIsCODECConfigured(state->compression) || state->compression == COMPRESSION_OJPEG)
        return io_fail(error, "TIFF compression %d is not supported; save it with LZW or Deflate",
                       state->compression);
    /* With these libtiff drops the tag, and would hand back the differences as samples. */
    if ((state->compression == COMPRESSION_PACKBITS || state->compression == COMPRESSION_LERC) &&
        tiff_file_has_predictor(&state->files[0]))
        return io_fail(error, "a predictor is not supported with PackBits or LERC; save the TIFF "
                              "with LZW or Deflate");

    uint32_t icc_size;
    void *icc;
    if (TIFFGetField(tiff, TIFFTAG_ICCPROFILE, &icc_size, &icc) &&
        !io_blob_set(&info->icc, icc, icc_size))
        return io_fail_memory(error);
    return describe_samples(tiff, state->bits, info, error) && describe_color(state, info, error);
}

static bool choose_chunks(io_image *image, io_message *error)
{
    tiff_state *state = image->state;
    TIFF *tiff = state->files[0].tiff;
    tiff_file_watch();
    if (TIFFIsTiled(tiff)) {
        state->kind = CHUNK_TILE;
        TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &state->chunk_width);
        TIFFGetField(tiff, TIFFTAG_TILELENGTH, &state->chunk_height);
        state->chunk_row_size = (size_t)TIFFTileRowSize(tiff);
        /* Tiles may overhang a small image, but not so far that they evade the pixel limit. */
        uint64_t tile_size = TIFFTileSize64(tiff);
        if (tile_size > 64 << 20 && tile_size / 4 > image->info.row_size * image->info.height)
            return io_fail(error, "damaged TIFF: its tiles are far larger than the image");
    } else {
        TIFFGetFieldDefaulted(tiff, TIFFTAG_ROWSPERSTRIP, &state->chunk_height);
        bool by_row =
            TIFFStripSize64(tiff) > LARGE_STRIP_SIZE && state->planes <= MAX_STREAMED_PLANES;
        state->kind = by_row ? CHUNK_ROW : CHUNK_STRIP;
        state->chunk_width = image->info.width;
        state->chunk_height = by_row ? 1 : smaller(state->chunk_height, image->info.height);
        state->chunk_row_size = (size_t)TIFFScanlineSize(tiff);
    }
    uint64_t row_bits = (uint64_t)state->chunk_width * state->plane_channels * state->bits;
    bool sound =
        row_bits > 0 && state->chunk_height > 0 && state->chunk_row_size == (row_bits + 7) / 8;
    return tiff_file_check(&state->files[0], sound, error);
}

/* The most that a compression can shrink data by, or zero if there is no useful bound. */
static uint64_t greatest_ratio(uint16_t compression)
{
    switch (compression) {
    case COMPRESSION_NONE:
        return 1;
    case COMPRESSION_PACKBITS:
        return 64;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE:
        return IO_DEFLATE_RATIO;
    case COMPRESSION_LZW:
        return 4096;
    default:
        return 0;
    }
}

/* Finds a truncated file before any memory is spent on it. Chunks may share their bytes. */
static bool check_extents(const io_image *image, io_message *error)
{
    const tiff_state *state = image->state;
    TIFF *tiff = state->files[0].tiff;
    bool tiled = state->kind == CHUNK_TILE;
    uint32_t count = tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    uint64_t file_size = image->source->size, ratio = greatest_ratio(state->compression);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t offset = TIFFGetStrileOffset(tiff, i), size = TIFFGetStrileByteCount(tiff, i);
        if (offset == 0 || size == 0)
            return io_fail(error, "%s %" PRIu32 " has no data: the TIFF is unfinished or sparse",
                           tiled ? "tile" : "strip", i);
        if (offset > file_size || size > file_size - offset)
            return io_fail(error, IO_TRUNCATED);
    }
    uint64_t first_size = tiled ? TIFFTileSize64(tiff) : TIFFStripSize64(tiff);
    return ratio == 0 || io_image_require_bytes(image, first_size / ratio, error);
}

static bool open_tiff(io_image *image, uint64_t page_offset, io_message *error)
{
    tiff_state *state = image->state;
    if (!tiff_file_open(&state->files[0], image->source, page_offset, error) ||
        !describe(image, error) || !io_image_accept(image, error) || !choose_chunks(image, error) ||
        !check_extents(image, error))
        return false;
    for (uint32_t plane = 1; state->kind == CHUNK_ROW && plane < state->planes; plane++)
        if (!tiff_file_open(&state->files[plane], image->source, page_offset, error))
            return false;
    return true;
}

/* libtiff puts samples of 16 and 32 bits in the host's order. Others are packed, high bits first.
 */
static uint32_t stored_sample(const uint8_t *row, size_t index, uint32_t bits)
{
    if (bits == 8)
        return row[index];
    if (bits == 16)
        return ((const uint16_t *)row)[index];
    if (bits == 32)
        return ((const uint32_t *)row)[index];
    size_t end = (index + 1) * bits;
    uint32_t window = 0;
    for (size_t at = index * bits / 8; at < (end + 7) / 8; at++)
        window = window << 8 | row[at];
    return window >> (-end & 7) & ((1u << bits) - 1);
}

static bool stored_as_delivered(const tiff_state *state)
{
    return state->planes == 1 && !state->palette && state->bits % 8 == 0;
}

/* Spreads `width` stored pixels of one plane over the interleaved samples at `to`. */
static void unpack_row(const io_image *image, const uint8_t *from, uint8_t *to, size_t width)
{
    const tiff_state *state = image->state;
    const uint32_t bits = state->bits;
    const size_t size = insitu_type_size(image->info.type), count = width * state->plane_channels;
    if (stored_as_delivered(state)) {
        memcpy(to, from, count * size);
        return;
    }
    if (state->palette) {
        for (size_t x = 0; x < width; x++)
            memcpy(to + x * 3 * size,
                   (const uint8_t *)state->palette + stored_sample(from, x, bits) * 3 * size,
                   3 * size);
        return;
    }
    const bool is_signed = image->info.type == INSITU_I8 || image->info.type == INSITU_I16;
    const uint32_t sign = is_signed ? 1u << (bits - 1) : 0;
    const size_t step = state->planes;
    for (size_t i = 0; i < count; i++) {
        uint32_t value = (stored_sample(from, i, bits) ^ sign) - sign;
        if (size == 1)
            to[i * step] = (uint8_t)value;
        else if (size == 2)
            ((uint16_t *)to)[i * step] = (uint16_t)value;
        else
            ((uint32_t *)to)[i * step] = value;
    }
}

static bool decode_chunk(tiff_state *state, uint32_t x, uint32_t y, uint16_t plane, uint32_t rows,
                         uint8_t *to, io_message *error)
{
    tiff_file *file = &state->files[state->kind == CHUNK_ROW ? plane : 0];
    TIFF *tiff = file->tiff;
    bool decoded;
    tiff_file_watch();
    if (state->kind == CHUNK_TILE) {
        tmsize_t size = (tmsize_t)(state->chunk_height * state->chunk_row_size);
        decoded =
            TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, x, y, 0, plane), to, size) == size;
    } else if (state->kind == CHUNK_STRIP) {
        tmsize_t size = (tmsize_t)(rows * state->chunk_row_size);
        decoded = TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, plane), to, size) == size;
    } else {
        decoded = TIFFReadScanline(tiff, to, y, plane) == 1;
    }
    return tiff_file_check(file, decoded, error);
}

static bool decode_band(io_image *image, uint32_t top, uint32_t rows, uint8_t *to, size_t stride,
                        io_message *error)
{
    tiff_state *state = image->state;
    const io_image_info *info = &image->info;
    if (state->kind != CHUNK_TILE && stored_as_delivered(state) && stride == info->row_size)
        return decode_chunk(state, 0, top, 0, rows, to, error);

    if (!state->chunk)
        state->chunk = calloc(state->chunk_height, state->chunk_row_size);
    if (!state->chunk)
        return io_fail_memory(error);
    size_t sample_size = insitu_type_size(info->type);
    for (uint32_t plane = 0; plane < state->planes; plane++) {
        for (uint32_t x = 0, width; x < info->width; x += width) {
            width = smaller(state->chunk_width, info->width - x);
            if (!decode_chunk(state, x, top, (uint16_t)plane, rows, state->chunk, error))
                return false;
            uint8_t *corner = to + ((size_t)x * info->channels + plane) * sample_size;
            for (size_t y = 0; y < rows; y++)
                unpack_row(image, state->chunk + y * state->chunk_row_size, corner + y * stride,
                           width);
        }
    }
    return true;
}

static bool read_tiff(io_image *image, uint8_t *rows, size_t stride, uint32_t count,
                      io_message *error)
{
    tiff_state *state = image->state;
    const io_image_info *info = &image->info;
    for (uint32_t done = 0, taken; done < count; done += taken) {
        uint32_t y = image->next_row + done, skipped = y % state->chunk_height;
        uint32_t band_rows = smaller(state->chunk_height, info->height - (y - skipped));
        uint8_t *to = rows + done * stride;
        taken = smaller(band_rows - skipped, count - done);
        if (taken == band_rows) {
            if (!decode_band(image, y, band_rows, to, stride, error))
                return false;
            continue;
        }
        if (!state->band)
            state->band = calloc(smaller(state->chunk_height, info->height), info->row_size);
        if (!state->band)
            return io_fail_memory(error);
        if (skipped == 0 && !decode_band(image, y, band_rows, state->band, info->row_size, error))
            return false;
        for (size_t i = 0; i < taken; i++)
            memcpy(to + i * stride, state->band + (skipped + i) * info->row_size, info->row_size);
    }
    return true;
}

static void close_tiff(io_image *image)
{
    tiff_state *state = image->state;
    for (size_t i = 0; i < MAX_STREAMED_PLANES; i++)
        tiff_file_close(&state->files[i]);
    free(state->palette);
    free(state->chunk);
    free(state->band);
}

const io_format io_tiff_format = {
    .state_size = sizeof(tiff_state),
    .matches = matches,
    .list_pages = tiff_file_list_pages,
    .open = open_tiff,
    .read = read_tiff,
    .close = close_tiff,
};
