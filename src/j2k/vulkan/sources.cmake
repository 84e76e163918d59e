function(insitu_j2k_glsl name group_size choice)
  insitu_embed_glsl(insitu_objects insitu_j2k_${name}_code j2k/vulkan/kernel.comp
                    -DGROUP_SIZE=${group_size} -D${choice})
endfunction()

if(INSITU_HAVE_VULKAN)
  target_compile_definitions(insitu_objects PRIVATE INSITU_J2K_VULKAN)
  # The sizes are those of j2k/gpu/layout.h.
  insitu_j2k_glsl(wavelet_first 128 FIRST_LEVEL=true)
  insitu_j2k_glsl(wavelet_later 128 FIRST_LEVEL=false)
  insitu_j2k_glsl(ht_short 32 WIDE=false)
  insitu_j2k_glsl(ht_wide 32 WIDE=true)
  insitu_j2k_glsl(packet_trees 128 PACKET_TREES)
  insitu_j2k_glsl(packet_headers 128 PACKET_HEADERS)
  insitu_j2k_glsl(packet_headers_large 1024 PACKET_HEADERS)
  insitu_j2k_glsl(packet_places 128 PACKET_PLACES)
  insitu_j2k_glsl(packet_places_large 1024 PACKET_PLACES)
  insitu_j2k_glsl(assemble 128 ASSEMBLE)
endif()
