target_sources(insitu_objects PRIVATE jpeg/cuda/record.c)
target_compile_definitions(insitu_objects PRIVATE INSITU_JPEG_CUDA)
insitu_embed_cuda(insitu_objects insitu_jpeg_cuda_code jpeg/cuda/kernels.cu)
