/* Images, audio and EXIF blocks, through the command's readers. */
#include "fuzz/fuzz.h"
#include "io/audio.h"
#include "io/exif.h"
#include "io/sink.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#define MOST_PIXELS 65536
#define MOST_SAMPLES 65536
#define MOST_PAGES 4

/* Else libpng would stop at the first chunk that was changed. */
static void mend_png_checksums(uint8_t *file, size_t size)
{
    for (size_t at = 8; at + 12 <= size && memcmp(file, "\x89PNG", 4) == 0;) {
        size_t length = 0;
        for (size_t i = 0; i < 4; i++)
            length = length << 8 | file[at + i];
        if (length > size - at - 12)
            return;
        uLong sum = crc32(0, file + at + 4, (uInt)length + 4);
        at += length + 12;
        for (size_t i = 1; i <= 4; i++, sum >>= 8)
            file[at - i] = (uint8_t)sum;
    }
}

static void turn_upright(uint8_t *exif, size_t size)
{
    const uint32_t orientation = io_exif_orientation(exif, size);
    EXPECT(orientation >= 1 && orientation <= 8);
    io_exif_make_upright(exif, size);
}

/* Reads over bytes of `filler`, so that two readings differ where nothing was written. */
static uint8_t *read_page(const io_source *source, uint64_t offset, uint32_t band, uint8_t filler,
                          size_t *size)
{
    io_message error = {0};
    io_image *image;
    if (!io_image_open(source, offset, MOST_PIXELS, &image, &error)) {
        EXPECT(error.text[0]);
        return NULL;
    }
    const io_image_info *info = io_image_describe(image);
    EXPECT(io_color_channels(info) + (info->alpha != IO_NO_ALPHA) <= info->channels);
    EXPECT(info->depth >= 1 && info->depth <= 8 * insitu_type_size(info->type));
    *size = info->row_size * info->height;
    uint8_t *samples = malloc(*size);
    EXPECT(samples);
    memset(samples, filler, *size);
    bool read = true;
    for (uint32_t y = 0; read && y < info->height; y += band)
        read = io_image_read(image, samples + y * info->row_size, info->row_size,
                             band < info->height - y ? band : info->height - y, &error);
    EXPECT(read || error.text[0]);
    EXPECT(info->orientation >= 1 && info->orientation <= 8);
    turn_upright(info->exif.data, info->exif.size);
    io_image_close(image);
    if (read)
        return samples;
    free(samples);
    return NULL;
}

static void read_image(const io_source *source)
{
    io_message error;
    io_pages pages;
    if (!io_image_list_pages(source, &pages, &error))
        return;
    for (size_t i = 0; i < pages.count && i < MOST_PAGES; i++) {
        size_t size;
        uint8_t *whole = read_page(source, pages.offsets[i], MOST_PIXELS, 0x00, &size);
        uint8_t *banded = whole ? read_page(source, pages.offsets[i], 3, 0xFF, &size) : NULL;
        EXPECT(!whole || (banded && memcmp(whole, banded, size) == 0));
        free(whole);
        free(banded);
    }
    free(pages.offsets);
}

static void read_audio(const io_source *source)
{
    io_message error = {0};
    io_audio *audio;
    io_blob samples = {0};
    if (io_audio_open(source, INSITU_MEL_SAMPLE_RATE, MOST_SAMPLES, &audio, &error) &&
        io_audio_read(audio, &samples, &error))
        EXPECT(samples.size <= MOST_SAMPLES * sizeof(float));
    else
        EXPECT(error.text[0]);
    free(samples.data);
    io_audio_close(audio);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    io_blob copy = {0};
    EXPECT(io_blob_set(&copy, data, size));
    mend_png_checksums(copy.data, size);
    const int file = memfd_create("fuzz", 0);
    EXPECT(io_write_all(file, copy.data, size));
    turn_upright(copy.data, size);
    free(copy.data);

    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    io_message error;
    io_source *source;
    EXPECT(io_source_open(path, &source, &error));
    read_image(source);
    read_audio(source);
    io_source_close(source);
    close(file);
    return 0;
}
