/* Draws a Julia set as RGBA, for shader.c. */
#version 450

layout(local_size_x = 8, local_size_y = 8) in;
layout(constant_id = 0) const uint STEPS = 16;
layout(binding = 0) writeonly buffer Picture { uint pixels[]; };
layout(push_constant) uniform Scene
{
    uvec2 size;
    vec2 seed;
};

void main()
{
    uvec2 place = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(place, size)))
        return;
    vec2 z = (2.0 * vec2(place) - vec2(size)) / float(size.y) * 1.2;
    uint steps = 0;
    for (; steps < STEPS && dot(z, z) < 4.0; steps++)
        z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + seed;
    float depth = float(steps) / float(STEPS);
    pixels[place.y * size.x + place.x] = packUnorm4x8(vec4(depth * depth, depth, sqrt(depth), 1.0));
}
