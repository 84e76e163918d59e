#include "fiber.h"

#include <stdint.h>
#include <sys/mman.h>

#if defined(__SANITIZE_ADDRESS__)
#define SIM_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SIM_ASAN
#endif
#endif

#ifdef SIM_ASAN
#include <sanitizer/asan_interface.h>
#define START_SWITCH __sanitizer_start_switch_fiber
#define FINISH_SWITCH __sanitizer_finish_switch_fiber
#define UNPOISON __asan_unpoison_memory_region
#else
#define START_SWITCH(fake_stack, stack, size) (void)(fake_stack)
#define FINISH_SWITCH(fake_stack, stack, size) (void)(fake_stack)
#define UNPOISON(memory, size) (void)(memory)
#endif

enum {
    PAGE_BYTES = 4096,
    STACK_BYTES = 256 * 1024,
    SAVED_REGISTERS = 6,
    CACHE_LINE = 64
};

/* Leaves this stack in `*save` and goes on from `load`. `fiber` stays in the third argument's
 * register, where a new fiber's `enter` finds it. */
void sim_switch_stack(void **save, void *load, sim_fiber *fiber);
__asm__(".pushsection .text\n"
        ".globl sim_switch_stack\n"
        ".hidden sim_switch_stack\n"
        ".type sim_switch_stack, @function\n"
        "sim_switch_stack:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi)\n"
        "  mov %rsi, %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "  pop %rax; jmp *%rax\n" /* a `ret` here would always be mispredicted */
        ".size sim_switch_stack, . - sim_switch_stack\n"
        ".popsection\n");

static void enter(void **save, void *load, sim_fiber *fiber)
{
    (void)save;
    (void)load;
    FINISH_SWITCH(NULL, &fiber->caller_stack, &fiber->caller_stack_size);
    fiber->body();
}

bool sim_fiber_start(sim_fiber *fiber, void (*body)(void))
{
    if (!fiber->stack) {
        char *guard = mmap(NULL, PAGE_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (guard == MAP_FAILED || mprotect(guard, PAGE_BYTES, PROT_NONE) != 0)
            return false;
        fiber->stack = guard + PAGE_BYTES;
    }
    UNPOISON(fiber->stack, STACK_BYTES);

    /* Staggered, or the tops of all stacks would compete for the same cache sets. */
    size_t stagger = (uintptr_t)fiber->stack / PAGE_BYTES * 5 % 64 * CACHE_LINE;
    uintptr_t *top = (uintptr_t *)(fiber->stack + STACK_BYTES - stagger);
    *--top = 0; /* the return address of `enter`, which ends a stack trace */
    *--top = (uintptr_t)enter;
    for (int i = 0; i < SAVED_REGISTERS; i++)
        *--top = 0;
    fiber->stack_pointer = top;
    fiber->body = body;
    return true;
}

void sim_fiber_resume(sim_fiber *fiber)
{
    void *fake_stack = NULL;
    START_SWITCH(&fake_stack, fiber->stack, STACK_BYTES);
    sim_switch_stack(&fiber->caller_stack_pointer, fiber->stack_pointer, fiber);
    FINISH_SWITCH(fake_stack, NULL, NULL);
}

void sim_fiber_suspend(sim_fiber *fiber)
{
    void *fake_stack = NULL;
    START_SWITCH(&fake_stack, fiber->caller_stack, fiber->caller_stack_size);
    sim_switch_stack(&fiber->stack_pointer, fiber->caller_stack_pointer, fiber);
    FINISH_SWITCH(fake_stack, &fiber->caller_stack, &fiber->caller_stack_size);
}
