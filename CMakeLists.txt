cmake_minimum_required(VERSION 3.20)

file(STRINGS include/insitu/core.h version_lines REGEX "^#define INSITU_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts "." version)
project(insitu VERSION ${version} LANGUAGES C
        DESCRIPTION "Finishes media on the device that already holds it")

option(INSITU_COMMAND "Build the insitu command" ON)
option(INSITU_TESTS "Build the tests and the examples" OFF)
option(INSITU_BENCH "Build the benchmarks" OFF)
option(INSITU_WERROR "Treat warnings as errors" OFF)
set(INSITU_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
# Fused multiply-adds would make results depend on the processor.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla
                    -Wno-missing-field-initializers
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
if(INSITU_WERROR)
  add_compile_options(-Werror)
endif()
if(INSITU_SANITIZE)
  add_compile_options(-fsanitize=${INSITU_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g)
  add_link_options(-fsanitize=${INSITU_SANITIZE})
endif()

find_package(Threads REQUIRED)
include(cmake/Cuda.cmake)
include(cmake/Vulkan.cmake)

add_subdirectory(src)
if(INSITU_COMMAND)
  add_subdirectory(io)
  add_subdirectory(cli)
endif()
if(INSITU_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
if(INSITU_BENCH)
  add_subdirectory(bench)
endif()
