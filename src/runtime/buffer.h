#ifndef INSITU_RUNTIME_BUFFER_H
#define INSITU_RUNTIME_BUFFER_H

#include "runtime/device.h"

typedef enum insitu_origin {
    INSITU_ORIGIN_ALLOCATED,
    INSITU_ORIGIN_BORROWED,
    INSITU_ORIGIN_WRAPPED,
} insitu_origin;

struct insitu_buffer {
    atomic_uint references;
    insitu_device *device;
    insitu_memory memory;
    insitu_origin origin;
    uint64_t size;
    insitu_block block;
    void (*release)(void *user);
    void *user;
};

/* Where a buffer lies, as one device sees it. A plan holds for any buffer in the same place. */
typedef enum insitu_place {
    INSITU_PLACE_OWN,       /* the device's own memory */
    INSITU_PLACE_PINNED,    /* host memory that a GPU reaches */
    INSITU_PLACE_HOST,      /* host memory that a GPU does not reach */
    INSITU_PLACE_ELSEWHERE, /* another GPU's */
} insitu_place;

insitu_place insitu_buffer_place(const insitu_buffer *buffer, const insitu_device *device);

/* A buffer from the pool. Only for memory that no stream but a sequence's ever touches: unlike
 * the driver's free, the pool does not wait for the device. */
insitu_status insitu_buffer_borrow(insitu_device *device, insitu_memory memory, uint64_t size,
                                   insitu_buffer **buffer);

/* Checks that the range has a buffer and lies inside it. `what` begins the message. */
insitu_status insitu_range_check(insitu_range range, const char *what);

/* The same, and that the kernels of `device` reach it. */
insitu_status insitu_range_check_reach(insitu_range range, const insitu_device *device,
                                       const char *what);

/* Checks the two ends of a copy. */
insitu_status insitu_range_check_copy(insitu_range to, insitu_range from);

/* The start of the range: for the kernels of `device`, or for a copy. */
void *insitu_range_address(insitu_range range, const insitu_device *device);
void *insitu_range_copy_address(insitu_range range);
insitu_end insitu_end_of(insitu_range range);

#endif
