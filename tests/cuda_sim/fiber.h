/* Stacks that one thread switches between, with no system call. */
#ifndef INSITU_CUDA_SIM_FIBER_H
#define INSITU_CUDA_SIM_FIBER_H

#include <stdbool.h>
#include <stddef.h>

/* All zero is a fiber that has no stack yet. */
typedef struct sim_fiber {
    void *stack_pointer;
    void *caller_stack_pointer;
    char *stack;
    void (*body)(void);
    const void *caller_stack; /* this and the next are for AddressSanitizer */
    size_t caller_stack_size;
} sim_fiber;

/* Makes the next resume call `body`, which must never return. False if memory ran out. */
bool sim_fiber_start(sim_fiber *fiber, void (*body)(void));

/* Runs the fiber until it suspends itself. */
void sim_fiber_resume(sim_fiber *fiber);
void sim_fiber_suspend(sim_fiber *fiber);

#endif
