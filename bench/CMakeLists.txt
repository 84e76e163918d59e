# The peers are looked for under INSITU_PEERS first. run.sh fetches them there.
set(INSITU_PEERS "" CACHE PATH "A prefix that holds libjpeg-turbo 3 and nvJPEG")
set(hints ${INSITU_PEERS} ${INSITU_PEERS}/targets/${CMAKE_SYSTEM_PROCESSOR}-linux)

find_package(PNG REQUIRED)
find_path(PEER_TURBO_INCLUDE turbojpeg.h HINTS ${hints} PATH_SUFFIXES include)
find_library(PEER_TURBO turbojpeg HINTS ${hints} PATH_SUFFIXES lib)
if(PEER_TURBO_INCLUDE)
  file(STRINGS ${PEER_TURBO_INCLUDE}/turbojpeg.h has_version_3 REGEX "tj3Compress8")
endif()
if(NOT has_version_3)
  message(FATAL_ERROR "The benchmarks need libjpeg-turbo 3: set INSITU_PEERS, or run bench/run.sh")
endif()

add_library(bench_common STATIC harness.c table.c pictures.c jpeg_rows.c)
target_include_directories(bench_common SYSTEM PUBLIC ${PEER_TURBO_INCLUDE})
target_link_libraries(bench_common PUBLIC insitu ${PEER_TURBO} PNG::PNG m)

add_executable(bench_jpeg_cpu jpeg_cpu.c)
target_link_libraries(bench_jpeg_cpu PRIVATE bench_common)

if(INSITU_HAVE_CUDA)
  list(APPEND hints ${CUDAToolkit_LIBRARY_ROOT})
  find_path(PEER_NVJPEG_INCLUDE nvjpeg.h HINTS ${hints} PATH_SUFFIXES include)
  find_library(PEER_NVJPEG nvjpeg HINTS ${hints} PATH_SUFFIXES lib lib64)
endif()
if(PEER_NVJPEG)
  add_executable(bench_jpeg_cuda jpeg_cuda.c)
  target_include_directories(bench_jpeg_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS}
                                                            ${PEER_NVJPEG_INCLUDE})
  target_link_libraries(bench_jpeg_cuda PRIVATE bench_common ${PEER_NVJPEG} CUDA::cudart
                                                Threads::Threads)
else()
  message(STATUS "Without nvcc and nvJPEG, the CUDA benchmark is left out")
endif()

include(j2k_cpu.cmake OPTIONAL)
include(j2k_cuda.cmake OPTIONAL)
include(mel.cmake OPTIONAL)
include(pipeline.cmake OPTIONAL)
include(vulkan.cmake OPTIONAL)
