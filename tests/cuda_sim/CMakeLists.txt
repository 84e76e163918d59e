# For tests that call the driver themselves.
add_library(test_driver STATIC client.c)
target_include_directories(test_driver PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_include_directories(test_driver SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(test_driver PUBLIC test_support ${CMAKE_DL_LIBS})

# The rest is a stand-in for libcuda.so.1 that runs the kernels on the host. See README.md.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(STATUS "The simulated CUDA driver needs x86-64, so its tests are left out")
  return()
endif()

# A process has room for one compiler's sanitizer runtime.
if(CMAKE_C_COMPILER_ID STREQUAL "Clang" AND NOT DEFINED ENV{CXX})
  find_program(CMAKE_CXX_COMPILER clang++)
endif()
enable_language(CXX)

# Apart from the driver, so that its thread-local storage holds nothing but shared memory.
add_library(cuda_sim_kernels SHARED shared_anchor.c)
target_include_directories(cuda_sim_kernels PRIVATE ${PROJECT_SOURCE_DIR}/include
                                                    ${PROJECT_SOURCE_DIR}/src)
target_compile_options(cuda_sim_kernels PRIVATE -g -fno-strict-aliasing -Wno-unknown-pragmas
  "$<$<COMPILE_LANGUAGE:CXX>:-include;${CMAKE_CURRENT_SOURCE_DIR}/device_code.h>"
  "$<$<COMPILE_LANGUAGE:CXX>:-O2;-fno-exceptions;-fno-rtti;-fno-sanitize=vptr>"
  "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:-fno-sanitize=function;-Wno-pass-failed>"
  -fno-sanitize=thread)
set_target_properties(cuda_sim_kernels PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF
                                                  LINKER_LANGUAGE C)
target_link_libraries(cuda_sim_kernels PRIVATE m)

add_library(cuda_sim SHARED block.c context.c entry.c event.c fiber.c graph.c memory.c module.c
                            ptx.c stream.c)
target_include_directories(cuda_sim PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(cuda_sim SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(cuda_sim PRIVATE cuda_sim_kernels Threads::Threads ${CMAKE_DL_LIBS} m)
target_link_options(cuda_sim PRIVATE LINKER:-z,nodelete)
set_target_properties(cuda_sim PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 C_VISIBILITY_PRESET hidden)
# ThreadSanitizer must not see calls that are left open across a switch of stacks.
set_source_files_properties(block.c fiber.c ptx.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
set_target_properties(cuda_sim cuda_sim_kernels PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lib)

# Deferred, because folders that come after this one embed kernels too.
function(insitu_simulate_kernels)
  get_property(sources GLOBAL PROPERTY INSITU_CUDA_SOURCES)
  list(REMOVE_DUPLICATES sources)
  get_target_property(folder cuda_sim_kernels BINARY_DIR)
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
    string(MAKE_C_IDENTIFIER ${name} name)
    file(CONFIGURE OUTPUT ${folder}/${name}.cpp CONTENT "#include \"${source}\"\n")
    target_sources(cuda_sim_kernels PRIVATE ${folder}/${name}.cpp)
  endforeach()
endfunction()
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL insitu_simulate_kernels)

add_executable(test_cuda_sim self_test.c)
target_link_libraries(test_cuda_sim PRIVATE test_driver)
insitu_embed_cuda(test_cuda_sim sim_test_code self_test.cu)
insitu_add_cuda_test(test_cuda_sim)

# Once more with blocks that overlap, for the scans in which they wait for each other.
insitu_add_test(test_jpeg.cuda-sim-blocks test_jpeg INSITU_TEST_DEVICE=cuda INSITU_TEST_SLOW=1
                INSITU_SIM_BLOCKS=8 LD_LIBRARY_PATH=$<TARGET_FILE_DIR:cuda_sim>)
