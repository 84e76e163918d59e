/* The inner loops in plain C, and the tables that they read. */
#include "jpeg/cpu/scalar.h"

#ifdef __aarch64__
#include "jpeg/cpu/arm/neon.h"
#endif

ALWAYS_INLINE void scale_as(uint32_t type, uint8_t *to, const uint8_t *from, uint32_t count,
                            float range_min, float range_scale)
{
    size_t size = insitu_sample_size(type);
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = 0;
        memcpy(&bits, from + i * size, size);
        to[i] = (uint8_t)insitu_jpeg_scale(insitu_sample_value(type, bits), range_min, range_scale);
    }
}

static void scale(uint8_t *to, const uint8_t *from, uint32_t count, uint32_t type, float range_min,
                  float range_scale)
{
    WITH_CONSTANT_TYPE(scale_as, type, to, from, count, range_min, range_scale)
}

static void stretch(uint8_t *to, const uint8_t *from, uint32_t count, bool is_chroma)
{
    for (size_t i = 0; i < count; i++)
        to[i] = (uint8_t)(is_chroma ? insitu_jpeg_stretch_chroma(from[i])
                                    : insitu_jpeg_stretch_luma(from[i]));
}

static void every_other(uint8_t *to, const uint8_t *from, uint32_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = from[2 * i];
}

ALWAYS_INLINE void convert_row(uint8_t *restrict luma, uint8_t *restrict cb, uint8_t *restrict cr,
                               const uint8_t *red, const uint8_t *green, const uint8_t *blue,
                               size_t width, size_t step)
{
    for (size_t x = 0, at = 0; x < width; x++, at += step) {
        luma[x] = (uint8_t)insitu_jpeg_luma(red[at], green[at], blue[at]);
        cb[x] = (uint8_t)insitu_jpeg_cb(red[at], green[at], blue[at]);
        cr[x] = (uint8_t)insitu_jpeg_cr(red[at], green[at], blue[at]);
    }
}

ALWAYS_INLINE void convert(uint8_t *const strip[3], const insitu_jpeg_pixels *pixels, size_t step)
{
    size_t red = pixels->blue_first ? 2 : 0;
    for (ptrdiff_t y = 0; y < pixels->height; y++) {
        const uint8_t *row[3];
        for (size_t c = 0; c < 3; c++)
            row[c] =
                (step == 1 ? pixels->channel[c] : pixels->channel[0] + c) + y * pixels->y_stride;
        convert_row(strip[0] + y * STRIDE, strip[1] + y * STRIDE, strip[2] + y * STRIDE, row[red],
                    row[1], row[2 - red], pixels->width, step);
    }
}

static void from_planar(uint8_t *const strip[3], const insitu_jpeg_pixels *pixels)
{
    convert(strip, pixels, 1);
}

static void from_packed3(uint8_t *const strip[3], const insitu_jpeg_pixels *pixels)
{
    convert(strip, pixels, 3);
}

static void from_packed4(uint8_t *const strip[3], const insitu_jpeg_pixels *pixels)
{
    convert(strip, pixels, 4);
}

static void reduce(uint8_t *strip, uint32_t width, bool rows_too)
{
    for (size_t y = 0; y < 8; y++) {
        const uint8_t *from = strip + (y << rows_too) * STRIDE;
        uint8_t *to = strip + y * STRIDE;
        for (size_t x = 0; x < width; x++) {
            const uint8_t *pair = from + 2 * x;
            uint32_t sum = pair[0] + pair[1] + (rows_too ? pair[STRIDE] + pair[STRIDE + 1] : 0U);
            to[x] = (uint8_t)(rows_too ? insitu_jpeg_reduce_420(sum, (uint32_t)x)
                                       : insitu_jpeg_reduce_422(sum, (uint32_t)x));
        }
    }
}

static void transform_block(int16_t values[64], const uint8_t *samples)
{
    int16_t rows[64];
    for (size_t y = 0; y < 8; y++) {
        insitu_jpeg_line line;
        for (size_t x = 0; x < 8; x++)
            line.at[x] = samples[y * STRIDE + x] - 128;
        line = insitu_jpeg_dct(line, INSITU_JPEG_ROW_SHIFT);
        for (size_t x = 0; x < 8; x++)
            rows[8 * y + x] = (int16_t)line.at[x];
    }
    for (size_t x = 0; x < 8; x++) {
        insitu_jpeg_line line;
        for (size_t y = 0; y < 8; y++)
            line.at[y] = rows[8 * y + x];
        line = insitu_jpeg_dct(line, INSITU_JPEG_COLUMN_SHIFT);
        for (size_t y = 0; y < 8; y++)
            values[8 * y + x] = (int16_t)line.at[y];
    }
}

static void transform(insitu_jpeg_block *blocks, const uint8_t *strip, uint32_t count,
                      const insitu_jpeg_quantiser *quantiser)
{
    for (size_t block = 0; block < count; block++) {
        int16_t values[64];
        int16_t ordered[64];
        transform_block(values, strip + 8 * block);
        UNROLL
        for (uint32_t i = 0; i < 64; i++)
            ordered[i] = values[insitu_jpeg_zigzag(i)];
        for (size_t i = 0; i < 64; i++) {
            uint16_t size =
                (uint16_t)((ordered[i] < 0 ? -ordered[i] : ordered[i]) + quantiser->bias[i]);
            size = (uint16_t)((uint32_t)size * quantiser->multiplier[i] >> 16);
            size = (uint16_t)((uint32_t)size * quantiser->shifter[i] >> 16);
            blocks[block].term[i] = (int16_t)(ordered[i] < 0 ? -size : size);
        }
    }
}

static void tokenise(const insitu_jpeg_dsp *dsp, insitu_jpeg_tokens *tokens,
                     const insitu_jpeg_block *blocks, const insitu_jpeg_turn *turns, uint32_t count,
                     int32_t previous_dc[3])
{
    (void)dsp;
    size_t end = 0;
    for (const insitu_jpeg_turn *turn = turns; turn < turns + count; turn++) {
        const int16_t *term = blocks[turn->block].term;
        uint64_t nonzero = 0;
        for (int position = 63; position > 0; position--)
            nonzero = 2 * nonzero + (term[position] != 0);
        size_t first = end;
        for (uint64_t left = token_positions(2 * nonzero); left; left &= left - 1) {
            int position = __builtin_ctzll(left);
            tokens->token[end++] = (int16_t)(16 * term[position] + position % 16);
        }
        tokens->token[first] = dc_token(term[0], &previous_dc[turn->component]);
        memcpy(tokens->table + first, block_tables(turn->component), 64);
    }
    tokens->count = (uint32_t)end;
}

static uint32_t index_of(const insitu_jpeg_tokens *tokens, size_t i)
{
    uint32_t run = i == 0 ? 0 : (uint32_t)(tokens->token[i] - tokens->token[i - 1] - 1) % 16;
    return (uint32_t)tokens->table[i] << 8 | run << 4 |
           insitu_jpeg_value_size(tokens->token[i] >> 4);
}

static void tally(insitu_jpeg_histogram *histogram, const insitu_jpeg_tokens *tokens)
{
    for (size_t i = 0; i < tokens->count; i++)
        histogram->count[i % 2][index_of(tokens, i)]++;
}

static void pack(insitu_jpeg_bits *bits, const insitu_jpeg_tokens *tokens,
                 const insitu_jpeg_code_book *book)
{
    insitu_jpeg_bits local = *bits;
    for (size_t i = 0; i < tokens->count; i++) {
        uint32_t index = index_of(tokens, i);
        uint32_t extra = insitu_jpeg_value_bits(tokens->token[i] >> 4, index % 16);
        put_bits(&local, book->entry[index] >> 5 | extra, book->entry[index] % 32);
    }
    *bits = local;
}

static uint32_t count_ff(const uint8_t *from, uint32_t count, uint32_t lead)
{
    uint32_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += shifted_byte(from + i, lead) == 0xFF;
    return found;
}

static uint8_t *stuff(uint8_t *to, const uint8_t *from, uint32_t count, uint32_t lead)
{
    return stuff_bytes(to, from, count, lead);
}

void insitu_jpeg_dsp_init(insitu_jpeg_dsp *dsp, insitu_cpu_level level)
{
    *dsp = (insitu_jpeg_dsp){
        .scale = scale,
        .stretch = stretch,
        .every_other = every_other,
        .from_planar = from_planar,
        .from_packed3 = from_packed3,
        .from_packed4 = from_packed4,
        .reduce = reduce,
        .transform = transform,
        .tokenise = tokenise,
        .tally = tally,
        .pack = pack,
        .count_ff = count_ff,
        .stuff = stuff,
    };
    for (unsigned mask = 0; mask < 256; mask++) {
        uint8_t *shuffle = dsp->compaction[mask];
        for (unsigned left = mask; left; left &= left - 1) {
            *shuffle++ = (uint8_t)(2 * __builtin_ctz(left));
            *shuffle++ = (uint8_t)(2 * __builtin_ctz(left) + 1);
        }
    }
#if defined(__x86_64__)
    if (level == INSITU_CPU_AVX2)
        insitu_jpeg_dsp_init_avx2(dsp);
    if (level == INSITU_CPU_AVX512)
        insitu_jpeg_dsp_init_avx512(dsp);
#elif defined(__aarch64__)
    if (level == INSITU_CPU_NEON) {
        insitu_jpeg_neon_samples(dsp);
        insitu_jpeg_neon_transform(dsp);
        insitu_jpeg_neon_entropy(dsp);
    }
#else
    (void)level;
#endif
}

/* A dividend is under 2^14, so a multiplier with its top bit set divides exactly. */
void insitu_jpeg_quantiser_init(insitu_jpeg_quantiser *quantiser, const uint32_t steps[64])
{
    for (uint32_t i = 0; i < 64; i++) {
        uint32_t divisor = 8 * steps[insitu_jpeg_zigzag(i)];
        uint32_t shift = insitu_bit_length((divisor - 1) / 2);
        quantiser->bias[i] = (uint16_t)(divisor / 2);
        quantiser->multiplier[i] = (uint16_t)(((0x10000U << shift) + divisor - 1) / divisor);
        quantiser->shifter[i] = (uint16_t)(0x10000U >> shift);
    }
}

void insitu_jpeg_code_book_set(insitu_jpeg_code_book *book, uint32_t table,
                               const insitu_jpeg_huffman *huffman)
{
    bool is_dc = table == INSITU_JPEG_DC_LUMA || table == INSITU_JPEG_DC_CHROMA;
    uint32_t *entry = book->entry + 256 * table;
    uint32_t codes[256];
    insitu_jpeg_huffman_codes(huffman, codes);
    for (size_t i = 0; i < huffman->symbol_count; i++) {
        uint32_t symbol = huffman->symbols[i];
        uint32_t size = symbol % 16;
        entry[symbol] = codes[symbol] >> 8 << size << 5 | ((codes[symbol] & 0xFF) + size);
    }
    for (size_t run = 1; is_dc && run < 16; run++)
        memcpy(entry + 16 * run, entry, 16 * sizeof *entry);
}
