pkg_check_modules(JPEG_PEERS REQUIRED IMPORTED_TARGET libjpeg libturbojpeg libpng)

add_library(jpeg_checks STATIC check.c content.c picture.c oracle_libjpeg.c)
target_link_libraries(jpeg_checks PUBLIC test_support PkgConfig::JPEG_PEERS)

add_executable(test_jpeg main.c test_coding.c test_errors.c test_inputs.c test_outputs.c
                         test_sequences.c)
target_link_libraries(test_jpeg PRIVATE jpeg_checks)
insitu_add_device_test(test_jpeg)
insitu_add_vulkan_test(test_jpeg *)

add_executable(test_jpeg_reference test_reference.c oracle_reference.c
                                   ${PROJECT_SOURCE_DIR}/src/jpeg/reference.c)
target_include_directories(test_jpeg_reference PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_jpeg_reference PRIVATE jpeg_checks)

include(cpu_tests.cmake)
foreach(test test_jpeg_reference test_jpeg_dsp test_jpeg_cpu)
  insitu_add_test(${test} ${test} INSITU_TEST_DEVICE=cpu)
endforeach()
