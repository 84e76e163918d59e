/* The file that a picture must give, by two authorities. */
#ifndef INSITU_TESTS_JPEG_ORACLE_H
#define INSITU_TESTS_JPEG_ORACLE_H

#include "jpeg/picture.h"

typedef struct file {
    uint8_t *bytes; /* to free */
    size_t size;
} file;

/* The picture has been uploaded, and `params` has no more than one metadata. */
typedef file (*oracle)(const picture *image, const insitu_jpeg_params *params);

file libjpeg_encode(const picture *image, const insitu_jpeg_params *params);
file reference_encode(const picture *image, const insitu_jpeg_params *params);

#endif
