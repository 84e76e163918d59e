file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(insitu_command ${sources})
target_link_libraries(insitu_command PRIVATE insitu_io insitu_openjpeg insitu_static
                                             Threads::Threads m)
set_target_properties(insitu_command PROPERTIES OUTPUT_NAME insitu
                                                RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Draws the input of `make demo`.
find_package(PNG REQUIRED)
add_executable(demo_image EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tools/demo_image.c)
target_link_libraries(demo_image PRIVATE PNG::PNG m)
set_target_properties(demo_image PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
