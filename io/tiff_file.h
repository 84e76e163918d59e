/* libtiff on a source, with its complaints turned into messages. */
#ifndef INSITU_IO_TIFF_FILE_H
#define INSITU_IO_TIFF_FILE_H

#include "io/image.h"

#include <tiffio.h>

/* Must not move while it is open. */
typedef struct tiff_file {
    TIFF *tiff;
    const io_source *source;
    uint64_t position;
    bool read_failed; /* stays set, since libtiff passes over a tag that it cannot read */
    io_message read_error;
} tiff_file;

/* Opens the directory at `offset`, or the first for zero. Close the file even if this fails. */
bool tiff_file_open(tiff_file *file, const io_source *source, uint64_t offset, io_message *error);
void tiff_file_close(tiff_file *file);

/* Put these around calls to libtiff. The second fails if `succeeded` is false, or if libtiff has
 * complained meanwhile: several of its decoders complain and then return invented pixels. */
void tiff_file_watch(void);
bool tiff_file_check(const tiff_file *file, bool succeeded, io_message *error);

/* Looks in the directory itself, whatever libtiff made of it. */
bool tiff_file_has_predictor(const tiff_file *file);

bool tiff_file_list_pages(const io_source *source, io_pages *pages, io_message *error);

#endif
