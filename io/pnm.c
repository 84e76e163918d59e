/* PBM, PGM and PPM, plain and raw. Raw images may follow one another in a file. */
#include "io/format.h"

#include <inttypes.h>
#include <string.h>

/* Stands for the byte after the last. */
#define END_OF_FILE 256

typedef struct pnm_state {
    bool plain;
    bool bitmap;
    io_cursor cursor;
} pnm_state;

static bool is_space(int byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static bool is_digit(int byte)
{
    return byte >= '0' && byte <= '9';
}

static bool matches(const uint8_t head[16])
{
    if (head[0] != 'P' || head[1] < '1' || head[1] > '6' || is_digit(head[2]))
        return false;
    /* Looking on to the width keeps a note that begins "P1 is..." from being an image. */
    size_t at = 2;
    while (at < 15 && is_space(head[at]))
        at++;
    return is_digit(head[at]) || is_space(head[at]) || head[at] == '#' || head[at] == '\0';
}

static bool next_byte(io_cursor *cursor, int *byte, io_message *error)
{
    if (cursor->used == cursor->filled) {
        *byte = END_OF_FILE;
        if (cursor->next >= cursor->source->size)
            return true;
        if (!io_cursor_fill(cursor, error))
            return false;
    }
    *byte = cursor->buffer[cursor->used++];
    return true;
}

/* A comment reads as the line ending that closes it. */
static bool next_character(io_cursor *cursor, int *byte, io_message *error)
{
    if (!next_byte(cursor, byte, error))
        return false;
    if (*byte == '#')
        while (*byte != '\n' && *byte != '\r' && *byte != END_OF_FILE)
            if (!next_byte(cursor, byte, error))
                return false;
    return true;
}

static bool next_visible(io_cursor *cursor, int *byte, io_message *error)
{
    do {
        if (!next_character(cursor, byte, error))
            return false;
    } while (is_space(*byte));
    return true;
}

/* Also takes the one space that ends the number. The samples of a plain PBM need no spaces. */
static bool read_number(io_cursor *cursor, bool one_digit, const char *what, uint32_t most,
                        uint32_t *number, io_message *error)
{
    int byte;
    if (!next_visible(cursor, &byte, error))
        return false;
    if (byte == END_OF_FILE)
        return io_fail(error, IO_TRUNCATED);
    uint64_t value = 0;
    while (is_digit(byte)) {
        value = value * 10 + (uint64_t)(byte - '0');
        if (value > most)
            return io_fail(error, "damaged PNM: %s is above %" PRIu32, what, most);
        if (one_digit)
            byte = ' ';
        else if (!next_character(cursor, &byte, error))
            return false;
    }
    *number = (uint32_t)value;
    return is_space(byte) || byte == END_OF_FILE ||
           io_fail(error, "damaged PNM: %s is not a number", what);
}

static bool read_header(pnm_state *state, io_image_info *info, io_message *error)
{
    io_cursor *cursor = &state->cursor;
    uint8_t magic[2];
    if (!io_cursor_read(cursor, magic, sizeof magic, error))
        return false;
    if (magic[0] != 'P' || magic[1] < '1' || magic[1] > '6')
        return io_fail(error, "damaged PNM: an image does not begin with P1 to P6");
    state->plain = magic[1] <= '3';
    state->bitmap = magic[1] == '1' || magic[1] == '4';
    info->inverted = state->bitmap;
    info->color = magic[1] == '3' || magic[1] == '6' ? IO_RGB : IO_GREY;
    info->channels = io_color_channels(info);

    uint32_t maxval = 1;
    if (!read_number(cursor, false, "the width", INT32_MAX, &info->width, error) ||
        !read_number(cursor, false, "the height", INT32_MAX, &info->height, error) ||
        (!state->bitmap && !read_number(cursor, false, "maxval", UINT16_MAX, &maxval, error)))
        return false;
    if (maxval == 0)
        return io_fail(error, "damaged PNM: maxval is 0");
    uint32_t depth = 1;
    while (maxval >> depth)
        depth++;
    io_image_set_unsigned(info, depth);
    info->maxval = maxval;
    return true;
}

/* Exact for a raw image, and the least possible for a plain one. */
static uint64_t stored_row_size(const pnm_state *state, const io_image_info *info)
{
    uint64_t samples = (uint64_t)info->width * info->channels;
    if (state->plain)
        return samples;
    return state->bitmap ? (samples + 7) / 8 : samples * insitu_type_size(info->type);
}

static bool list_pages(const io_source *source, io_pages *pages, io_message *error)
{
    pnm_state state = {.cursor = {.source = source}};
    io_cursor *cursor = &state.cursor;
    for (;;) {
        io_image_info info = {0};
        if (!io_pages_add(pages, io_cursor_offset(cursor), error) ||
            !read_header(&state, &info, error))
            return false;
        /* Opening the page says what is wrong with one that is empty or does not fit. */
        uint64_t start = io_cursor_offset(cursor), row_size = stored_row_size(&state, &info);
        if (state.plain || info.height == 0 || row_size > (source->size - start) / info.height)
            return true;
        io_cursor_seek(cursor, start + row_size * info.height);
        int byte;
        if (!next_visible(cursor, &byte, error))
            return false;
        if (byte != 'P')
            return true;
        cursor->used--;
    }
}

static bool open_pnm(io_image *image, uint64_t page_offset, io_message *error)
{
    pnm_state *state = image->state;
    state->cursor.source = image->source;
    state->cursor.next = page_offset;
    if (!read_header(state, &image->info, error) || !io_image_accept(image, error))
        return false;
    uint64_t raster_size = stored_row_size(state, &image->info) * image->info.height;
    return io_image_require_bytes(image, io_cursor_offset(&state->cursor) + raster_size, error);
}

static bool read_plain_row(pnm_state *state, const io_image_info *info, void *row,
                           io_message *error)
{
    for (size_t i = 0; i < (size_t)info->width * info->channels; i++) {
        uint32_t value;
        if (!read_number(&state->cursor, state->bitmap, "a sample", info->maxval, &value, error))
            return false;
        if (info->type == INSITU_U8)
            ((uint8_t *)row)[i] = (uint8_t)value;
        else
            ((uint16_t *)row)[i] = (uint16_t)value;
    }
    return true;
}

/* Turns a row as stored into samples, in place. */
static bool finish_raw_row(const pnm_state *state, const io_image_info *info, uint8_t *row,
                           io_message *error)
{
    size_t samples = (size_t)info->width * info->channels;
    uint32_t highest = 0;
    if (state->bitmap) {
        for (size_t x = samples; x-- > 0;)
            row[x] = row[x / 8] >> (7 - x % 8) & 1;
    } else if (info->type == INSITU_U16) {
        for (size_t i = 0; i < samples; i++) {
            uint16_t value = (uint16_t)(row[2 * i] << 8 | row[2 * i + 1]);
            memcpy(row + 2 * i, &value, sizeof value);
            highest = value > highest ? value : highest;
        }
    } else if (info->maxval < UINT8_MAX) {
        for (size_t i = 0; i < samples; i++)
            highest = row[i] > highest ? row[i] : highest;
    }
    return highest <= info->maxval ||
           io_fail(error, "damaged PNM: a sample is above %" PRIu32, info->maxval);
}

static bool read_raw(pnm_state *state, const io_image_info *info, uint8_t *rows, size_t stride,
                     uint32_t count, io_message *error)
{
    size_t size = (size_t)stored_row_size(state, info);
    bool at_once = size == stride;
    if (at_once && !io_cursor_read(&state->cursor, rows, size * count, error))
        return false;
    for (uint32_t y = 0; y < count; y++, rows += stride)
        if ((!at_once && !io_cursor_read(&state->cursor, rows, size, error)) ||
            !finish_raw_row(state, info, rows, error))
            return false;
    return true;
}

static bool read_pnm(io_image *image, uint8_t *rows, size_t stride, uint32_t count,
                     io_message *error)
{
    pnm_state *state = image->state;
    io_image_info *info = &image->info;
    bool read = state->plain || read_raw(state, info, rows, stride, count, error);
    for (uint32_t y = 0; state->plain && read && y < count; y++)
        read = read_plain_row(state, info, rows + y * stride, error);
    if (!read || image->next_row + count < info->height)
        return read;

    int byte;
    if (!next_visible(&state->cursor, &byte, error))
        return false;
    if (byte != END_OF_FILE && (state->plain || byte != 'P'))
        io_message_add(&info->warning, "it has data after its last pixel, which is not read");
    return true;
}

const io_format io_pnm_format = {
    .state_size = sizeof(pnm_state),
    .matches = matches,
    .list_pages = list_pages,
    .open = open_pnm,
    .read = read_pnm,
};
