/* The small dispatch that is replayed: adds one to each word. */
#version 450

layout(local_size_x = 64) in;
layout(binding = 0) buffer Words { uint words[]; };

void main()
{
    words[gl_GlobalInvocationID.x] += 1U;
}
