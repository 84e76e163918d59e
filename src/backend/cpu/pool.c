#include "backend/cpu/pool.h"

#include "os/os.h"
#include "runtime/array.h"
#include "runtime/error.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Waking a sleeping thread costs more than the usual gap between two launches. */
#define SPIN_NS 100000

/* A launch in progress. It lives on the stack of the thread that began it. */
typedef struct job {
    insitu_cpu_kernel_fn function;
    const insitu_kernel_args *args;
    atomic_uint next_group;
    atomic_uint helpers; /* at work on it now */
    uint32_t workers;    /* numbers handed out */
    struct job *next;
} job;

typedef INSITU_ARRAY(insitu_thread) thread_list;

struct insitu_pool {
    uint32_t threads;

    insitu_monitor jobs_monitor;
    insitu_monitor ends_monitor; /* a job's last helper has left */
    job *jobs;
    atomic_uint posted;
    thread_list helpers;

    insitu_monitor tasks_monitor;
    insitu_task *tasks;
    size_t idle_runners; /* less those that a listed task will take */
    thread_list runners;

    atomic_bool closing;
};

static void do_groups(job *work, uint32_t worker)
{
    uint32_t group;
    while ((group = atomic_fetch_add_explicit(&work->next_group, 1, memory_order_relaxed)) <
           work->args->group_count)
        work->function(work->args, group, worker);
}

/* Spins for a while, and says whether `value` stopped being `old`. */
static bool spin_for_change(const atomic_uint *value, unsigned old)
{
    uint64_t deadline = insitu_deadline(SPIN_NS);
    do {
        for (int i = 0; i < 16; i++) {
            if (*value != old)
                return true;
            insitu_relax();
        }
    } while (insitu_now() < deadline);
    return false;
}

static job *find_job(const insitu_pool *pool)
{
    job *work = pool->jobs;
    while (work && (work->workers == pool->threads || work->next_group >= work->args->group_count))
        work = work->next;
    return work;
}

static void help(insitu_pool *pool, job *work, uint32_t worker)
{
    do_groups(work, worker);
    if (--work->helpers == 0) { /* from here on the job may be gone */
        insitu_monitor_lock(&pool->ends_monitor);
        insitu_monitor_wake_all(&pool->ends_monitor);
        insitu_monitor_unlock(&pool->ends_monitor);
    }
}

static void *helper_main(void *argument)
{
    insitu_pool *pool = argument;
    insitu_monitor_lock(&pool->jobs_monitor);
    bool may_spin = true;
    while (!pool->closing) {
        job *work = find_job(pool);
        if (!work && !may_spin) {
            insitu_monitor_wait(&pool->jobs_monitor, UINT64_MAX);
            may_spin = true;
            continue;
        }
        unsigned seen = pool->posted;
        uint32_t worker = work ? work->workers++ : 0;
        if (work)
            work->helpers++;
        insitu_monitor_unlock(&pool->jobs_monitor);
        if (work)
            help(pool, work, worker);
        may_spin = work || spin_for_change(&pool->posted, seen);
        insitu_monitor_lock(&pool->jobs_monitor);
    }
    insitu_monitor_unlock(&pool->jobs_monitor);
    return NULL;
}

static bool add_thread(thread_list *list, void *(*body)(void *), insitu_pool *pool)
{
    if (!INSITU_RESERVE(*list, 1) || !insitu_thread_start(&list->items[list->count], body, pool))
        return false;
    list->count++;
    return true;
}

static void post(insitu_pool *pool, job *work, uint32_t threads)
{
    bool started = true;
    insitu_monitor_lock(&pool->jobs_monitor);
    while (started && pool->helpers.count < threads - 1)
        started = add_thread(&pool->helpers, helper_main, pool);
    job **link = &pool->jobs;
    while (*link)
        link = &(*link)->next;
    *link = work;
    insitu_monitor_unlock(&pool->jobs_monitor);
    pool->posted++;
    insitu_monitor_wake_all(&pool->jobs_monitor);
    if (!started)
        insitu_log(INSITU_LOG_WARNING, "cpu: could not start a thread; going on with fewer");
}

static void withdraw(insitu_pool *pool, job *work)
{
    insitu_monitor_lock(&pool->jobs_monitor);
    job **link = &pool->jobs;
    while (*link != work)
        link = &(*link)->next;
    *link = work->next;
    insitu_monitor_unlock(&pool->jobs_monitor);

    unsigned left;
    while ((left = work->helpers) != 0 && spin_for_change(&work->helpers, left))
        continue;
    if (left == 0)
        return;
    insitu_monitor_lock(&pool->ends_monitor);
    while (work->helpers != 0)
        insitu_monitor_wait(&pool->ends_monitor, UINT64_MAX);
    insitu_monitor_unlock(&pool->ends_monitor);
}

void insitu_pool_launch(insitu_pool *pool, insitu_cpu_kernel_fn function,
                        const insitu_kernel_args *args)
{
    job work = {.function = function, .args = args, .workers = 1};
    uint32_t threads = args->group_count < pool->threads ? args->group_count : pool->threads;
    if (threads > 1)
        post(pool, &work, threads);
    do_groups(&work, 0);
    if (threads > 1)
        withdraw(pool, &work);
}

static void *runner_main(void *argument)
{
    insitu_pool *pool = argument;
    insitu_monitor_lock(&pool->tasks_monitor);
    while (!pool->closing) {
        insitu_task *task = pool->tasks;
        if (!task) {
            insitu_monitor_wait(&pool->tasks_monitor, UINT64_MAX);
            continue;
        }
        pool->tasks = task->next;
        insitu_monitor_unlock(&pool->tasks_monitor);
        task->body(task->argument);
        insitu_monitor_lock(&pool->tasks_monitor);
        pool->idle_runners++;
    }
    insitu_monitor_unlock(&pool->tasks_monitor);
    return NULL;
}

insitu_status insitu_pool_start(insitu_pool *pool, insitu_task *task)
{
    insitu_monitor_lock(&pool->tasks_monitor);
    if (pool->idle_runners == 0 && add_thread(&pool->runners, runner_main, pool))
        pool->idle_runners++;
    bool started = pool->idle_runners != 0;
    if (started) {
        pool->idle_runners--;
        task->next = pool->tasks;
        pool->tasks = task;
        insitu_monitor_wake_all(&pool->tasks_monitor);
    }
    insitu_monitor_unlock(&pool->tasks_monitor);
    return started ? INSITU_OK
                   : INSITU_FAIL(INSITU_E_MEMORY, "cpu: could not start a thread for the sequence");
}

insitu_pool *insitu_pool_create(uint32_t threads)
{
    insitu_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return NULL;
    pool->threads = threads;
    insitu_monitor_init(&pool->jobs_monitor);
    insitu_monitor_init(&pool->ends_monitor);
    insitu_monitor_init(&pool->tasks_monitor);
    return pool;
}

static void join_all(insitu_monitor *monitor, thread_list *list)
{
    insitu_monitor_lock(monitor);
    insitu_monitor_wake_all(monitor);
    insitu_monitor_unlock(monitor);
    for (size_t i = 0; i < list->count; i++)
        insitu_thread_join(list->items[i]);
    free(list->items);
    insitu_monitor_destroy(monitor);
}

void insitu_pool_destroy(insitu_pool *pool)
{
    pool->closing = true;
    pool->posted++;
    join_all(&pool->tasks_monitor, &pool->runners);
    join_all(&pool->jobs_monitor, &pool->helpers);
    insitu_monitor_destroy(&pool->ends_monitor);
    free(pool);
}
