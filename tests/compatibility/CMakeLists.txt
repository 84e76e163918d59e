add_executable(test_compatibility test_compatibility.c)
target_link_libraries(test_compatibility PRIVATE test_support)
target_compile_definitions(test_compatibility
                           PRIVATE VERSION_1="${CMAKE_CURRENT_SOURCE_DIR}/version_1")
insitu_add_test(test_compatibility.cpu test_compatibility INSITU_TEST_DEVICE=cpu)
insitu_add_cuda_test(test_compatibility)
