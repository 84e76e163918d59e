/* Log-mel as its definition reads, in double precision. The tests hold every device to it. */
#ifndef INSITU_MEL_REFERENCE_H
#define INSITU_MEL_REFERENCE_H

#include <insitu/mel.h>

size_t insitu_mel_reference_frames(insitu_mel_style style, size_t length);

/* Writes Slaney's filters, bands by bins. */
void insitu_mel_reference_filters(uint32_t bands, float *filters);

/* Writes bands by frames. `params->bands` must be set. */
void insitu_mel_reference(const float *samples, size_t length, const insitu_mel_params *params,
                          double *features);

#endif
