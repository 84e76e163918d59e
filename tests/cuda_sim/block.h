/* Runs a kernel's blocks, and what kernels call in order to synchronise. */
#ifndef INSITU_CUDA_SIM_BLOCK_H
#define INSITU_CUDA_SIM_BLOCK_H

#include <insitu/kernel_args.h>

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SIM_EXPORT __attribute__((visibility("default")))

enum {
    SIM_WARP_SIZE = 32,
    SIM_MAX_THREADS = 1024,
    SIM_MAX_BLOCKS_AT_ONCE = 16
};

typedef struct sim_dim {
    unsigned x, y, z;
} sim_dim;

typedef void (*sim_kernel_fn)(insitu_kernel_args args);

typedef struct sim_grid {
    sim_kernel_fn kernel;
    const struct sim_ptx *ptx; /* in place of `kernel` */
    char name[96];
    sim_dim blocks;
    sim_dim threads;
    unsigned shared_bytes;
    unsigned blocks_at_once;
    uint64_t seed;
    insitu_kernel_args args;
} sim_grid;

/* False if the kernel went wrong, after saying how on standard error. */
bool sim_run_grid(const sim_grid *grid);

/* The position of the kernel thread that is running. */
typedef struct sim_position {
    sim_dim thread;
    sim_dim block;
    sim_dim threads;
    sim_dim blocks;
    unsigned lane;
} sim_position;
extern __thread sim_position insitu_sim_position SIM_EXPORT
    __attribute__((tls_model("initial-exec")));

typedef enum sim_collective {
    SIM_SYNC,
    SIM_SHUFFLE,
    SIM_MATCH,
    SIM_VOTE, /* each lane's value is its own bit or zero */
    SIM_ADD,
    SIM_AND,
    SIM_OR,
    SIM_XOR,
    SIM_MIN,
    SIM_MAX,
} sim_collective;

/* `line` is the caller's, for the report of a deadlock. `source` is the lane to shuffle from. */
SIM_EXPORT int64_t insitu_sim_collective(sim_collective kind, uint32_t mask, int64_t value,
                                         unsigned source, int line);

/* A block barrier. Returns how many threads voted yes. */
SIM_EXPORT int insitu_sim_barrier(bool vote, int line);

SIM_EXPORT void insitu_sim_yield(int line);
SIM_EXPORT void insitu_sim_trap(const char *why, int line);
SIM_EXPORT void *insitu_sim_dynamic_shared(void);
SIM_EXPORT int64_t insitu_sim_now_ns(void);

/* An address among the calling thread's static shared memory, which this call brings into being. */
SIM_EXPORT char *insitu_sim_shared_anchor(void);

#ifdef __cplusplus
}
#endif
#endif
