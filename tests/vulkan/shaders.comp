/* Shaders as a user writes them, without the library's helpers. A macro picks one. */
#version 450
#extension GL_GOOGLE_include_directive : require

#if defined(SCALE)
/* to = from * FACTOR + offset. It skips binding 1. */
layout(local_size_x_id = 0) in;
layout(constant_id = 2) const uint FACTOR = 1;
layout(binding = 0) writeonly buffer To { uint to[]; };
layout(binding = 2) readonly buffer From { uint from[]; };
layout(push_constant) uniform Constants { uint offset; };
shared uint staged[gl_WorkGroupSize.x * FACTOR];

void main()
{
    uint place = gl_LocalInvocationID.x * FACTOR;
    staged[place] = from[gl_GlobalInvocationID.x] * FACTOR;
    barrier();
    to[gl_GlobalInvocationID.x] = staged[place] + offset;
}
#elif defined(UNIFORM)
layout(local_size_x = 2, local_size_y = 2) in;
layout(binding = 0) buffer Sum { uint sum; };
layout(binding = 1) uniform Terms { uvec4 terms[4]; };

void main()
{
    atomicAdd(sum, terms[gl_LocalInvocationIndex].x);
}
#elif defined(IMAGE)
layout(local_size_x = 1) in;
layout(binding = 3, r32ui) uniform writeonly uimage2D picture;

void main()
{
    imageStore(picture, ivec2(0), uvec4(1));
}
#else
/* Each group writes its number to a word of binding 0. */
#extension GL_EXT_buffer_reference : require
#include "insitu/kernel_args.glsl"
layout(local_size_x = 1) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint value; };

void main()
{
    uint group = insitu_launch.first_group + gl_WorkGroupID.x;
    Word(insitu_launch.bindings[0].x + 4UL * group).value = group + insitu_launch.group_count;
}
#endif
