/* Each warp in turn runs as far as it can, so it gets as far ahead of the others as the kernel's
 * barriers allow. The same goes for the lanes of a warp between its collectives. */
#include "block.h"

#include "fiber.h"
#include "ptx.h"

#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MAX_WARPS = SIM_MAX_THREADS / SIM_WARP_SIZE,
    SHARED_POISON = 0xCD
};
#define UNDEFINED_VALUE INT64_C(0x5EADBEEF5EADBEEF)
#define SPIN_LIMIT_NS INT64_C(60000000000)

typedef struct thread {
    sim_fiber fiber;
    sim_dim index;
    int line;
    sim_collective kind;
    uint32_t mask;
    unsigned source;
    int64_t value;
    int64_t result;
} thread;

/* Sets of lanes. Each live lane is in one of the other four, unless it is running. */
typedef struct warp {
    uint32_t live;
    uint32_t ready;
    uint32_t sleeping;
    uint32_t at_collective;
    uint32_t at_barrier;
} warp;

/* What the host threads that run one grid share. */
typedef struct launch {
    const sim_grid *grid;
    uint64_t block_count;
    _Atomic uint64_t next_block;
    atomic_bool failed;
} launch;

/* All that one running block needs. Kept for reuse, because stacks are slow to map. */
typedef struct processor {
    struct processor *next_idle;
    launch *launch;
    const sim_grid *grid;
    unsigned thread_count;
    unsigned warp_count;
    unsigned started_count; /* fibers that can be resumed */
    unsigned running;
    uint64_t random;
    int votes;
    int barrier_result;
    void *dynamic_shared;
    void *static_shared;
    size_t static_shared_bytes;
    warp warps[MAX_WARPS];
    thread threads[SIM_MAX_THREADS];
} processor;

__thread sim_position insitu_sim_position;
static _Thread_local processor *current __attribute__((tls_model("initial-exec")));
static processor *idle_processors;
static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;

#define EACH_LANE(lane, lanes)                                                                     \
    for (uint32_t left = (lanes), lane; left && ((lane) = __builtin_ctz(left), 1); left &= left - 1)

static warp *own_warp(void)
{
    return &current->warps[current->running / SIM_WARP_SIZE];
}

static uint32_t own_bit(void)
{
    return 1U << current->running % SIM_WARP_SIZE;
}

static void suspend_in(uint32_t *lanes, int line)
{
    thread *self = &current->threads[current->running];
    *lanes |= own_bit();
    self->line = line;
    sim_fiber_suspend(&self->fiber);
}

static void report(processor *p, const char *what)
{
    sim_dim block = insitu_sim_position.block;
    fprintf(stderr, "cuda_sim: %s, block (%u, %u, %u): %s\n", p->grid->name, block.x, block.y,
            block.z, what);
    p->launch->failed = true;
}

void insitu_sim_trap(const char *why, int line)
{
    char text[160];
    snprintf(text, sizeof text, "thread %u, line %d: %s", current->running, line, why);
    report(current, text);
    suspend_in(&own_warp()->sleeping, line);
}

int64_t insitu_sim_collective(sim_collective kind, uint32_t mask, int64_t value, unsigned source,
                              int line)
{
    if (!(mask & own_bit()))
        insitu_sim_trap("the mask leaves out the calling lane", line);
    thread *self = &current->threads[current->running];
    self->kind = kind;
    self->mask = mask;
    self->value = value;
    self->source = source;
    suspend_in(&own_warp()->at_collective, line);
    return self->result;
}

int insitu_sim_barrier(bool vote, int line)
{
    current->votes += vote;
    suspend_in(&own_warp()->at_barrier, line);
    return current->barrier_result;
}

void insitu_sim_yield(int line)
{
    suspend_in(&own_warp()->sleeping, line);
}

void *insitu_sim_dynamic_shared(void)
{
    return current->dynamic_shared;
}

int64_t insitu_sim_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void thread_body(void)
{
    for (;;) {
        if (current->grid->ptx)
            sim_ptx_run(current->grid->ptx, &current->grid->args);
        else
            current->grid->kernel(current->grid->args);
        own_warp()->live &= ~own_bit();
        sim_fiber_suspend(&current->threads[current->running].fiber);
    }
}

static int64_t combine(sim_collective kind, int64_t a, int64_t b)
{
    switch (kind) {
    case SIM_ADD:
        return a + b;
    case SIM_AND:
        return a & b;
    case SIM_XOR:
        return a ^ b;
    case SIM_MIN:
        return a < b ? a : b;
    case SIM_MAX:
        return a > b ? a : b;
    default:
        return a | b;
    }
}

static uint32_t lanes_holding(const thread *lanes, uint32_t group, int64_t value)
{
    uint32_t found = 0;
    EACH_LANE(lane, group)
    found |= (uint32_t)(lanes[lane].value == value) << lane;
    return found;
}

static void compute_results(thread *lanes, uint32_t group)
{
    const thread *first = &lanes[__builtin_ctz(group)];
    if (first->kind == SIM_SHUFFLE) {
        EACH_LANE(lane, group)
        {
            unsigned source = lanes[lane].source;
            lanes[lane].result = group >> source & 1 ? lanes[source].value : UNDEFINED_VALUE;
        }
    } else if (first->kind == SIM_MATCH) {
        EACH_LANE(lane, group)
        lanes[lane].result = lanes_holding(lanes, group, lanes[lane].value);
    } else if (first->kind != SIM_SYNC) {
        int64_t total = first->value;
        EACH_LANE(lane, group & (group - 1))
        total = combine(first->kind, total, lanes[lane].value);
        EACH_LANE(lane, group)
        lanes[lane].result = total;
    }
}

/* A collective completes when all the live lanes of its mask have called it with that mask. */
static void complete_collectives(warp *w, thread *lanes)
{
    for (uint32_t unseen = w->at_collective; unseen;) {
        const thread *first = &lanes[__builtin_ctz(unseen)];
        uint32_t arrived = 0;
        EACH_LANE(lane, unseen & first->mask)
        if (lanes[lane].mask == first->mask && lanes[lane].kind == first->kind)
            arrived |= 1U << lane;
        unseen &= ~arrived;
        if (arrived != (first->mask & w->live))
            continue;
        compute_results(lanes, arrived);
        w->at_collective &= ~arrived;
        w->ready |= arrived;
    }
}

/* Place `i` of one of 512 orders of 0..31, which `choice` picks. */
static unsigned shuffled(unsigned i, uint32_t choice)
{
    return (i * (choice | 1) + (choice >> 5)) % 32;
}

static uint32_t next_choice(processor *p)
{
    p->random = p->random * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(p->random >> 40);
}

static void run_warp(processor *p, unsigned index)
{
    warp *w = &p->warps[index];
    thread *lanes = &p->threads[index * SIM_WARP_SIZE];
    w->ready |= w->sleeping;
    w->sleeping = 0;
    while (w->ready && !p->launch->failed) {
        uint32_t ready = w->ready;
        uint32_t choice = next_choice(p);
        w->ready = 0;
        for (unsigned i = 0; i < SIM_WARP_SIZE && !p->launch->failed; i++) {
            unsigned lane = shuffled(i, choice);
            if (!(ready >> lane & 1))
                continue;
            p->running = index * SIM_WARP_SIZE + lane;
            insitu_sim_position.thread = lanes[lane].index;
            insitu_sim_position.lane = lane;
            sim_fiber_resume(&lanes[lane].fiber);
        }
        complete_collectives(w, lanes);
    }
}

static void report_stuck(processor *p, const char *what)
{
    report(p, what);
    int last_line = 0;
    for (unsigned i = 0; i < p->thread_count; i++) {
        const warp *w = &p->warps[i / SIM_WARP_SIZE];
        uint32_t bit = 1U << i % SIM_WARP_SIZE;
        const thread *t = &p->threads[i];
        if (!(w->live & bit) || t->line == last_line)
            continue;
        last_line = t->line;
        if (w->at_collective & bit)
            fprintf(stderr, "  from thread %u: at line %d with mask %08x\n", i, t->line, t->mask);
        else
            fprintf(stderr, "  from thread %u: at line %d\n", i, t->line);
    }
}

static void start_block(processor *p)
{
    memset(p->static_shared, SHARED_POISON, p->static_shared_bytes);
    memset(p->dynamic_shared, SHARED_POISON, p->grid->shared_bytes);
    p->votes = 0;
    for (unsigned i = 0; i < p->warp_count; i++) {
        unsigned count = p->thread_count - i * SIM_WARP_SIZE;
        uint32_t lanes = count < SIM_WARP_SIZE ? (1U << count) - 1 : UINT32_MAX;
        p->warps[i] = (warp){.live = lanes, .ready = lanes};
    }
}

/* Runs every warp once. Returns the union of their sets. */
static warp run_round(processor *p)
{
    warp any = {0};
    uint32_t choice = next_choice(p);
    for (unsigned i = 0; i < MAX_WARPS; i++) {
        unsigned index = shuffled(i, choice);
        if (index >= p->warp_count)
            continue;
        run_warp(p, index);
        any.live |= p->warps[index].live;
        any.sleeping |= p->warps[index].sleeping;
        any.at_collective |= p->warps[index].at_collective;
    }
    return any;
}

static void open_barrier(processor *p)
{
    p->barrier_result = p->votes;
    p->votes = 0;
    for (unsigned i = 0; i < p->warp_count; i++) {
        p->warps[i].ready = p->warps[i].at_barrier;
        p->warps[i].at_barrier = 0;
    }
}

static void run_block(processor *p)
{
    int64_t start = insitu_sim_now_ns();
    unsigned spins = 0;
    start_block(p);
    for (warp any = run_round(p); any.live && !p->launch->failed; any = run_round(p)) {
        if (p->grid->blocks_at_once > 1)
            sched_yield(); /* so that blocks interleave on few cores too */
        if (!any.sleeping && any.at_collective) {
            report_stuck(p, "deadlock");
        } else if (!any.sleeping) {
            open_barrier(p);
            spins = 0;
        } else if (insitu_sim_now_ns() - start > SPIN_LIMIT_NS) {
            report_stuck(p, "still spinning after a minute");
        } else if (++spins > SIM_MAX_THREADS) {
            /* By now it can only be waiting for the host, another stream or another block. */
            nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
        }
    }
}

/* Static shared memory is the thread-local storage of the library that holds the kernels. */
static int find_static_shared(struct dl_phdr_info *library, size_t size, void *user)
{
    (void)size;
    processor *p = user;
    uintptr_t offset = (uintptr_t)p->static_shared - (uintptr_t)library->dlpi_tls_data;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        if (library->dlpi_phdr[i].p_type == PT_TLS && offset < library->dlpi_phdr[i].p_memsz) {
            p->static_shared = library->dlpi_tls_data;
            p->static_shared_bytes = library->dlpi_phdr[i].p_memsz;
            return 1;
        }
    }
    return 0;
}

static sim_dim unflatten(uint64_t index, sim_dim size)
{
    return (sim_dim){index % size.x, index / size.x % size.y, index / size.x / size.y};
}

static bool prepare(processor *p, const sim_grid *grid)
{
    p->grid = grid;
    p->random = grid->seed;
    p->thread_count = grid->threads.x * grid->threads.y * grid->threads.z;
    p->warp_count = (p->thread_count + SIM_WARP_SIZE - 1) / SIM_WARP_SIZE;
    p->static_shared = insitu_sim_shared_anchor();
    p->dynamic_shared = NULL;
    for (unsigned i = 0; i < p->thread_count; i++)
        p->threads[i].index = unflatten(i, grid->threads);
    for (; p->started_count < p->thread_count; p->started_count++)
        if (!sim_fiber_start(&p->threads[p->started_count].fiber, thread_body))
            return false;
    return dl_iterate_phdr(find_static_shared, p) &&
           posix_memalign(&p->dynamic_shared, 16, grid->shared_bytes) == 0;
}

static processor *take_processor(void)
{
    pthread_mutex_lock(&idle_lock);
    processor *p = idle_processors;
    if (p)
        idle_processors = p->next_idle;
    pthread_mutex_unlock(&idle_lock);
    return p ? p : calloc(1, sizeof *p);
}

static void return_processor(processor *p)
{
    pthread_mutex_lock(&idle_lock);
    p->next_idle = idle_processors;
    idle_processors = p;
    pthread_mutex_unlock(&idle_lock);
}

static void *run_blocks(void *argument)
{
    launch *shared = argument;
    const sim_grid *grid = shared->grid;
    processor *p = current = take_processor();
    if (!p) {
        shared->failed = true;
        return NULL;
    }
    p->launch = shared;
    insitu_sim_position = (sim_position){.threads = grid->threads, .blocks = grid->blocks};
    if (!prepare(p, grid))
        report(p, "the host is out of memory");
    for (uint64_t i; !shared->failed && (i = shared->next_block++) < shared->block_count;) {
        insitu_sim_position.block = unflatten(i, grid->blocks);
        p->random += i;
        run_block(p);
    }
    if (shared->failed)
        p->started_count = 0; /* some stopped in the middle of the kernel */
    free(p->dynamic_shared);
    return_processor(p);
    return NULL;
}

bool sim_run_grid(const sim_grid *grid)
{
    launch shared = {grid, (uint64_t)grid->blocks.x * grid->blocks.y * grid->blocks.z};
    pthread_t helpers[SIM_MAX_BLOCKS_AT_ONCE - 1];
    unsigned count = 0;
    while (count + 1 < SIM_MAX_BLOCKS_AT_ONCE && count + 1 < grid->blocks_at_once &&
           count + 1 < shared.block_count &&
           pthread_create(&helpers[count], NULL, run_blocks, &shared) == 0)
        count++;
    run_blocks(&shared);
    while (count > 0)
        pthread_join(helpers[--count], NULL);
    return !shared.failed;
}
