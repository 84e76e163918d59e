/* Cuts a plan's waves into the CPU's launches and their tasks. job.h says what they do. */
#ifndef INSITU_J2K_CPU_SCHEDULE_H
#define INSITU_J2K_CPU_SCHEDULE_H

#include "j2k/cpu/job.h"
#include "j2k/plan.h"

/* A launch's constants: its groups share the tasks evenly. */
typedef struct insitu_j2k_stage {
    const char *name;
    insitu_j2k_task_fn function;
    uint64_t first_task;
    uint64_t task_count;
    uint32_t group_count;
    uint32_t wave_start;
    bool reads_images;
} insitu_j2k_stage;

typedef struct insitu_j2k_schedule {
    INSITU_ARRAY(insitu_j2k_stage) stages;
    INSITU_ARRAY(insitu_j2k_task) tasks;
} insitu_j2k_schedule;

/* Chooses the size of regions, and lays out a thread's desk for them. */
void insitu_j2k_size_regions(insitu_j2k_shared *shared, const insitu_j2k_plan *plan,
                             uint32_t threads);

/* False if memory ran out. Free both arrays afterwards, whatever the outcome. */
bool insitu_j2k_schedule_init(insitu_j2k_schedule *schedule, const insitu_j2k_plan *plan,
                              const insitu_j2k_shared *shared);

#endif
