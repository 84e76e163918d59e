# Python itself is built without sanitizers. AddressSanitizer can be loaded into it, the other not.
if(INSITU_SANITIZE MATCHES thread)
  return()
endif()
set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python)
if(INSITU_SANITIZE)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE asan
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND environment LD_PRELOAD=${asan} ASAN_OPTIONS=detect_leaks=0)
endif()

set(pytest ${INSITU_TEST_PYTHON} -B -m pytest -q -p no:cacheprovider --capture=sys
           ${CMAKE_CURRENT_SOURCE_DIR} --basetemp)
insitu_add_test(python.cpu "${pytest};cpu.tmp" ${environment} INSITU_TEST_DEVICE=cpu)
insitu_add_test(python.cuda "${pytest};cuda.tmp" ${environment} INSITU_TEST_DEVICE=cuda)
if(TARGET cuda_sim)
  insitu_add_test(python.cuda-sim "${pytest};sim.tmp" ${environment} INSITU_TEST_DEVICE=cuda
                  INSITU_TEST_SLOW=1 LD_LIBRARY_PATH=$<TARGET_FILE_DIR:cuda_sim>)
endif()
insitu_add_lavapipe_test(python.vulkan "${pytest};vulkan.tmp" ${environment})
