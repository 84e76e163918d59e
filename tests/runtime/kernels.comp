/* The kernels of kernels.h, for Vulkan. */
#version 450
#extension GL_GOOGLE_include_directive : require
#define GROUP_SIZE 64
#include "kernel/kernel.glsl"

#if defined(ECHO)
layout(push_constant) uniform Constants { u32 constants[32]; };

/* In the layout of insitu_kernel_args. */
void run()
{
    if (group_index() + gl_WorkGroupID.y + gl_WorkGroupID.z + thread_index() != 0U)
        return;
    u64 args = binding_address(0);
    for (u32 i = 0U; i < 12U; i++)
        u64_array(args).at[i] = binding_address(i);
    for (u32 i = 0U; i < 8U; i++)
        u64_array(args).at[12U + i] = slot_address(i);
    store_u32(args + 168U, group_count() * gl_NumWorkGroups.y * gl_NumWorkGroups.z);
    for (u32 i = 0U; i < 32U; i++)
        u32_array(args + 176U).at[i] = constants[i];
    store_uvec4(args + 304U, uvec4(group_count(), gl_NumWorkGroups.yz, 0U));
}
#elif defined(ADD)
layout(push_constant) uniform Constants { u32 amount; u32 count; };

void run()
{
    u32 i = group_index() * GROUP_SIZE + thread_index();
    if (i < count)
        u32_array(binding_address(0)).at[i] = u32_array(binding_address(1)).at[i] + amount;
}
#else
layout(push_constant) uniform Constants { u32 count; };

void run()
{
    u32 sum = 0U;
    for (u32 i = 0U; i < count; i++)
        sum += (i + 1U) * load_u32(slot_address(i));
    if (thread_index() == 0U)
        store_u32(binding_address(0), sum);
}
#endif
