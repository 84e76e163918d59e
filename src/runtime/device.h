#ifndef INSITU_RUNTIME_DEVICE_H
#define INSITU_RUNTIME_DEVICE_H

#include "runtime/backend.h"
#include "runtime/error.h"

typedef struct insitu_spare insitu_spare;

struct insitu_device {
    atomic_uint references;
    const insitu_backend *backend;
    void *state;       /* the back end's */
    const void *realm; /* for Vulkan, its VkDevice: only in one realm is any memory shared */
    insitu_device_info info;
    insitu_device_traits traits;
    atomic_bool lost;         /* set by the back end, when it has failed for good */
    uint64_t cache_limit;     /* for spares and plans together; zero for no cache */
    insitu_kernel *built_ins; /* under INSITU_LOCK_LOAD */

    /* The rest is under INSITU_LOCK_CACHE. */
    bool closed;
    insitu_spare *spares; /* freed memory, newest first */
    uint64_t spare_bytes;
    insitu_sequence *plans; /* idle one-call sequences, newest first */
    uint64_t plan_bytes;
    struct insitu_kept *kept;  /* most lately used first */
    insitu_sequence *detached; /* one-call runs that nobody waits for, oldest first */
    uint64_t last_ticket;
    insitu_outcome detached_outcome;
};

#define INSITU_VULKAN_ABSENCE                                                                      \
    "Vulkan was not built into this library; install its headers and glslang (Debian: "            \
    "libvulkan-dev glslang-tools) and build again"

/* A device that its back end has yet to open. */
insitu_status insitu_device_new(const insitu_backend *backend, const insitu_device_info *info,
                                const insitu_device_params *params, insitu_device **device);

/* Whether one driver's calls serve both, and whether they are also one processor. */
bool insitu_same_driver(const insitu_device *a, const insitu_device *b);
bool insitu_same_processor(const insitu_device *a, const insitu_device *b);

insitu_device *insitu_device_retain(insitu_device *device);
void insitu_device_release(insitu_device *device);

/* Unloads the built-in kernels of a device that is going away. */
void insitu_kernel_unload_built_ins(insitu_device *device);
insitu_kernel *insitu_kernel_retain(insitu_kernel *kernel);

#endif
