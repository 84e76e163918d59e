#include "mel/options.h"

#include "mel/item.h"
#include "runtime/error.h"

#define DEFAULT_BANDS 80

_Static_assert(INSITU_MEL_STYLE_OPENAI == INSITU_MEL_OPENAI &&
                   INSITU_MEL_STYLE_HF == INSITU_MEL_HF &&
                   INSITU_MEL_STYLE_WHISPER_CPP == INSITU_MEL_WHISPER_CPP &&
                   INSITU_MEL_MOST_BANDS == INSITU_MEL_MAX_BANDS &&
                   INSITU_MEL_STEP == INSITU_MEL_HOP && INSITU_MEL_SPECTRUM == INSITU_MEL_BINS,
               "kernels and callers agree");

insitu_status insitu_mel_options_init(insitu_mel_options *options, const insitu_mel_params *params)
{
    insitu_mel_params ours;
    INSITU_TRY(INSITU_READ_STRUCT(insitu_mel_params, &ours, params));
    if (ours.style > INSITU_MEL_WHISPER_CPP)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "mel: style is %" PRIu32 ", expected an insitu_mel_style", ours.style);
    if (ours.bands > INSITU_MEL_MAX_BANDS)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "mel: bands is %" PRIu32 ", expected 1..%d",
                           ours.bands, INSITU_MEL_MAX_BANDS);
    if (ours.filters && ours.filter_width != INSITU_MEL_BINS)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "mel: the filters' width is %" PRIu64
                           ", expected %d: a row for each band, and a column for each bin",
                           ours.filter_width, INSITU_MEL_BINS);
    if (!ours.filters && ours.filter_width != 0)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "mel: filter_width is set, but filters is NULL");
    *options = (insitu_mel_options){ours.style, ours.bands ? ours.bands : DEFAULT_BANDS,
                                    ours.raw != 0, ours.filters};
    return INSITU_OK;
}

size_t insitu_mel_filter_bytes(const insitu_mel_options *options)
{
    return options->filters ? sizeof(float) * options->bands * INSITU_MEL_BINS : 0;
}

insitu_status insitu_mel_check_length(uint64_t samples)
{
    if (samples > INSITU_MEL_MAX_SAMPLES)
        return INSITU_FAIL(INSITU_E_LIMIT, "%" PRIu64 " samples pass the limit of %d", samples,
                           INSITU_MEL_MAX_SAMPLES);
    return INSITU_OK;
}

insitu_status insitu_mel_shape_of(const insitu_mel_options *options, uint64_t samples,
                                  insitu_mel_shape *shape)
{
    uint64_t steps = samples / INSITU_MEL_STEP;
    *shape = (insitu_mel_shape){sizeof *shape, options->bands, steps, steps, 0};
    if (options->style == INSITU_MEL_HF) {
        uint64_t kept = samples < INSITU_MEL_30_S_SAMPLES ? samples : INSITU_MEL_30_S_SAMPLES;
        shape->frames = INSITU_MEL_30_S_FRAMES;
        shape->audio_frames = (kept + INSITU_MEL_STEP - 1) / INSITU_MEL_STEP;
        shape->cut_samples = samples - kept;
    } else if (options->style == INSITU_MEL_WHISPER_CPP) {
        shape->frames += INSITU_MEL_30_S_FRAMES;
        /* Theirs is 1 + (n - 200) / 160 in signed integers, which rounds towards zero. */
        shape->audio_frames = samples < INSITU_MEL_HALF_WINDOW
                                  ? samples > INSITU_MEL_HALF_WINDOW - INSITU_MEL_STEP
                                  : 1 + (samples - INSITU_MEL_HALF_WINDOW) / INSITU_MEL_STEP;
    } else if (samples <= INSITU_MEL_HALF_WINDOW) {
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "%" PRIu64 " samples are too few for style openai, which needs 201; "
                           "hf and whisper.cpp take any length",
                           samples);
    }
    return INSITU_OK;
}
