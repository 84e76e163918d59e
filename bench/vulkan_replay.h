/* What the sides of the replay benchmark share. */
#ifndef INSITU_BENCH_VULKAN_REPLAY_H
#define INSITU_BENCH_VULKAN_REPLAY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    REPLAY_GROUPS = 4,
    REPLAY_WORDS = 64 * REPLAY_GROUPS,
};

extern const unsigned char bench_count_code[];
extern const size_t bench_count_code_size;

/* A way to replay dispatches of that code, each of which waits for the one before. */
typedef struct replayer {
    void *(*open)(const char *device_name, uint32_t dispatches);
    void (*run)(void *state);
    /* Hands back the words, which began as zeros. */
    void (*close)(void *state, uint32_t words[REPLAY_WORDS]);
} replayer;

extern const replayer kompute_replayer;

#ifdef __cplusplus
}
#endif
#endif
