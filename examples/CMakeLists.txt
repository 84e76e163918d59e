# The examples use only what an installed library offers, and ctest runs them.
foreach(example encode replay own_operation)
  add_executable(example_${example} ${example}.c)
  target_link_libraries(example_${example} PRIVATE insitu)
  insitu_add_test(example_${example} example_${example})
  if(TARGET cuda_sim)
    insitu_add_test(example_${example}.cuda-sim example_${example}
                    LD_LIBRARY_PATH=$<TARGET_FILE_DIR:cuda_sim>)
  endif()
endforeach()

if(INSITU_HAVE_CUDA)
  insitu_embed_cuda(example_own_operation apply_curve_code own_operation.cu)
  target_compile_definitions(example_own_operation PRIVATE HAVE_CUDA_KERNEL)
endif()

if(INSITU_HAVE_VULKAN)
  add_executable(example_shader shader.c)
  insitu_embed_shader(example_shader julia_code shader.comp)
  target_link_libraries(example_shader PRIVATE insitu)
  insitu_add_lavapipe_test(example_shader example_shader)
endif()
