/* OpenJPEG, as the decoder that verifies JPEG 2000 output. */
#ifndef INSITU_IO_OPENJPEG_DECODER_H
#define INSITU_IO_OPENJPEG_DECODER_H

#include <insitu/j2k.h>

/* An insitu_j2k_decoder's `decode`. `user` is NULL, or points to an int: the threads to use. */
insitu_status io_openjpeg_decode(void *user, const void *bytes, size_t size,
                                 const insitu_j2k_info *expected, int32_t *samples);

#endif
