/* One call's checked arguments. */
#ifndef INSITU_J2K_REQUEST_H
#define INSITU_J2K_REQUEST_H

#include "j2k/options.h"
#include "runtime/call.h"

typedef struct insitu_j2k_request {
    insitu_batch batch;
    insitu_j2k_options options;
} insitu_j2k_request;

/* Call insitu_batch_free on its batch afterwards, whatever the outcome. */
insitu_status insitu_j2k_request_init(insitu_j2k_request *request, const insitu_view *images,
                                      size_t count, const insitu_j2k_params *params,
                                      bool with_buffers);

/* insitu_j2k_verify for one item, whose file is in host memory. */
insitu_status insitu_j2k_verify_file(const insitu_j2k_request *request, uint32_t index,
                                     const uint8_t *bytes, size_t size,
                                     const insitu_j2k_decoder *decoder);

#endif
