file(GLOB sources CONFIGURE_DEPENDS jpeg/*.c jpeg/cpu/*.c)
list(FILTER sources EXCLUDE REGEX "/reference\\.c$") # only the tests use it
target_sources(insitu_objects PRIVATE ${sources})

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  set(avx2 -mavx2 -mbmi -mbmi2 -mf16c -mlzcnt -mmovbe -mpopcnt)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512cd -mavx512dq -mavx512vl -mavx512vbmi
             -mavx512vbmi2 -mavx512vnni)
  foreach(level avx2 avx512)
    target_sources(insitu_objects PRIVATE jpeg/cpu/x86/${level}.c)
    set_source_files_properties(jpeg/cpu/x86/${level}.c PROPERTIES COMPILE_OPTIONS "${${level}}")
  endforeach()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  file(GLOB sources CONFIGURE_DEPENDS jpeg/cpu/arm/*.c)
  target_sources(insitu_objects PRIVATE ${sources})
endif()

if(INSITU_HAVE_CUDA)
  include(jpeg/cuda/sources.cmake)
endif()
