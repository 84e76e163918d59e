add_executable(soak soak.c)
target_link_libraries(soak PRIVATE watched_jobs)
insitu_add_device_test(soak)
insitu_add_vulkan_test(soak)
