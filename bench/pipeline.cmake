add_executable(bench_pipeline pipeline.c pipeline_halide.c)
target_compile_definitions(bench_pipeline PRIVATE EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(bench_pipeline PRIVATE bench_common)

# peers/halide.sh makes these.
if(EXISTS ${INSITU_PEERS}/halide/candidates.inc)
  file(GLOB objects ${INSITU_PEERS}/halide/*.o)
  target_compile_definitions(bench_pipeline PRIVATE WITH_HALIDE)
  target_include_directories(bench_pipeline SYSTEM PRIVATE ${INSITU_PEERS}/halide)
  target_link_libraries(bench_pipeline PRIVATE ${objects} Threads::Threads ${CMAKE_DL_LIBS})
else()
  message(STATUS "Without Halide, the pipelines' benchmark has no peer")
endif()
