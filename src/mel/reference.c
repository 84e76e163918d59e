#include "mel/reference.h"

#include <math.h>

enum {
    WINDOW = 400,
    THIRTY_SECONDS = 30 * INSITU_MEL_SAMPLE_RATE
};

/* The clip's length with the zeros that the style appends, or after its cut. */
static size_t padded_length(insitu_mel_style style, size_t length)
{
    if (style == INSITU_MEL_HF)
        return THIRTY_SECONDS;
    return style == INSITU_MEL_WHISPER_CPP ? length + THIRTY_SECONDS : length;
}

size_t insitu_mel_reference_frames(insitu_mel_style style, size_t length)
{
    return padded_length(style, length) / INSITU_MEL_HOP;
}

/* Returns false for a frame of zeros. */
static bool window_frame(const float *samples, size_t length, insitu_mel_style style, size_t frame,
                         const double *cosine, double *windowed)
{
    ptrdiff_t last = (ptrdiff_t)padded_length(style, length) - 1;
    bool sounds = false;
    for (int j = 0; j < WINDOW; j++) {
        ptrdiff_t i = (ptrdiff_t)frame * INSITU_MEL_HOP - WINDOW / 2 + j;
        i = i < 0 ? -i : i > last ? 2 * last - i : i;
        windowed[j] = ((size_t)i < length ? samples[i] : 0) * (0.5 - 0.5 * cosine[j]);
        sounds |= windowed[j] != 0;
    }
    return sounds;
}

static double bin_power(const double *windowed, const double *cosine, int bin)
{
    double re = 0;
    double im = 0;
    for (int j = 0, angle = 0; j < WINDOW; j++) {
        re += windowed[j] * cosine[angle];
        im += windowed[j] * cosine[angle + WINDOW / 4];
        angle += angle + bin < WINDOW ? bin : bin - WINDOW;
    }
    return re * re + im * im;
}

static void slaney_corners(uint32_t bands, double *corners)
{
    double top = 15 + 27 * log(8) / log(6.4);
    for (uint32_t i = 0; i < bands + 2; i++) {
        double mel = top * i / (bands + 1);
        corners[i] = mel < 15 ? 200 * mel / 3 : 1000 * pow(6.4, (mel - 15) / 27);
    }
}

static double triangle(const double *corner, int bin)
{
    double hz = (double)bin * INSITU_MEL_SAMPLE_RATE / WINDOW;
    if (hz <= corner[0] || hz >= corner[2])
        return 0;
    double rising = (hz - corner[0]) / (corner[1] - corner[0]);
    double falling = (corner[2] - hz) / (corner[2] - corner[1]);
    return fmin(rising, falling) * 2 / (corner[2] - corner[0]);
}

void insitu_mel_reference_filters(uint32_t bands, float *filters)
{
    double corners[INSITU_MEL_MAX_BANDS + 2] = {0};
    slaney_corners(bands, corners);
    for (size_t band = 0; band < bands; band++)
        for (int bin = 0; bin < INSITU_MEL_BINS; bin++)
            filters[band * INSITU_MEL_BINS + bin] = (float)triangle(corners + band, bin);
}

static double band_energy(const insitu_mel_params *params, const double *corners, size_t band,
                          const double *power)
{
    double energy = 0;
    for (int bin = 0; bin < INSITU_MEL_BINS; bin++)
        energy += power[bin] * (params->filters ? params->filters[band * INSITU_MEL_BINS + bin]
                                                : triangle(corners + band, bin));
    return energy;
}

void insitu_mel_reference(const float *samples, size_t length, const insitu_mel_params *params,
                          double *features)
{
    double cosine[WINDOW + WINDOW / 4];
    for (int j = 0; j < WINDOW + WINDOW / 4; j++)
        cosine[j] = cos(2 * M_PI * j / WINDOW);
    double corners[INSITU_MEL_MAX_BANDS + 2] = {0};
    slaney_corners(params->bands, corners);

    size_t frames = insitu_mel_reference_frames(params->style, length);
    double largest = -INFINITY;
    for (size_t frame = 0; frame < frames; frame++) {
        double windowed[WINDOW];
        double power[INSITU_MEL_BINS];
        bool sounds = window_frame(samples, length, params->style, frame, cosine, windowed);
        for (int bin = 0; sounds && bin < INSITU_MEL_BINS; bin++)
            power[bin] = bin_power(windowed, cosine, bin);
        for (size_t band = 0; band < params->bands; band++) {
            double energy = sounds ? band_energy(params, corners, band, power) : 0;
            features[band * frames + frame] = log10(fmax(energy, 1e-10));
            largest = fmax(largest, features[band * frames + frame]);
        }
    }
    for (size_t i = 0; !params->raw && i < frames * params->bands; i++)
        features[i] = (fmax(features[i], largest - 8) + 4) / 4;
}
