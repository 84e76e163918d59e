#version 450
#extension GL_GOOGLE_include_directive : require
#define GROUP_SIZE 64
#include "kernel/dialect.glsl"

#include "j2k/gpu/locate.h"
#include "j2k/classic/gpu/layout.h"
#include "j2k/classic/gpu/mq.h"

#if GROUP_SIZE != INSITU_J2K_MQ_THREADS
#error "the group does not match layout.h"
#endif
