# Finds nvcc, and turns CUDA sources into fatbins that live inside the library.

set(INSITU_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO (if nvcc is found), ON or OFF")
set(INSITU_CUDA_ARCHITECTURES "" CACHE STRING
    "Chips to compile for, oldest first, such as 80;90. Default: each family from 75 on")

set(INSITU_HAVE_CUDA OFF)
if(INSITU_CUDA)
  find_package(CUDAToolkit 12.0 QUIET)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
    set(INSITU_HAVE_CUDA ON)
  elseif(NOT INSITU_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "INSITU_CUDA is on, but nvcc 12.0 or later is not on the PATH")
  endif()
endif()
message(STATUS "CUDA back end: ${INSITU_HAVE_CUDA}")

# Adds `source` to `target` as `const unsigned char <symbol>[]` and `const size_t <symbol>_size`.
function(insitu_embed_cuda target symbol source)
  set(architectures ${INSITU_CUDA_ARCHITECTURES})
  if(NOT architectures)
    # A cubin also runs on the later chips of its family.
    set(architectures 75 80 90)
    if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
      list(APPEND architectures 100 120)
    endif()
  endif()
  # PTX of the oldest serves every chip that has no cubin.
  list(GET architectures 0 oldest)
  set(flags -gencode=arch=compute_${oldest},code=compute_${oldest})
  foreach(architecture IN LISTS architectures)
    list(APPEND flags -gencode=arch=compute_${architecture},code=sm_${architecture})
  endforeach()
  if(INSITU_WERROR)
    list(APPEND flags -Werror=all-warnings)
  endif()

  get_filename_component(source ${source} ABSOLUTE)
  set(fatbin ${PROJECT_BINARY_DIR}/kernels/${symbol}.fatbin)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/kernels)
  add_custom_command(
    OUTPUT ${fatbin} ${fatbin}.c
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -std=c++17 -fmad=false --threads 0 ${flags}
            -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src
            -MD -MF ${fatbin}.d ${source} -o ${fatbin}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${fatbin} -DOUTPUT=${fatbin}.c -DSYMBOL=${symbol}
            -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS ${source} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPFILE ${fatbin}.d
    COMMENT "Compiling CUDA kernels ${symbol}"
    VERBATIM)
  target_sources(${target} PRIVATE ${fatbin}.c)
  set_property(GLOBAL APPEND PROPERTY INSITU_CUDA_SOURCES ${source})
endfunction()
