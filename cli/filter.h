/* The parts of `insitu filter`. */
#ifndef INSITU_CLI_FILTER_H
#define INSITU_CLI_FILTER_H

#include "cli/command.h"
#include "io/raster.h"

/* filter_image.c. Reads an image, upright, with zero as black. */
bool filter_read(const io_source *source, const part *which, payload *loaded, io_message *error);

/* filter_format.c. An output is encoded on the device, or downloaded and written as a raster. */
typedef struct filter_format {
    const command *encoder;
    const io_raster_format *raster; /* with neither, the samples stay on the device */
} filter_format;

bool filter_parse_format(const char *name);
bool filter_choose_format(const char *output, const char **ending, filter_format *format,
                          io_message *error);

/* Leaves the payload the metadata that suits an output of this shape, and estimates its size. */
bool filter_fit_output(const filter_format *format, const insitu_view *shape, payload *loaded,
                       io_message *error);

io_raster filter_raster(const insitu_view *shape, const payload *loaded);

/* filter_report.c. Adds a run to the job's totals, from any thread. */
void filter_report_add(const insitu_sequence *sequence);
void filter_report(json *out);

#endif
