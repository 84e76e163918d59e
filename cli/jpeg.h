/* What `insitu jpeg` shares with a command that ends in its encoder. */
#ifndef INSITU_CLI_JPEG_H
#define INSITU_CLI_JPEG_H

#include "cli/command.h"

/* What a JPEG's segments can hold. */
#define JPEG_MAX_EXIF_SIZE 65527
#define JPEG_MAX_ICC_SIZE ((size_t)255 * 65519)

extern const option jpeg_encoder_options[];

/* For an image of this size, with the payload's metadata. */
uint64_t jpeg_estimate_output(const insitu_view *view, const payload *loaded);

#endif
