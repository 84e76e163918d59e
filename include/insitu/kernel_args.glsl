/* What a Vulkan kernel can receive besides descriptors and push constants: every binding and slot
 * as a device address, and its place in a row of groups that may be longer than one dispatch.
 * This layout never changes. */
#ifndef INSITU_KERNEL_ARGS_GLSL
#define INSITU_KERNEL_ARGS_GLSL

#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

layout(set = 1, binding = 0, std140) uniform insitu_launch_block
{
    u64vec2 bindings[6];     /* binding i is bindings[i / 2][i % 2]; zero if it has no buffer */
    u64vec2 inline_slots[4]; /* the first 8 slots, likewise */
    uint64_t slot_table;     /* the address of every slot's address, if there are more */
    uint group_count;        /* along x */
    uint first_group;        /* add this to gl_WorkGroupID.x */
    uint64_t fault;          /* these three are the library's */
    uint step;
    uint two;
} insitu_launch;

#endif
