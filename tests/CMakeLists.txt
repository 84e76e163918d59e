find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(test_support STATIC support/support.c)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC insitu_static PkgConfig::CMOCKA Threads::Threads m)

set(INSITU_DATA ${PROJECT_SOURCE_DIR}/../shared/data CACHE PATH
    "Real inputs, which the tests use when they are there")

# tools/python_env.sh makes this one.
set(INSITU_TEST_PYTHON ${PROJECT_SOURCE_DIR}/build-python/test/bin/python)
if(NOT EXISTS ${INSITU_TEST_PYTHON})
  set(INSITU_TEST_PYTHON python3)
endif()

# Runs `command` as a test that may skip itself. The rest are NAME=VALUE for its environment.
function(insitu_add_test name command)
  add_test(NAME ${name} COMMAND ${command})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900
                                          ENVIRONMENT "INSITU_DATA=${INSITU_DATA};${ARGN}")
endfunction()

# Runs the program `target` on the GPU, if there is one, and on the simulated driver.
function(insitu_add_cuda_test target)
  insitu_add_test(${target}.cuda ${target} INSITU_TEST_DEVICE=cuda)
  if(TARGET cuda_sim)
    insitu_add_test(${target}.cuda-sim ${target} INSITU_TEST_DEVICE=cuda INSITU_TEST_SLOW=1
                    LD_LIBRARY_PATH=$<TARGET_FILE_DIR:cuda_sim>)
  endif()
endfunction()

# Runs the program `target` on every kind of device.
function(insitu_add_device_test target)
  insitu_add_test(${target}.cpu ${target} INSITU_TEST_DEVICE=cpu)
  insitu_add_cuda_test(${target})
endfunction()

if(INSITU_HAVE_CUDA)
  add_subdirectory(cuda_sim)
endif()
add_subdirectory(runtime)
add_subdirectory(jpeg)
foreach(operation j2k mel pipeline)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${operation}/CMakeLists.txt)
    add_subdirectory(${operation})
  endif()
endforeach()
if(INSITU_COMMAND)
  add_subdirectory(cli)
endif()
