file(GLOB sources CONFIGURE_DEPENDS mel/*.c mel/cpu/*.c)
list(FILTER sources EXCLUDE REGEX "/reference\\.c$") # only the tests use it
target_sources(insitu_objects PRIVATE ${sources})

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  target_sources(insitu_objects PRIVATE mel/cpu/x86/avx2.c mel/cpu/x86/avx512.c)
  set_source_files_properties(mel/cpu/x86/avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mf16c;-mfma")
  set_source_files_properties(mel/cpu/x86/avx512.c PROPERTIES COMPILE_OPTIONS
                              "-mavx512f;-mavx512bw;-mavx512dq;-mavx512vl;-mf16c;-mfma")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  target_sources(insitu_objects PRIVATE mel/cpu/arm/neon.c)
endif()

if(INSITU_HAVE_CUDA)
  target_sources(insitu_objects PRIVATE mel/cuda/record.c)
  insitu_embed_cuda(insitu_objects insitu_mel_cuda_code mel/cuda/kernels.cu)
endif()

if(INSITU_HAVE_VULKAN)
  target_sources(insitu_objects PRIVATE mel/vulkan/record.c)
  foreach(frames 8 16)
    insitu_embed_glsl(insitu_objects insitu_mel_transform_${frames}_spirv mel/vulkan/transform.comp
                      -DFRAMES=${frames})
  endforeach()
  foreach(kernel scale raise carry)
    insitu_embed_glsl(insitu_objects insitu_mel_${kernel}_spirv mel/vulkan/${kernel}.comp)
  endforeach()
endif()
