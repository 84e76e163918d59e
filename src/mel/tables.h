/* The window, the twiddles and the filters, as kernels read them. */
#ifndef INSITU_MEL_TABLES_H
#define INSITU_MEL_TABLES_H

#include "mel/item.h"
#include "mel/options.h"

typedef struct insitu_mel_filters {
    insitu_mel_band bands[INSITU_MEL_MAX_BANDS];
    uint32_t pair_count;
    float weights[]; /* two for each pair */
} insitu_mel_filters;

/* Checks the caller's weights, if any. Free `*filters` with free. */
insitu_status insitu_mel_filters_create(const insitu_mel_options *options,
                                        insitu_mel_filters **filters);

void insitu_mel_factors_init(insitu_mel_factors *factors);

#endif
