include(program.cmake)
insitu_add_device_test(test_mel)
insitu_add_vulkan_test(test_mel "*")

# The run above takes the best instruction set. One that this processor lacks is skipped.
set(levels scalar)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  list(APPEND levels avx2)
endif()
foreach(level IN LISTS levels)
  insitu_add_test(test_mel.${level} test_mel INSITU_TEST_DEVICE=cpu INSITU_CPU=${level}
                  INSITU_TEST_SLOW=1)
endforeach()
