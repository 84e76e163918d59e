/* Numbers distinct pointers in the order that they are first seen. A zeroed set is empty. */
#ifndef INSITU_RUNTIME_POINTER_SET_H
#define INSITU_RUNTIME_POINTER_SET_H

#include <stdint.h>

#define INSITU_NOT_FOUND UINT32_MAX
#define INSITU_FEW_POINTERS 8

typedef struct insitu_pointer_set {
    uint32_t count;
    uint32_t bucket_count; /* zero while `few` holds them all, with no allocation */
    void *few[INSITU_FEW_POINTERS];
    void **many;
    uint32_t *buckets;
} insitu_pointer_set;

/* The pointer's number, or INSITU_NOT_FOUND if memory ran out. */
uint32_t insitu_pointer_set_add(insitu_pointer_set *set, void *pointer);
uint32_t insitu_pointer_set_find(const insitu_pointer_set *set, const void *pointer);
void *insitu_pointer_set_at(const insitu_pointer_set *set, uint32_t number);
void insitu_pointer_set_free(insitu_pointer_set *set);

#endif
