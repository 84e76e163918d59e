if(NOT INSITU_HAVE_CUDA OR NOT TARGET CUDA::cufft OR NOT TARGET CUDA::cublas)
  message(STATUS "Without nvcc, cuFFT and cuBLAS, log-mel's GPU benchmark is left out")
  return()
endif()

set(chain ${CMAKE_CURRENT_SOURCE_DIR}/mel_chain)
add_custom_command(
  OUTPUT mel_chain.o
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -c -O2 -arch=compute_75 -Xcompiler=-fPIC ${chain}.cu
          -o mel_chain.o
  DEPENDS ${chain}.cu ${chain}.h
  VERBATIM)
add_executable(bench_mel_gpu mel_gpu.c mel_chain.o ${PROJECT_SOURCE_DIR}/src/mel/reference.c)
target_include_directories(bench_mel_gpu PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(bench_mel_gpu PRIVATE bench_common CUDA::cufft CUDA::cublas CUDA::cudart
                                            stdc++)
