add_executable(test_j2k_classic_bound classic/test_bound.c)
target_include_directories(test_j2k_classic_bound PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_j2k_classic_bound PRIVATE test_support)
insitu_add_test(test_j2k_classic_bound test_j2k_classic_bound)

if(INSITU_HAVE_CUDA OR INSITU_HAVE_VULKAN)
  add_executable(test_j2k_classic_gpu classic/test_gpu.c
                                      ${PROJECT_SOURCE_DIR}/src/j2k/classic/reference.c)
  target_include_directories(test_j2k_classic_gpu PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(test_j2k_classic_gpu PRIVATE test_support)
endif()
if(INSITU_HAVE_CUDA)
  insitu_add_cuda_test(test_j2k_classic_gpu)
endif()
