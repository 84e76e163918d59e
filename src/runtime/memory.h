/* Blocks of memory, and the device's pool of spare ones. */
#ifndef INSITU_RUNTIME_MEMORY_H
#define INSITU_RUNTIME_MEMORY_H

#include "runtime/device.h"

/* Exactly `size` bytes, straight from the system or the driver. */
insitu_status insitu_block_allocate(insitu_device *device, insitu_memory memory, uint64_t size,
                                    insitu_block *block);
void insitu_block_free(insitu_device *device, insitu_memory memory, const insitu_block *block);

/* At least `size` bytes, spare ones if possible. Give a block back only when no run uses it. */
insitu_status insitu_block_borrow(insitu_device *device, insitu_memory memory, uint64_t size,
                                  insitu_block *block);
void insitu_block_give_back(insitu_device *device, insitu_memory memory, const insitu_block *block);

/* Frees the oldest spares until they and the plans fit `limit`. */
void insitu_spares_shrink(insitu_device *device, uint64_t limit);

#endif
