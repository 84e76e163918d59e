file(GLOB sources CONFIGURE_DEPENDS j2k/cpu/*.c)
target_sources(insitu_objects PRIVATE ${sources})

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  foreach(level avx2 avx512) # jpeg/sources.cmake lists their flags
    target_sources(insitu_objects PRIVATE j2k/cpu/x86/${level}.c)
    set_source_files_properties(j2k/cpu/x86/${level}.c PROPERTIES COMPILE_OPTIONS "${${level}}")
  endforeach()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  target_sources(insitu_objects PRIVATE j2k/cpu/arm/neon.c)
endif()
