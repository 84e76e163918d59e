/* The classic block coder. Each bit-plane is done in three steps:
 *
 * 1. Masks of 64 samples settle which samples the significance pass takes. Only this is serial.
 * 2. With that known, vectors find every sample's pass, context and sign, and list the symbols of
 *    all three passes at once.
 * 3. The MQ coder takes the three lists in turn. */
#ifndef INSITU_J2K_CPU_LOOPS_CLASSIC_H
#define INSITU_J2K_CPU_LOOPS_CLASSIC_H

#include "j2k/cpu/loops/mq.h"

/* How long a sample has been significant, by the end of this plane. Whether a neighbour already is
 * at a sample's turn is then one comparison. */
enum {
    AGE_CLEANUP = 1,
    AGE_PROPAGATION = 2,
    AGE_LAST_PLANE = 3,
    AGE_EARLIER = 4,
};

/* The top two bits of a symbol. Each pass has a list, and a symbol with no pass is dropped. */
enum {
    PASS_PROPAGATION = 0x40,
    PASS_REFINEMENT = -0x80,
    PASS_CLEANUP = -0x40,
};

enum {
    MOST_MASKS = 1024 + 6 * 18
};

typedef struct classic_lists {
    uint8_t propagation[2 * 4096 + INSITU_J2K_SPAN];
    uint8_t refinement[4096 + INSITU_J2K_SPAN];
    uint8_t cleanup[2 * 4096 + INSITU_J2K_SPAN];
    uint64_t significant[MOST_MASKS];
} classic_lists;
_Static_assert(sizeof(classic_lists) <= INSITU_J2K_CLASSIC_LIST_BYTES, "dsp.h states the size");

typedef struct classic_coder {
    const insitu_j2k_code_tables *tables;
    classic_lists *lists;
    ptrdiff_t width;
    ptrdiff_t height;
    uint32_t orientation;

    /* Planes with a border of zeros, and rows up to a whole stripe. */
    ptrdiff_t pitch;
    uint8_t *magnitude; /* the byte that holds this bit-plane */
    int8_t *sign;
    int8_t *age;
    int8_t *pass;

    uint8_t *ends[3]; /* of the lists */
} classic_coder;

ALWAYS_INLINE vi8 choose(vi8 condition, vi8 yes, vi8 no)
{
    return (condition & yes) | (~condition & no);
}

ALWAYS_INLINE vi8 every(int value)
{
    return (vi8){0} + (int8_t)value;
}

ALWAYS_INLINE vi8 bits_of(const classic_coder *coder, ptrdiff_t at, uint8_t bit)
{
    return (load(coder->magnitude + at) & bit) == bit;
}

/* Step 1, for 64 columns of a stripe. `significant` holds their masks, `across` to a row. */
ALWAYS_INLINE void settle_stripe(const classic_coder *coder, uint64_t *significant,
                                 ptrdiff_t across, ptrdiff_t x, ptrdiff_t y, uint8_t bit)
{
    ptrdiff_t columns = coder->width - x < 64 ? coder->width - x : 64;
    ptrdiff_t at = y * coder->pitch + x;
    uint64_t beside[6]; /* by row + 1 */
    uint64_t around[6];
    for (int row = 0; row < 6; row++) {
        const uint64_t *mask = significant + (row - 1) * across;
        beside[row] = mask[0] << 1 | mask[0] >> 1;
        if (across > 1)
            beside[row] |= mask[-1] >> 63 | mask[1] << 63;
        around[row] = beside[row] | mask[0];
    }
    uint64_t near[4];
    uint64_t rising[4];      /* becomes significant in this plane */
    uint64_t early[6] = {0}; /* does so in the significance pass; by row + 1 */
    for (int row = 0; row < 4; row++) {
        near[row] = around[row] | beside[row + 1] | around[row + 2];
        rising[row] = 0;
        for (ptrdiff_t i = 0; i < columns; i += WIDTH)
            rising[row] |= top_bits8(bits_of(coder, at + row * coder->pitch + i, bit)) << i;
        rising[row] &= ~significant[row * across];
    }
    for (uint64_t changed = 1; changed != 0;) {
        changed = 0;
        for (int row = 0; row < 4; row++) {
            near[row] |= early[row] | (early[row] | early[row + 1] | early[row + 2]) << 1;
            uint64_t seeds = rising[row] & near[row];
            /* A carry runs along each row of rising samples from its first seed. */
            uint64_t found = (((rising[row] + seeds) ^ rising[row]) | seeds) & rising[row];
            changed |= found ^ early[row + 1];
            early[row + 1] = found;
        }
    }

    for (int row = 0; row < 4 && y + row < coder->height; row++, at += coder->pitch) {
        significant[row * across] |= early[row + 1];
        for (ptrdiff_t i = 0; i < columns; i += WIDTH) {
            vi8 age = (vi8)load(coder->age + at + i);
            vi8 is_old = age > 0;
            vi8 is_near = spread_bits8(near[row] >> i);
            vi8 rises = bits_of(coder, at + i, bit) & (AGE_CLEANUP - is_near);
            STORE(coder->age + at + i,
                  choose(is_old, AGE_LAST_PLANE - (age > AGE_PROPAGATION), rises));
            vi8 pass = choose(is_old, every(PASS_REFINEMENT), PASS_CLEANUP ^ (is_near & -0x80));
            STORE(coder->pass + at + i, pass & (vi8)first_bytes(columns - i));
        }
    }
}

NEVER_INLINE void settle_plane(const classic_coder *from, uint8_t bit)
{
    const classic_coder coder = *from;
    ptrdiff_t words = (coder.width + 63) / 64;
    ptrdiff_t across = words == 1 ? 1 : words + 1;
    uint64_t *masks = coder.lists->significant;
    memset(masks, 0, (size_t)(across * (coder.height + 5) + 2) * sizeof *masks);
    masks += across + 1;
    for (ptrdiff_t y = 0; y < coder.height; y++)
        for (ptrdiff_t x = 0; x < coder.width; x += WIDTH)
            masks[y * across + x / 64] |= top_bits8((vi8)load(coder.age + y * coder.pitch + x) > 0)
                                          << x % 64;
    for (ptrdiff_t y = 0; y < coder.height; y += 4)
        for (ptrdiff_t word = 0; word < words; word++)
            settle_stripe(&coder, masks + y * across + word, across, 64 * word, y, bit);
}

/* Twice the context, from how many neighbours are significant in each direction. */
ALWAYS_INLINE vi8 zero_symbols(uint32_t orientation, vi8 across, vi8 down, vi8 diagonal)
{
    static const int8_t thrice[16] = {0, 3, 6, 9, 12};
    if (orientation == INSITU_J2K_HH) {
        static const int8_t up_to_two[16] = {0, 1, 2, 2, 2};
        static const int8_t symbols[16] = {0, 2, 4, 6, 8, 10, 12, 14, 14, 16, 16, 16, 16, 16, 16};
        return look_up8(symbols, look_up8(thrice, diagonal) + look_up8(up_to_two, across + down));
    }
    static const int8_t least[16] = {0, 6, 8, 10, 14, 14, 16, 16, 16};
    static const int8_t most[16] = {4, 6, 8, 12, 14, 14, 16, 16, 16};
    vi8 index = orientation == INSITU_J2K_HL ? down + down + down + across
                                             : across + across + across + down;
    vi8 sum = look_up8(least, index) + diagonal + diagonal;
    vi8 limit = look_up8(most, index);
    return choose(sum > limit, limit, sum);
}

/* The symbols of one row of a stripe. */
typedef struct row_symbols {
    vi8 bit;
    vi8 sign;
    vi8 is_set;
    vi8 is_quiet; /* in the cleanup pass, with no significant neighbour outside its column */
} row_symbols;

ALWAYS_INLINE row_symbols find_symbols(const classic_coder *coder, ptrdiff_t at, int row,
                                       uint8_t bit)
{
    static const int8_t horizontal[16] = {1, 1, 4, 7, 7};
    static const int8_t vertical[16] = {-1, -1, 0, 1, 1};
    static const int8_t signs[16] = {27, 25, 23, 21, 18, 20, 22, 24, 26};
    ptrdiff_t pitch = coder->pitch;
    vi8 pass = (vi8)load(coder->pass + at);
    vi8 is_cleanup = pass == PASS_CLEANUP;
    vi8 is_refinement = pass == PASS_REFINEMENT;
    /* The age that a neighbour must pass, if its turn comes before the sample's or after it. */
    vi8 before = AGE_CLEANUP + is_cleanup;
    vi8 after = AGE_CLEANUP - (pass > 0);
#define OLDER(offset, limit) ((vi8)load(coder->age + at + (offset)) > (limit))
#define SIGN(offset) ((vi8)load(coder->sign + at + (offset)))
    vi8 west = OLDER(-1, before);
    vi8 east = OLDER(1, after);
    vi8 north = OLDER(-pitch, before);
    vi8 south = OLDER(pitch, after);
    vi8 diagonal = -OLDER(-pitch - 1, before) - OLDER(1 - pitch, row == 0 ? before : after) -
                   OLDER(pitch - 1, row == 3 ? after : before) - OLDER(pitch + 1, after);
    vi8 trend = look_up8(horizontal, 2 + (west & SIGN(-1)) + (east & SIGN(1))) +
                look_up8(vertical, 2 + (north & SIGN(-pitch)) + (south & SIGN(pitch)));
    vi8 sign = look_up8(signs, trend) ^ ((SIGN(0) < 0) & 1);
    vi8 is_refined = OLDER(0, AGE_LAST_PLANE);
#undef OLDER
#undef SIGN
    vi8 zero = zero_symbols(coder->orientation, -west - east, -north - south, diagonal);
    vi8 refinement = choose(is_refined, every(2 * INSITU_J2K_CONTEXT_REFINE_AGAIN),
                            (int8_t)(2 * INSITU_J2K_CONTEXT_REFINE) + ((zero > 0) & 2));
    vi8 is_set = bits_of(coder, at, bit);
    vi8 others = diagonal | west | east | south | (row == 0 ? north : every(0));
    return (row_symbols){
        .bit = (choose(is_refinement, refinement, zero) - is_set) | pass,
        .sign = (sign | pass) & is_set & ~is_refinement,
        .is_set = is_set,
        .is_quiet = is_cleanup & (others == 0),
    };
}

/* A quiet column codes whether it has a set bit, and if so the row of the first. Those symbols take
 * the places of the bits that they stand for. */
ALWAYS_INLINE void code_runs(row_symbols rows[4], vi8 is_run)
{
    const vi8 run = every(2 * INSITU_J2K_CONTEXT_RUN) | PASS_CLEANUP;
    const vi8 uniform = every(2 * INSITU_J2K_CONTEXT_UNIFORM) | PASS_CLEANUP;
    vi8 past_0 = is_run & ~rows[0].is_set;
    vi8 past_1 = past_0 & ~rows[1].is_set;
    vi8 past_2 = past_1 & ~rows[2].is_set;
    vi8 ends_later = past_0 & ~(past_2 & ~rows[3].is_set);
    vi8 first = choose(past_0, run - ends_later, every(RUN_ENDS_AT_ONCE) | PASS_CLEANUP);
    rows[0].bit = choose(is_run, first, rows[0].bit);
    rows[0].sign |= ends_later & (uniform - past_1);
    rows[1].bit = choose(past_0, ends_later & (uniform - (~past_1 | past_2)), rows[1].bit);
    rows[2].bit &= ~past_1;
    rows[3].bit &= ~past_2;
}

/* Turns four rows into the order of the scan: down each column in turn. */
ALWAYS_INLINE void to_scan_order(vu8 to[4], vi8 first, vi8 second, vi8 third, vi8 fourth)
{
    vector_pair upper = zip((vu8)first, (vu8)second, 1);
    vector_pair lower = zip((vu8)third, (vu8)fourth, 1);
    vector_pair left = zip(upper.first, lower.first, 2);
    vector_pair right = zip(upper.second, lower.second, 2);
    to[0] = left.first;
    to[1] = left.second;
    to[2] = right.first;
    to[3] = right.second;
}

ALWAYS_INLINE uint8_t *list_pass(uint8_t *to, const vu8 *symbols, size_t count, int8_t pass,
                                 const insitu_j2k_code_tables *tables)
{
    for (size_t i = 0; i < count; i++)
        to = compact(to, symbols + i, top_bits8(((vi8)symbols[i] & -0x40) == pass), tables);
    return to;
}

/* Step 2, for a vector's worth of a stripe's columns. */
ALWAYS_INLINE void list_symbols(classic_coder *coder, ptrdiff_t at, ptrdiff_t columns, uint8_t bit)
{
    row_symbols rows[4] = {find_symbols(coder, at, 0, bit),
                           find_symbols(coder, at + coder->pitch, 1, bit),
                           find_symbols(coder, at + 2 * coder->pitch, 2, bit),
                           find_symbols(coder, at + 3 * coder->pitch, 3, bit)};
    vi8 is_run = rows[0].is_quiet & rows[1].is_quiet & rows[2].is_quiet & rows[3].is_quiet;
    vi8 any_set = rows[0].is_set | rows[1].is_set | rows[2].is_set | rows[3].is_set;
    if (count_ones(top_bits8(is_run & ~any_set)) == columns) {
        STORE(coder->ends[2], every(2 * INSITU_J2K_CONTEXT_RUN));
        coder->ends[2] += columns;
        return;
    }
    code_runs(rows, is_run);

    vu8 bits[4];
    vu8 signs[4];
    vu8 both[8];
    to_scan_order(bits, rows[0].bit, rows[1].bit, rows[2].bit, rows[3].bit);
    to_scan_order(signs, rows[0].sign, rows[1].sign, rows[2].sign, rows[3].sign);
    vi8 present[3] = {0};
    for (int i = 0; i < 4; i++) {
        vector_pair zipped = zip(bits[i], signs[i], 1);
        both[2 * i] = zipped.first;
        both[2 * i + 1] = zipped.second;
        vi8 pass = rows[i].bit & -0x40;
        present[0] |= pass == PASS_PROPAGATION;
        present[1] |= pass == PASS_REFINEMENT;
        present[2] |= pass == PASS_CLEANUP;
    }
    size_t vectors = (size_t)(4 * columns + WIDTH - 1) / WIDTH;
    uint8_t **ends = coder->ends;
    if (top_bits8(present[0]) != 0)
        ends[0] = list_pass(ends[0], both, 2 * vectors, PASS_PROPAGATION, coder->tables);
    if (top_bits8(present[1]) != 0)
        ends[1] = list_pass(ends[1], bits, vectors, PASS_REFINEMENT, coder->tables);
    if (top_bits8(present[2]) != 0)
        ends[2] = list_pass(ends[2], both, 2 * vectors, PASS_CLEANUP, coder->tables);
}

NEVER_INLINE void code_plane(const classic_coder *from, mq_coder *mq, uint8_t bit)
{
    classic_coder coder = *from;
    uint8_t *const lists[] = {coder.lists->propagation, coder.lists->refinement,
                              coder.lists->cleanup};
    memcpy(coder.ends, lists, sizeof lists);
    settle_plane(from, bit);
    for (ptrdiff_t y = 0; y < coder.height; y += 4)
        for (ptrdiff_t x = 0; x < coder.width; x += WIDTH)
            list_symbols(&coder, y * coder.pitch + x,
                         coder.width - x < WIDTH ? coder.width - x : WIDTH, bit);
    for (int pass = 0; pass < 3; pass++)
        mq_code_list(mq, lists[pass], coder.ends[pass], coder.tables);
}

typedef void (*slice_fn)(uint8_t *restrict bytes, int8_t *restrict signs, const void *restrict row,
                         uint32_t shift, size_t count);

ALWAYS_INLINE insitu_j2k_coded code_classic(uint8_t *bytes, const insitu_j2k_patch *patch,
                                            const insitu_j2k_code_tables *tables, void *work,
                                            uint32_t planes, slice_fn slice_row)
{
    ptrdiff_t pitch = (ptrdiff_t)insitu_j2k_classic_pitch(patch->width);
    size_t plane_bytes = insitu_j2k_classic_plane_bytes(patch->width, patch->height);
    uint8_t *memory = (uint8_t *)work + INSITU_J2K_CLASSIC_LIST_BYTES;
    memset(memory, 0, 4 * plane_bytes);
    int8_t *corner = (int8_t *)memory + pitch + INSITU_J2K_SPAN;
    classic_coder coder = {tables,
                           work,
                           patch->width,
                           patch->height,
                           patch->orientation,
                           pitch,
                           (uint8_t *)corner,
                           corner + plane_bytes,
                           corner + 2 * plane_bytes,
                           corner + 3 * plane_bytes};
    mq_coder mq;
    mq_start(&mq, bytes, tables);
    for (uint32_t plane = planes; plane-- > 0;) {
        for (ptrdiff_t y = 0; (plane == planes - 1 || plane % 8 == 7) && y < coder.height; y++)
            slice_row(coder.magnitude + y * pitch, coder.sign + y * pitch,
                      (const uint8_t *)patch->first + y * patch->pitch, plane / 8 * 8,
                      patch->width);
        code_plane(&coder, &mq, (uint8_t)(1 << plane % 8));
    }
    size_t length = (size_t)(mq_finish(&mq) - bytes) - 1;
    memmove(bytes, bytes + 1, length);
    return (insitu_j2k_coded){(uint32_t)length, planes};
}

#endif
