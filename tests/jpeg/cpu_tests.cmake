# The tests of the CPU's tuned paths. They see the library's insides, and need only test_support.
set(here ${CMAKE_CURRENT_LIST_DIR})
set(library_sources ${here}/../../src)

add_executable(test_jpeg_dsp ${here}/test_dsp.c)
add_executable(test_jpeg_cpu ${here}/test_cpu.c ${here}/check.c ${here}/content.c ${here}/picture.c
                             ${here}/oracle_reference.c ${library_sources}/jpeg/reference.c)
foreach(test test_jpeg_dsp test_jpeg_cpu)
  target_include_directories(${test} PRIVATE ${library_sources})
  target_link_libraries(${test} PRIVATE test_support)
endforeach()
