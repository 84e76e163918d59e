/* The loops over rows of coefficients. This is included for each value of BITS. */
#define PASTE(a, b, c) a##b##c
#define JOIN(a, b, c) PASTE(a, b, c)
#define SIZED(name) JOIN(name, _, BITS)
#define element JOIN(uint, BITS, _t)
#define signed_element JOIN(int, BITS, _t)
#define lanes JOIN(vu, BITS, )
#define signed_lanes JOIN(vi, BITS, )
#define LANES (WIDTH * 8 / BITS)
#define AT(row, index) ((lanes)load((const element *)(row) + (index)))

ALWAYS_INLINE element SIZED(sample_at)(const uint8_t *from, uint32_t size)
{
    uint16_t sample = *from;
    if (size == 2)
        memcpy(&sample, from, sizeof sample);
    return sample;
}

/* The compiler vectorises these two wherever `step` and `size` are constants. */
ALWAYS_INLINE void SIZED(copy_one)(element *restrict to, const uint8_t *restrict from,
                                   ptrdiff_t step, uint32_t size, ptrdiff_t count)
{
    for (ptrdiff_t i = 0; i < count; i++)
        to[i] = SIZED(sample_at)(from + i * step, size);
}

ALWAYS_INLINE void SIZED(copy_three)(element *restrict first, element *restrict second,
                                     element *restrict third, const uint8_t *restrict from,
                                     ptrdiff_t step, uint32_t size, ptrdiff_t count)
{
    for (ptrdiff_t i = 0; i < count; i++) {
        first[i] = SIZED(sample_at)(from + i * step, size);
        second[i] = SIZED(sample_at)(from + i * step + size, size);
        third[i] = SIZED(sample_at)(from + i * step + 2 * size, size);
    }
}

static void SIZED(fetch)(void *to, const uint8_t *from, ptrdiff_t step, uint32_t size,
                         uint32_t count)
{
    if (size == 1 && step == 1)
        SIZED(copy_one)(to, from, 1, 1, count);
    else if (size == 1 && step == 4)
        SIZED(copy_one)(to, from, 4, 1, count);
    else if (size == 1)
        SIZED(copy_one)(to, from, step, 1, count);
    else if (step == 2)
        SIZED(copy_one)(to, from, 2, 2, count);
    else
        SIZED(copy_one)(to, from, step, 2, count);
}

static void SIZED(fetch_three)(void *const to[3], const uint8_t *from, ptrdiff_t step,
                               uint32_t size, uint32_t count)
{
    if (size == 1 && step == 3)
        SIZED(copy_three)(to[0], to[1], to[2], from, 3, 1, count);
    else if (size == 1 && step == 4)
        SIZED(copy_three)(to[0], to[1], to[2], from, 4, 1, count);
    else if (size == 2 && step == 6)
        SIZED(copy_three)(to[0], to[1], to[2], from, 6, 2, count);
    else
        for (uint32_t channel = 0; channel < 3; channel++)
            SIZED(fetch)(to[channel], from + channel * size, step, size, count);
}

static void SIZED(survey)(insitu_j2k_extremes *seen, const void *row, uint32_t flip, uint32_t count)
{
    element least = (element)seen->least;
    element most = (element)seen->most;
    for (size_t i = 0; i < count; i++) {
        element sample = ((const element *)row)[i] ^ (element)flip;
        least = sample < least ? sample : least;
        most = sample > most ? sample : most;
    }
    *seen = (insitu_j2k_extremes){least, most};
}

static void SIZED(centre)(void *row, const insitu_j2k_centring *centring, uint32_t count)
{
    insitu_j2k_centring by = *centring;
    for (size_t i = 0; i < count; i += LANES) {
        lanes biased = (AT(row, i) ^ (element)by.flip) + (element)by.bias;
        STORE((element *)row + i, (biased & (element)by.mask) - (element)by.middle);
    }
}

ALWAYS_INLINE lanes SIZED(halve)(lanes value)
{
    return (lanes)((signed_lanes)value >> 1);
}

/* A sum of two coefficients need not fit 16 bits. */
ALWAYS_INLINE lanes SIZED(mean)(lanes a, lanes b)
{
    return BITS == 16 ? (a & b) + SIZED(halve)(a ^ b) : SIZED(halve)(a + b);
}

ALWAYS_INLINE lanes SIZED(update)(lanes even, lanes before, lanes after)
{
    return even + SIZED(halve)(SIZED(mean)(before, after) + 1);
}

static void SIZED(decorrelate)(void *const rgb[3], uint32_t count)
{
    element *const rows[3] = {rgb[0], rgb[1], rgb[2]};
    for (size_t i = 0; i < count; i += LANES) {
        lanes green = AT(rows[1], i);
        lanes red = AT(rows[0], i) - green;
        lanes blue = AT(rows[2], i) - green;
        STORE(rows[0] + i, green + (lanes)((signed_lanes)(red + blue) >> 2));
        STORE(rows[1] + i, blue);
        STORE(rows[2] + i, red);
    }
}

ALWAYS_INLINE void SIZED(store_split)(void *const columns[2], size_t index, const lanes row[2])
{
    vector_pair split = unzip((vu8)row[0], (vu8)row[1], BITS / 8);
    store((element *)columns[0] + index, split.first);
    store((element *)columns[1] + index, split.second);
}

static void SIZED(lift_columns)(const insitu_j2k_column_step *step, uint32_t count)
{
    insitu_j2k_column_step rows = *step;
    for (size_t i = 0; i < count; i += 2 * LANES) {
        lanes low[2];
        lanes high[2];
        for (size_t half = 0, x = i; half < 2; half++, x += LANES) {
            lanes even = AT(rows.even, x);
            high[half] = AT(rows.odd, x) - SIZED(mean)(even, AT(rows.next, x));
            low[half] = SIZED(update)(even, AT(rows.high, x), high[half]);
            STORE((element *)rows.high + x, high[half]);
        }
        SIZED(store_split)(rows.low_columns, i / 2, low);
        SIZED(store_split)(rows.high_columns, i / 2, high);
    }
}

static void SIZED(lift_row)(void *low, void *high, void *const columns[2], uint32_t count)
{
    const element *evens = columns[0];
    const element *odds = columns[1];
    for (size_t i = 0; i < count; i += LANES) {
        lanes even = AT(evens, i + 1);
        lanes before = AT(odds, i) - SIZED(mean)(AT(evens, i), even);
        lanes after = AT(odds, i + 1) - SIZED(mean)(even, AT(evens, i + 2));
        STORE((element *)low + i, SIZED(update)(even, before, after));
        STORE((element *)high + i, after);
    }
}

ALWAYS_INLINE lanes SIZED(magnitude)(lanes value)
{
    lanes sign = (lanes)((signed_lanes)value >> (BITS - 1));
    return (value ^ sign) - sign;
}

/* The OR of a block's magnitudes, or if `any_will_do`, of those up to the first that is not 0. */
ALWAYS_INLINE uint32_t SIZED(magnitude_bits)(const insitu_j2k_patch *patch, bool any_will_do)
{
    size_t last = (patch->width - 1) / LANES * LANES;
    lanes inside = (lanes)first_bytes((ptrdiff_t)((patch->width - last) * sizeof(element)));
    lanes bits = {0};
    for (size_t y = 0; y < patch->height; y++) {
        const uint8_t *row = (const uint8_t *)patch->first + y * patch->pitch;
        for (size_t x = 0; x < last; x += LANES)
            bits |= any_will_do ? AT(row, x) : SIZED(magnitude)(AT(row, x));
        bits |= SIZED(magnitude)(AT(row, last) & inside);
        if (any_will_do && top_bits8((vi8)(bits != 0)) != 0)
            return 1;
    }
    uint32_t all = 0;
    for (int lane = 0; lane < LANES; lane++)
        all |= bits[lane];
    return all;
}

/* Exact. One byte of each magnitude, and each sign as 1 or -1. */
ALWAYS_INLINE void SIZED(slice_row)(uint8_t *restrict bytes, int8_t *restrict signs,
                                    const void *restrict row, uint32_t shift, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        signed_element value = ((const signed_element *)row)[i];
        bytes[i] = (uint8_t)((element)(value < 0 ? -value : value) >> shift);
        signs[i] = value < 0 ? -1 : 1;
    }
}

#undef BITS
