#include "runtime/kept.h"

#include "os/os.h"
#include "runtime/device.h"

#include <string.h>

#define MOST_KEPT 64

insitu_kept *insitu_kept_find(insitu_device *device, const void *key, size_t key_size)
{
    insitu_lock(INSITU_LOCK_CACHE);
    insitu_kept **link = &device->kept;
    while (*link && ((*link)->key_size != key_size || memcmp((*link)->key, key, key_size) != 0))
        link = &(*link)->next;
    insitu_kept *found = *link;
    if (found) {
        found->references++;
        *link = found->next;
        found->next = device->kept;
        device->kept = found;
    }
    insitu_unlock(INSITU_LOCK_CACHE);
    return found;
}

void insitu_kept_release(insitu_kept *kept)
{
    if (kept && --kept->references == 0)
        kept->destroy(kept);
}

static void shrink(insitu_device *device, size_t count)
{
    insitu_lock(INSITU_LOCK_CACHE);
    insitu_kept **link = &device->kept;
    for (size_t i = 0; i < count && *link; i++)
        link = &(*link)->next;
    insitu_kept *excess = *link;
    *link = NULL;
    insitu_unlock(INSITU_LOCK_CACHE);
    while (excess) {
        insitu_kept *next = excess->next;
        insitu_kept_release(excess);
        excess = next;
    }
}

void insitu_kept_offer(insitu_device *device, insitu_kept *kept)
{
    insitu_lock(INSITU_LOCK_CACHE);
    if (!device->closed && device->cache_limit != 0) {
        kept->references++;
        kept->next = device->kept;
        device->kept = kept;
    }
    insitu_unlock(INSITU_LOCK_CACHE);
    shrink(device, MOST_KEPT);
}

void insitu_kept_release_all(insitu_device *device)
{
    shrink(device, 0);
}
