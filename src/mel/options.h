/* The caller's parameters, checked and with their defaults. */
#ifndef INSITU_MEL_OPTIONS_H
#define INSITU_MEL_OPTIONS_H

#include <insitu/mel.h>

typedef struct insitu_mel_options {
    uint32_t style;
    uint32_t bands;
    bool raw;
    const float *filters; /* borrowed, or NULL for Slaney's */
} insitu_mel_options;

insitu_status insitu_mel_options_init(insitu_mel_options *options, const insitu_mel_params *params);

/* The size of `filters` in bytes, or zero without them. */
size_t insitu_mel_filter_bytes(const insitu_mel_options *options);

/* These two leave it to the caller to say which clip a failure is about. */
insitu_status insitu_mel_check_length(uint64_t samples);
insitu_status insitu_mel_shape_of(const insitu_mel_options *options, uint64_t samples,
                                  insitu_mel_shape *shape);

#endif
