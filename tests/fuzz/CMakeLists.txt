# tools/fuzz.sh builds and runs these. Other builds have them only for the linter.
if(CMAKE_C_FLAGS_RELEASE MATCHES fuzzer)
  # Tracing comparisons helps with file formats. Elsewhere it only makes runs several times slower.
  target_compile_options(insitu_objects PRIVATE -fno-sanitize-coverage=trace-cmp)
  # With more than AddressSanitizer, each file of vector loops takes minutes to compile.
  file(GLOB loops ${PROJECT_SOURCE_DIR}/src/*/cpu/x86/*.c ${PROJECT_SOURCE_DIR}/src/*/cpu/arm/*.c
       ${PROJECT_SOURCE_DIR}/src/j2k/cpu/portable.c ${PROJECT_SOURCE_DIR}/src/mel/cpu/plain.c)
  set_source_files_properties(${loops} TARGET_DIRECTORY insitu_objects
                              PROPERTIES COMPILE_FLAGS -fno-sanitize=undefined,fuzzer-no-link)
endif()

add_library(fuzz_support STATIC EXCLUDE_FROM_ALL fuzz.c exercise.c
            ${PROJECT_SOURCE_DIR}/src/pipeline/reference.c)
if(NOT INSITU_HAVE_VULKAN)
  target_sources(fuzz_support PRIVATE ${PROJECT_SOURCE_DIR}/src/backend/vulkan/spirv.c)
endif()
target_include_directories(fuzz_support PUBLIC .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fuzz_support PUBLIC insitu_static m)
if(CMAKE_C_FLAGS_RELEASE MATCHES fuzzer)
  set_source_files_properties(fuzz.c exercise.c ${PROJECT_SOURCE_DIR}/src/pipeline/reference.c
                              PROPERTIES COMPILE_FLAGS -fno-sanitize=fuzzer-no-link)
endif()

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
