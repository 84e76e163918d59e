/* Versions, errors and logging, and the rules that every other header follows.
 *
 * Errors. A call that can fail returns a status and leaves a message for the calling thread. On
 * failure a handle that it would have returned is NULL. The library never exits or aborts.
 *
 * Structs. A struct that begins with `struct_size` can grow. Set that field to the struct's size
 * as you compiled it, and unused fields to zero, which means the default. The macro beside the
 * struct does both: INSITU_JPEG(.quality = 90). Before C++20 write `insitu_jpeg_params p = {sizeof
 * p};`. An array of such structs is walked by its first element's `struct_size`. Calls copy what
 * they need from a struct, its strings and its blobs before they return.
 *
 * Handles. Destroying or closing NULL does nothing. An object keeps alive what it uses, so handles
 * can be given up in any order. */
#ifndef INSITU_CORE_H
#define INSITU_CORE_H

#include <stddef.h>
#include <stdint.h>

#define INSITU_VERSION_MAJOR 0
#define INSITU_VERSION_MINOR 1
#define INSITU_VERSION_PATCH 0

#if defined(__GNUC__)
#define INSITU_API __attribute__((visibility("default")))
#define INSITU_PRINTF(string, first) __attribute__((format(printf, string, first)))
#else
#define INSITU_API
#define INSITU_PRINTF(string, first)
#endif

/* A pointer to a temporary `type` with its size set. In C it lives until the enclosing block ends.
 * In C++20 it lives until the end of the statement, and fields come in their declared order. */
#ifdef __cplusplus
extern "C++" template <typename T>
inline T *insitu_temporary(T &&value)
{
    return &value;
}
#define INSITU_PARAMS(type, ...) insitu_temporary(type{.struct_size = sizeof(type), __VA_ARGS__})
#else
#define INSITU_PARAMS(type, ...) (&(type){.struct_size = sizeof(type), __VA_ARGS__})
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* These numbers never change. Later releases may add more. */
typedef enum insitu_status {
    INSITU_OK = 0,
    INSITU_E_ARGUMENT = 1,    /* an argument is wrong */
    INSITU_E_STATE = 2,       /* not now: the sequence is running, for instance */
    INSITU_E_NO_DEVICE = 3,   /* the device is absent, has no driver, or was not built */
    INSITU_E_UNSUPPORTED = 4, /* a valid request that this device or release cannot serve */
    INSITU_E_MEMORY = 5,      /* host or device memory ran out */
    INSITU_E_LIMIT = 6,       /* the input is past a documented limit */
    INSITU_E_CAPACITY = 7,    /* the output does not fit; its result holds the size needed */
    INSITU_E_TIMEOUT = 8,     /* the work is still running */
    INSITU_E_DEVICE = 9,      /* the driver or the device failed */
    INSITU_E_IO = 10,         /* a file or a write callback failed */
    INSITU_E_DATA = 11,       /* the contents of an input are wrong */
} insitu_status;

/* The release of the library in use, such as "0.1.0". */
INSITU_API const char *insitu_version(void);

/* The constant's name, such as "INSITU_E_ARGUMENT". */
INSITU_API const char *insitu_status_name(insitu_status status);

/* Why this thread's last failed call failed. Never NULL; valid until the thread's next call. */
INSITU_API const char *insitu_error_message(void);

/* Sets this thread's message and returns `status`. For hooks: `return insitu_fail(...)`. The
 * current message may be among the arguments. */
INSITU_API insitu_status insitu_fail(insitu_status status, const char *format, ...)
    INSITU_PRINTF(2, 3);

/* Frees memory that a call handed to you, such as the bytes from insitu_encode_jpeg. */
INSITU_API void insitu_free(void *memory);

typedef enum insitu_log_level {
    INSITU_LOG_ERROR = 1,   /* a run failed, or an error that no call could return */
    INSITU_LOG_WARNING = 2, /* something worked, but not as intended */
    INSITU_LOG_INFO = 3,    /* devices opened, kernels loaded */
    INSITU_LOG_TRACE = 4,   /* every launch, allocation, wait and copy, with its size */
} insitu_log_level;

/* Receives one line with no newline, from any thread, one call at a time. It must not call into
 * the library. */
typedef void (*insitu_log_fn)(void *user, insitu_log_level level, const char *line);

/* Sends the process's lines up to `level` to `log`; NULL stops them. Once this returns, the
 * previous callback is no longer in use. Apart from the callback, INSITU_TRACE=1 in the
 * environment prints every line on standard error. */
INSITU_API void insitu_set_log(insitu_log_level level, insitu_log_fn log, void *user);

#ifdef __cplusplus
}
#endif
#endif
