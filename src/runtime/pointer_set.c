#include "runtime/pointer_set.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* The bucket that holds the pointer's number, or the empty one where it would go. */
static uint32_t *bucket_of(const insitu_pointer_set *set, const void *pointer)
{
    uint32_t at = (uint32_t)((uintptr_t)pointer * UINT64_C(0x9E3779B97F4A7C15) >> 32);
    for (;; at++) {
        uint32_t *bucket = &set->buckets[at & (set->bucket_count - 1)];
        if (*bucket == INSITU_NOT_FOUND || set->many[*bucket] == pointer)
            return bucket;
    }
}

static uint32_t room(const insitu_pointer_set *set)
{
    return set->bucket_count ? set->bucket_count / 2 : INSITU_FEW_POINTERS;
}

static bool grow(insitu_pointer_set *set)
{
    if (room(set) > UINT32_MAX / 8)
        return false;
    insitu_pointer_set grown = {.count = set->count, .bucket_count = 8 * room(set)};
    grown.many = malloc(room(&grown) * sizeof *grown.many);
    grown.buckets = malloc(grown.bucket_count * sizeof *grown.buckets);
    if (!grown.many || !grown.buckets) {
        insitu_pointer_set_free(&grown);
        return false;
    }
    memset(grown.buckets, 0xFF, grown.bucket_count * sizeof *grown.buckets);
    for (uint32_t i = 0; i < set->count; i++) {
        grown.many[i] = insitu_pointer_set_at(set, i);
        *bucket_of(&grown, grown.many[i]) = i;
    }
    insitu_pointer_set old = *set;
    *set = grown;
    insitu_pointer_set_free(&old);
    return true;
}

uint32_t insitu_pointer_set_find(const insitu_pointer_set *set, const void *pointer)
{
    if (set->bucket_count)
        return *bucket_of(set, pointer);
    for (uint32_t i = 0; i < set->count; i++)
        if (set->few[i] == pointer)
            return i;
    return INSITU_NOT_FOUND;
}

uint32_t insitu_pointer_set_add(insitu_pointer_set *set, void *pointer)
{
    uint32_t number = insitu_pointer_set_find(set, pointer);
    if (number != INSITU_NOT_FOUND || (set->count == room(set) && !grow(set)))
        return number;
    if (set->bucket_count) {
        *bucket_of(set, pointer) = set->count;
        set->many[set->count] = pointer;
    } else {
        set->few[set->count] = pointer;
    }
    return set->count++;
}

void *insitu_pointer_set_at(const insitu_pointer_set *set, uint32_t number)
{
    return set->bucket_count ? set->many[number] : set->few[number];
}

void insitu_pointer_set_free(insitu_pointer_set *set)
{
    free(set->many);
    free(set->buckets);
    *set = (insitu_pointer_set){0};
}
