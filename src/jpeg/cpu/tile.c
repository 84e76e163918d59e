/* Codes a tile into its slot. */
#include "jpeg/cpu/job.h"
#include "jpeg/cpu/strips.h"
#include "jpeg/header.h"

enum {
    BLOCKS_ACROSS = INSITU_JPEG_CHUNK_WIDTH / 8,
    TOKEN_BYTES = 3,
};

/* With optimised tables, a slot first holds the tile's counts and, further on, its tokens. Packing
 * overwrites both from the front. A token codes to at most 27 bits, so with this head start the
 * bits never catch up with the tokens. */
typedef struct symbol_counts {
    uint32_t dc[2][16];
    uint32_t ac[2][256];
} symbol_counts;

typedef struct saved_tokens {
    uint16_t count;
    uint16_t ends_segment;
} saved_tokens;

static size_t tokens_offset(uint32_t blocks)
{
    size_t head_start = (size_t)blocks * (64 * 3 / 8 + 2) + 16;
    return head_start > sizeof(symbol_counts) ? head_start : sizeof(symbol_counts);
}

uint64_t insitu_jpeg_slot_size(uint32_t blocks, bool optimize)
{
    size_t coded = (size_t)blocks * (INSITU_JPEG_BLOCK_BITS / 8 + 1 + INSITU_JPEG_SEGMENT_HEADER);
    size_t saved = tokens_offset(blocks) + blocks * (64 * TOKEN_BYTES + sizeof(saved_tokens));
    size_t padded = (optimize ? saved : coded) + INSITU_JPEG_SPAN + 1; /* what loops read on into */
    return (padded + INSITU_JPEG_SPAN - 1) / INSITU_JPEG_SPAN * INSITU_JPEG_SPAN;
}

/* Turns a tile's MCUs into tokens, a piece at a time. A piece ends with its chunk or its segment.
 */
typedef struct scanner {
    insitu_jpeg_strips strips;
    insitu_jpeg_block blocks[INSITU_JPEG_CHUNK_BLOCKS]; /* rows of luma, then Cb, then Cr */
    insitu_jpeg_turn turns[INSITU_JPEG_CHUNK_BLOCKS];
    insitu_jpeg_tokens tokens;
    insitu_jpeg_reader reader;
    const insitu_jpeg_shared *shared;
    const insitu_jpeg_item *item;
    uint32_t across; /* luma blocks in an MCU */
    uint32_t down;
    uint32_t mcu_blocks;
    uint32_t chunk_mcus;
    bool has_dummies;

    int32_t previous_dc[3];
    uint32_t next; /* these five are MCUs */
    uint32_t chunk_start;
    uint32_t chunk_end;
    uint32_t segment_end;
    uint32_t tile_end;
} scanner;

static uint32_t at_most(uint32_t value, uint32_t limit)
{
    return value < limit ? value : limit;
}

static uint32_t first_chroma_block(const scanner *s, uint32_t component)
{
    return s->down * BLOCKS_ACROSS + (component - 1) * s->chunk_mcus;
}

static void order_turns(scanner *s, uint32_t mcu_count)
{
    insitu_jpeg_turn *turn = s->turns;
    for (uint32_t mcu = 0; mcu < mcu_count; mcu++) {
        for (uint32_t y = 0; y < s->down; y++) {
            for (uint32_t x = 0; x < s->across; x++)
                *turn++ = (insitu_jpeg_turn){(uint8_t)(y * BLOCKS_ACROSS + mcu * s->across + x), 0};
        }
        for (uint8_t component = 1; s->mcu_blocks > 1 && component < 3; component++)
            *turn++ =
                (insitu_jpeg_turn){(uint8_t)(first_chroma_block(s, component) + mcu), component};
    }
}

/* How many of an MCU's luma blocks, across and down, hold part of the image. */
static uint32_t real_across(const scanner *s, uint32_t column)
{
    return at_most(s->across, (s->item->width + 7) / 8 - column * s->across);
}

static uint32_t real_down(const scanner *s, uint32_t row)
{
    return at_most(s->down, (s->item->height + 7) / 8 - row * s->down);
}

/* Before quantisation, the DC is just the sum of the samples, less 128 each. */
static int32_t dc_of(const scanner *s, uint32_t component, uint32_t left, uint32_t top)
{
    int32_t sum = -128 * 64;
    for (size_t y = top; y < top + 8; y++) {
        for (size_t x = left; x < left + 8; x++)
            sum += s->strips.plane[component][y][x];
    }
    uint32_t step = s->shared->quantiser[component > 0].bias[0] / 4;
    return insitu_jpeg_quantise(sum, step, insitu_jpeg_reciprocal(step));
}

/* Spares the tile from waiting for the one before it. */
static void recover_previous_dc(scanner *s, uint32_t mcu)
{
    insitu_jpeg_read_mcus(&s->reader, &s->strips, mcu, 1);
    s->previous_dc[0] = dc_of(s, 0, 8 * (real_across(s, mcu % s->item->mcu_columns) - 1),
                              8 * (real_down(s, mcu / s->item->mcu_columns) - 1));
    for (uint32_t component = 1; s->mcu_blocks > 1 && component < 3; component++)
        s->previous_dc[component] = dc_of(s, component, 0, 0);
}

static void start_segment(scanner *s)
{
    uint32_t interval = s->shared->restart_interval;
    s->segment_end = interval ? at_most(s->next + interval, s->tile_end) : s->tile_end;
    memset(s->previous_dc, 0, sizeof s->previous_dc);
}

static void scanner_init(scanner *s, const insitu_jpeg_job *job, const insitu_jpeg_tile *tile)
{
    s->shared = job->shared;
    s->item = &job->items[tile->item];
    s->across = 1U << insitu_jpeg_x_shift(s->item->mcu);
    s->down = 1U << insitu_jpeg_y_shift(s->item->mcu);
    s->mcu_blocks = insitu_jpeg_mcu_blocks(s->item->mcu);
    s->chunk_mcus = BLOCKS_ACROSS / s->across;
    s->has_dummies = (s->item->width + 7) / 8 % s->across || (s->item->height + 7) / 8 % s->down;
    s->next = s->chunk_start = s->chunk_end = tile->first_mcu;
    s->tile_end = tile->first_mcu + tile->mcu_count;
    insitu_jpeg_reader_init(&s->reader, &s->shared->dsp, s->item, job->args);
    order_turns(s, at_most(s->chunk_mcus, tile->mcu_count));
    start_segment(s);
    if (!insitu_jpeg_is_boundary(job, s->item, tile->first_mcu))
        recover_previous_dc(s, tile->first_mcu - 1);
}

/* A luma block outside the image is flat, with the DC of the block before it. */
static void replace_dummies(scanner *s)
{
    uint32_t column = s->chunk_start % s->item->mcu_columns;
    uint32_t row = s->chunk_start / s->item->mcu_columns;
    uint32_t luma_blocks = s->across * s->down;
    for (uint32_t mcu = 0; mcu < s->chunk_end - s->chunk_start; mcu++) {
        const insitu_jpeg_turn *turn = s->turns + mcu * s->mcu_blocks;
        uint32_t across = real_across(s, column);
        uint32_t down = real_down(s, row);
        for (uint32_t i = 1; across * down < luma_blocks && i < luma_blocks; i++) {
            if (i % 2 >= across || i / 2 >= down)
                s->blocks[turn[i].block] =
                    (insitu_jpeg_block){{s->blocks[turn[i - 1].block].term[0]}};
        }
        if (++column == s->item->mcu_columns) {
            column = 0;
            row++;
        }
    }
}

static void transform_next_chunk(scanner *s)
{
    const insitu_jpeg_dsp *dsp = &s->shared->dsp;
    uint32_t count = at_most(s->chunk_mcus, s->tile_end - s->next);
    s->chunk_start = s->next;
    s->chunk_end = s->next + count;
    insitu_jpeg_read_mcus(&s->reader, &s->strips, s->next, count);

    insitu_jpeg_lookahead ahead;
    insitu_jpeg_look_ahead(&s->reader, &ahead, s->chunk_end,
                           at_most(s->chunk_mcus, s->tile_end - s->chunk_end));
    uint32_t calls_left = s->chunk_mcus * s->mcu_blocks / INSITU_JPEG_TRANSFORM_BLOCKS + 1;
    for (uint32_t row = 0; row < s->down + (s->mcu_blocks > 1 ? 2 : 0); row++) {
        uint32_t component = row < s->down ? 0 : row - s->down + 1;
        uint32_t first = component ? first_chroma_block(s, component) : row * BLOCKS_ACROSS;
        const uint8_t *strip = (const uint8_t *)s->strips.plane[component] +
                               (component ? 0 : 8 * row * INSITU_JPEG_STRIP_STRIDE);
        uint32_t blocks = component ? count : count * s->across;
        for (uint32_t done = 0; done < blocks; done += INSITU_JPEG_TRANSFORM_BLOCKS) {
            insitu_jpeg_prefetch(&ahead, calls_left--);
            dsp->transform(s->blocks + first + done, strip + 8 * done,
                           at_most(blocks - done, INSITU_JPEG_TRANSFORM_BLOCKS),
                           &s->shared->quantiser[component > 0]);
        }
    }
    insitu_jpeg_prefetch(&ahead, 1);
    if (s->has_dummies)
        replace_dummies(s);
}

/* Fills `tokens`, and says whether they end a segment. */
static bool scan_piece(scanner *s)
{
    const insitu_jpeg_dsp *dsp = &s->shared->dsp;
    if (s->next == s->chunk_end)
        transform_next_chunk(s);
    uint32_t end = at_most(s->chunk_end, s->segment_end);
    dsp->tokenise(dsp, &s->tokens, s->blocks, s->turns + (s->next - s->chunk_start) * s->mcu_blocks,
                  (end - s->next) * s->mcu_blocks, s->previous_dc);
    insitu_jpeg_tokens_pad(&s->tokens);
    s->next = end;
    if (end < s->segment_end)
        return false;
    start_segment(s);
    return true;
}

typedef struct segment_writer {
    uint8_t *start;
    insitu_jpeg_bits bits;
} segment_writer;

static segment_writer segment_at(uint8_t *start)
{
    return (segment_writer){start, {.next = start + INSITU_JPEG_SEGMENT_HEADER}};
}

static void end_segment(segment_writer *writer)
{
    insitu_jpeg_bits bits = writer->bits;
    uint8_t *first = writer->start + INSITU_JPEG_SEGMENT_HEADER;
    uint32_t count = 8 * (uint32_t)(bits.next - first) + bits.pending;
    memcpy(writer->start, &count, sizeof count);
    first[-1] = 0;
    *writer = segment_at(first + (count + 7) / 8);
}

void insitu_jpeg_code_tile(const insitu_jpeg_job *job, uint32_t tile)
{
    scanner s;
    scanner_init(&s, job, &job->tiles[tile]);
    segment_writer writer = segment_at(job->slots + job->tiles[tile].slot);
    while (s.next < s.tile_end) {
        bool ends_segment = scan_piece(&s);
        s.shared->dsp.pack(&writer.bits, &s.tokens, &s.shared->standard);
        if (ends_segment)
            end_segment(&writer);
    }
    insitu_jpeg_measure_tile(job, tile);
}

static uint8_t *saved_tokens_of(const insitu_jpeg_job *job, const insitu_jpeg_tile *tile)
{
    uint32_t blocks = tile->mcu_count * insitu_jpeg_mcu_blocks(job->items[tile->item].mcu);
    return job->slots + tile->slot + tokens_offset(blocks);
}

static uint8_t *save_tokens(uint8_t *to, const insitu_jpeg_tokens *tokens, bool ends_segment)
{
    size_t count = tokens->count;
    memcpy(to, &(saved_tokens){(uint16_t)count, ends_segment}, sizeof(saved_tokens));
    to += sizeof(saved_tokens);
    memcpy(to, tokens->token, 2 * count);
    memcpy(to + 2 * count, tokens->table, count);
    return to + TOKEN_BYTES * count;
}

static const uint8_t *load_tokens(const uint8_t *from, insitu_jpeg_tokens *tokens,
                                  bool *ends_segment)
{
    saved_tokens saved;
    memcpy(&saved, from, sizeof saved);
    from += sizeof saved;
    size_t count = tokens->count = saved.count;
    memcpy(tokens->token, from, 2 * count);
    memcpy(tokens->table, from + 2 * count, count);
    insitu_jpeg_tokens_pad(tokens);
    *ends_segment = saved.ends_segment;
    return from + TOKEN_BYTES * count;
}

static void sum_histogram(symbol_counts *counts, const insitu_jpeg_histogram *histogram)
{
    *counts = (symbol_counts){0};
    for (size_t half = 0; half < 2; half++) {
        for (size_t chroma = 0; chroma < 2; chroma++) {
            const uint32_t *dc = histogram->count[half] + 256 * (2 * chroma);
            for (size_t run = 0; run < 16; run++) {
                for (size_t size = 0; size < 16; size++)
                    counts->dc[chroma][size] += dc[16 * run + size];
            }
            for (size_t symbol = 0; symbol < 256; symbol++)
                counts->ac[chroma][symbol] += dc[256 + symbol];
        }
    }
}

void insitu_jpeg_tally_tile(const insitu_jpeg_job *job, uint32_t tile)
{
    scanner s;
    insitu_jpeg_histogram histogram = {0};
    scanner_init(&s, job, &job->tiles[tile]);
    uint8_t *saved = saved_tokens_of(job, &job->tiles[tile]);
    while (s.next < s.tile_end) {
        bool ends_segment = scan_piece(&s);
        s.shared->dsp.tally(&histogram, &s.tokens);
        saved = save_tokens(saved, &s.tokens, ends_segment);
    }
    sum_histogram((void *)(job->slots + job->tiles[tile].slot), &histogram);
}

void insitu_jpeg_build_table(const insitu_jpeg_job *job, uint32_t table)
{
    const insitu_jpeg_item *item = &job->items[table / 4];
    uint32_t chroma = table % 4 / 2;
    bool is_ac = table % 2;
    if (table % 4 >= insitu_jpeg_table_count(item))
        return;
    uint64_t frequency[256] = {0};
    for (uint32_t tile = item->first_tile; tile < item->first_tile + item->tile_count; tile++) {
        const symbol_counts *counts = (const void *)(job->slots + job->tiles[tile].slot);
        const uint32_t *count = is_ac ? counts->ac[chroma] : counts->dc[chroma];
        for (size_t symbol = 0; symbol < (is_ac ? 256U : 16U); symbol++)
            frequency[symbol] += count[symbol];
    }
    insitu_jpeg_huffman_optimal(&job->huffman[table / 4][table % 4], frequency);
}

void insitu_jpeg_pack_tile(const insitu_jpeg_job *job, uint32_t tile)
{
    const insitu_jpeg_tile *part = &job->tiles[tile];
    insitu_jpeg_code_book book = {0};
    for (uint32_t table = 0; table < insitu_jpeg_table_count(&job->items[part->item]); table++)
        insitu_jpeg_code_book_set(&book, table, &job->huffman[part->item][table]);

    uint32_t interval = job->shared->restart_interval;
    uint32_t segments = interval ? (part->mcu_count - 1) / interval + 1 : 1;
    const uint8_t *saved = saved_tokens_of(job, part);
    segment_writer writer = segment_at(job->slots + part->slot);
    while (segments > 0) {
        insitu_jpeg_tokens tokens;
        bool ends_segment;
        saved = load_tokens(saved, &tokens, &ends_segment);
        job->shared->dsp.pack(&writer.bits, &tokens, &book);
        if (ends_segment) {
            end_segment(&writer);
            segments--;
        }
    }
    insitu_jpeg_measure_tile(job, tile);
}
