file(GLOB sources CONFIGURE_DEPENDS mel/*.c mel/cpu/*.c)
list(FILTER sources EXCLUDE REGEX "/reference\\.c$") # only the tests use it
target_sources(insitu_objects PRIVATE ${sources})
insitu_add_cpu_levels(mel "-mavx2;-mf16c;-mfma"
                      "-mavx512f;-mavx512bw;-mavx512dq;-mavx512vl;-mf16c;-mfma")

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
