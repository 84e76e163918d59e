find_package(PkgConfig REQUIRED)
pkg_check_modules(PEER_OPENJPEG REQUIRED IMPORTED_TARGET libopenjp2)
add_library(bench_j2k STATIC j2k_images.c j2k_rows.c)
target_link_libraries(bench_j2k PUBLIC bench_common PkgConfig::PEER_OPENJPEG)

find_path(PEER_GROK_INCLUDE grok.h PATH_SUFFIXES grok-10.0)
find_library(PEER_GROK grokj2k)
find_path(PEER_OPENJPH_INCLUDE openjph/ojph_codestream.h HINTS ${hints} PATH_SUFFIXES include)
find_library(PEER_OPENJPH openjph HINTS ${hints} PATH_SUFFIXES lib)
if(PEER_GROK_INCLUDE AND PEER_OPENJPH_INCLUDE)
  enable_language(CXX)
  add_executable(bench_j2k_cpu j2k_cpu.c j2k_openjph.cpp j2k_peers.c)
  target_include_directories(bench_j2k_cpu SYSTEM PRIVATE ${PEER_GROK_INCLUDE}
                                                          ${PEER_OPENJPH_INCLUDE})
  target_link_libraries(bench_j2k_cpu PRIVATE bench_j2k ${PEER_GROK} ${PEER_OPENJPH})
else()
  message(STATUS "Without OpenJPH (peers/openjph.sh) and Grok (Debian: libgrokj2k1-dev), "
                 "the CPU's JPEG 2000 benchmark is left out")
endif()
