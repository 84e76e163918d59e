/* What this processor is, and which of our instruction sets it runs. */
#ifndef INSITU_BACKEND_CPU_FEATURES_H
#define INSITU_BACKEND_CPU_FEATURES_H

#include "runtime/builtin.h"

/* The level called `name`, or for NULL the one that INSITU_CPU names, or else the best. */
insitu_status insitu_cpu_choose(const char *name, insitu_cpu_level *level);
insitu_cpu_level insitu_cpu_best(void);
const char *insitu_cpu_level_name(insitu_cpu_level level);
void insitu_cpu_describe(char *text, size_t size);

#endif
