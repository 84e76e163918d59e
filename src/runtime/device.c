#include "runtime/device.h"

#include "os/os.h"
#include "runtime/cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_CACHE_BYTES (UINT64_C(1) << 30)

typedef struct family {
    const char *name;
    const insitu_backend *backend;
    const char *absence; /* why there is no back end */
} family;

/* In the order that "auto" prefers. */
static const family families[] = {
#if INSITU_HAVE_CUDA
    {"cuda", &insitu_cuda_backend, NULL},
#else
    {"cuda", NULL,
     "CUDA was not built into this library; install the CUDA toolkit (12.0 or later), put nvcc on "
     "the PATH and build again"},
#endif
#if INSITU_HAVE_VULKAN
    {"vulkan", &insitu_vulkan_backend, NULL},
#else
    {"vulkan", NULL, INSITU_VULKAN_ABSENCE},
#endif
    {"cpu", &insitu_cpu_backend, NULL},
};
#define FAMILY_COUNT (sizeof families / sizeof *families)

static insitu_status count_family(const family *kind, uint32_t *count)
{
    *count = 0;
    if (!kind->backend)
        return INSITU_FAIL(INSITU_E_NO_DEVICE, "%s", kind->absence);
    return kind->backend->count(count);
}

/* Of the `count` devices, those that come first: all but the ones that the CPU imitates. */
static uint32_t count_real(const family *kind, uint32_t count)
{
    return count != 0 && kind->backend->count_software ? count - kind->backend->count_software()
                                                       : count;
}

static insitu_status describe(const family *kind, uint32_t index, insitu_device_info *info)
{
    *info = (insitu_device_info){.kind = kind->backend->kind, .index = index};
    if (info->kind == INSITU_DEVICE_CPU)
        snprintf(info->name, sizeof info->name, "%s", kind->name);
    else
        snprintf(info->name, sizeof info->name, "%s:%" PRIu32, kind->name, index);
    return kind->backend->describe(index, info);
}

uint32_t insitu_device_count(void)
{
    uint32_t total = 0;
    for (size_t i = 0; i < FAMILY_COUNT; i++) {
        uint32_t count;
        if (count_family(&families[i], &count) == INSITU_OK)
            total += count;
    }
    return total;
}

insitu_status insitu_device_list(uint32_t position, insitu_device_info *info)
{
    INSITU_REQUIRE(info);
    uint32_t before = 0;
    /* Twice round: the real devices, and then the others. */
    for (size_t i = 0; i < 2 * FAMILY_COUNT; i++) {
        const family *kind = &families[i % FAMILY_COUNT];
        uint32_t count;
        if (count_family(kind, &count) != INSITU_OK)
            continue;
        uint32_t first = i < FAMILY_COUNT ? 0 : count_real(kind, count);
        uint32_t end = i < FAMILY_COUNT ? count_real(kind, count) : count;
        if (position - before < end - first) {
            insitu_device_info ours;
            INSITU_TRY(describe(kind, first + position - before, &ours));
            return INSITU_WRITE_STRUCT(insitu_device_info, info, &ours);
        }
        before += end - first;
    }
    return INSITU_FAIL(INSITU_E_ARGUMENT, "position is %" PRIu32 ", expected 0..%" PRIu32, position,
                       before - 1);
}

/* Reads "" or ":N". */
static bool parse_index(const char *text, uint32_t *index)
{
    *index = 0;
    if (*text == '\0')
        return true;
    size_t digits = strspn(text + 1, "0123456789");
    if (*text != ':' || digits == 0 || digits > 9 || text[1 + digits] != '\0')
        return false;
    *index = (uint32_t)strtoul(text + 1, NULL, 10);
    return true;
}

static insitu_status find_named(const char *name, const family **found, uint32_t *index)
{
    for (const family *kind = families; kind < &families[FAMILY_COUNT]; kind++) {
        size_t length = strlen(kind->name);
        if (strncmp(name, kind->name, length) != 0 || !parse_index(name + length, index))
            continue;
        uint32_t count;
        if (count_family(kind, &count) != INSITU_OK)
            return INSITU_FAIL(INSITU_E_NO_DEVICE, "no device %s: %s", name,
                               insitu_error_message());
        if (*index >= count)
            return INSITU_FAIL(INSITU_E_NO_DEVICE, "no device %s: the last is %s:%" PRIu32, name,
                               kind->name, count - 1);
        *found = kind;
        return INSITU_OK;
    }
    return INSITU_FAIL(INSITU_E_ARGUMENT,
                       "device is \"%s\", expected auto, cpu, cuda[:N] or vulkan[:N]", name);
}

insitu_status insitu_device_new(const insitu_backend *backend, const insitu_device_info *info,
                                const insitu_device_params *params, insitu_device **device)
{
    insitu_device *made = calloc(1, sizeof *made);
    if (!made)
        return INSITU_OUT_OF_MEMORY();
    made->references = 1;
    made->backend = backend;
    made->info = *info;
    made->traits = (insitu_device_traits){.kind = info->kind, .processors = info->processors};
    if (params->cache_bytes != INSITU_NO_CACHE)
        made->cache_limit = params->cache_bytes ? params->cache_bytes : DEFAULT_CACHE_BYTES;
    *device = made;
    return INSITU_OK;
}

bool insitu_same_driver(const insitu_device *a, const insitu_device *b)
{
    return a->backend == b->backend && a->realm == b->realm;
}

bool insitu_same_processor(const insitu_device *a, const insitu_device *b)
{
    return insitu_same_driver(a, b) && a->info.index == b->info.index;
}

static insitu_status open_one(const family *kind, uint32_t index,
                              const insitu_device_params *params, insitu_device **device)
{
    insitu_device_info info;
    insitu_device *made;
    INSITU_TRY(describe(kind, index, &info));
    INSITU_TRY(insitu_device_new(kind->backend, &info, params, &made));
    insitu_status status = made->backend->open(made, params);
    if (status != INSITU_OK) {
        free(made);
        return status;
    }
    insitu_log(INSITU_LOG_INFO, "%s: opened %s (%s, %" PRIu32 " processors)", made->info.name,
               made->info.description, made->info.architecture, made->info.processors);
    *device = made;
    return INSITU_OK;
}

static insitu_status open_best(const insitu_device_params *params, insitu_device **device)
{
    const family *cpu = &families[FAMILY_COUNT - 1];
    for (const family *kind = families; kind < cpu; kind++) {
        uint32_t count;
        if (count_family(kind, &count) != INSITU_OK)
            insitu_log(INSITU_LOG_INFO, "auto passes over %s: %s", kind->name,
                       insitu_error_message());
        for (uint32_t index = 0; index < count_real(kind, count); index++) {
            if (open_one(kind, index, params, device) == INSITU_OK)
                return INSITU_OK;
            insitu_log(INSITU_LOG_WARNING, "auto passes over a GPU: %s", insitu_error_message());
        }
    }
    return open_one(cpu, 0, params, device);
}

insitu_status insitu_device_open_with(const char *name, const insitu_device_params *params,
                                      insitu_device **device)
{
    INSITU_REQUIRE(device);
    *device = NULL;
    insitu_device_params ours;
    INSITU_TRY(INSITU_READ_STRUCT(insitu_device_params, &ours, params));
    if (!name || strcmp(name, "auto") == 0)
        return open_best(&ours, device);
    const family *kind = NULL;
    uint32_t index = 0;
    INSITU_TRY(find_named(name, &kind, &index));
    return open_one(kind, index, &ours, device);
}

insitu_status insitu_device_open(const char *name, insitu_device **device)
{
    return insitu_device_open_with(name, NULL, device);
}

insitu_status insitu_device_describe(insitu_device *device, insitu_device_info *info)
{
    INSITU_REQUIRE(device);
    INSITU_REQUIRE(info);
    insitu_device_info ours = device->info;
    insitu_lock(INSITU_LOCK_CACHE);
    ours.cached_bytes = device->spare_bytes + device->plan_bytes;
    insitu_unlock(INSITU_LOCK_CACHE);
    return INSITU_WRITE_STRUCT(insitu_device_info, info, &ours);
}

void insitu_device_trim(insitu_device *device)
{
    if (!device)
        return;
    insitu_cache_collect(device);
    insitu_cache_free_idle(device);
}

void insitu_device_close(insitu_device *device)
{
    if (!device)
        return;
    insitu_cache_wait_detached(device);
    insitu_lock(INSITU_LOCK_CACHE);
    device->closed = true;
    insitu_unlock(INSITU_LOCK_CACHE);
    insitu_device_trim(device);
    insitu_device_release(device);
}

insitu_device *insitu_device_retain(insitu_device *device)
{
    device->references++;
    return device;
}

void insitu_device_release(insitu_device *device)
{
    if (--device->references != 0)
        return;
    insitu_kernel_unload_built_ins(device);
    device->backend->close(device);
    free(device);
}
