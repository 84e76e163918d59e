# tools/fuzz.sh builds and runs these. Other builds have them only for the linter.
add_library(fuzz_support STATIC EXCLUDE_FROM_ALL fuzz.c exercise.c
            ${PROJECT_SOURCE_DIR}/src/pipeline/reference.c)
if(NOT INSITU_HAVE_VULKAN)
  target_sources(fuzz_support PRIVATE ${PROJECT_SOURCE_DIR}/src/backend/vulkan/spirv.c)
endif()
target_include_directories(fuzz_support PUBLIC .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fuzz_support PUBLIC insitu_static m)

add_executable(random_pipes EXCLUDE_FROM_ALL random_pipes.c ../pipeline/generate.c)
target_link_libraries(random_pipes PRIVATE test_support)
add_custom_target(fuzzers DEPENDS random_pipes)

foreach(target files text builder arguments code)
  add_executable(fuzz_${target} EXCLUDE_FROM_ALL ${target}.c)
  target_link_libraries(fuzz_${target} PRIVATE fuzz_support)
  target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${target})
endforeach()
find_package(ZLIB REQUIRED)
target_link_libraries(fuzz_files PRIVATE insitu_io ZLIB::ZLIB)
target_link_libraries(fuzz_arguments PRIVATE insitu_openjpeg)
