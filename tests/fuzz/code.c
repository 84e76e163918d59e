/* Compiled code: users' SPIR-V, and entries of the disk cache. PTX goes to the driver unread. */
#include "backend/vulkan/spirv.h"
#include "fuzz/fuzz.h"
#include "os/cache.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void reflect(const uint8_t *data, size_t count)
{
    uint32_t *words = malloc(count * sizeof *words);
    EXPECT(words);
    memcpy(words, data, count * sizeof *words);
    /* A module's own words serve as the constants' values. */
    const insitu_kernel_params *params =
        INSITU_KERNEL(.name = "main", .specialization = words + count - count % 4,
                      .specialization_count = count % 4);
    size_t length;
    for (size_t at = 0; insitu_spirv_measure(words + at, count - at, &length) == INSITU_OK;
         at += length) {
        insitu_spirv_interface interface;
        if (insitu_spirv_reflect(words + at, length, params, 32, &interface) == INSITU_OK)
            EXPECT(strlen(interface.entry) < length * sizeof *words &&
                   interface.capability_count <= INSITU_SPIRV_MOST_CAPABILITIES);
    }
    free(words);
}

/* Overwrites part of an entry and cuts it. What is then found must be what was stored. */
static void damage_entry(choices *from)
{
    static const char key[] = "a key", stored[] = "some compiled code";
    char folder[] = "fuzz-cache-XXXXXX", pattern[sizeof folder + 2];
    EXPECT(mkdtemp(folder));
    setenv("INSITU_CACHE_DIR", folder, 1);
    insitu_disk_cache_write("fuzz", key, sizeof key, stored, sizeof stored);
    snprintf(pattern, sizeof pattern, "%s/*", folder);
    glob_t entries;
    EXPECT(glob(pattern, 0, NULL, &entries) == 0);
    const int file = open(entries.gl_pathv[0], O_WRONLY);
    const off_t place = choose_below(from, 64), length = choose_below(from, 128);
    EXPECT(pwrite(file, from->data, from->size, place) >= 0);
    EXPECT(length >= 64 || ftruncate(file, length) == 0);
    close(file);

    void *found = NULL;
    size_t size;
    if (insitu_disk_cache_read("fuzz", key, sizeof key, &found, &size))
        EXPECT(size == sizeof stored && memcmp(found, stored, size) == 0);
    free(found);
    EXPECT(unlink(entries.gl_pathv[0]) == 0 && rmdir(folder) == 0);
    globfree(&entries);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > 5 && memcmp(data, "cache", 5) == 0)
        damage_entry(&(choices){data + 5, size - 5});
    else if (size >= sizeof(uint32_t))
        reflect(data, size / sizeof(uint32_t));
    return 0;
}
