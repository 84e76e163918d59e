/* What test images show. */
#ifndef INSITU_TESTS_JPEG_CONTENT_H
#define INSITU_TESTS_JPEG_CONTENT_H

#include "jpeg/picture.h"

/* The same bits for the same arguments. */
uint32_t content_hash(uint32_t seed, int x, int y, int plane);

/* 0..255. */
int content_level(const picture_spec *spec, int x, int y, int plane);

#endif
