/* Buffers. Every call here is safe from any thread. Nothing orders these calls against a running
 * sequence: wait for it before you touch the bytes that it uses. */
#ifndef INSITU_BUFFER_H
#define INSITU_BUFFER_H

#include <insitu/device.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct insitu_buffer insitu_buffer;

/* On the CPU device all three are host memory. Pinned and host buffers can be inputs, and either
 * end of a copy, on any device. */
typedef enum insitu_memory {
    INSITU_MEMORY_DEVICE = 0, /* the device's own */
    INSITU_MEMORY_PINNED = 1, /* host memory that the device reaches without the host's help */
    INSITU_MEMORY_HOST = 2,   /* ordinary; a GPU's submit may block while it copies these */
} insitu_memory;

/* Bytes [offset, offset + size) of a buffer. */
typedef struct insitu_range {
    insitu_buffer *buffer;
    uint64_t offset;
    uint64_t size;
} insitu_range;

/* Allocates `size` bytes, aligned to at least 64, with undefined contents. */
INSITU_API insitu_status insitu_buffer_create(insitu_device *device, insitu_memory memory,
                                              uint64_t size, insitu_buffer **buffer);

typedef struct insitu_wrap_params {
    uint32_t struct_size;
    uint32_t memory; /* insitu_memory: what `pointer` points to */
    void *pointer;   /* any alignment; a CUdeviceptr for CUDA's device memory. Vulkan's device and
                        pinned memory must lie in another of its buffers: see also vulkan.h */
    uint64_t size;
    void (*release)(void *user); /* optional: called once, from any thread, when the handle is
                                    destroyed and nothing uses the memory any more. Not called if
                                    wrapping fails */
    void *user;
} insitu_wrap_params;
#define INSITU_WRAP(...) INSITU_PARAMS(insitu_wrap_params, __VA_ARGS__)

/* Uses your memory, without a copy. It must stay valid while any run uses it. */
INSITU_API insitu_status insitu_buffer_wrap(insitu_device *device, const insitu_wrap_params *params,
                                            insitu_buffer **buffer);

/* Takes one more reference, which needs an insitu_buffer_destroy of its own. Returns `buffer`. */
INSITU_API insitu_buffer *insitu_buffer_retain(insitu_buffer *buffer);

/* Gives up the handle. The memory stays until the last sequence that uses it lets go. */
INSITU_API void insitu_buffer_destroy(insitu_buffer *buffer);

INSITU_API uint64_t insitu_buffer_size(const insitu_buffer *buffer);
INSITU_API insitu_memory insitu_buffer_memory(const insitu_buffer *buffer);

/* Where the host finds the bytes, or NULL if it cannot reach them. */
INSITU_API void *insitu_buffer_host_pointer(const insitu_buffer *buffer);

/* Where the kernels of its device find the bytes, or 0 if they cannot reach them. */
INSITU_API uint64_t insitu_buffer_device_address(const insitu_buffer *buffer);

/* These three return when the bytes have arrived. insitu_record_copy copies inside a sequence. */
INSITU_API insitu_status insitu_buffer_upload(insitu_buffer *buffer, uint64_t offset,
                                              const void *data, uint64_t size);
INSITU_API insitu_status insitu_buffer_download(insitu_buffer *buffer, uint64_t offset, void *data,
                                                uint64_t size);

/* Copies between any two buffers, also of different devices. The ranges must not overlap. */
INSITU_API insitu_status insitu_buffer_copy(insitu_buffer *to, uint64_t to_offset,
                                            insitu_buffer *from, uint64_t from_offset,
                                            uint64_t size);

#ifdef __cplusplus
}
#endif
#endif
