/* An output that appears whole or not at all. Pipes and devices are written in place. */
#ifndef INSITU_IO_SINK_H
#define INSITU_IO_SINK_H

#include "io/message.h"

typedef struct io_sink io_sink;

/* Starts the output at `path`, or on standard output for "-". A link at `path` is followed. Without
 * `may_replace`, a file that is there, or appears before the commit, is an error. */
bool io_sink_open(const char *path, bool may_replace, io_sink **sink, io_message *error);

bool io_sink_write(io_sink *sink, const void *data, size_t size, io_message *error);

/* The bytes written so far. */
uint64_t io_sink_size(const io_sink *sink);

/* Gives the output its name. */
bool io_sink_commit(io_sink *sink, io_message *error);

/* Frees the sink, and discards what was not committed. */
void io_sink_close(io_sink *sink);

/* Makes the folders that lead to `path`. */
bool io_make_parents(const char *path, io_message *error);

/* Repeats a write until all is written. On failure errno says why. */
bool io_write_all(int fd, const void *data, size_t size);

#endif
