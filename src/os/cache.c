/* An entry is its data, its whole key and a trailer. It gets its name by a rename, so a reader
 * never sees half of one, and the checksum catches what a crash or a disk did to it. */
#include "os/cache.h"

#include "os/os.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENDING ".insitu"
#define LARGEST_ENTRY ((size_t)64 << 20)
#define LARGEST_FOLDER ((uint64_t)256 << 20)
#define MOST_ENTRIES 2048
#define NAME_SIZE 96

typedef struct trailer {
    uint64_t key_size;
    uint64_t release;
    uint64_t checksum;
} trailer;

static const uint64_t this_release =
    (uint64_t)INSITU_VERSION_MAJOR << 32 | INSITU_VERSION_MINOR << 16 | INSITU_VERSION_PATCH;

static uint64_t hash(uint64_t state, const void *data, size_t size)
{
    for (size_t done = 0; done < size; done += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)data + done, size - done < 8 ? size - done : 8);
        state = (state ^ word) * UINT64_C(0x9E3779B97F4A7C15);
        state ^= state >> 29;
    }
    return state + size;
}

static bool find_folder(char path[PATH_MAX])
{
    const char *own = secure_getenv("INSITU_CACHE_DIR");
    const char *shared = secure_getenv("XDG_CACHE_HOME");
    const char *home = secure_getenv("HOME");
    int length = own                          ? snprintf(path, PATH_MAX, "%s", own)
                 : shared && shared[0] == '/' ? snprintf(path, PATH_MAX, "%s/insitu", shared)
                 : home && home[0] == '/'     ? snprintf(path, PATH_MAX, "%s/.cache/insitu", home)
                                              : 0;
    return length > 0 && length < PATH_MAX;
}

static void make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    mkdir(path, 0700);
}

/* Entries are code that this process will run, so nobody else may have written them. */
static bool is_private(const struct stat *status)
{
    return status->st_uid == geteuid() && (status->st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

static int open_folder(bool create)
{
    char path[PATH_MAX];
    if (!find_folder(path))
        return -1;
    if (create)
        make_folders(path);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (folder >= 0 && (fstat(folder, &status) != 0 || !is_private(&status))) {
        close(folder);
        return -1;
    }
    return folder;
}

static void name_entry(char name[NAME_SIZE], const char *kind, const void *key, size_t key_size)
{
    snprintf(name, NAME_SIZE, "%.32s-%016" PRIx64 ENDING, kind, hash(this_release, key, key_size));
}

static bool is_whole(const char *entry, size_t size, const void *key, size_t key_size)
{
    trailer end;
    if (size < sizeof end || size - sizeof end < key_size)
        return false;
    size_t data_size = size - sizeof end - key_size;
    memcpy(&end, entry + size - sizeof end, sizeof end);
    return end.key_size == key_size && end.release == this_release &&
           memcmp(entry + data_size, key, key_size) == 0 &&
           end.checksum == hash(0, entry, data_size);
}

bool insitu_disk_cache_read(const char *kind, const void *key, size_t key_size, void **data,
                            size_t *size)
{
    int folder = open_folder(false);
    if (folder < 0)
        return false;
    char name[NAME_SIZE];
    name_entry(name, kind, key, key_size);
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    close(folder);
    if (file < 0)
        return false;
    struct stat status;
    void *entry = NULL;
    size_t entry_size = 0;
    bool found = fstat(file, &status) == 0 && is_private(&status) &&
                 insitu_descriptor_read(file, LARGEST_ENTRY, &entry, &entry_size) &&
                 is_whole(entry, entry_size, key, key_size);
    if (found) {
        futimens(file, NULL); /* entries that are in use are the last to go */
        *data = entry;
        *size = entry_size - sizeof(trailer) - key_size;
    } else {
        free(entry);
    }
    close(file);
    return found;
}

typedef struct census {
    uint64_t bytes;
    size_t count;
    time_t oldest;
    time_t newest;
} census;

/* Removes our files up to the time `cutoff`, and counts the rest. */
static census sweep(DIR *listing, time_t cutoff)
{
    census left = {0};
    rewinddir(listing);
    for (const struct dirent *each; (each = readdir(listing));) {
        const char *dot = strrchr(each->d_name, '.');
        struct stat status;
        if (!dot || strcmp(dot, ENDING) != 0 ||
            fstatat(dirfd(listing), each->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (status.st_mtime <= cutoff) {
            unlinkat(dirfd(listing), each->d_name, 0);
            continue;
        }
        if (left.count++ == 0 || status.st_mtime < left.oldest)
            left.oldest = status.st_mtime;
        if (status.st_mtime > left.newest)
            left.newest = status.st_mtime;
        left.bytes += (uint64_t)status.st_size;
    }
    return left;
}

static void trim_and_close(int folder)
{
    DIR *listing = fdopendir(folder);
    if (!listing) {
        close(folder);
        return;
    }
    census found = sweep(listing, 0);
    while (found.bytes > LARGEST_FOLDER || found.count > MOST_ENTRIES)
        found = sweep(listing, found.oldest + (found.newest - found.oldest) / 2);
    closedir(listing);
}

void insitu_disk_cache_write(const char *kind, const void *key, size_t key_size, const void *data,
                             size_t size)
{
    static atomic_uint serial;
    if (size > LARGEST_ENTRY || key_size + sizeof(trailer) > LARGEST_ENTRY - size)
        return;
    int folder = open_folder(true);
    if (folder < 0)
        return;
    char name[NAME_SIZE], temporary[NAME_SIZE];
    name_entry(name, kind, key, key_size);
    snprintf(temporary, sizeof temporary, "unfinished-%ld-%u-%" PRIx64 ENDING, (long)getpid(),
             serial++, insitu_now());
    int file = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0) {
        const trailer end = {key_size, this_release, hash(0, data, size)};
        bool written = insitu_descriptor_write(file, data, size) &&
                       insitu_descriptor_write(file, key, key_size) &&
                       insitu_descriptor_write(file, &end, sizeof end);
        if (close(file) != 0 || !written || renameat(folder, temporary, folder, name) != 0)
            unlinkat(folder, temporary, 0);
    }
    trim_and_close(folder);
}
