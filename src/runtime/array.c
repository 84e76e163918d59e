#include "runtime/array.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

bool insitu_array_reserve(void *items, size_t *capacity, size_t count, size_t more,
                          size_t item_size)
{
    if (more <= *capacity - count)
        return true;
    if (more > PTRDIFF_MAX / 4 / item_size - count)
        return false;
    size_t wanted = 2 * count + more;
    void *memory;
    memcpy(&memory, items, sizeof memory);
    memory = realloc(memory, wanted * item_size);
    if (!memory)
        return false;
    memcpy(items, &memory, sizeof memory);
    *capacity = wanted;
    return true;
}
