find_library(INSITU_VULKAN_LOADER vulkan HINTS $ENV{VULKAN_SDK}/lib REQUIRED)

add_executable(test_vulkan ../runtime/main.c application.c back_end.c failing_driver.c
                           failures.c own_shaders.c wrapped.c)
target_include_directories(test_vulkan PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(test_vulkan SYSTEM PRIVATE ${INSITU_VULKAN_INCLUDE})
target_link_libraries(test_vulkan PRIVATE runtime_fixture ${INSITU_VULKAN_LOADER})
foreach(shader scale uniform image addressed)
  string(TOUPPER ${shader} macro)
  insitu_embed_shader(test_vulkan ${shader}_code shaders.comp -D${macro})
endforeach()
foreach(threads 8 32 96)
  insitu_embed_glsl(test_vulkan helpers_${threads}_code helpers.comp -DGROUP_SIZE=${threads})
endforeach()
insitu_add_vulkan_test(test_vulkan the_helpers*)

if(INSITU_SANITIZE MATCHES address)
  add_library(keep_loaded MODULE keep_loaded.c)
  target_compile_options(keep_loaded PRIVATE -fno-sanitize=all)
  target_link_options(keep_loaded PRIVATE -fno-sanitize=all)
  insitu_add_lavapipe_test(test_vulkan.leaks "test_vulkan;any_call_*"
                           LD_PRELOAD=$<TARGET_FILE:keep_loaded> ASAN_OPTIONS=verify_asan_link_order=0
                           LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp)
endif()
