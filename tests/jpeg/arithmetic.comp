/* Compiling this shows that the shared arithmetic stays inside the subset that GLSL takes. */
#version 450
#extension GL_GOOGLE_include_directive : require

#include "jpeg/arithmetic.h"

layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data
{
    insitu_jpeg_item item;
    insitu_jpeg_tables tables;
    insitu_jpeg_line line;
};

void main()
{
    line = insitu_jpeg_dct(line, INSITU_JPEG_ROW_SHIFT);
}
