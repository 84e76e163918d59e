/* A sequence is a list of operations, recorded once and run as often as you like. Each operation
 * sees what the ones before it wrote, and the host neither reads data nor waits between them.
 *
 * One thread at a time may use a sequence. Different sequences run side by side.
 *
 * A sequence is running from submit until a wait or poll has seen the work end. Until then,
 * submitting, recording, clearing, rebinding and reporting are INSITU_E_STATE. */
#ifndef INSITU_SEQUENCE_H
#define INSITU_SEQUENCE_H

#include <insitu/buffer.h>

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct insitu_sequence insitu_sequence;

typedef enum insitu_stream_kind {
    INSITU_STREAM_OWN = 0,    /* the sequence's own, which waits for no other stream */
    INSITU_STREAM_CUDA = 1,   /* `handle` is a CUstream or cudaStream_t; 0 is the legacy stream */
    INSITU_STREAM_VULKAN = 2, /* `handle` points to an insitu_vulkan_sync: see vulkan.h */
} insitu_stream_kind;

/* Where a run is queued. It is tagged because zero is a real CUDA stream. */
typedef struct insitu_stream {
    uint64_t kind; /* insitu_stream_kind */
    void *handle;
} insitu_stream;

static inline insitu_stream insitu_stream_of(insitu_stream_kind kind, void *handle)
{
    insitu_stream stream = {(uint64_t)kind, handle};
    return stream;
}
#define INSITU_OWN_STREAM insitu_stream_of(INSITU_STREAM_OWN, NULL)
#define INSITU_CUDA_STREAM(stream) insitu_stream_of(INSITU_STREAM_CUDA, (void *)(stream))

#define INSITU_FOREVER UINT64_MAX

typedef struct insitu_sequence_params {
    uint32_t struct_size;
    uint32_t timestamps; /* true: time every step, at a few microseconds each on a GPU. A Vulkan
                            queue without timestamps is INSITU_E_UNSUPPORTED */
    const char *label;   /* optional; appears in errors and the log */
} insitu_sequence_params;
#define INSITU_SEQUENCE(...) INSITU_PARAMS(insitu_sequence_params, __VA_ARGS__)

/* `params` may be NULL. */
INSITU_API insitu_status insitu_sequence_create(insitu_device *device,
                                                const insitu_sequence_params *params,
                                                insitu_sequence **sequence);

/* Waits for a run in progress, then drops the operations and the sequence. */
INSITU_API void insitu_sequence_destroy(insitu_sequence *sequence);

/* The device, borrowed for as long as the sequence lives. */
INSITU_API insitu_device *insitu_sequence_device(const insitu_sequence *sequence);

/* Starts recording after the operations already there. Every insitu_record_ call does this for
 * you, and leaves the operations as they were if it fails. Harmless when repeated. */
INSITU_API insitu_status insitu_sequence_begin(insitu_sequence *sequence);

/* Stops recording and makes all that a run needs. Submit does this for you. Harmless when
 * repeated. */
INSITU_API insitu_status insitu_sequence_end(insitu_sequence *sequence);

/* Drops the operations: calls their destroy hooks and lets go of their buffers. */
INSITU_API insitu_status insitu_sequence_clear(insitu_sequence *sequence);

/* Calls the record hook of each of your own operations again, and replaces its steps with the new
 * ones. They use the buffers that the hook names, whatever was rebound. Built-in operations stay as
 * they are. If a hook fails, nothing is replaced. */
INSITU_API insitu_status insitu_sequence_rerecord(insitu_sequence *sequence);

/* Puts `replacement` wherever the operations use `bound`, with no planning and no allocation. It
 * must be the same kind of memory and hold every byte that they use. To swap two buffers that are
 * both in use, pass both pairs to insitu_sequence_rebind_many, which replaces all or none. */
INSITU_API insitu_status insitu_sequence_rebind(insitu_sequence *sequence, insitu_buffer *bound,
                                                insitu_buffer *replacement);
INSITU_API insitu_status insitu_sequence_rebind_many(insitu_sequence *sequence,
                                                     insitu_buffer *const *bound,
                                                     insitu_buffer *const *replacements,
                                                     size_t count);

/* Makes the next run of `sequence` wait, on the device, for the latest run of `earlier`. Both must
 * be on devices of one kind, and `sequence` must not be running. This call uses both sequences. */
INSITU_API insitu_status insitu_sequence_after(insitu_sequence *sequence, insitu_sequence *earlier);

/* Queues a run and returns. On your own stream it follows the work already there, and later work
 * there follows it.
 *
 * If that stream is capturing a CUDA graph, the run is added to the graph, which gets tables and
 * scratch of its own and keeps the buffers alive. The sequence is then not running, no after-run
 * hook is called, and an item's failure shows only in its insitu_result. A run that waits for
 * another sequence cannot be captured. */
INSITU_API insitu_status insitu_sequence_submit(insitu_sequence *sequence, insitu_stream stream);

/* Waits up to `timeout_ns` and returns how the run went. After INSITU_E_TIMEOUT it is still
 * running, and you can wait again. On an idle sequence this returns at once with the last run's
 * status: a failure stays until the next submit or clear. */
INSITU_API insitu_status insitu_sequence_wait(insitu_sequence *sequence, uint64_t timeout_ns);

/* A wait that never blocks. While the work runs it gives INSITU_OK with `*finished` false. */
INSITU_API insitu_status insitu_sequence_poll(insitu_sequence *sequence, bool *finished);

/* Submits and waits. On the CPU the calling thread takes part in the work. A stream that is
 * capturing cannot be waited for, so it is INSITU_E_STATE here. */
INSITU_API insitu_status insitu_sequence_run(insitu_sequence *sequence, insitu_stream stream);

INSITU_API bool insitu_sequence_is_recording(const insitu_sequence *sequence);
INSITU_API bool insitu_sequence_is_running(const insitu_sequence *sequence);

/* False once the device has failed for good. Such a sequence can only be cleared and destroyed. */
INSITU_API bool insitu_sequence_is_usable(const insitu_sequence *sequence);

typedef enum insitu_step_kind {
    INSITU_STEP_LAUNCH = 1,
    INSITU_STEP_FILL = 2,
    INSITU_STEP_COPY = 3,       /* within the device */
    INSITU_STEP_UPLOAD = 4,     /* host to GPU */
    INSITU_STEP_DOWNLOAD = 5,   /* GPU to host */
    INSITU_STEP_IMAGE_COPY = 6, /* from a VkImage */
} insitu_step_kind;

/* Times count from the start of the last finished run. They are zero without `timestamps`. Names
 * are valid until the sequence is next changed. */
typedef struct insitu_operation_report {
    uint32_t struct_size;
    uint32_t step_count;
    const char *name;
    uint64_t launch_count;
    uint64_t uploaded_bytes;   /* in each run */
    uint64_t downloaded_bytes; /* in each run */
    uint64_t scratch_bytes;    /* scratch and tables; copies of host inputs are not counted */
    uint64_t start_ns;
    uint64_t end_ns;
} insitu_operation_report;

typedef struct insitu_step_report {
    uint32_t struct_size;
    uint32_t kind;    /* insitu_step_kind */
    const char *name; /* the kernel's, or the kind's: "fill", "copy" and so on */
    uint64_t size;    /* a launch's groups, else bytes */
    uint64_t start_ns;
    uint64_t end_ns;
} insitu_step_report;

INSITU_API size_t insitu_sequence_operation_count(const insitu_sequence *sequence);
INSITU_API insitu_status insitu_sequence_report(const insitu_sequence *sequence, size_t operation,
                                                insitu_operation_report *report);
INSITU_API insitu_status insitu_sequence_step_report(const insitu_sequence *sequence,
                                                     size_t operation, size_t step,
                                                     insitu_step_report *report);

/* Every operation has three forms:
 *   insitu_record_X(sequence, ...)                 appends it to a sequence;
 *   insitu_run_X(device, ..., stream)              runs it alone, and waits;
 *   insitu_submit_X(device, ..., stream, &pending) queues it alone, and returns.
 * The last two are safe from any thread, and reuse plans and scratch from the device's cache.
 * `pending` is a running sequence to wait for and destroy. Pass NULL instead to leave it to the
 * device: see insitu_device_wait. With 64 of those unfinished, or more than the cache's size in
 * their scratch, the next such call first waits for the oldest. */

/* Copies `from` to the start of `to`, which must be no smaller and must not overlap it. On a GPU,
 * submit may block unless one end is its own memory and the other that or pinned. */
INSITU_API insitu_status insitu_record_copy(insitu_sequence *sequence, insitu_range to,
                                            insitu_range from);
INSITU_API insitu_status insitu_run_copy(insitu_device *device, insitu_range to, insitu_range from,
                                         insitu_stream stream);
INSITU_API insitu_status insitu_submit_copy(insitu_device *device, insitu_range to,
                                            insitu_range from, insitu_stream stream,
                                            insitu_sequence **pending);

/* Sets every byte of `range`, which the device must be able to reach. */
INSITU_API insitu_status insitu_record_fill(insitu_sequence *sequence, insitu_range range,
                                            uint8_t value);
INSITU_API insitu_status insitu_run_fill(insitu_device *device, insitu_range range, uint8_t value,
                                         insitu_stream stream);
INSITU_API insitu_status insitu_submit_fill(insitu_device *device, insitu_range range,
                                            uint8_t value, insitu_stream stream,
                                            insitu_sequence **pending);

#ifdef __cplusplus
}
#endif
#endif
