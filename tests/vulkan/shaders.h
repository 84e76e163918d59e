/* The shaders of shaders.comp. */
#ifndef INSITU_TESTS_VULKAN_SHADERS_H
#define INSITU_TESTS_VULKAN_SHADERS_H

#include "runtime/fixture.h"

TEST_CODE(scale_code);
TEST_CODE(uniform_code);
TEST_CODE(image_code);
TEST_CODE(addressed_code);

#define SHADER(symbol, ...)                                                                        \
    INSITU_KERNEL(.name = #symbol, .code = symbol##_code, .code_size = symbol##_code_size,         \
                  __VA_ARGS__)

/* The scaling shader, in groups of 8. */
insitu_status create_scale(insitu_device *owner, uint32_t factor, insitu_kernel **kernel);
insitu_status record_scale(insitu_sequence *sequence, insitu_kernel *kernel, insitu_range to,
                           insitu_range from, uint32_t offset);

#endif
