/* The HT cleanup pass, with a quad in each 32-bit lane. An encoder knows every sample in advance,
 * so no quad waits for another: rows of quads are examined into a batch, and a few short loops then
 * write the batch. The names rho, eps, kappa, U and u are the standard's. */
#ifndef INSITU_J2K_CPU_LOOPS_HT_H
#define INSITU_J2K_CPU_LOOPS_HT_H

#include "j2k/cpu/loops/ht_bytes.h"

enum {
    QUAD_LANES = WIDTH / 4,
    MOST_ROW_QUADS = 512,
    MOST_VECTORS = 512,
    MOST_MAGNITUDE_BITS = 22,
    BATCH_QUADS = 256, /* a batch ends with the row that reaches this */
    BATCH_ROOM = BATCH_QUADS + MOST_ROW_QUADS + 2 * QUAD_LANES,
};

#if WIDTH == 64
typedef uint16_t quad_mask;
#else
typedef uint8_t quad_mask;
#endif

typedef struct quad_batch {
    /* Each sample's 2 * (magnitude - 1) + sign, or 0. Of 16-bit samples, the first two arrays hold
     * the upper and the lower pair. */
    alignas(WIDTH) int32_t value[4][BATCH_ROOM];
    int32_t bounds[BATCH_ROOM]; /* U in byte n if sample n is significant */
    int32_t u[BATCH_ROOM];
    int32_t entry[BATCH_ROOM]; /* its index in the table of quads, and later what is there */
} quad_batch;

typedef struct ht_work {
    word_list list;
    quad_batch batch;
    /* By the parity of the row of quads: their lower samples, left and right, as numbers whose bit
     * length is the exponent. Zeros lie on either side. */
    alignas(WIDTH) int32_t lower[2][2][MOST_ROW_QUADS + 2 * QUAD_LANES];
    /* For each vector of quads: which send a MEL symbol, and which are significant. */
    quad_mask sent[MOST_VECTORS + 8];
    quad_mask ones[MOST_VECTORS + 8];
    alignas(WIDTH) uint64_t magsgn[4096 * MOST_MAGNITUDE_BITS / 64 + 4 * WORD_LANES];
    uint64_t vlc[1024 * 16 / 64 + 4 * WORD_LANES];
    uint8_t vlc_bytes[1024 * 2 + 2 * INSITU_J2K_SPAN];
    uint8_t mel_bytes[512];
} ht_work;
_Static_assert(sizeof(ht_work) <= INSITU_J2K_HT_WORK_BYTES, "dsp.h states the size");

typedef struct quads {
    vi32 value[4];
    vi32 pairs[2];    /* the values of 16-bit samples, as the batch holds them */
    vi32 significant; /* 1 in byte n if sample n is not 0 */
} quads;

/* `width` is how many columns the block has from `top` on, and `lower_width` the same or 0. */
ALWAYS_INLINE quads load_quads_16(const uint8_t *top, const uint8_t *bottom, ptrdiff_t width,
                                  ptrdiff_t lower_width, bool is_whole)
{
    quads result = {0};
    for (int row = 0; row < 2; row++) {
        vi16 samples = (vi16)load(row ? bottom : top);
        if (!is_whole)
            samples &= (vi16)first_bytes(2 * (row ? lower_width : width));
        vi16 less = samples + (samples > 0);
        vu32 values = (vu32)((vu16)less << 1 ^ (vu16)(less >> 15));
        result.pairs[row] = (vi32)values;
        result.value[row] = (vi32)(values & 0xFFFF);
        result.value[row + 2] = (vi32)(values >> 16);
        result.significant |= (vi32)(~(samples == 0) & (int16_t)(1 << 8 * row));
    }
    return result;
}

ALWAYS_INLINE quads load_quads_32(const uint8_t *top, const uint8_t *bottom, ptrdiff_t width,
                                  ptrdiff_t lower_width, bool is_whole)
{
    quads result = {0};
    for (int row = 0; row < 2; row++) {
        vu8 left = load(row ? bottom : top);
        vu8 right = load((row ? bottom : top) + WIDTH);
        if (!is_whole) {
            left &= first_bytes(4 * (row ? lower_width : width));
            right &= first_bytes(4 * (row ? lower_width : width) - WIDTH);
        }
        vector_pair columns = unzip(left, right, 4);
        for (int n = row; n < 4; n += 2) {
            vi32 samples = (vi32)(n < 2 ? columns.first : columns.second);
            vi32 less = samples + (samples > 0);
            result.value[n] = (vi32)((vu32)less << 1) ^ less >> 31;
            result.significant |= ~(samples == 0) & 1 << 8 * n;
        }
    }
    return result;
}

/* The place of each lane's highest one, which must be below bit 24; negative if there is none. */
ALWAYS_INLINE vi32 highest_ones(vi32 lanes)
{
    return ((vi32) __builtin_convertvector(lanes, vf32) >> 23) - 127;
}

ALWAYS_INLINE size_t list_zipped(word_list *list, size_t count, vi32 first, vi32 first_length,
                                 vi32 second, vi32 second_length)
{
    vector_pair codes = zip((vu8)first, (vu8)second, 4);
    vector_pair lengths = zip((vu8)first_length, (vu8)second_length, 4);
    count = list_codes(list, count, (vi32)codes.first, (vi32)lengths.first);
    return list_codes(list, count, (vi32)codes.second, (vi32)lengths.second);
}

ALWAYS_INLINE vi32 append(vi32 code, vi32 length, vi32 next)
{
    return code | (vi32)((vu32)next << (vu32)length);
}

/* Lists the quads' MagSgn bits in as few words as will hold them. */
ALWAYS_INLINE size_t list_magsgn(word_list *list, size_t count, const quad_batch *batch, size_t at,
                                 size_t size)
{
    vi32 lengths = (vi32)load(batch->bounds + at) - ((vi32)load(batch->entry + at) & 0x01010101);
    vi32 length[4] = {lengths & 0xFF, lengths >> 8 & 0xFF, lengths >> 16 & 0xFF, lengths >> 24};
    vi32 code[4];
    for (int n = 0; n < 4; n++) {
        vu32 value = (vu32)load(batch->value[size == 2 ? n % 2 : n] + at);
        value = size == 2 && n >= 2 ? value >> 16 : value;
        code[n] = (vi32)(value & ~(~(vu32){0} << (vu32)length[n]));
    }
    vi32 left_length = length[0] + length[1];
    vi32 right_length = length[2] + length[3];
    vi32 whole_length = left_length + right_length;
    vi32 left = append(code[0], length[0], code[1]);
    vi32 right = append(code[2], length[2], code[3]);
    if (top_bits32(whole_length > 31) == 0)
        return list_codes(list, count, append(left, left_length, right), whole_length);
    if (top_bits32(larger32(left_length, right_length) > 32) == 0)
        return list_zipped(list, count, left, left_length, right, right_length);

    vector_pair codes[2];
    vector_pair widths[2];
    for (int row = 0; row < 2; row++) {
        codes[row] = zip((vu8)code[row], (vu8)code[row + 2], 4);
        widths[row] = zip((vu8)length[row], (vu8)length[row + 2], 4);
    }
    count = list_zipped(list, count, (vi32)codes[0].first, (vi32)widths[0].first,
                        (vi32)codes[1].first, (vi32)widths[1].first);
    return list_zipped(list, count, (vi32)codes[0].second, (vi32)widths[0].second,
                       (vi32)codes[1].second, (vi32)widths[1].second);
}

typedef struct ht_coder {
    ht_work *work;
    const insitu_j2k_code_tables *tables;
    bit_stream magsgn;
    bit_stream vlc;
    mel_coder mel;
    size_t batched;
} ht_coder;

ALWAYS_INLINE void write_magsgn(ht_coder *coder, size_t size)
{
    ht_work *work = coder->work;
    for (size_t at = 0, end = coder->batched; at < end;) {
        size_t count = 0;
        for (; at < end && count < LIST_WORDS; at += QUAD_LANES)
            count = list_magsgn(&work->list, count, &work->batch, at, size);
        join_words(&coder->magsgn, &work->list, count);
    }
}

/* With a pair of quads in each lane. */
ALWAYS_INLINE void write_vlc(ht_coder *coder, bool is_first_row)
{
    ht_work *work = coder->work;
    quad_batch *batch = &work->batch;
    size_t end = coder->batched;
    STORE(batch->entry + end, (vu8){0});
    STORE(batch->u + end, (vu8){0});
    int32_t *u_codes = batch->bounds; /* MagSgn has done with these */
    for (size_t at = 0; at < end; at += 2 * QUAD_LANES) {
        vector_pair u = unzip(load(batch->u + at), load(batch->u + at + QUAD_LANES), 4);
        STORE(u_codes + at / 2, (vi32)u.first | (vi32)u.second << 5);
    }
    size_t pairs = (end + QUAD_LANES) / (2 * QUAD_LANES) * QUAD_LANES;
    look_up_all(u_codes, pairs, coder->tables->u_pair + (is_first_row << 10));

    size_t count = 0;
    for (size_t at = 0; at < pairs; at += QUAD_LANES) {
        const int32_t *entries = batch->entry + 2 * at;
        vector_pair entry = unzip(load(entries), load(entries + QUAD_LANES), 4);
        vi32 first = (vi32)entry.first;
        vi32 second = (vi32)entry.second;
        vi32 u = (vi32)load(u_codes + at);
        vi32 first_length = first >> 9 & 7;
        vi32 length = first_length + (second >> 9 & 7);
        vi32 code = append(first >> 1 & 0x7F, first_length, second >> 1 & 0x7F);
        count = list_codes(&work->list, count, append(code, length, u >> 5), length + (u & 31));
    }
    join_words(&coder->vlc, &work->list, count);
}

NEVER_INLINE void write_batch(ht_coder *coder, bool is_first_row, size_t size)
{
    look_up_all(coder->work->batch.entry, coder->batched,
                coder->tables->quad + INSITU_J2K_VLC_INDEX(!is_first_row, 0, 0, 0));
    if (size == 2)
        write_magsgn(coder, 2);
    else
        write_magsgn(coder, 4);
    write_vlc(coder, is_first_row);
    coder->batched = 0;
}

/* On the first row, a pair's u values may add a symbol to those of its quads. */
static void send_first_row(mel_coder *mel, uint32_t sent, uint32_t ones, vi32 u)
{
    uint32_t above_0 = top_bits32(u > 0);
    uint32_t above_2 = top_bits32(u > 2);
    above_0 &= above_0 >> 1;
    above_2 &= above_2 >> 1;
    uint64_t all_sent = 0;
    uint64_t all_ones = 0;
    for (uint32_t quad = 0; quad < QUAD_LANES; quad += 2) {
        all_sent |= (uint64_t)((sent >> quad & 3) | (above_0 >> quad & 1) << 2) << 2 * quad;
        all_ones |= (uint64_t)((ones >> quad & 3) | (above_2 >> quad & 1) << 2) << 2 * quad;
    }
    mel_send(mel, all_sent, all_ones);
}

static void send_later_rows(mel_coder *mel, ht_work *work, size_t noted)
{
    memset(work->sent + noted, 0, sizeof(uint64_t));
    for (size_t i = 0; i < noted; i += sizeof(uint64_t) / sizeof(quad_mask)) {
        uint64_t sent;
        uint64_t ones;
        memcpy(&sent, work->sent + i, sizeof sent);
        memcpy(&ones, work->ones + i, sizeof ones);
        mel_send(mel, sent, ones);
    }
}

/* Adds a row of quads to the batch. Returns how many it added: vectors of quads that only lengthen
 * a MEL run are left out. `is_whole` promises two rows, and columns that fill every vector. */
ALWAYS_INLINE size_t examine_row(ht_work *work, size_t first, size_t *noted,
                                 const insitu_j2k_patch *patch, uint32_t y, size_t size,
                                 bool is_first_row, bool is_whole)
{
    quad_batch *batch = &work->batch;
    const uint8_t *top = (const uint8_t *)patch->first + y * patch->pitch;
    bool has_bottom = is_whole || y + 1 < patch->height;
    const uint8_t *bottom = has_bottom ? top + patch->pitch : top;
    int32_t(*lower)[MOST_ROW_QUADS + 2 * QUAD_LANES] = work->lower[y / 2 % 2];
    int32_t(*above)[MOST_ROW_QUADS + 2 * QUAD_LANES] = work->lower[1 - y / 2 % 2];
    size_t end = first;
    vi32 last_rho = {0};

    size_t at = QUAD_LANES;
    for (ptrdiff_t left = patch->width; left > 0; left -= 2 * QUAD_LANES, at += QUAD_LANES) {
        quads block = (size == 2 ? load_quads_16 : load_quads_32)(top, bottom, left,
                                                                  has_bottom ? left : 0, is_whole);
        top += 2 * QUAD_LANES * size;
        bottom += 2 * QUAD_LANES * size;
        STORE(lower[0] + at, block.value[1] | (block.significant >> 8 & 1));
        STORE(lower[1] + at, block.value[3] | block.significant >> 24);
        for (size_t n = 0; n < size; n++)
            STORE(batch->value[n] + end, size == 2 ? block.pairs[n] : block.value[n]);

        vi32 rho = block.significant | block.significant >> 7;
        rho = (rho | rho >> 14) & 15;
        vi32 west = shift_in32(last_rho, rho);
        last_rho = rho;
        vi32 context = west >> 1 | (west & 1);
        vi32 kappa = (vi32){0} + 1;
        if (!is_first_row) {
            vi32 north_west = (vi32)(load(above[1] + at - 1) | load(above[0] + at));
            vi32 north_east = (vi32)(load(above[1] + at) | load(above[0] + at + 1));
            vi32 minus_two = (north_east > 0) + (north_east > 0) + (west >> 2 > 0);
            context = -(minus_two + minus_two + (north_west > 0));
            vi32 is_crowded = (rho & (rho - 1)) > 0;
            kappa = larger32(highest_ones((north_west | north_east) & is_crowded), kappa);
        }
        vi32 inside = is_whole ? ~(vi32){0} : (vi32)first_bytes(4 * ((left + 1) / 2));
        vi32 index = (context << 8 | rho << 4) & inside;
        work->sent[*noted] = (quad_mask)top_bits32((context == 0) & inside);
        work->ones[(*noted)++] = (quad_mask)top_bits32(rho > 0);
        if (!is_first_row && top_bits32(index > 0) == 0)
            continue;

        vi32 top_place =
            highest_ones(block.value[0] | block.value[1] | block.value[2] | block.value[3]);
        vi32 bound = larger32(top_place + 1, kappa); /* U */
        vi32 u = bound - kappa;
        top_place = bound - 1;
        vi32 eps = block.value[0] >> top_place | block.value[1] >> top_place << 1 |
                   block.value[2] >> top_place << 2 | block.value[3] >> top_place << 3;
        STORE(batch->entry + end, index | (eps & (u > 0)));
        STORE(batch->bounds + end, (vu16)(bound | bound << 16) * (vu16)block.significant);
        STORE(batch->u + end, u);
        end += QUAD_LANES;
    }
    return end - first;
}

ALWAYS_INLINE insitu_j2k_coded code_ht(uint8_t *bytes, const insitu_j2k_patch *from,
                                       const insitu_j2k_code_tables *tables, ht_work *work,
                                       size_t size)
{
    const insitu_j2k_patch patch = *from;
    /* VLC starts with room for the suffix's length. */
    ht_coder coder = {work,
                      tables,
                      {work->magsgn + WORD_LANES},
                      {work->vlc + WORD_LANES, 12, 0xFFF},
                      {work->mel_bytes}};
    coder.magsgn.words[-1] = coder.vlc.words[-1] = 0;
    size_t end = QUAD_LANES + (patch.width + 2 * QUAD_LANES - 1) / (2 * QUAD_LANES) * QUAD_LANES;
    for (int parity = 0; parity < 2; parity++)
        work->lower[parity][1][QUAD_LANES - 1] = work->lower[parity][0][end] = 0;

    size_t noted = 0;
    coder.batched = examine_row(work, 0, &noted, &patch, 0, size, true, false);
    for (size_t i = 0; i < noted; i++)
        send_first_row(&coder.mel, work->sent[i], work->ones[i],
                       (vi32)load(work->batch.u + i * QUAD_LANES));
    noted = 0;
    write_batch(&coder, true, size);
    uint32_t whole_rows = patch.width % (2 * QUAD_LANES) == 0 ? patch.height : 0;
    for (uint32_t y = 2; y < patch.height;) {
        size_t count = 0;
        for (; y + 1 < whole_rows && count < BATCH_QUADS; y += 2)
            count += examine_row(work, count, &noted, &patch, y, size, false, true);
        for (; y < patch.height && count < BATCH_QUADS; y += 2)
            count += examine_row(work, count, &noted, &patch, y, size, false, false);
        coder.batched = count;
        write_batch(&coder, false, size);
    }
    send_later_rows(&coder.mel, work, noted);
    settle_words(&coder.magsgn);
    settle_words(&coder.vlc);
    uint8_t *last = write_suffix(stuff_magsgn(bytes, &coder.magsgn), &coder.mel, work->mel_bytes,
                                 &coder.vlc, work->vlc_bytes);
    return (insitu_j2k_coded){(uint32_t)(last - bytes), 1};
}

#endif
