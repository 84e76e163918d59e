if(INSITU_HAVE_CUDA OR INSITU_HAVE_VULKAN)
  target_sources(insitu_objects PRIVATE j2k/gpu/kernels.c j2k/gpu/record.c)
endif()
