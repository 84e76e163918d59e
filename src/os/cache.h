/* Compiled code, kept between processes in a folder that only this user can write to:
 * $INSITU_CACHE_DIR, $XDG_CACHE_HOME/insitu or ~/.cache/insitu. An empty INSITU_CACHE_DIR turns it
 * off. No call here fails: an entry that is absent, damaged or from another release is a miss. */
#ifndef INSITU_OS_CACHE_H
#define INSITU_OS_CACHE_H

#include <stdbool.h>
#include <stddef.h>

/* `kind` is a short word that begins the entry's file name. Free `*data` with free. */
bool insitu_disk_cache_read(const char *kind, const void *key, size_t key_size, void **data,
                            size_t *size);

void insitu_disk_cache_write(const char *kind, const void *key, size_t key_size, const void *data,
                             size_t size);

#endif
