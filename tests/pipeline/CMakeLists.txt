add_library(pipeline_checks STATIC check.c ${PROJECT_SOURCE_DIR}/src/pipeline/reference.c)
target_include_directories(pipeline_checks PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(pipeline_checks PRIVATE EXAMPLES_FOLDER="${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(pipeline_checks PUBLIC test_support)

add_executable(test_pipeline main.c generate.c test_examples.c test_meaning.c test_random.c
                             test_schedules.c)
target_link_libraries(test_pipeline PRIVATE pipeline_checks)
insitu_add_device_test(test_pipeline)
insitu_add_vulkan_test(test_pipeline)
insitu_add_test(test_pipeline.interpreter test_pipeline INSITU_TEST_DEVICE=cpu INSITU_CC=none)

add_subdirectory(run)

add_executable(test_pipeline_language test_language.c)
target_link_libraries(test_pipeline_language PRIVATE pipeline_checks)
insitu_add_test(test_pipeline_language test_pipeline_language INSITU_TEST_DEVICE=cpu INSITU_CC=none)

# Compiled code stays out of the user's cache.
get_directory_property(tests TESTS)
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT INSITU_CACHE_DIR=)
