/* Threads that all run one function, and share its work among themselves. */
#ifndef INSITU_CLI_CREW_H
#define INSITU_CLI_CREW_H

#include <pthread.h>
#include <stddef.h>

#define MAX_CREW 64

typedef struct crew {
    size_t count;
    pthread_t threads[MAX_CREW];
} crew;

/* Starts as many of `wanted` as the system allows, which may be none. */
static inline void crew_start(crew *team, size_t wanted, void *(*run)(void *), void *shared)
{
    team->count = 0;
    while (team->count < wanted && team->count < MAX_CREW &&
           pthread_create(&team->threads[team->count], NULL, run, shared) == 0)
        team->count++;
}

static inline void crew_join(crew *team)
{
    for (; team->count > 0; team->count--)
        pthread_join(team->threads[team->count - 1], NULL);
}

#endif
