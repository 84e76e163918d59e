file(GLOB sources CONFIGURE_DEPENDS jpeg/*.c jpeg/cpu/*.c)
target_sources(insitu_objects PRIVATE ${sources})

if(INSITU_HAVE_CUDA)
  include(jpeg/cuda/sources.cmake OPTIONAL)
endif()
