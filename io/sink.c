#include "io/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWN_FILES "/proc/self/fd"

struct io_sink {
    uint64_t size;
    int fd;
    bool in_place;
    bool may_replace;
    char path[PATH_MAX];
    char temporary[PATH_MAX + 64]; /* empty while the file has no name */
};

bool io_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(fd, (const uint8_t *)data + done, size - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

/* The length of the folder part of `path`, its last slash included. */
static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* Tries names beside the output until `claim` takes one. */
static bool claim_temporary_name(io_sink *sink, bool (*claim)(io_sink *))
{
    static atomic_uint serial;
    do {
        snprintf(sink->temporary, sizeof sink->temporary, "%.*s.insitu-%ld-%u.tmp",
                 folder_length(sink->path), sink->path, (long)getpid(),
                 atomic_fetch_add(&serial, 1));
        if (claim(sink))
            return true;
    } while (errno == EEXIST);
    sink->temporary[0] = '\0';
    return false;
}

static bool create_temporary(io_sink *sink)
{
    sink->fd = open(sink->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return sink->fd >= 0;
}

static bool link_as(const io_sink *sink, const char *name)
{
    char own_name[64];
    snprintf(own_name, sizeof own_name, OWN_FILES "/%d", sink->fd);
    return linkat(AT_FDCWD, own_name, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

static bool link_temporary(io_sink *sink)
{
    return link_as(sink, sink->temporary);
}

/* A file with no name leaves nothing behind after a kill, but not every file system has them. */
static bool create_hidden(io_sink *sink)
{
    if (access(OWN_FILES, X_OK) == 0) {
        char folder[PATH_MAX + 1];
        snprintf(folder, sizeof folder, "%.*s.", folder_length(sink->path), sink->path);
        sink->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    }
    return sink->fd >= 0 || claim_temporary_name(sink, create_temporary);
}

static bool start(io_sink *sink, const char *path)
{
    struct stat old;
    bool standard_output = strcmp(path, "-") == 0;
    bool exists = !standard_output && stat(path, &old) == 0;
    if (standard_output || (exists && !S_ISREG(old.st_mode))) {
        sink->in_place = true;
        sink->fd = standard_output ? dup(STDOUT_FILENO) : open(path, O_WRONLY | O_CLOEXEC);
        return sink->fd >= 0;
    }
    if (exists)
        return access(path, W_OK) == 0 && realpath(path, sink->path) && create_hidden(sink) &&
               (fchmod(sink->fd, old.st_mode & 0777) == 0 || errno == EPERM || errno == ENOTSUP);
    if (snprintf(sink->path, sizeof sink->path, "%s", path) >= (int)sizeof sink->path) {
        errno = ENAMETOOLONG;
        return false;
    }
    return create_hidden(sink);
}

bool io_sink_open(const char *path, bool may_replace, io_sink **sink, io_message *error)
{
    *sink = calloc(1, sizeof **sink);
    if (!*sink)
        return io_fail_memory(error);
    (*sink)->fd = -1;
    (*sink)->may_replace = may_replace;
    if (start(*sink, path))
        return true;
    io_message_set(error, "%s", strerror(errno));
    io_sink_close(*sink);
    *sink = NULL;
    return false;
}

uint64_t io_sink_size(const io_sink *sink)
{
    return sink->size;
}

bool io_sink_write(io_sink *sink, const void *data, size_t size, io_message *error)
{
    sink->size += size;
    return io_write_all(sink->fd, data, size) || io_fail(error, "%s", strerror(errno));
}

static bool rename_temporary(const io_sink *sink)
{
    if (sink->may_replace)
        return rename(sink->temporary, sink->path) == 0;
    if (renameat2(AT_FDCWD, sink->temporary, AT_FDCWD, sink->path, RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EINVAL && errno != ENOSYS)
        return false;
    /* This file system cannot look and rename in one step. */
    if (access(sink->path, F_OK) != 0)
        return rename(sink->temporary, sink->path) == 0;
    errno = EEXIST;
    return false;
}

static bool publish(io_sink *sink)
{
    /* A link cannot replace a file, so that takes a temporary name and a rename. */
    if (!sink->in_place && !sink->temporary[0]) {
        if (link_as(sink, sink->path))
            return true;
        if (errno != EEXIST || !claim_temporary_name(sink, link_temporary))
            return false;
    }
    /* A network file system may report a full disk only on close. */
    int fd = sink->fd;
    sink->fd = -1;
    if (close(fd) != 0 || (!sink->in_place && !rename_temporary(sink)))
        return false;
    sink->temporary[0] = '\0';
    return true;
}

bool io_sink_commit(io_sink *sink, io_message *error)
{
    return publish(sink) || io_fail(error, "%s", strerror(errno));
}

void io_sink_close(io_sink *sink)
{
    if (!sink)
        return;
    if (sink->fd >= 0)
        close(sink->fd);
    if (sink->temporary[0])
        unlink(sink->temporary);
    free(sink);
}

bool io_make_parents(const char *path, io_message *error)
{
    char *folder = strndup(path, (size_t)folder_length(path));
    if (!folder)
        return io_fail_memory(error);
    bool made = true;
    if (folder[0] && access(folder, F_OK) != 0) {
        for (char *slash = strchr(folder + 1, '/'); made && slash; slash = strchr(slash + 1, '/')) {
            *slash = '\0';
            if (mkdir(folder, 0777) != 0 && errno != EEXIST)
                made = io_fail(error, "%s", strerror(errno));
            *slash = '/';
        }
    }
    free(folder);
    return made;
}
