# Apart, because the build for Arm in tests/neon includes it too.
set(here ${CMAKE_CURRENT_LIST_DIR})
add_executable(test_mel ${here}/main.c ${here}/clip.c ${here}/test_errors.c ${here}/test_features.c
                        ${here}/test_streams.c ${here}/../../src/mel/reference.c)
target_include_directories(test_mel PRIVATE ${here}/../../src)
target_link_libraries(test_mel PRIVATE test_support)
