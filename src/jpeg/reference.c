#include "jpeg/reference.h"

#include "jpeg/arithmetic.h"
#include "jpeg/header.h"

typedef struct encoder {
    const insitu_jpeg_plan *plan;
    const insitu_jpeg_item *item;
    const void *const *slots;

    uint32_t codes[4][256];
    uint64_t frequency[4][256];
    int32_t previous_dc[3];

    uint8_t *file;
    uint64_t capacity;
    uint64_t size;
    uint32_t partial_byte;
    uint32_t partial_bits;
} encoder;

static uint32_t at_most(uint32_t value, uint32_t limit)
{
    return value < limit ? value : limit;
}

static uint32_t stored_sample(const encoder *e, uint32_t plane, uint32_t x, uint32_t y)
{
    const insitu_jpeg_item *item = e->item;
    const insitu_source *source = &item->plane[plane];
    int64_t offset = insitu_wide_value(source->offset) + x * insitu_wide_value(source->x_stride) +
                     y * insitu_wide_value(source->y_stride);
    uint32_t bits = 0;
    memcpy(&bits, (const uint8_t *)e->slots[source->slot] + offset,
           insitu_sample_size(source->type)); /* little-endian */
    return insitu_jpeg_sample(bits, source->type, plane, item->flags, item->range_min,
                              item->range_scale);
}

/* Y, Cb or Cr at full size. Past an edge, the last pixel repeats. */
static uint32_t pixel_sample(const encoder *e, uint32_t component, uint32_t x, uint32_t y)
{
    x = at_most(x, e->item->width - 1);
    y = at_most(y, e->item->height - 1);
    if (e->item->input_kind != INSITU_JPEG_INPUT_RGB)
        return stored_sample(e, component, x, y);
    uint32_t red = stored_sample(e, 0, x, y);
    uint32_t green = stored_sample(e, 1, x, y);
    uint32_t blue = stored_sample(e, 2, x, y);
    if (component == 0)
        return insitu_jpeg_luma(red, green, blue);
    return component == 1 ? insitu_jpeg_cb(red, green, blue) : insitu_jpeg_cr(red, green, blue);
}

/* Cb or Cr at the file's subsampling. The edges differ: on the right the last pixel repeats before
 * the plane is reduced, and at the bottom the last reduced row repeats. */
static uint32_t chroma_sample(const encoder *e, uint32_t component, uint32_t x, uint32_t y)
{
    const insitu_jpeg_item *item = e->item;
    y = at_most(y, (item->height - 1) >> insitu_jpeg_y_shift(item->mcu));
    if (item->input_kind == INSITU_JPEG_INPUT_YCBCR_APART)
        return stored_sample(e, component,
                             at_most(x, (item->width - 1) >> insitu_jpeg_x_shift(item->mcu)), y);
    if (item->mcu == INSITU_JPEG_MCU_444)
        return pixel_sample(e, component, x, y);
    if (item->mcu == INSITU_JPEG_MCU_422)
        return insitu_jpeg_reduce_422(
            pixel_sample(e, component, 2 * x, y) + pixel_sample(e, component, 2 * x + 1, y), x);
    uint32_t sum = 0;
    for (uint32_t corner = 0; corner < 4; corner++)
        sum += pixel_sample(e, component, 2 * x + corner % 2, 2 * y + corner / 2);
    return insitu_jpeg_reduce_420(sum, x);
}

/* The quantised terms, in row order, of the block whose top left sample is (left, top). */
static void transform_block(const encoder *e, uint32_t component, uint32_t left, uint32_t top,
                            int32_t terms[64])
{
    insitu_jpeg_line rows[8];
    for (uint32_t y = 0; y < 8; y++) {
        insitu_jpeg_line row;
        for (uint32_t x = 0; x < 8; x++) {
            uint32_t sample = component == 0 ? pixel_sample(e, 0, left + x, top + y)
                                             : chroma_sample(e, component, left + x, top + y);
            row.at[x] = (int32_t)sample - 128;
        }
        rows[y] = insitu_jpeg_dct(row, INSITU_JPEG_ROW_SHIFT);
    }
    for (uint32_t x = 0; x < 8; x++) {
        insitu_jpeg_line column;
        for (uint32_t y = 0; y < 8; y++)
            column.at[y] = rows[y].at[x];
        column = insitu_jpeg_dct(column, INSITU_JPEG_COLUMN_SHIFT);
        for (uint32_t y = 0; y < 8; y++) {
            uint32_t step = e->plan->tables.quant[component > 0][8 * y + x];
            terms[8 * y + x] =
                insitu_jpeg_quantise(column.at[y], step, insitu_jpeg_reciprocal(step));
        }
    }
}

static void put_byte(encoder *e, uint32_t byte)
{
    if (e->size < e->capacity)
        e->file[e->size] = (uint8_t)byte;
    e->size++;
}

static void put_bytes(encoder *e, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        put_byte(e, bytes[i]);
}

/* A zero follows every FF of the scan, so that it cannot be taken for a marker. */
static void put_bits(encoder *e, uint32_t bits, uint32_t count)
{
    while (count-- > 0) {
        e->partial_byte = e->partial_byte << 1 | (bits >> count & 1);
        if (++e->partial_bits < 8)
            continue;
        put_byte(e, e->partial_byte);
        if (e->partial_byte == 0xFF)
            put_byte(e, 0);
        e->partial_byte = 0;
        e->partial_bits = 0;
    }
}

static void put_marker(encoder *e, uint32_t marker)
{
    while (e->partial_bits > 0)
        put_bits(e, 1, 1);
    put_byte(e, 0xFF);
    put_byte(e, marker);
}

static void put_symbol(encoder *e, uint32_t table, uint32_t symbol)
{
    e->frequency[table][symbol]++;
    put_bits(e, e->codes[table][symbol] >> 8, e->codes[table][symbol] & 0xFF);
}

static void put_value(encoder *e, uint32_t table, uint32_t zeros_before, int32_t value)
{
    uint32_t size = insitu_jpeg_value_size(value);
    put_symbol(e, table, 16 * zeros_before + size);
    put_bits(e, insitu_jpeg_value_bits(value, size), size);
}

static void put_block(encoder *e, uint32_t component, const int32_t terms[64])
{
    uint32_t dc_table = component == 0 ? INSITU_JPEG_DC_LUMA : INSITU_JPEG_DC_CHROMA;
    uint32_t ac_table = component == 0 ? INSITU_JPEG_AC_LUMA : INSITU_JPEG_AC_CHROMA;
    put_value(e, dc_table, 0, terms[0] - e->previous_dc[component]);
    e->previous_dc[component] = terms[0];

    uint32_t zeros = 0;
    for (uint32_t position = 1; position < 64; position++) {
        int32_t term = terms[insitu_jpeg_zigzag(position)];
        if (term == 0) {
            zeros++;
            continue;
        }
        for (; zeros >= 16; zeros -= 16)
            put_symbol(e, ac_table, INSITU_JPEG_SIXTEEN_ZEROS);
        put_value(e, ac_table, zeros, term);
        zeros = 0;
    }
    if (zeros > 0)
        put_symbol(e, ac_table, INSITU_JPEG_END_OF_BLOCK);
}

static void put_mcu(encoder *e, uint32_t column, uint32_t row)
{
    const insitu_jpeg_item *item = e->item;
    uint32_t across = 1U << insitu_jpeg_x_shift(item->mcu);
    uint32_t down = 1U << insitu_jpeg_y_shift(item->mcu);
    for (uint32_t block = 0; block < across * down; block++) {
        uint32_t left = 8 * (column * across + block % across);
        uint32_t top = 8 * (row * down + block / across);
        /* A block that lies wholly outside the image is a dummy: flat, with the last DC. */
        int32_t terms[64] = {e->previous_dc[0]};
        if (left < item->width && top < item->height)
            transform_block(e, 0, left, top, terms);
        put_block(e, 0, terms);
    }
    for (uint32_t component = 1; item->mcu != INSITU_JPEG_MCU_GREY && component < 3; component++) {
        int32_t terms[64];
        transform_block(e, component, 8 * column, 8 * row, terms);
        put_block(e, component, terms);
    }
}

static void put_scan(encoder *e)
{
    uint32_t interval = e->plan->restart_interval;
    for (uint32_t mcu = 0; mcu < e->item->mcu_count; mcu++) {
        bool restarts = mcu > 0 && interval > 0 && mcu % interval == 0;
        if (restarts)
            put_marker(e, INSITU_JPEG_MARKER_RESTART + (mcu / interval - 1) % 8);
        if (restarts || mcu == 0)
            memset(e->previous_dc, 0, sizeof e->previous_dc);
        put_mcu(e, mcu % e->item->mcu_columns, mcu / e->item->mcu_columns);
    }
    put_marker(e, INSITU_JPEG_MARKER_END);
}

/* Counts the symbols in a run that writes nothing. */
static void put_optimal_tables(encoder *e)
{
    encoder trial = *e;
    trial.capacity = 0;
    put_scan(&trial);
    for (uint32_t table = 0; table < insitu_jpeg_table_count(e->item); table++) {
        insitu_jpeg_huffman huffman;
        uint8_t segment[INSITU_JPEG_DHT_BYTES];
        insitu_jpeg_huffman_optimal(&huffman, trial.frequency[table]);
        insitu_jpeg_huffman_codes(&huffman, e->codes[table]);
        put_bytes(e, segment, (size_t)(insitu_jpeg_write_dht(segment, table, &huffman) - segment));
    }
}

uint64_t insitu_jpeg_reference(const insitu_jpeg_plan *plan, uint32_t index,
                               const void *const *slots, uint8_t *file, uint64_t capacity)
{
    const insitu_jpeg_item *item = &plan->items[index];
    const uint8_t *header = plan->headers + item->header_offset;
    encoder e = {.plan = plan, .item = item, .slots = slots, .file = file, .capacity = capacity};
    memcpy(e.codes, plan->tables.code, sizeof e.codes);

    put_bytes(&e, header, item->head_size);
    if (plan->optimize)
        put_optimal_tables(&e);
    put_bytes(&e, header + item->head_size, item->tail_size);
    put_scan(&e);
    return e.size;
}
