/* What a kernel receives, on the CPU and on CUDA. This header also compiles as CUDA C. */
#ifndef INSITU_KERNEL_ARGS_H
#define INSITU_KERNEL_ARGS_H

#include <stdint.h>

#define INSITU_MAX_BINDINGS 12
#define INSITU_MAX_CONSTANT_BYTES 128
#define INSITU_INLINE_SLOTS 8

/* This layout never changes. */
typedef struct insitu_kernel_args {
    void *binding[INSITU_MAX_BINDINGS]; /* the start of each bound range */
    void *inline_slot[INSITU_INLINE_SLOTS];
    void *const *slot_table; /* every slot, if there are more than fit above */
    uint32_t group_count;    /* in the whole grid */
    uint32_t reserved;
    uint32_t constants[INSITU_MAX_CONSTANT_BYTES / 4]; /* aligned to 8 bytes */
    uint32_t grid[4];                                  /* groups along x, y and z, and a zero */
} insitu_kernel_args;

/* The start of the range in slot `index`. */
#define INSITU_SLOT(args, index)                                                                   \
    ((index) < INSITU_INLINE_SLOTS ? (args)->inline_slot[index] : (args)->slot_table[index])

#endif
