add_executable(test_pipeline_run main.c fixture.c batches.c caches.c)
target_include_directories(test_pipeline_run PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_pipeline_run PRIVATE test_support)
insitu_add_device_test(test_pipeline_run)
insitu_add_vulkan_test(test_pipeline_run "*batch*")

insitu_add_test(test_pipeline_run.scalar "test_pipeline_run;*batch*" INSITU_TEST_DEVICE=cpu
                INSITU_CPU=scalar)

add_executable(emit_pipeline emit.c)
target_include_directories(emit_pipeline PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(emit_pipeline PRIVATE insitu_static)
foreach(checker ptxas spirv-val gcc clang aarch64-linux-gnu-gcc)
  set(command ${CMAKE_CURRENT_SOURCE_DIR}/validate.sh $<TARGET_FILE:emit_pipeline> ${checker}
              ${PROJECT_SOURCE_DIR}/examples ${CUDAToolkit_BIN_DIR})
  insitu_add_test(pipeline.${checker} "${command}")
endforeach()
