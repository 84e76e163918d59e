/* Other JPEG 2000 encoders for the CPU, with 5 levels and 64x64 blocks, from memory to memory. */
#ifndef INSITU_BENCH_J2K_PEERS_H
#define INSITU_BENCH_J2K_PEERS_H

#ifdef __cplusplus
extern "C" {
#endif

#include "j2k_images.h"

typedef struct j2k_file {
    uint8_t *bytes;
    size_t capacity;
    size_t size;
} j2k_file;

/* Each returns the milliseconds that it took, less those spent on making the image planar, which
 * all of them need. */
typedef double (*j2k_peer_fn)(const j2k_image *image, int threads, j2k_file *file);

double j2k_openjph_encode(const j2k_image *image, int threads, j2k_file *file); /* has no threads */
double j2k_openjpeg_encode(const j2k_image *image, int threads, j2k_file *file);
/* The first call's count of threads holds for the life of the process. */
double j2k_grok_encode(const j2k_image *image, int threads, j2k_file *file);

/* Names the three, with their versions. */
const char *j2k_peer_versions(void);
const char *j2k_openjph_version(void);

#ifdef __cplusplus
}
#endif
#endif
