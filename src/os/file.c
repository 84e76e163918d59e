#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool insitu_descriptor_write(int file, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(file, (const char *)data + done, size - done);
        if (written == 0)
            errno = EIO;
        if (written > 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool insitu_descriptor_read(int file, size_t largest, void **data, size_t *size)
{
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size <= 0 ||
        (uint64_t)status.st_size > largest)
        return false;
    size_t total = (size_t)status.st_size;
    char *bytes = malloc(total);
    for (size_t done = 0; bytes && done < total;) {
        ssize_t got = pread(file, bytes + done, total - done, (off_t)done);
        if (got > 0) {
            done += (size_t)got;
        } else if (got == 0 || errno != EINTR) {
            free(bytes);
            return false;
        }
    }
    *data = bytes;
    *size = total;
    return bytes != NULL;
}

/* The static functions here return 0 or an errno. */

static int write_and_close(int file, const char *data, size_t size, bool flush)
{
    int error = insitu_descriptor_write(file, data, size) ? 0 : errno;
    /* Without this a power cut can leave the new name on an empty file. */
    if (error == 0 && flush && fdatasync(file) != 0 && errno != EINVAL)
        error = errno;
    if (close(file) != 0 && error == 0)
        error = errno;
    return error;
}

static int write_in_place(const char *path, const void *data, size_t size)
{
    int file = open(path, O_WRONLY | O_CLOEXEC);
    return file < 0 ? errno : write_and_close(file, data, size, false);
}

static int write_and_rename(const char *path, const struct stat *old, const void *data, size_t size)
{
    static atomic_uint serial;
    const char *slash = strrchr(path, '/');
    int folder_length = slash ? (int)(slash - path + 1) : 0;
    char temporary[PATH_MAX];
    int file;
    do {
        int length = snprintf(temporary, sizeof temporary, "%.*s.insitu-%ld-%u.tmp", folder_length,
                              path, (long)getpid(), serial++);
        if (length < 0 || (size_t)length >= sizeof temporary)
            return ENAMETOOLONG;
        file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (file < 0 && errno == EEXIST);
    if (file < 0)
        return errno;

    if (old)
        (void)fchmod(file, old->st_mode & 0777); /* some file systems have no modes */
    int error = write_and_close(file, data, size, true);
    if (error == 0 && rename(temporary, path) != 0)
        error = errno;
    if (error != 0)
        unlink(temporary);
    return error;
}

insitu_status insitu_file_replace(const char *path, const void *data, size_t size)
{
    struct stat old;
    char target[PATH_MAX];
    int error;
    if (stat(path, &old) != 0)
        error = write_and_rename(path, NULL, data, size);
    else if (!S_ISREG(old.st_mode))
        error = write_in_place(path, data, size);
    else if (realpath(path, target)) /* so that a symbolic link stays one */
        error = write_and_rename(target, &old, data, size);
    else
        error = errno;
    if (error == 0)
        return INSITU_OK;
    char text[128];
    return insitu_fail(INSITU_E_IO, "cannot write %s: %s", path,
                       strerror_r(error, text, sizeof text));
}
