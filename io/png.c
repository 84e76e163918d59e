#include "io/format.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

/* Room for the largest ICC profile that a JPEG can carry. */
#define MAX_CHUNK_SIZE (16u << 20)
#define ICC_DAMAGED "its ICC profile is damaged or too large"

typedef struct png_state {
    png_structp png;
    png_infop header;
    io_message *error; /* of the call in progress */
    int passes;
    int palette_size; /* zero without a palette */
    uint8_t palette[256][4];
    uint32_t excess_bits; /* what libpng adds to shallow grey when it makes alpha */
    uint8_t *whole;       /* an interlaced image that is read in bands */
    io_cursor cursor;
} png_state;

static bool matches(const uint8_t head[16])
{
    return png_sig_cmp(head, 0, 8) == 0;
}

static void on_error(png_structp png, png_const_charp text)
{
    png_state *state = ((io_image *)png_get_error_ptr(png))->state;
    io_message_set(state->error, "damaged PNG: %s", text);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp text)
{
    io_image *image = png_get_error_ptr(png);
    if (strncmp(text, "IDAT", 4) == 0 && strstr(text, "check"))
        on_error(png, text);
    else if (strncmp(text, "iCCP", 4) == 0)
        io_message_add(&image->info.warning, ICC_DAMAGED);
    else if (strncmp(text, "eXIf", 4) == 0)
        io_message_add(&image->info.warning, "its EXIF block is damaged");
    else if (strncmp(text, "tRNS", 4) == 0)
        io_message_add(&image->info.warning, "its transparency is damaged");
}

static void on_read(png_structp png, png_bytep data, size_t size)
{
    png_state *state = png_get_io_ptr(png);
    if (!io_cursor_read(&state->cursor, data, size, state->error))
        png_longjmp(png, 1);
}

/* The chunk holds a name, a zero, a method and the deflated profile. False if memory ran out. */
static bool take_icc(io_image_info *info, const uint8_t *chunk, size_t size)
{
    size_t start = strnlen((const char *)chunk, size) + 2;
    int status = start < size ? Z_BUF_ERROR : Z_DATA_ERROR;
    for (size_t room = 4096; status == Z_BUF_ERROR && room <= MAX_CHUNK_SIZE; room *= 4) {
        uint8_t *profile = malloc(room);
        uLongf length = room;
        status = profile ? uncompress(profile, &length, chunk + start, size - start) : Z_MEM_ERROR;
        if (status == Z_OK && !io_blob_set(&info->icc, profile, length))
            status = Z_MEM_ERROR;
        free(profile);
    }
    if (status != Z_OK)
        io_message_add(&info->warning, ICC_DAMAGED);
    return status != Z_MEM_ERROR;
}

/* Metadata is taken here because libpng drops a profile for faults that viewers pass over. */
static int on_other_chunk(png_structp png, png_unknown_chunkp chunk)
{
    io_image *image = png_get_error_ptr(png);
    bool taken = true;
    if (memcmp(chunk->name, "acTL", 4) == 0)
        io_message_add(&image->info.warning, "it is animated, and only its still image is read");
    else if (memcmp(chunk->name, "iCCP", 4) == 0 && chunk->size > 0)
        taken = take_icc(&image->info, chunk->data, chunk->size);
    else if (memcmp(chunk->name, "eXIf", 4) == 0)
        taken = io_image_set_exif(&image->info, chunk->data, chunk->size);
    if (!taken) {
        io_message_set(((png_state *)image->state)->error, "out of memory");
        png_longjmp(png, 1);
    }
    /* A capital marks a chunk that must not be skipped; libpng then reports it. */
    return chunk->name[0] >= 'a';
}

/* Expanded here because libpng would turn an index past the end into black. */
static void take_palette(png_state *state)
{
    png_colorp colors = NULL;
    png_bytep alphas = NULL;
    int alpha_count = 0;
    png_get_PLTE(state->png, state->header, &colors, &state->palette_size);
    png_get_tRNS(state->png, state->header, &alphas, &alpha_count, NULL);
    for (int i = 0; i < state->palette_size; i++) {
        state->palette[i][0] = colors[i].red;
        state->palette[i][1] = colors[i].green;
        state->palette[i][2] = colors[i].blue;
        state->palette[i][3] = i < alpha_count ? alphas[i] : 255;
    }
}

static bool read_header(io_image *image, io_message *error)
{
    static const png_byte other_chunks[] = "iCCP\0eXIf\0tEXt\0zTXt\0iTXt\0sPLT";
    png_state *state = image->state;
    png_structp png = state->png;
    png_set_read_fn(png, state, on_read);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_chunk_malloc_max(png, MAX_CHUNK_SIZE);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, other_chunks, sizeof other_chunks / 5);
    png_set_read_user_chunk_fn(png, NULL, on_other_chunk);
    png_read_info(png, state->header);

    int kind = png_get_color_type(png, state->header);
    uint32_t depth = png_get_bit_depth(png, state->header);
    bool keyed = png_get_valid(png, state->header, PNG_INFO_tRNS) != 0;
    io_image_info *info = &image->info;
    info->width = png_get_image_width(png, state->header);
    info->height = png_get_image_height(png, state->header);
    info->color = kind & PNG_COLOR_MASK_COLOR ? IO_RGB : IO_GREY;
    info->alpha = keyed || (kind & PNG_COLOR_MASK_ALPHA) ? IO_STRAIGHT_ALPHA : IO_NO_ALPHA;
    info->channels = io_color_channels(info) + (info->alpha != IO_NO_ALPHA);
    io_image_set_unsigned(info, kind == PNG_COLOR_TYPE_PALETTE ? 8 : depth);

    png_set_packing(png);
    if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
        png_set_swap(png);
    if (kind == PNG_COLOR_TYPE_PALETTE) {
        take_palette(state);
    } else if (keyed) {
        png_set_tRNS_to_alpha(png);
        state->excess_bits = depth < 8 ? 8 - depth : 0;
    }
    state->passes = png_set_interlace_handling(png);

    uint64_t stored_row_size = png_get_rowbytes(png, state->header);
    return io_image_accept(image, error) &&
           io_image_require_bytes(image, stored_row_size * info->height / IO_DEFLATE_RATIO, error);
}

static bool open_png(io_image *image, uint64_t page_offset, io_message *error)
{
    png_state *state = image->state;
    state->error = error;
    state->cursor.source = image->source;
    state->cursor.next = page_offset;
    state->png = png_create_read_struct(PNG_LIBPNG_VER_STRING, image, on_error, on_warning);
    state->header = png_create_info_struct(state->png);
    if (!state->header)
        return io_fail_memory(error);
    if (setjmp(png_jmpbuf(state->png)))
        return false;
    return read_header(image, error);
}

/* Works in place, so the palette is expanded from the right. */
static void finish_row(const io_image *image, uint8_t *row)
{
    const png_state *state = image->state;
    size_t channels = image->info.channels;
    if (state->excess_bits)
        for (size_t i = 0; i < image->info.row_size; i++)
            row[i] >>= state->excess_bits;
    if (state->palette_size == 0)
        return;
    for (size_t x = image->info.width; x-- > 0;) {
        if (row[x] >= state->palette_size)
            png_error(state->png, "a pixel is not in the palette");
        const uint8_t *entry = state->palette[row[x]];
        if (channels == 4)
            memcpy(row + 4 * x, entry, 4);
        else
            memcpy(row + 3 * x, entry, 3);
    }
}

static void decode_rows(const io_image *image, uint8_t *rows, size_t stride, uint32_t count)
{
    const png_state *state = image->state;
    for (int pass = 1; pass <= state->passes; pass++) {
        for (uint32_t y = 0; y < count; y++) {
            png_read_row(state->png, rows + y * stride, NULL);
            if (pass == state->passes)
                finish_row(image, rows + y * stride);
        }
    }
}

static bool read_band(io_image *image, uint8_t *rows, size_t stride, uint32_t count,
                      io_message *error)
{
    png_state *state = image->state;
    const io_image_info *info = &image->info;
    if (image->next_row == 0) {
        png_read_update_info(state->png, state->header);
        if (state->passes > 1 && count < info->height) {
            state->whole = calloc(info->height, info->row_size);
            if (!state->whole)
                return io_fail_memory(error);
            decode_rows(image, state->whole, info->row_size, info->height);
        }
    }
    if (state->whole)
        for (size_t y = 0; y < count; y++)
            memcpy(rows + y * stride, state->whole + (image->next_row + y) * info->row_size,
                   info->row_size);
    else
        decode_rows(image, rows, stride, count);

    if (image->next_row + count == info->height)
        png_read_end(state->png, state->header);
    return true;
}

static bool read_png(io_image *image, uint8_t *rows, size_t stride, uint32_t count,
                     io_message *error)
{
    png_state *state = image->state;
    state->error = error;
    if (setjmp(png_jmpbuf(state->png)))
        return false;
    return read_band(image, rows, stride, count, error);
}

static void close_png(io_image *image)
{
    png_state *state = image->state;
    png_destroy_read_struct(&state->png, &state->header, NULL);
    free(state->whole);
}

const io_format io_png_format = {
    .state_size = sizeof(png_state),
    .matches = matches,
    .open = open_png,
    .read = read_png,
    .close = close_png,
};
