include(${CMAKE_CURRENT_LIST_DIR}/programs.cmake)
foreach(test test_j2k_dsp test_j2k_cpu)
  insitu_add_test(${test} ${test} INSITU_TEST_DEVICE=cpu)
endforeach()
