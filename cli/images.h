/* Images as a command's input. */
#ifndef INSITU_CLI_IMAGES_H
#define INSITU_CLI_IMAGES_H

#include "cli/command.h"

extern const medium image_medium;

/* Opens a part that the medium found, under the user's pixel limit. */
bool image_open(const io_source *source, const part *which, io_image **image, io_message *error);

/* Allocates the payload's samples. */
bool image_allocate(payload *loaded, size_t size, io_message *error);

/* A view of the stored samples, with every channel. */
insitu_view image_stored_view(const io_image_info *info);

/* Reads the stored samples, and gives them that view. */
bool image_read_stored(io_image *image, payload *loaded, io_message *error);

/* Makes zero black, or no ink, in rows of integers of up to 16 bits. */
void image_fix_polarity(const io_image_info *info, void *rows, uint32_t row_count);

bool image_within_limit(uint64_t pixels);

/* Whether the image's ICC profile is one for its colours. If not, warns that it is left out. */
bool image_profile_fits(const io_image_info *info, payload *loaded);

/* Changes a view whose strides are all set, so that an image of this EXIF orientation is upright.
 */
void image_turn_upright(insitu_view *view, uint32_t orientation);

#endif
