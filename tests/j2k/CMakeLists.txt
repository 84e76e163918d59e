file(GLOB reference CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/j2k/reference*.c)
add_library(j2k_checks STATIC check.c picture.c ${reference}
                              ${PROJECT_SOURCE_DIR}/src/j2k/classic/reference.c)
target_include_directories(j2k_checks PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(j2k_checks PUBLIC test_support insitu_openjpeg)

add_executable(test_j2k main.c test_coding.c test_errors.c test_format.c test_inputs.c
                        test_outputs.c)
target_link_libraries(test_j2k PRIVATE j2k_checks)
insitu_add_device_test(test_j2k)

include(cpu/tests.cmake)
include(gpu/tests.cmake)
include(classic/tests.cmake)
