/* Things that are slow to make, such as compiled code, which a device keeps until it is trimmed. */
#ifndef INSITU_RUNTIME_KEPT_H
#define INSITU_RUNTIME_KEPT_H

#include <insitu/device.h>

#include <stdatomic.h>

/* The first member of what is kept. Start it with one reference. */
typedef struct insitu_kept {
    atomic_uint references;
    const void *key; /* must last as long as the thing */
    size_t key_size;
    void (*destroy)(struct insitu_kept *kept);
    struct insitu_kept *next;
} insitu_kept;

/* A new reference, or NULL. */
insitu_kept *insitu_kept_find(insitu_device *device, const void *key, size_t key_size);

/* The device takes a reference of its own, and may let go of what it has used least lately. */
void insitu_kept_offer(insitu_device *device, insitu_kept *kept);

void insitu_kept_release(insitu_kept *kept);
void insitu_kept_release_all(insitu_device *device);

#endif
