/* A device's one-call sequences: idle plans to reuse, and runs that nobody waits for. */
#ifndef INSITU_RUNTIME_CACHE_H
#define INSITU_RUNTIME_CACHE_H

#include "runtime/device.h"

/* An idle sequence with this key, which lacks the call's buffers; else NULL. */
insitu_sequence *insitu_cache_take(insitu_device *device, const uint8_t *key, size_t key_size);

/* An empty sequence. In a full cache it is the oldest plan, whose memory goes to the pool. */
insitu_status insitu_cache_take_empty(insitu_device *device, insitu_sequence **sequence);

/* Takes over an idle sequence with a key, and lets go of the call's buffers. */
void insitu_cache_put(insitu_sequence *sequence);

/* Takes over a running sequence. */
void insitu_cache_detach(insitu_sequence *sequence);

/* Waits for detached runs until one more is within the limits. */
void insitu_cache_make_room(insitu_device *device);

/* Ends the detached runs that are over: all of them, or those before the first that is not. */
void insitu_cache_collect(insitu_device *device);
void insitu_cache_collect_oldest(insitu_device *device);

/* Waits for the runs detached so far. */
void insitu_cache_wait_detached(insitu_device *device);

/* Frees the plans, the spare memory and what destroyed graphs have let go of. */
void insitu_cache_free_idle(insitu_device *device);

#endif
