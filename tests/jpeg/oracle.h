/* The file that a picture must give. oracle_libjpeg.c asks libjpeg-turbo, and oracle_reference.c
 * our reference encoder, for the builds that have no libjpeg. */
#ifndef INSITU_TESTS_JPEG_ORACLE_H
#define INSITU_TESTS_JPEG_ORACLE_H

#include "jpeg/picture.h"

typedef struct file {
    uint8_t *bytes; /* to free */
    size_t size;
} file;

/* `params` has no more than one metadata. */
file oracle_encode(const picture *image, const insitu_jpeg_params *params);

/* The reference encoder's file. The picture must have been uploaded to the CPU. */
file reference_encode(const picture *image, const insitu_jpeg_params *params);

#endif
