/* Where an encoder leaves its files: one buffer with the items packed end to end, and one with an
 * insitu_result for each item. Both stay on the device until you ask for them.
 *
 * Read an output only after the run that fills it has ended. Many threads may read at once. */
#ifndef INSITU_OUTPUT_H
#define INSITU_OUTPUT_H

#include <insitu/buffer.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct insitu_output insitu_output;

/* Written by the device. This layout never changes. When the data does not fit, the encoder stops
 * writing but keeps counting: the last item's offset + needed is the capacity that holds all. */
typedef struct insitu_result {
    uint64_t offset; /* in the data buffer */
    uint64_t length; /* 0 unless `status` is INSITU_OK */
    uint64_t needed; /* the item's whole size, whether it fitted or not */
    uint32_t status; /* insitu_status */
    uint32_t detail; /* with INSITU_E_DATA, the bits that its samples need; otherwise 0 */
} insitu_result;

typedef struct insitu_output_params {
    uint32_t struct_size;
    uint32_t memory;        /* insitu_memory of the buffers made here: device, or pinned to have a
                               GPU write straight to the host */
    uint64_t capacity;      /* bytes for all items together. Default: the size of `data` */
    uint64_t count;         /* the most items. Default: what `results` holds, else 1 */
    insitu_buffer *data;    /* optional: your own, at any alignment */
    insitu_buffer *results; /* optional: your own, aligned to 8 bytes */
} insitu_output_params;
#define INSITU_OUTPUT(...) INSITU_PARAMS(insitu_output_params, __VA_ARGS__)

INSITU_API insitu_status insitu_output_create(insitu_device *device,
                                              const insitu_output_params *params,
                                              insitu_output **output);
INSITU_API void insitu_output_destroy(insitu_output *output);

/* The two buffers, borrowed. Retain one to keep it past the output. Rebind both to move a
 * sequence to another output. */
INSITU_API insitu_buffer *insitu_output_data(const insitu_output *output);
INSITU_API insitu_buffer *insitu_output_results(const insitu_output *output);

/* Downloads the results of items [first, first + count). */
INSITU_API insitu_status insitu_output_get_results(const insitu_output *output, size_t first,
                                                   size_t count, insitu_result *results);

/* The next three deliver one item. If the item failed they return its status and deliver nothing.
 */

/* Copies it to host memory and sets `*length`. With too little room, here or in the output, the
 * status is INSITU_E_CAPACITY and `*length` is the item's size. */
INSITU_API insitu_status insitu_output_read(const insitu_output *output, size_t item, void *data,
                                            size_t capacity, size_t *length);

/* Returns how many of the bytes it took, from 1 to `size`, and is called again for the rest.
 * Anything else ends the write with INSITU_E_IO. */
typedef int64_t (*insitu_write_fn)(void *user, const void *data, size_t size);

INSITU_API insitu_status insitu_output_write(const insitu_output *output, size_t item,
                                             insitu_write_fn write, void *user);

/* Writes it to a file, which appears whole or not at all, and replaces one that is there. A pipe
 * or device at `path` is written in place. */
INSITU_API insitu_status insitu_output_save(const insitu_output *output, size_t item,
                                            const char *path);

#ifdef __cplusplus
}
#endif
#endif
