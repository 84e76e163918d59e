/* Failing, logging, and reading the caller's growable structs. */
#ifndef INSITU_RUNTIME_ERROR_H
#define INSITU_RUNTIME_ERROR_H

#include <insitu/core.h>

#include <inttypes.h>
#include <stdbool.h>

#define INSITU_MESSAGE_SIZE 512

/* insitu_fail, in a form whose result the compiler and the analyser can see. */
#define INSITU_FAIL(status, ...) (insitu_fail((status), __VA_ARGS__), (status))

#define INSITU_TRY(call)                                                                           \
    do {                                                                                           \
        insitu_status tried_ = (call);                                                             \
        if (tried_ != INSITU_OK)                                                                   \
            return tried_;                                                                         \
    } while (0)

#define INSITU_REQUIRE(argument)                                                                   \
    do {                                                                                           \
        if (!(argument))                                                                           \
            return INSITU_FAIL(INSITU_E_ARGUMENT, "%s: %s is NULL", __func__, #argument);          \
    } while (0)

#define INSITU_OUT_OF_MEMORY() INSITU_FAIL(INSITU_E_MEMORY, "out of host memory")

/* The first of several failures, with its message, kept for later or for another thread. */
typedef struct insitu_outcome {
    insitu_status status;
    char message[INSITU_MESSAGE_SIZE];
} insitu_outcome;

void insitu_outcome_keep(insitu_outcome *outcome, insitu_status status);
/* Makes it this thread's last error, and returns its status. */
insitu_status insitu_outcome_raise(const insitu_outcome *outcome);

bool insitu_log_wanted(insitu_log_level level);
void insitu_log(insitu_log_level level, const char *format, ...) INSITU_PRINTF(2, 3);

#define INSITU_TRACE(...)                                                                          \
    do {                                                                                           \
        if (insitu_log_wanted(INSITU_LOG_TRACE))                                                   \
            insitu_log(INSITU_LOG_TRACE, __VA_ARGS__);                                             \
    } while (0)

/* Copies the caller's struct into ours. Fields that the caller lacks become zero, as all do for
 * NULL. Fields that we lack must be zero. */
insitu_status insitu_read_struct(void *ours, size_t our_size, const void *theirs, const char *type);
#define INSITU_READ_STRUCT(type, ours, theirs) insitu_read_struct(ours, sizeof(type), theirs, #type)

/* Copies ours to the caller's, as far as its `struct_size` goes. */
insitu_status insitu_write_struct(void *theirs, const void *ours, size_t our_size,
                                  const char *type);
#define INSITU_WRITE_STRUCT(type, theirs, ours)                                                    \
    insitu_write_struct(theirs, ours, sizeof(type), #type)

/* Element `index` of the caller's array of growable structs. */
const void *insitu_struct_at(const void *array, size_t index);

#endif
