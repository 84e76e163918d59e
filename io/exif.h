/* The orientation in an EXIF block, which here starts at its TIFF header. */
#ifndef INSITU_IO_EXIF_H
#define INSITU_IO_EXIF_H

#include <stddef.h>
#include <stdint.h>

/* What comes before the block in a JPEG, and in some PNGs. Its size is six bytes. */
#define IO_EXIF_PREFIX "Exif\0"

#define IO_SMALLEST_EXIF_SIZE 26

/* 1..8. A block that is damaged or has no orientation gives 1, which is upright. */
uint32_t io_exif_orientation(const uint8_t *exif, size_t size);

/* For a block whose pixels have been turned upright. */
void io_exif_make_upright(uint8_t *exif, size_t size);

/* Makes a block that holds the orientation alone. */
void io_exif_from_orientation(uint32_t orientation, uint8_t exif[IO_SMALLEST_EXIF_SIZE]);

#endif
