#include "io/exif.h"
#include "io/format.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

/* Each scan costs a pass over the image, and an encoder writes about ten. */
#define MAX_SCANS 500

typedef struct jpeg_state {
    struct jpeg_decompress_struct decoder;
    struct jpeg_error_mgr errors;
    struct jpeg_source_mgr input;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    io_message *error; /* of the call in progress */
    io_cursor cursor;
} jpeg_state;

static bool matches(const uint8_t head[16])
{
    return memcmp(head, "\xff\xd8\xff", 3) == 0;
}

static jpeg_state *state_of(void *client_data)
{
    return ((io_image *)client_data)->state;
}

static void on_error(j_common_ptr common)
{
    jpeg_state *state = state_of(common->client_data);
    char text[JMSG_LENGTH_MAX];
    common->err->format_message(common, text);
    switch (common->err->msg_code) {
    case JERR_BAD_PRECISION:
    case JERR_SOF_UNSUPPORTED:
    case JERR_NOT_COMPILED:
        io_message_set(state->error, "this kind of JPEG is not supported (%s); convert it to TIFF",
                       text);
        break;
    case JERR_OUT_OF_MEMORY:
        io_message_set(state->error, "out of memory");
        break;
    default:
        io_message_set(state->error, "damaged JPEG: %s", text);
    }
    longjmp(state->escape, 1);
}

/* After most of its warnings libjpeg goes on with invented pixels, so they are errors here. */
static void on_message(j_common_ptr common, int level)
{
    io_image *image = common->client_data;
    if (level >= 0)
        return;
    switch (common->err->msg_code) {
    case JWRN_JFIF_MAJOR:
    case JWRN_NOT_SEQUENTIAL:
        break;
    case JWRN_EXTRANEOUS_DATA:
        io_message_add(&image->info.warning, "it has stray bytes, and may be damaged");
        break;
    case JWRN_BOGUS_ICC:
        io_message_add(&image->info.warning, "its ICC profile is invalid, and is left out");
        break;
    default:
        on_error(common);
    }
}

static void on_progress(j_common_ptr common)
{
    jpeg_state *state = state_of(common->client_data);
    if (state->decoder.input_scan_number > MAX_SCANS) {
        io_message_set(state->error, "the JPEG has more than the limit of %d scans", MAX_SCANS);
        longjmp(state->escape, 1);
    }
}

static boolean fill_input(j_decompress_ptr decoder)
{
    jpeg_state *state = state_of(decoder->client_data);
    if (!io_cursor_fill(&state->cursor, state->error))
        longjmp(state->escape, 1);
    state->input.next_input_byte = state->cursor.buffer;
    state->input.bytes_in_buffer = state->cursor.filled;
    return TRUE;
}

static void skip_input(j_decompress_ptr decoder, long count)
{
    jpeg_state *state = state_of(decoder->client_data);
    size_t wanted = count > 0 ? (size_t)count : 0;
    size_t held = wanted < state->input.bytes_in_buffer ? wanted : state->input.bytes_in_buffer;
    state->input.next_input_byte += held;
    state->input.bytes_in_buffer -= held;
    state->cursor.next += wanted - held;
}

static void leave_input(j_decompress_ptr decoder)
{
    (void)decoder;
}

static bool take_metadata(io_image *image, io_message *error)
{
    j_decompress_ptr decoder = &((jpeg_state *)image->state)->decoder;
    unsigned icc_size;
    if (jpeg_read_icc_profile(decoder, &image->info.icc.data, &icc_size))
        image->info.icc.size = icc_size;
    for (jpeg_saved_marker_ptr marker = decoder->marker_list; marker; marker = marker->next)
        if (marker->marker == JPEG_APP0 + 1 && marker->data_length > sizeof IO_EXIF_PREFIX &&
            memcmp(marker->data, IO_EXIF_PREFIX, sizeof IO_EXIF_PREFIX) == 0)
            return io_image_set_exif(&image->info, marker->data, marker->data_length) ||
                   io_fail_memory(error);
    return true;
}

/* Huffman coding spends at least one bit on every block. */
static uint64_t least_file_size(const struct jpeg_decompress_struct *decoder)
{
    uint64_t blocks = 0;
    for (int i = 0; i < decoder->num_components; i++)
        blocks += (uint64_t)decoder->comp_info[i].width_in_blocks *
                  decoder->comp_info[i].height_in_blocks;
    return decoder->arith_code ? 0 : blocks / 8;
}

static bool read_header(io_image *image, io_message *error)
{
    jpeg_state *state = image->state;
    j_decompress_ptr decoder = &state->decoder;
    jpeg_create_decompress(decoder);
    decoder->src = &state->input;
    decoder->progress = &state->progress;
    jpeg_save_markers(decoder, JPEG_APP0 + 1, 0xffff);
    jpeg_save_markers(decoder, JPEG_APP0 + 2, 0xffff);
    jpeg_read_header(decoder, TRUE);

    io_image_info *info = &image->info;
    info->width = decoder->image_width;
    info->height = decoder->image_height;
    info->channels = (uint32_t)decoder->num_components;
    info->color = decoder->out_color_space == JCS_GRAYSCALE ? IO_GREY
                  : decoder->out_color_space == JCS_RGB     ? IO_RGB
                  : decoder->out_color_space == JCS_CMYK    ? IO_CMYK
                                                            : IO_BANDS;
    /* Photoshop stores inks inverted, and every other program has followed it. */
    info->inverted = info->color == IO_CMYK;
    io_image_set_unsigned(info, 8);
    return io_image_accept(image, error) &&
           io_image_require_bytes(image, least_file_size(decoder), error) &&
           take_metadata(image, error);
}

static bool open_jpeg(io_image *image, uint64_t page_offset, io_message *error)
{
    jpeg_state *state = image->state;
    state->error = error;
    state->cursor.source = image->source;
    state->cursor.next = page_offset;
    state->decoder.client_data = image;
    state->decoder.err = jpeg_std_error(&state->errors);
    state->errors.error_exit = on_error;
    state->errors.emit_message = on_message;
    state->progress.progress_monitor = on_progress;
    state->input = (struct jpeg_source_mgr){.next_input_byte = state->cursor.buffer,
                                            .init_source = leave_input,
                                            .fill_input_buffer = fill_input,
                                            .skip_input_data = skip_input,
                                            .resync_to_restart = jpeg_resync_to_restart,
                                            .term_source = leave_input};
    if (setjmp(state->escape))
        return false;
    return read_header(image, error);
}

static void read_band(io_image *image, uint8_t *rows, size_t stride, uint32_t count)
{
    j_decompress_ptr decoder = &((jpeg_state *)image->state)->decoder;
    if (image->next_row == 0)
        jpeg_start_decompress(decoder);
    for (uint32_t y = 0; y < count; y++) {
        JSAMPROW row = rows + y * stride;
        jpeg_read_scanlines(decoder, &row, 1);
    }
    if (image->next_row + count == image->info.height)
        jpeg_finish_decompress(decoder);
}

static bool read_jpeg(io_image *image, uint8_t *rows, size_t stride, uint32_t count,
                      io_message *error)
{
    jpeg_state *state = image->state;
    state->error = error;
    if (setjmp(state->escape))
        return false;
    read_band(image, rows, stride, count);
    return true;
}

static void close_jpeg(io_image *image)
{
    jpeg_destroy_decompress(&((jpeg_state *)image->state)->decoder);
}

const io_format io_jpeg_format = {
    .state_size = sizeof(jpeg_state),
    .matches = matches,
    .open = open_jpeg,
    .read = read_jpeg,
    .close = close_jpeg,
};
