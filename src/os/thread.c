#include "os/os.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#define NS_PER_SECOND 1000000000U

static struct timespec timespec_of(uint64_t nanoseconds)
{
    return (struct timespec){(time_t)(nanoseconds / NS_PER_SECOND),
                             (long)(nanoseconds % NS_PER_SECOND)};
}

void insitu_monitor_init(insitu_monitor *monitor)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&monitor->condition, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&monitor->mutex, NULL);
}

void insitu_monitor_destroy(insitu_monitor *monitor)
{
    pthread_cond_destroy(&monitor->condition);
    pthread_mutex_destroy(&monitor->mutex);
}

void insitu_monitor_lock(insitu_monitor *monitor)
{
    pthread_mutex_lock(&monitor->mutex);
}

void insitu_monitor_unlock(insitu_monitor *monitor)
{
    pthread_mutex_unlock(&monitor->mutex);
}

void insitu_monitor_wake_all(insitu_monitor *monitor)
{
    pthread_cond_broadcast(&monitor->condition);
}

bool insitu_monitor_wait(insitu_monitor *monitor, uint64_t deadline)
{
    if (deadline == UINT64_MAX)
        return pthread_cond_wait(&monitor->condition, &monitor->mutex) == 0;
    struct timespec until = timespec_of(deadline);
    return insitu_now() < deadline &&
           pthread_cond_timedwait(&monitor->condition, &monitor->mutex, &until) != ETIMEDOUT;
}

static pthread_mutex_t locks[INSITU_LOCK_COUNT] = {
    PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_once_t fork_handlers = PTHREAD_ONCE_INIT;
static atomic_uint epoch;

static void lock_all(void)
{
    for (int i = 0; i < INSITU_LOCK_COUNT; i++)
        pthread_mutex_lock(&locks[i]);
}

static void unlock_all(void)
{
    for (int i = INSITU_LOCK_COUNT - 1; i >= 0; i--)
        pthread_mutex_unlock(&locks[i]);
}

static void start_child(void)
{
    epoch++;
    unlock_all();
}

static void install_fork_handlers(void)
{
    pthread_atfork(lock_all, unlock_all, start_child);
}

void insitu_lock(insitu_lock_name name)
{
    pthread_once(&fork_handlers, install_fork_handlers);
    pthread_mutex_lock(&locks[name]);
}

void insitu_unlock(insitu_lock_name name)
{
    pthread_mutex_unlock(&locks[name]);
}

unsigned insitu_process_epoch(void)
{
    pthread_once(&fork_handlers, install_fork_handlers);
    return epoch;
}

bool insitu_thread_start(insitu_thread *thread, void *(*body)(void *), void *argument)
{
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    /* A fault while these are blocked would skip the program's crash handler. */
    const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    bool started = pthread_create(thread, NULL, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void insitu_thread_join(insitu_thread thread)
{
    pthread_join(thread, NULL);
}

uint64_t insitu_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t insitu_deadline(uint64_t timeout)
{
    return timeout > INT64_MAX ? UINT64_MAX : insitu_now() + timeout;
}

void insitu_sleep(uint64_t nanoseconds)
{
    struct timespec span = timespec_of(nanoseconds);
    nanosleep(&span, NULL);
}

void insitu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
