#version 450
#extension GL_GOOGLE_include_directive : require
#if !INSITU_PLAIN
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#endif
/* The build sets GROUP_SIZE. */
#include "kernel/dialect.glsl"

#include "j2k/gpu/locate.h"
#include "j2k/classic/gpu/layout.h"
#include "j2k/classic/gpu/contexts.h"
