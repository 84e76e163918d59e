#include "os/program.h"

#include "os/os.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_ARGUMENTS 48
#define LARGEST_OUTPUT ((size_t)256 << 20)

const char insitu_program_output[] = "OUTPUT";

static insitu_status fail_errno(const char *action, const char *object, int error)
{
    char text[128];
    return insitu_fail(INSITU_E_IO, "cannot %s %s: %s", action, object,
                       strerror_r(error, text, sizeof text));
}

static bool is_program(const char *path, int length, size_t capacity)
{
    struct stat status;
    return length > 0 && (size_t)length < capacity && stat(path, &status) == 0 &&
           S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool insitu_program_find(const char *name, char *path, size_t capacity)
{
    if (strchr(name, '/'))
        return is_program(path, snprintf(path, capacity, "%s", name), capacity);
    for (const char *folder = secure_getenv("PATH"); folder && *folder;) {
        int length = (int)strcspn(folder, ":");
        if (folder[0] == '/' &&
            is_program(path, snprintf(path, capacity, "%.*s/%s", length, folder, name), capacity))
            return true;
        folder += length + (folder[length] == ':');
    }
    return false;
}

/* A file with no name. Its descriptor is above the standard three, even if those are closed. */
static int open_memory(const void *data, size_t size)
{
    int first = memfd_create("insitu", MFD_CLOEXEC);
    if (first < 0)
        return -1;
    int file = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(first);
    if (file >= 0 && (!insitu_descriptor_write(file, data, size) || lseek(file, 0, SEEK_SET))) {
        close(file);
        return -1;
    }
    return file;
}

/* Returns 0 or an errno. */
static int spawn(pid_t *child, char *const *arguments, int input, int messages)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, defaults;
    sigemptyset(&none);
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGCHLD);
    sigaddset(&defaults, SIGPIPE);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&actions);
    const int streams[] = {input, messages, messages};
    int error = 0;
    for (int i = 0; i < 3 && error == 0; i++)
        error = posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    if (error == 0)
        error = posix_spawn(child, arguments[0], &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* A host that ignores SIGCHLD or reaps every child leaves no status. The output then decides. */
static bool ends_well(pid_t child)
{
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0;
}

static bool read_file(const char *path, void **data, size_t *size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool done = insitu_descriptor_read(file, LARGEST_OUTPUT, data, size);
    close(file);
    return done;
}

static insitu_status run_with(const char *const *arguments, const char *path, int input,
                              int messages, void **output, size_t *output_size)
{
    char *list[MOST_ARGUMENTS + 1] = {(char *)arguments[0]};
    for (size_t i = 1; i < MOST_ARGUMENTS && arguments[i]; i++)
        list[i] = (char *)(arguments[i] == insitu_program_output ? path : arguments[i]);
    pid_t child;
    int error = spawn(&child, list, input, messages);
    if (error != 0)
        return fail_errno("start", arguments[0], error);
    if (ends_well(child) && read_file(path, output, output_size))
        return INSITU_OK;
    char said[320] = "";
    ssize_t length = pread(messages, said, sizeof said - 1, 0);
    for (ssize_t i = 0; i < length; i++)
        said[i] = (unsigned char)said[i] < ' ' ? ' ' : said[i];
    return insitu_fail(INSITU_E_IO, "%s failed%s%s", arguments[0], length > 0 ? ": " : "", said);
}

insitu_status insitu_program_run(const char *const *arguments, const char *input, size_t input_size,
                                 void **output, size_t *output_size)
{
    const char *parent = secure_getenv("TMPDIR");
    if (!parent || parent[0] != '/' || strlen(parent) > PATH_MAX / 2)
        parent = "/tmp";
    char folder[PATH_MAX - 16], path[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/insitu-XXXXXX", parent);
    if (!mkdtemp(folder))
        return fail_errno("make a folder in", parent, errno);
    snprintf(path, sizeof path, "%s/output", folder);
    int source = open_memory(input, input_size);
    int messages = source < 0 ? -1 : open_memory(NULL, 0);
    insitu_status status = messages < 0
                               ? fail_errno("prepare the input of", arguments[0], errno)
                               : run_with(arguments, path, source, messages, output, output_size);
    if (source >= 0)
        close(source);
    if (messages >= 0)
        close(messages);
    unlink(path);
    rmdir(folder);
    return status;
}

insitu_status insitu_library_load(const void *image, size_t size, void **library)
{
    static atomic_ullong serial;
    int file = open_memory(image, size);
    if (file < 0)
        return fail_errno("load", "compiled code", errno);
    /* The loader knows a library by its path, and descriptors are reused. So each load spells the
     * path differently: the bits of a serial number, as "./" and "/". */
    char path[192] = "/proc/self/fd/";
    size_t length = strlen(path);
    for (unsigned long long bits = ++serial; bits != 0; bits >>= 1)
        length += (size_t)snprintf(path + length, sizeof path - length, bits & 1 ? "./" : "/");
    snprintf(path + length, sizeof path - length, "%d", file);
    const char *reason = NULL;
    *library = insitu_library_open(path, &reason);
    close(file);
    return *library ? INSITU_OK : insitu_fail(INSITU_E_IO, "cannot load compiled code: %s", reason);
}

void insitu_library_unload(void *library)
{
    if (library)
        dlclose(library);
}
