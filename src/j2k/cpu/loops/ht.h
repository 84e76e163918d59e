/* The HT cleanup pass, with a quad in each 32-bit lane. An encoder knows every sample in advance,
 * so no quad waits for another. The names rho, eps, kappa, U and u are the standard's. */
#ifndef INSITU_J2K_CPU_LOOPS_HT_H
#define INSITU_J2K_CPU_LOOPS_HT_H

#include "j2k/cpu/loops/ht_bytes.h"

enum {
    QUAD_LANES = WIDTH / 4,
    MOST_ROW_QUADS = 512,
    MOST_MAGNITUDE_BITS = 22,

    /* A quad's note is its VLC code, and these fields. */
    NOTE_LENGTH = 8,
    NOTE_U = 11,
    MOST_NOTES = 2 * MOST_ROW_QUADS,
};

typedef struct ht_work {
    word_list list;
    /* By the parity of the row of quads: their lower samples, left and right, as numbers whose bit
     * length is the exponent. Zeros lie on either side. */
    alignas(WIDTH) int32_t lower[2][2][MOST_ROW_QUADS + 2 * QUAD_LANES];
    alignas(WIDTH) uint16_t notes[MOST_NOTES + 2 * QUAD_LANES];
    uint64_t magsgn[(4096 * MOST_MAGNITUDE_BITS + 16 * INSITU_J2K_SPAN) / 64];
    uint64_t vlc[(1024 * 16 + 16 * INSITU_J2K_SPAN) / 64];
    uint8_t vlc_bytes[1024 * 2 + 2 * INSITU_J2K_SPAN];
    uint8_t mel_bytes[512];
} ht_work;
_Static_assert(sizeof(ht_work) <= INSITU_J2K_HT_WORK_BYTES, "dsp.h states the size");

typedef struct quads {
    vi32 value[4];    /* 2 * (magnitude - 1) + sign, or 0 */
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

/* The place of each lane's highest one, which must exist and be below bit 24. */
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

/* Lists the quads' MagSgn bits in as few words as will hold them. Byte n of `lengths` is the count
 * of sample n's. */
ALWAYS_INLINE size_t list_magsgn(word_list *list, size_t count, const quads *block, vi32 lengths)
{
    const vi32 ones = ~(vi32){0};
    vi32 code[4];
    vi32 length[4] = {lengths & 0xFF, lengths >> 8 & 0xFF, lengths >> 16 & 0xFF, lengths >> 24};
    for (int n = 0; n < 4; n++)
        code[n] = block->value[n] & ~(vi32)((vu32)ones << (vu32)length[n]);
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
    size_t listed;
    size_t noted;
} ht_coder;

/* Writes the noted quads to VLC, a pair of them in each lane. */
NEVER_INLINE void write_notes(ht_coder *coder, bool is_first_row)
{
    ht_work *work = coder->work;
    join_words(&coder->magsgn, &work->list, coder->listed);
    STORE(work->notes + coder->noted, (vu8){0});
    const uint32_t *u_pairs = coder->tables->u_pair + (is_first_row << 10);
    size_t count = 0;
    for (size_t i = 0; i < coder->noted; i += 2 * QUAD_LANES) {
        vu32 pairs = (vu32)load(work->notes + i);
        vi32 u = gather32(u_pairs, (vi32)((pairs >> NOTE_U & 31) | pairs >> (16 + NOTE_U) << 5));
        vi32 first_length = (vi32)(pairs >> NOTE_LENGTH & 7);
        vi32 length = first_length + (vi32)(pairs >> (16 + NOTE_LENGTH) & 7);
        vi32 code = append((vi32)(pairs >> 1 & 0x7F), first_length, (vi32)(pairs >> 17 & 0x7F));
        count = list_codes(&work->list, count, append(code, length, u >> 5), length + (u & 31));
    }
    join_words(&coder->vlc, &work->list, count);
    coder->listed = 0;
    coder->noted = 0;
}

/* On the first row, a pair's u values may add a symbol to those of its quads. */
static void send_first_row(mel_coder *mel, const uint16_t *notes, uint32_t sent, uint32_t ones)
{
    uint64_t all_sent = 0;
    uint64_t all_ones = 0;
    for (uint32_t pair = 0; pair < QUAD_LANES / 2; pair++) {
        uint32_t first = notes[2 * pair] >> NOTE_U;
        uint32_t second = notes[2 * pair + 1] >> NOTE_U;
        uint32_t least = first < second ? first : second;
        all_sent |= (uint64_t)((sent >> 2 * pair & 3) | (least > 0) << 2) << 3 * pair;
        all_ones |= (uint64_t)((ones >> 2 * pair & 3) | (least > 2) << 2) << 3 * pair;
    }
    mel_send(mel, all_sent, all_ones);
}

/* `is_whole` promises two rows, and columns that fill every vector. */
ALWAYS_INLINE void code_quad_row(ht_coder *coder, const insitu_j2k_patch *patch, uint32_t y,
                                 size_t size, bool is_first_row, bool is_whole)
{
    ht_work *work = coder->work;
    const uint32_t *table = coder->tables->quad + INSITU_J2K_VLC_INDEX(!is_first_row, 0, 0, 0);
    const uint8_t *top = (const uint8_t *)patch->first + y * patch->pitch;
    bool has_bottom = is_whole || y + 1 < patch->height;
    const uint8_t *bottom = has_bottom ? top + patch->pitch : top;
    int32_t(*lower)[MOST_ROW_QUADS + 2 * QUAD_LANES] = work->lower[y / 2 % 2];
    int32_t(*above)[MOST_ROW_QUADS + 2 * QUAD_LANES] = work->lower[1 - y / 2 % 2];
    size_t listed = coder->listed;
    uint16_t *notes = work->notes + coder->noted;
    vi32 last_rho = {0};

    size_t at = QUAD_LANES;
    for (ptrdiff_t left = patch->width; left > 0; left -= 2 * QUAD_LANES, at += QUAD_LANES) {
        quads block = (size == 2 ? load_quads_16 : load_quads_32)(top, bottom, left,
                                                                  has_bottom ? left : 0, is_whole);
        top += 2 * QUAD_LANES * size;
        bottom += 2 * QUAD_LANES * size;
        STORE(lower[0] + at, block.value[1] | (block.significant >> 8 & 1));
        STORE(lower[1] + at, block.value[3] | block.significant >> 24);

        vi32 rho = block.significant | block.significant >> 7;
        rho = (rho | rho >> 14) & 15;
        vi32 west = shift_in32(last_rho, rho);
        last_rho = rho;
        vi32 context = (west >> 1 | (west & 1)) << 8;
        vi32 kappa = (vi32){0} + 1;
        if (!is_first_row) {
            vi32 north_west = (vi32)(load(above[1] + at - 1) | load(above[0] + at));
            vi32 north_east = (vi32)(load(above[1] + at) | load(above[0] + at + 1));
            context =
                ((north_west > 0) & 0x100) | ((west > 3) & 0x200) | ((north_east > 0) & 0x400);
            kappa = highest_ones(((north_west | north_east) & ((rho & (rho - 1)) > 0)) | 2);
        }
        vi32 inside = is_whole ? ~(vi32){0} : (vi32)first_bytes(4 * ((left + 1) / 2));
        uint32_t sent = top_bits32((context == 0) & inside);
        if (!is_first_row && top_bits32((context | rho) > 0) == 0) {
            coder->mel.run += count_ones(sent);
            continue;
        }

        vi32 all = block.value[0] | block.value[1] | block.value[2] | block.value[3];
        vi32 bound = larger32(highest_ones(all | 1) + 1, kappa); /* U */
        vi32 u = bound - kappa;
        vi32 top_place = bound - 1;
        vi32 eps = block.value[0] >> top_place | block.value[1] >> top_place << 1 |
                   block.value[2] >> top_place << 2 | block.value[3] >> top_place << 3;
        vi32 entry = gather32(table, context | rho << 4 | (eps & (u > 0))) & inside;

        vu8 bounds = (vu8)((vu16)(bound | bound << 16) * (vu16)block.significant);
        listed = list_magsgn(&work->list, listed, &block, (vi32)bounds - (entry & 0x01010101));
        if (UNLIKELY(listed >= LIST_WORDS)) {
            join_words(&coder->magsgn, &work->list, listed);
            listed = 0;
        }

        vi32 note = (entry & 0xFE) | (entry >> 1 & 0x700) | u << NOTE_U;
        store(notes, unzip((vu8)note, (vu8)note, 2).first);
        if (is_first_row)
            send_first_row(&coder->mel, notes, sent, top_bits32(rho > 0));
        else if (sent != 0)
            mel_send(&coder->mel, sent, top_bits32(rho > 0));
        notes += QUAD_LANES;
    }
    coder->listed = listed;
    coder->noted = (size_t)(notes - work->notes);
}

ALWAYS_INLINE insitu_j2k_coded code_ht(uint8_t *bytes, const insitu_j2k_patch *patch,
                                       const insitu_j2k_code_tables *tables, ht_work *work,
                                       size_t size)
{
    ht_coder coder = {work, tables, {work->magsgn, 0}, {work->vlc, 12}, {work->mel_bytes}};
    work->magsgn[0] = 0;
    work->vlc[0] = 0xFFF; /* room for the suffix's length */
    size_t end = QUAD_LANES + (patch->width + 2 * QUAD_LANES - 1) / (2 * QUAD_LANES) * QUAD_LANES;
    for (int parity = 0; parity < 2; parity++)
        work->lower[parity][1][QUAD_LANES - 1] = work->lower[parity][0][end] = 0;

    code_quad_row(&coder, patch, 0, size, true, false);
    write_notes(&coder, true);
    uint32_t whole_rows = patch->width % (2 * QUAD_LANES) == 0 ? patch->height : 0;
    for (uint32_t y = 2; y < patch->height; y += 2) {
        if (y + 1 < whole_rows)
            code_quad_row(&coder, patch, y, size, false, true);
        else
            code_quad_row(&coder, patch, y, size, false, false);
        if (coder.noted >= MOST_NOTES - MOST_ROW_QUADS || y + 2 >= patch->height)
            write_notes(&coder, false);
    }
    uint8_t *last = write_suffix(stuff_magsgn(bytes, &coder.magsgn), &coder.mel, work->mel_bytes,
                                 &coder.vlc, work->vlc_bytes);
    return (insitu_j2k_coded){(uint32_t)(last - bytes), 1};
}

#endif
