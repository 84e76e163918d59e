#include "runtime/cache.h"

#include "os/os.h"
#include "runtime/kept.h"
#include "runtime/memory.h"
#include "runtime/sequence.h"

#include <string.h>

#define MOST_PLANS 64
#define MOST_DETACHED 64
#define CLAIM_PAUSE_NS 50000

static uint64_t held_bytes(const insitu_sequence *sequence)
{
    uint64_t bytes = sequence->key.capacity;
    for (size_t i = 0; i < sequence->operations.count; i++) {
        const insitu_body *body = &sequence->operations.items[i].body;
        for (size_t j = 0; j < body->memories.count; j++) {
            const insitu_memory_piece *memory = &body->memories.items[j];
            bytes += memory->live->block.size + (memory->shadow ? memory->shadow->block.size : 0);
        }
        for (size_t j = 0; j < body->watches.count; j++)
            bytes +=
                body->uses.items[body->watches.items[j].alarm_use].binding.range.buffer->block.size;
    }
    return bytes;
}

static insitu_sequence *unlink_plan(insitu_device *device, insitu_sequence **link)
{
    insitu_sequence *plan = *link;
    if (plan) {
        *link = plan->next;
        device->plan_bytes -= plan->held_bytes;
    }
    return plan;
}

/* The oldest plan, if there are more than `count` or they hold more than `bytes`. */
static insitu_sequence *take_excess(insitu_device *device, size_t count, uint64_t bytes)
{
    insitu_lock(INSITU_LOCK_CACHE);
    insitu_sequence **oldest = &device->plans;
    size_t found = *oldest ? 1 : 0;
    for (; *oldest && (*oldest)->next; found++)
        oldest = &(*oldest)->next;
    insitu_sequence *plan =
        found > count || device->plan_bytes > bytes ? unlink_plan(device, oldest) : NULL;
    insitu_unlock(INSITU_LOCK_CACHE);
    return plan;
}

static void shrink(insitu_device *device, size_t count, uint64_t bytes)
{
    insitu_sequence *plan;
    while ((plan = take_excess(device, count, bytes)))
        insitu_sequence_free(plan);
    insitu_spares_shrink(device, bytes);
}

insitu_sequence *insitu_cache_take(insitu_device *device, const uint8_t *key, size_t key_size)
{
    insitu_lock(INSITU_LOCK_CACHE);
    insitu_sequence **link = &device->plans;
    while (*link &&
           ((*link)->key.count != key_size || memcmp((*link)->key.items, key, key_size) != 0))
        link = &(*link)->next;
    insitu_sequence *plan = unlink_plan(device, link);
    insitu_unlock(INSITU_LOCK_CACHE);
    return plan;
}

insitu_status insitu_cache_take_empty(insitu_device *device, insitu_sequence **sequence)
{
    /* Recycling before the cache is full leaves the pool room for the memory to be reused. */
    *sequence = take_excess(device, MOST_PLANS - 1, device->cache_limit / 4 * 3);
    if (*sequence)
        return insitu_sequence_clear(*sequence);
    return insitu_sequence_create(device, NULL, sequence);
}

void insitu_cache_put(insitu_sequence *sequence)
{
    /* The device may be closed by another thread the moment that the plan is listed. */
    insitu_device *device = insitu_device_retain(sequence->device);
    insitu_body *body = &sequence->operations.items[0].body;
    for (size_t i = 0; i < body->uses.count; i++)
        if (body->uses.items[i].call_buffer != INSITU_NOT_FOUND)
            insitu_use_replace(&body->uses.items[i], NULL);
    sequence->held_bytes = held_bytes(sequence);

    insitu_lock(INSITU_LOCK_CACHE);
    bool kept = !device->closed && !device->lost && sequence->held_bytes <= device->cache_limit;
    if (kept) {
        sequence->next = device->plans;
        device->plans = sequence;
        device->plan_bytes += sequence->held_bytes;
    }
    insitu_unlock(INSITU_LOCK_CACHE);
    if (kept)
        shrink(device, MOST_PLANS, device->cache_limit);
    else
        insitu_sequence_free(sequence);
    insitu_device_release(device);
}

void insitu_cache_free_idle(insitu_device *device)
{
    insitu_capture_collect();
    shrink(device, 0, 0);
    insitu_kept_release_all(device);
}

void insitu_cache_detach(insitu_sequence *sequence)
{
    insitu_device *device = sequence->device;
    sequence->held_bytes = held_bytes(sequence);
    sequence->next = NULL;
    sequence->claim = 0;
    insitu_lock(INSITU_LOCK_CACHE);
    sequence->ticket = ++device->last_ticket;
    insitu_sequence **link = &device->detached;
    while (*link)
        link = &(*link)->next;
    *link = sequence;
    insitu_unlock(INSITU_LOCK_CACHE);
}

/* Gives this thread the use of the oldest free run with a ticket in [first, last]. It stays
 * listed meanwhile, so that another thread's insitu_device_wait cannot miss it. */
static insitu_sequence *claim(insitu_device *device, uint64_t first, uint64_t last)
{
    unsigned ours = insitu_process_epoch() + 1;
    insitu_lock(INSITU_LOCK_CACHE);
    insitu_sequence *run = device->detached;
    while (run && (run->claim == ours || run->ticket < first || run->ticket > last))
        run = run->next;
    if (run)
        run->claim = ours;
    insitu_unlock(INSITU_LOCK_CACHE);
    return run;
}

/* Gives up the claim, and ends the run if it is over. */
static void settle(insitu_device *device, insitu_sequence *run, insitu_status status)
{
    bool over = !insitu_sequence_is_running(run);
    insitu_lock(INSITU_LOCK_CACHE);
    run->claim = 0;
    if (over) {
        insitu_outcome_keep(&device->detached_outcome, status);
        insitu_sequence **link = &device->detached;
        while (*link != run)
            link = &(*link)->next;
        *link = run->next;
    }
    insitu_unlock(INSITU_LOCK_CACHE);
    if (over)
        insitu_sequence_destroy(run);
}

/* Polls the runs from the oldest on. Each poll is a driver call, so a hot path stops early. */
static void collect(insitu_device *device, bool stop_at_running)
{
    insitu_capture_collect();
    insitu_sequence *run;
    for (uint64_t first = 0; (run = claim(device, first, UINT64_MAX));) {
        first = run->ticket + 1;
        bool finished;
        settle(device, run, insitu_sequence_poll(run, &finished));
        if (!finished && stop_at_running)
            break;
    }
}

void insitu_cache_collect(insitu_device *device)
{
    collect(device, false);
}

void insitu_cache_collect_oldest(insitu_device *device)
{
    collect(device, true);
}

static bool too_many_detached(insitu_device *device)
{
    size_t count = 0;
    uint64_t bytes = 0;
    insitu_lock(INSITU_LOCK_CACHE);
    for (const insitu_sequence *run = device->detached; run; run = run->next, count++)
        bytes += run->held_bytes;
    insitu_unlock(INSITU_LOCK_CACHE);
    return count >= MOST_DETACHED || bytes > device->cache_limit;
}

void insitu_cache_make_room(insitu_device *device)
{
    insitu_sequence *run;
    while (too_many_detached(device) && (run = claim(device, 0, UINT64_MAX)))
        settle(device, run, insitu_sequence_wait(run, INSITU_FOREVER));
}

void insitu_cache_wait_detached(insitu_device *device)
{
    insitu_lock(INSITU_LOCK_CACHE);
    uint64_t last = device->last_ticket;
    while (device->detached && device->detached->ticket <= last) {
        insitu_unlock(INSITU_LOCK_CACHE);
        insitu_sequence *run = claim(device, 0, last);
        if (run)
            settle(device, run, insitu_sequence_wait(run, INSITU_FOREVER));
        else
            insitu_sleep(CLAIM_PAUSE_NS);
        insitu_lock(INSITU_LOCK_CACHE);
    }
    insitu_unlock(INSITU_LOCK_CACHE);
}

insitu_status insitu_device_wait(insitu_device *device)
{
    INSITU_REQUIRE(device);
    insitu_capture_collect();
    insitu_cache_wait_detached(device);
    insitu_lock(INSITU_LOCK_CACHE);
    insitu_status status = insitu_outcome_raise(&device->detached_outcome);
    device->detached_outcome.status = INSITU_OK;
    insitu_unlock(INSITU_LOCK_CACHE);
    return status;
}
