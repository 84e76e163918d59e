/* A command turns inputs into outputs. It says how to load one input and how to record a batch;
 * the job does everything else. To add one, define it in a file of its own and list it in main.c.
 */
#ifndef INSITU_CLI_COMMAND_H
#define INSITU_CLI_COMMAND_H

#include "cli/options.h"
#include "io/image.h"

#include <insitu/insitu.h>

/* What becomes one output: a page of a file, for instance. */
typedef struct part {
    uint64_t offset;  /* for the medium's own use */
    uint64_t samples; /* estimates, or zero if the part will fail to load */
    uint64_t memory;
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
} command;

extern const command jpeg_command;

#endif
