/* The caller's insitu_metadata, as the encoders take it. */
#ifndef INSITU_RUNTIME_METADATA_H
#define INSITU_RUNTIME_METADATA_H

#include "runtime/call.h"

/* Reads element `index`, and drops a leading "Exif\0\0". */
insitu_status insitu_metadata_read(const insitu_metadata *array, uint32_t index,
                                   insitu_metadata *metadata);

void insitu_call_add_metadata(insitu_call *call, const insitu_metadata *metadata);

#endif
