/* Puts the helpers of src/kernel to work. Binding 0 takes the results, and binding 1 is noise. */
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernel/group.glsl"
#include "kernel/source.glsl"

layout(push_constant) uniform Constants { u32 turns; };

void run()
{
    u32 thread = thread_index();
    u64 noise = binding_address(1);
    u32 value = read_u32(noise + 4U * thread);
    u32_array results = u32_array(binding_address(0) + 64U * thread);
    u32 total;
    results.at[0] = group_exclusive_add(value, total);
    results.at[1] = total;
    results.at[2] = group_inclusive_max(value, total);
    results.at[3] = group_min(value);
    results.at[4] = group_or(value & 1U << thread % 32U);
    results.at[5] = group_shuffle(value, (7U * thread + 3U) % GROUP_SIZE);
    results.at[6] = U32(group_any(thread == GROUP_SIZE - 1U)) + 2U * U32(group_any(false));
    u64 wide_total;
    store_u64(U64(results) + 32U, group_exclusive_add_wide(U64(value) << 16, wide_total));
    results.at[10] = read_sample(noise + thread, 4U);
    results.at[11] = read_run(noise + thread).w;
    store_u8(U64(results) + 49U, read_u8(noise + thread));
    store_u16(U64(results) + 50U, read_u16(noise + 2U * thread));
#if GROUP_SIZE <= 32
    results.at[7] = group_ballot(value % 2U != 0U);
#endif
    for (u32 turn = 0U; turn < turns; turn++)
        value = value * value + turn;
    results.at[13] = value;
}
