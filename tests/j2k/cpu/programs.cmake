# The tests of the CPU's tuned paths. They need only test_support, so the build for Arm has them too.
set(here ${CMAKE_CURRENT_LIST_DIR})
cmake_path(SET top NORMALIZE ${here}/../../../)
file(GLOB reference CONFIGURE_DEPENDS ${top}src/j2k/reference*.c ${top}src/j2k/classic/reference.c)

add_library(j2k_cpu_checks STATIC ${here}/../check.c ${here}/../picture.c ${reference})
target_include_directories(j2k_cpu_checks PUBLIC ${top} ${top}src)
target_link_libraries(j2k_cpu_checks PUBLIC test_support)
foreach(test dsp cpu)
  add_executable(test_j2k_${test} ${here}/test_${test}.c)
  target_link_libraries(test_j2k_${test} PRIVATE j2k_cpu_checks)
endforeach()
