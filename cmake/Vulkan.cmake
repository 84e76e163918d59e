# Finds Vulkan's headers and glslang, and turns GLSL sources into SPIR-V that lives inside the library.

set(INSITU_VULKAN AUTO CACHE STRING
    "Build the Vulkan back end: AUTO (if its headers and glslang are found), ON or OFF")

set(INSITU_HAVE_VULKAN OFF)
set(reason "")
if(INSITU_VULKAN)
  find_path(INSITU_VULKAN_INCLUDE vulkan/vulkan_core.h HINTS $ENV{VULKAN_SDK}/include)
  find_program(INSITU_GLSLANG NAMES glslangValidator glslang HINTS $ENV{VULKAN_SDK}/bin)
  if(INSITU_VULKAN_INCLUDE)
    file(STRINGS ${INSITU_VULKAN_INCLUDE}/vulkan/vulkan_core.h recent_headers
         REGEX "^#define VK_VERSION_1_3 ")
  endif()
  set(needs "Vulkan 1.3 headers and glslang (Debian: libvulkan-dev glslang-tools)")
  if(recent_headers AND INSITU_GLSLANG)
    set(INSITU_HAVE_VULKAN ON)
  elseif(INSITU_VULKAN STREQUAL "AUTO")
    set(reason ", for want of ${needs}")
  else()
    message(FATAL_ERROR "INSITU_VULKAN is on, and needs ${needs}")
  endif()
endif()
message(STATUS "Vulkan back end: ${INSITU_HAVE_VULKAN}${reason}")

# Compiles `source` to the file `module`. The rest are options for glslang.
function(insitu_compile_glsl module source)
  get_filename_component(source ${source} ABSOLUTE)
  get_filename_component(name ${module} NAME)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/kernels)
  add_custom_command(
    OUTPUT ${module}
    COMMAND ${INSITU_GLSLANG} --quiet --target-env vulkan1.1 -g0 -I${PROJECT_SOURCE_DIR}/include
            -I${PROJECT_SOURCE_DIR}/src ${ARGN}            --depfile ${module}.d ${source} -o ${module}
    DEPENDS ${source}
    DEPFILE ${module}.d
    COMMENT "Compiling GLSL kernel ${name}"
    VERBATIM)
endfunction()

# Adds the files that follow, end to end, to `target` as `const unsigned char <symbol>[]` and
# `const size_t <symbol>_size`.
function(insitu_embed_spirv target symbol)
  set(output ${PROJECT_BINARY_DIR}/kernels/${symbol}.spv.c)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} "-DINPUT=${ARGN}" -DOUTPUT=${output} -DSYMBOL=${symbol}
            -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS ${ARGN} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()

# Embeds a kernel that is written with src/kernel, in its full and its plain form. The back end
# takes the first that the device can run. The rest are options for glslang, such as -DNAME=VALUE.
function(insitu_embed_glsl target symbol source)
  set(stem ${PROJECT_BINARY_DIR}/kernels/${symbol})
  insitu_compile_glsl(${stem}.spv ${source} -DINSITU_PLAIN=0 ${ARGN})
  insitu_compile_glsl(${stem}.plain.spv ${source} -DINSITU_PLAIN=1 ${ARGN})
  insitu_embed_spirv(${target} ${symbol} ${stem}.spv ${stem}.plain.spv)
endfunction()

# Embeds any other compute shader.
function(insitu_embed_shader target symbol source)
  insitu_compile_glsl(${PROJECT_BINARY_DIR}/kernels/${symbol}.spv ${source} ${ARGN})
  insitu_embed_spirv(${target} ${symbol} ${PROJECT_BINARY_DIR}/kernels/${symbol}.spv)
endfunction()
