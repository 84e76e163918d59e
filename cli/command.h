/* A command turns inputs into outputs. It says how to load one input and how to record a batch;
 * the job does everything else. To add one, define it in a file of its own and list it in main.c.
 */
#ifndef INSITU_CLI_COMMAND_H
#define INSITU_CLI_COMMAND_H

#include "cli/json.h"
#include "cli/options.h"
#include "io/image.h"
#include "io/sink.h"

#include <insitu/insitu.h>

/* What becomes one output: a page of a file, for instance. */
typedef struct part {
    uint64_t offset;  /* for the medium's own use */
    uint64_t samples; /* estimates, or zero if the part will fail to load */
    uint64_t memory;
    bool streamed; /* it goes through the command's `stream`, in place of `load` and `record` */
} part;

/* A kind of input, such as images. Its functions are called from many threads. */
typedef struct medium {
    const char *plural;
    const option *options;
    /* In a folder, a file with one of these endings is an input even if it cannot be recognised. */
    const char *const *endings;
    io_recognition (*recognize)(const io_source *source, io_message *error);
    /* Reads headers only. Gives at least one part, in an array to free. */
    bool (*survey)(const io_source *source, part **parts, size_t *count, io_message *error);
} medium;

/* One part in host memory, ready for the device. The job frees the three allocations. */
typedef struct payload {
    io_blob samples;
    io_blob icc;
    io_blob exif;
    insitu_view view; /* of `samples`, without a buffer */
    uint64_t output_estimate;
    io_message warning;
} payload;

/* What crossed between host and device, and what ran there. */
typedef struct residency {
    uint64_t submissions;
    uint64_t launches;
    uint64_t uploaded_bytes;
    uint64_t downloaded_bytes;
    uint64_t scratch_bytes;  /* the most in one submission */
    double readback_seconds; /* of streamed parts */
} residency;

/* Where a streamed part is encoded and written. */
typedef struct outlet {
    insitu_device *device;
    residency *residency;  /* to add to */
    insitu_write_fn write; /* takes all the bytes, or fails */
    void *user;
} outlet;

typedef struct command {
    const char *name;
    const char *summary;
    const char *ending; /* of the outputs in a folder */
    const medium *medium;
    const option *options;
    double cpu_samples_per_second; /* roughly, on one thread; for --device auto */

    /* Called from many threads. `loaded` starts as zeros. */
    bool (*load)(const io_source *source, const part *which, payload *loaded, io_message *error);
    insitu_status (*record)(insitu_sequence *sequence, const insitu_view *views,
                            const insitu_metadata *metadata, size_t count, insitu_output *output);

    /* The rest are optional. */

    const option *more_options[2];
    const char *operands; /* for the usage line: what comes before the inputs */
    /* Takes the operands that are not inputs, by moving them past a smaller `*count`. They are
     * files that it reads. May supply a missing output. Returns an exit status. */
    int (*take_operands)(char **operands, size_t *count, const char **output, bool prints_json,
                         io_message *error);
    /* Checks the options together, and may change the ending. `output` is NULL for a benchmark. */
    bool (*prepare)(const char *output, const char **ending, io_message *error);
    /* Adjusts a part that the medium found. Called from many threads. */
    void (*examine)(const io_source *source, part *found);
    /* Reads, encodes and writes a part. Sets the view and the warning of `described`. */
    bool (*stream)(const io_source *source, const part *which, const outlet *to, payload *described,
                   io_message *error);
    /* Follows the run of what `record` recorded, and returns the status to go on with. */
    insitu_status (*after_run)(insitu_status status, const insitu_sequence *sequence,
                               const insitu_view *views, const insitu_metadata *metadata,
                               size_t count, const insitu_output *output);
    /* Makes the file from an item's bytes, where those are not one yet. `loaded` has no samples by
     * then. Called from many threads. */
    bool (*write)(const payload *loaded, const void *bytes, size_t size, io_sink *sink,
                  io_message *error);
    /* Add to the report: for the job, whose sequences then have timestamps, and for one file. */
    void (*report)(json *out);
    void (*report_file)(const insitu_view *view, json *out);
} command;

/* --threads, or its default. */
size_t command_thread_count(void);

extern const command jpeg_command;
extern const command j2k_command;
extern const command mel_command;
extern const command filter_command;

#endif
