/* The encoder in plain C, written for reading. The tests hold every tuned path to its bytes. */
#ifndef INSITU_JPEG_REFERENCE_H
#define INSITU_JPEG_REFERENCE_H

#include "jpeg/plan.h"

/* Encodes item `index` of the plan and returns the file's size, of which no more than `capacity`
 * bytes are written. `slots` are the host addresses of the batch's slots. */
uint64_t insitu_jpeg_reference(const insitu_jpeg_plan *plan, uint32_t index,
                               const void *const *slots, uint8_t *file, uint64_t capacity);

#endif
