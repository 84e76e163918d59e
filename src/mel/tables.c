#include "mel/tables.h"

#include "runtime/error.h"

#include <math.h>
#include <stdlib.h>

#define BIN_HZ ((double)INSITU_MEL_SAMPLE_RATE / INSITU_MEL_WINDOW)
#define TOP_HZ (INSITU_MEL_SAMPLE_RATE / 2.0)
#define MOST_PAIRS (INSITU_MEL_BINS / 2 + 1)

/* Slaney's scale is linear up to mel 15, which is 1 kHz, and logarithmic above. */
static double corner_hz(uint32_t corner, uint32_t bands)
{
    if (corner == bands + 1)
        return TOP_HZ;
    double step = log(6.4) / 27;
    double mel = (15 + log(TOP_HZ / 1000) / step) * corner / (bands + 1);
    return mel < 15 ? mel * 200 / 3 : 1000 * exp((mel - 15) * step);
}

static void draw_triangle(float *row, uint32_t band, uint32_t bands)
{
    double low = corner_hz(band, bands);
    double peak = corner_hz(band + 1, bands);
    double high = corner_hz(band + 2, bands);
    memset(row, 0, INSITU_MEL_BINS * sizeof *row);
    for (uint32_t bin = (uint32_t)(low / BIN_HZ) + 1; bin * BIN_HZ < high; bin++) {
        double hz = bin * BIN_HZ;
        double share = hz < peak ? (hz - low) / (peak - low) : (high - hz) / (high - peak);
        row[bin] = (float)(share * 2 / (high - low));
    }
}

/* Even a row of zeros gets a pair, so that a NaN reaches every band. A pair may end on bin 201,
 * which kernels set to zero. */
static void append_band(insitu_mel_filters *filters, uint32_t band, const float *row)
{
    uint32_t end = INSITU_MEL_BINS;
    while (end > 1 && row[end - 1] == 0)
        end--;
    uint32_t first = 0;
    while (first < end - 1 && row[first] == 0)
        first++;
    uint32_t pairs = (end - first + 1) / 2;
    filters->bands[band] = (insitu_mel_band){first, pairs, filters->pair_count};
    float *weights = filters->weights + 2 * (size_t)filters->pair_count;
    weights[2 * pairs - 1] = 0;
    memcpy(weights, row + first, (end - first) * sizeof *row);
    filters->pair_count += pairs;
}

static insitu_status check_weights(const insitu_mel_options *options)
{
    for (size_t i = 0; i < insitu_mel_filter_bytes(options) / sizeof(float); i++)
        if (!isfinite(options->filters[i]))
            return INSITU_FAIL(INSITU_E_ARGUMENT,
                               "mel: the filters' weight for band %zu, bin %zu is not finite",
                               i / INSITU_MEL_BINS, i % INSITU_MEL_BINS);
    return INSITU_OK;
}

insitu_status insitu_mel_filters_create(const insitu_mel_options *options,
                                        insitu_mel_filters **filters)
{
    *filters = NULL;
    INSITU_TRY(check_weights(options));
    insitu_mel_filters *made =
        malloc(sizeof *made + sizeof(float) * 2 * MOST_PAIRS * options->bands);
    if (!made)
        return INSITU_OUT_OF_MEMORY();
    made->pair_count = 0;
    for (uint32_t band = 0; band < options->bands; band++) {
        float triangle[INSITU_MEL_BINS];
        if (!options->filters)
            draw_triangle(triangle, band, options->bands);
        append_band(made, band,
                    options->filters ? options->filters + (size_t)band * INSITU_MEL_BINS
                                     : triangle);
    }
    *filters = made;
    return INSITU_OK;
}

void insitu_mel_factors_init(insitu_mel_factors *factors)
{
    const uint32_t quarter = INSITU_MEL_WINDOW / 4;
    double cosine[INSITU_MEL_WINDOW + 1];
    for (uint32_t i = 0; i <= quarter; i++) {
        double value = cos(2 * M_PI * i / INSITU_MEL_WINDOW);
        cosine[2 * quarter - i] = cosine[2 * quarter + i] = -value;
        cosine[i] = cosine[4 * quarter - i] = value;
    }
    for (uint32_t i = 0; i < INSITU_MEL_WINDOW; i++)
        factors->window[i] = (float)(0.5 - 0.5 * cosine[i]);
    for (size_t row = 0; row < 10; row++) {
        for (size_t column = 0; column < 20; column++) {
            factors->twiddle[row][2 * column] = (float)cosine[row * column];
            factors->twiddle[row][2 * column + 1] = (float)cosine[row * column + quarter];
        }
    }
}
