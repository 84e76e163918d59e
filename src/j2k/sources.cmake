file(GLOB sources CONFIGURE_DEPENDS j2k/*.c)
list(FILTER sources EXCLUDE REGEX "/reference[^/]*\\.c$") # only the tests use these
target_sources(insitu_objects PRIVATE ${sources})

include(j2k/cpu/sources.cmake)
include(j2k/gpu/sources.cmake)
if(INSITU_HAVE_CUDA)
  include(j2k/cuda/sources.cmake)
endif()
include(j2k/vulkan/sources.cmake)
include(j2k/classic/sources.cmake)
