/* Reads from a SPIR-V module what a launch must agree with. It is safe on any bytes, but it does
 * not validate them. */
#ifndef INSITU_BACKEND_VULKAN_SPIRV_H
#define INSITU_BACKEND_VULKAN_SPIRV_H

#include <insitu/operation.h>

#define INSITU_SPIRV_MOST_CAPABILITIES 64

/* The specialisation constants that the back end sets, in a module that has the launch block. */
enum {
    INSITU_SPIRV_SUBGROUP_SIZE = 1000,
    INSITU_SPIRV_LOOPS_ARE_CAPPED = 1001,
};

/* A buffer in descriptor set 0 that the code uses. */
typedef struct insitu_spirv_binding {
    bool is_used;
    bool is_declared;
    bool is_uniform;
    bool is_written;
    uint64_t least_size;
} insitu_spirv_binding;

typedef struct insitu_spirv_interface {
    uint32_t version;
    const char *entry; /* inside the module */
    uint32_t capabilities[INSITU_SPIRV_MOST_CAPABILITIES];
    uint32_t capability_count;
    uint32_t group_size[3];
    uint64_t shared_bytes;
    uint64_t constant_bytes;
    bool has_launch_block;
    bool has_subgroup_size; /* it relies on full subgroups of INSITU_SPIRV_SUBGROUP_SIZE */
    insitu_spirv_binding bindings[INSITU_MAX_BINDINGS];
} insitu_spirv_interface;

/* The words in the first of the modules that lie end to end. */
insitu_status insitu_spirv_measure(const uint32_t *words, size_t count, size_t *length);

/* Takes a measured module. Of `params` it reads the name and the specialisation. */
insitu_status insitu_spirv_reflect(const uint32_t *words, size_t count,
                                   const insitu_kernel_params *params, uint32_t subgroup_size,
                                   insitu_spirv_interface *interface);

#endif
