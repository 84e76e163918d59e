#include "io/openjpeg/decoder.h"

#include <openjpeg.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A smaller image does not repay starting threads. */
#define THREADED_PIXELS (1 << 18)

typedef struct decoding {
    const uint8_t *bytes;
    size_t size;
    size_t position;
    const insitu_j2k_info *expected;
    opj_codec_t *codec;
    opj_stream_t *stream;
    opj_image_t *image;
    uint8_t *tile;
    char complaint[200]; /* OpenJPEG's first */
} decoding;

static OPJ_SIZE_T read_bytes(void *to, OPJ_SIZE_T size, void *user)
{
    decoding *d = user;
    if (d->position == d->size)
        return (OPJ_SIZE_T)-1;
    size = size < d->size - d->position ? size : d->size - d->position;
    memcpy(to, d->bytes + d->position, size);
    d->position += size;
    return size;
}

static OPJ_BOOL seek(OPJ_OFF_T position, void *user)
{
    decoding *d = user;
    if (position < 0 || (uint64_t)position > d->size)
        return OPJ_FALSE;
    d->position = (size_t)position;
    return OPJ_TRUE;
}

static OPJ_OFF_T skip(OPJ_OFF_T count, void *user)
{
    const decoding *d = user;
    return seek((OPJ_OFF_T)d->position + count, user) ? count : -1;
}

static void complain(const char *message, void *user)
{
    decoding *d = user;
    if (d->complaint[0] == '\0')
        snprintf(d->complaint, sizeof d->complaint, "%.*s", (int)strcspn(message, "\n"), message);
}

static bool refuse(decoding *d, const char *message)
{
    complain(message, d);
    return false;
}

static bool read_header(decoding *d, int threads)
{
    bool bare = d->size > 0 && d->bytes[0] == 0xFF;
    d->codec = opj_create_decompress(bare ? OPJ_CODEC_J2K : OPJ_CODEC_JP2);
    d->stream = opj_stream_create(1 << 16, OPJ_TRUE);
    if (!d->codec || !d->stream)
        return refuse(d, "out of memory");
    opj_stream_set_user_data(d->stream, d, NULL);
    opj_stream_set_user_data_length(d->stream, d->size);
    opj_stream_set_read_function(d->stream, read_bytes);
    opj_stream_set_seek_function(d->stream, seek);
    opj_stream_set_skip_function(d->stream, skip);
    opj_set_error_handler(d->codec, complain, d);

    opj_dparameters_t parameters;
    opj_set_default_decoder_parameters(&parameters);
    if (!opj_setup_decoder(d->codec, &parameters))
        return false;
    if (threads > 1 && (uint64_t)d->expected->width * d->expected->row_count >= THREADED_PIXELS)
        opj_codec_set_threads(d->codec, threads);
    return opj_read_header(d->stream, d->codec, &d->image);
}

static bool check_header(decoding *d)
{
    const opj_image_t *image = d->image;
    const insitu_j2k_info *expected = d->expected;
    bool same = image->x0 == 0 && image->y0 == 0 && image->x1 == expected->width &&
                image->y1 == expected->height && image->numcomps == expected->components;
    for (uint32_t i = 0; same && i < image->numcomps; i++)
        same = image->comps[i].prec == expected->depth && image->comps[i].dx == 1 &&
               image->comps[i].dy == 1 &&
               image->comps[i].sgnd == (expected->sign == INSITU_J2K_SIGNED);
    return same || refuse(d, "the file's size, components, depth or sign is not the image's");
}

/* A decoded tile has planes of 8-bit or 16-bit samples. Returns the end of the row. */
static const uint8_t *widen_row(const insitu_j2k_info *info, const uint8_t *from, int32_t *to,
                                uint32_t count)
{
    bool wide = info->depth > 8;
    int32_t sign_bit = info->sign != INSITU_J2K_SIGNED ? 0 : wide ? 0x8000 : 0x80;
    for (uint32_t x = 0; x < count; x++, from += 1 + wide) {
        uint16_t bits = *from;
        if (wide)
            memcpy(&bits, from, sizeof bits);
        to[x] = (bits ^ sign_bit) - sign_bit;
    }
    return from;
}

static bool read_tiles(decoding *d, int32_t *samples)
{
    const insitu_j2k_info *info = d->expected;
    for (uint64_t left = (uint64_t)info->width * info->row_count; left > 0;) {
        OPJ_UINT32 index, size, components;
        OPJ_INT32 x0, y0, x1, y1;
        OPJ_BOOL found;
        if (!opj_read_tile_header(d->codec, d->stream, &index, &size, &x0, &y0, &x1, &y1,
                                  &components, &found))
            return false;
        if (!found)
            return refuse(d, "a tile is missing");
        uint32_t width = (uint32_t)(x1 - x0);
        uint32_t height = (uint32_t)(y1 - y0);
        if ((uint32_t)y0 < info->first_row || (uint32_t)y1 > info->first_row + info->row_count ||
            (uint64_t)width * height > left)
            return refuse(d, "a tile is out of place");
        free(d->tile);
        d->tile = malloc(size);
        if (!d->tile)
            return refuse(d, "out of memory");
        if (!opj_decode_tile_data(d->codec, index, d->tile, size, d->stream))
            return false;

        const uint8_t *from = d->tile;
        for (size_t component = 0; component < info->components; component++) {
            size_t row = component * info->row_count + (uint32_t)y0 - info->first_row;
            for (size_t y = row; y < row + height; y++)
                from = widen_row(info, from, samples + y * info->width + x0, width);
        }
        left -= (uint64_t)width * height;
    }
    return true;
}

insitu_status io_openjpeg_decode(void *user, const void *bytes, size_t size,
                                 const insitu_j2k_info *expected, int32_t *samples)
{
    decoding d = {.bytes = bytes, .size = size, .expected = expected};
    bool decoded = read_header(&d, user ? *(const int *)user : 1) && check_header(&d) &&
                   read_tiles(&d, samples);
    free(d.tile);
    opj_image_destroy(d.image);
    opj_stream_destroy(d.stream);
    opj_destroy_codec(d.codec);
    if (decoded)
        return INSITU_OK;
    return insitu_fail(INSITU_E_DATA, "OpenJPEG: %s", d.complaint[0] ? d.complaint : "failed");
}
