/* Uncompressed strips in the host's byte order. The directory comes first, so that the file can go
 * down a pipe, which libtiff's writer cannot do. Past 4 GiB it is a BigTIFF. */
#include "io/exif.h"
#include "io/raster.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <tiff.h>

#define STRIP_BYTES ((size_t)1 << 20)
#define MOST_FIELDS 16

/* A field's values are `first`, `first + step` and so on, except that the last may differ. */
typedef struct field {
    uint16_t tag;
    uint16_t type;
    uint64_t count;
    uint64_t first;
    uint64_t step;
    uint64_t last;
} field;

typedef struct directory {
    size_t word; /* bytes in an offset */
    field fields[MOST_FIELDS];
    size_t count;
} directory;

static bool holds(const io_raster *raster, io_message *error)
{
    if (raster->type == INSITU_BF16)
        return io_fail(error, "TIFF cannot hold bf16 samples; make the output f16 or f32");
    if (raster->channels > UINT16_MAX)
        return io_fail(error, "TIFF cannot hold %" PRIu32 " channels", raster->channels);
    return true;
}

static void add(directory *list, uint16_t tag, uint16_t type, uint64_t count, uint64_t value)
{
    if (count > 0)
        list->fields[list->count++] = (field){tag, type, count, value, 0, value};
}

static uint16_t sample_format(insitu_type type)
{
    return type == INSITU_F16 || type == INSITU_F32                        ? SAMPLEFORMAT_IEEEFP
           : type == INSITU_I8 || type == INSITU_I16 || type == INSITU_I32 ? SAMPLEFORMAT_INT
                                                                           : SAMPLEFORMAT_UINT;
}

static directory describe(const io_raster *raster, size_t word, uint64_t samples_offset)
{
    uint64_t row = io_raster_row_size(raster), channels = raster->channels;
    uint64_t rows = STRIP_BYTES / (row + 1) + 1;
    if (raster->height != 0 && raster->height < rows)
        rows = raster->height;
    uint64_t strips = (raster->height + rows - 1) / rows, strip = rows * row;
    uint64_t before_last = (strips - 1) * strip;
    uint16_t offset_type = word == 8 ? TIFF_LONG8 : TIFF_LONG;
    bool rgb = channels == 3 || channels == 4;

    directory list = {word};
    add(&list, TIFFTAG_IMAGEWIDTH, TIFF_LONG, 1, raster->width);
    add(&list, TIFFTAG_IMAGELENGTH, TIFF_LONG, 1, raster->height);
    add(&list, TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, channels, 8 * insitu_type_size(raster->type));
    add(&list, TIFFTAG_COMPRESSION, TIFF_SHORT, 1, COMPRESSION_NONE);
    add(&list, TIFFTAG_PHOTOMETRIC, TIFF_SHORT, 1, rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    list.fields[list.count++] =
        (field){TIFFTAG_STRIPOFFSETS, offset_type, strips,
                samples_offset,       strip,       samples_offset + before_last};
    add(&list, TIFFTAG_ORIENTATION, TIFF_SHORT, 1,
        io_exif_orientation(raster->exif.data, raster->exif.size));
    add(&list, TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, 1, channels);
    add(&list, TIFFTAG_ROWSPERSTRIP, TIFF_LONG, 1, rows);
    list.fields[list.count++] = (field){
        TIFFTAG_STRIPBYTECOUNTS, offset_type, strips, strip, 0, row * raster->height - before_last};
    add(&list, TIFFTAG_PLANARCONFIG, TIFF_SHORT, 1, PLANARCONFIG_CONTIG);
    add(&list, TIFFTAG_EXTRASAMPLES, TIFF_SHORT, channels - (rgb ? 3 : 1),
        channels <= 4 ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_UNSPECIFIED);
    add(&list, TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, channels, sample_format(raster->type));
    add(&list, TIFFTAG_ICCPROFILE, TIFF_UNDEFINED, raster->icc.size, 0);
    return list;
}

static size_t value_size(const field *each)
{
    return each->type == TIFF_SHORT   ? 2
           : each->type == TIFF_LONG  ? 4
           : each->type == TIFF_LONG8 ? 8
                                      : 1;
}

/* What the field's values take outside the directory. */
static size_t outside_size(const directory *list, const field *each)
{
    size_t size = each->count * value_size(each);
    return size > list->word ? (size + 7) / 8 * 8 : 0;
}

static size_t directory_end(const directory *list)
{
    size_t end = 3 * list->word + (list->word == 8 ? 8 : 2) + list->count * (4 + 2 * list->word);
    return (end + 7) / 8 * 8;
}

static size_t header_size(const directory *list)
{
    size_t size = directory_end(list);
    for (size_t i = 0; i < list->count; i++)
        size += outside_size(list, &list->fields[i]);
    return size;
}

static uint8_t *put(uint8_t *to, uint64_t value, size_t size)
{
    size_t skipped = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 0 : sizeof value - size;
    memcpy(to, (const uint8_t *)&value + skipped, size);
    return to + size;
}

static void put_values(uint8_t *to, const field *each, const io_raster *raster)
{
    if (each->tag == TIFFTAG_ICCPROFILE) {
        memcpy(to, raster->icc.data, raster->icc.size);
        return;
    }
    for (uint64_t i = 0; i < each->count; i++)
        to = put(to, i + 1 < each->count ? each->first + i * each->step : each->last,
                 value_size(each));
}

static void put_header(uint8_t *header, const directory *list, const io_raster *raster)
{
    const size_t word = list->word;
    bool little = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
    uint8_t *to = put(header, little ? TIFF_LITTLEENDIAN : TIFF_BIGENDIAN, 2);
    to = put(to, word == 8 ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC, 2);
    if (word == 8)
        to = put(put(to, word, 2), 0, 2);
    to = put(put(to, 2 * word, word), list->count, word == 8 ? 8 : 2);
    size_t outside = directory_end(list);
    for (const field *each = list->fields; each < list->fields + list->count; each++) {
        to = put(put(put(to, each->tag, 2), each->type, 2), each->count, word);
        size_t size = outside_size(list, each);
        if (size > 0)
            put(to, outside, word);
        put_values(size > 0 ? header + outside : to, each, raster);
        outside += size;
        to += word;
    }
}

static bool write_tiff(const io_raster *raster, io_sink *sink, io_message *error)
{
    size_t samples_size = io_raster_row_size(raster) * raster->height;
    directory list = describe(raster, 4, 0);
    if (header_size(&list) + samples_size > UINT32_MAX)
        list = describe(raster, 8, 0);
    size_t size = header_size(&list);
    list = describe(raster, list.word, size);
    uint8_t *header = calloc(1, size);
    if (!header)
        return io_fail_memory(error);
    put_header(header, &list, raster);
    bool written = io_sink_write(sink, header, size, error) &&
                   io_sink_write(sink, raster->samples, samples_size, error);
    free(header);
    return written;
}

const io_raster_format io_tiff_raster = {holds, write_tiff};
