#ifndef INSITU_PIPELINE_VULKAN_SPIRV_H
#define INSITU_PIPELINE_VULKAN_SPIRV_H

#include "pipeline/run/emitter.h"
#include "runtime/builtin.h"

/* A module with one entry, laid out as src/kernel/README.md says. `direct` may be NULL. */
void insitu_pipe_emit_spirv(insitu_code *out, const insitu_program *program, uint32_t kernel,
                            const insitu_pipe_direct *direct, const insitu_device_traits *traits);

#endif
