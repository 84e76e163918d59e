/* Prints what the readers give for one page: a line of JSON, then the samples.
 * Usage: read_image FILE PAGE BAND_ROWS PADDING, with pages from 0 and padding in bytes a row. */
#include "io/image.h"

#include <stdio.h>
#include <stdlib.h>

static bool print_rows(io_image *image, uint32_t band_rows, size_t padding, io_message *error)
{
    const io_image_info *info = io_image_describe(image);
    size_t stride = info->row_size + padding;
    for (uint32_t top = 0, rows; top < info->height; top += rows) {
        rows = info->height - top < band_rows ? info->height - top : band_rows;
        /* Of the exact size, so that AddressSanitizer sees any overrun. */
        uint8_t *band = malloc(stride * rows - padding);
        bool read = band ? io_image_read(image, band, stride, rows, error) : io_fail_memory(error);
        for (size_t y = 0; read && y < rows; y++)
            fwrite(band + y * stride, 1, info->row_size, stdout);
        free(band);
        if (!read)
            return false;
    }
    return true;
}

static void print_info(const io_image_info *info, size_t page_count)
{
    static const char *const types[] = {"u1", "i1", "u2", "i2", "u4", "i4", "f2", "", "f4"};
    static const char *const colors[] = {"grey", "rgb", "cmyk", "bands"};
    static const char *const alphas[] = {"none", "straight", "premultiplied"};
    printf("{\"pages\": %zu, \"shape\": [%u, %u, %u], \"type\": \"%s\", \"depth\": %u, "
           "\"maxval\": %u, \"color\": \"%s\", \"alpha\": \"%s\", \"inverted\": %d}\n",
           page_count, info->height, info->width, info->channels, types[info->type], info->depth,
           info->maxval, colors[info->color], alphas[info->alpha], info->inverted);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    size_t page = strtoul(argv[2], NULL, 10);
    io_message error = {"no such page"};
    io_source *source;
    io_pages pages = {0};
    io_image *image = NULL;
    bool done = io_source_open(argv[1], &source, &error) && io_source_settle(source, &error) &&
                io_image_list_pages(source, &pages, &error) && page < pages.count &&
                io_image_open(source, pages.offsets[page], 1 << 30, &image, &error);
    if (done) {
        print_info(io_image_describe(image), pages.count);
        done = print_rows(image, (uint32_t)strtoul(argv[3], NULL, 10), strtoul(argv[4], NULL, 10),
                          &error);
    }
    if (!done)
        fprintf(stderr, "%s\n", error.text);
    io_image_close(image);
    free(pages.offsets);
    io_source_close(source);
    return done ? 0 : 1;
}
