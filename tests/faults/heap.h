/* The linker sends the allocations of the library and the test through here, but not those of a
 * driver. Starting a thread counts as one. */
#ifndef INSITU_TESTS_FAULTS_HEAP_H
#define INSITU_TESTS_FAULTS_HEAP_H

#include <stdbool.h>
#include <stdint.h>

/* Makes allocation `n` from now fail, counting from 1; 0 cancels. */
void heap_fail_at(int64_t n);
/* Whether that one has been reached. */
bool heap_has_failed(void);

int64_t heap_blocks(void);
int64_t heap_bytes(void);

#endif
