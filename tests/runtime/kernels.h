/* The kernels that the runtime's tests launch. Each exists in kernels.c and in kernels.cu, and
 * most in kernels.comp. */
#ifndef INSITU_TESTS_RUNTIME_KERNELS_H
#define INSITU_TESTS_RUNTIME_KERNELS_H

#include <insitu/operation.h>

typedef enum test_kernel_id {
    /* Word i of binding 0 = word i of binding 1 + constant 0, for i below constant 1. */
    KERNEL_ADD,
    /* Spins until word GATE_OPEN of binding 0 is set, or for a few seconds. */
    KERNEL_GATE,
    /* Binding 0 = the sum of (i + 1) * the first word of slot i, for i below constant 0. */
    KERNEL_WEIGH_SLOTS,
    /* Binding 0 = the insitu_kernel_args. */
    KERNEL_ECHO,
    /* Reverses the REVERSE_WORDS of binding 0, on a GPU through shared memory. */
    KERNEL_REVERSE,
    KERNEL_COUNT,
} test_kernel_id;

enum {
    GROUP_SIZE = 64,
    REVERSE_WORDS = 15000
};
enum {
    GATE_OPEN,
    GATE_TIMED_OUT,
    GATE_WORDS
};
#define GATE_LIMIT_NS 4000000000LL

insitu_status create_kernel(insitu_device *owner, test_kernel_id id, insitu_kernel **kernel);

#endif
