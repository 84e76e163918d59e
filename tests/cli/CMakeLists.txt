add_executable(read_image read_image.c)
target_link_libraries(read_image PRIVATE insitu_io insitu_static)

# Runs test_`topic`.py. The rest are NAME=VALUE for its environment.
function(insitu_add_command_test name topic)
  set(command ${INSITU_TEST_PYTHON} -B -m pytest -q -p no:cacheprovider
              --basetemp=${CMAKE_CURRENT_BINARY_DIR}/${name}.tmp
              ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py)
  insitu_add_test(${name} "${command}" INSITU_TEST_COMMAND=$<TARGET_FILE:insitu_command>
                  INSITU_TEST_READER=$<TARGET_FILE:read_image>
                  INSITU_TEST_SANITIZE=${INSITU_SANITIZE} ${ARGN})
endfunction()

foreach(topic usage readers damage job safety)
  insitu_add_command_test(cli.${topic} ${topic} INSITU_TEST_DEVICE=cpu)
endforeach()
foreach(topic jpeg j2k mel filter)
  insitu_add_command_test(cli.${topic}.cpu ${topic} INSITU_TEST_DEVICE=cpu)
  insitu_add_command_test(cli.${topic}.cuda ${topic} INSITU_TEST_DEVICE=cuda)
  if(TARGET cuda_sim)
    insitu_add_command_test(cli.${topic}.cuda-sim ${topic} INSITU_TEST_DEVICE=cuda
                            INSITU_TEST_SLOW=1 LD_LIBRARY_PATH=$<TARGET_FILE_DIR:cuda_sim>)
  endif()
  if(INSITU_HAVE_VULKAN AND INSITU_LAVAPIPE AND NOT INSITU_SANITIZE)
    insitu_add_command_test(cli.${topic}.vulkan ${topic} INSITU_TEST_DEVICE=vulkan
                            INSITU_TEST_SLOW=1 VK_ICD_FILENAMES=${INSITU_LAVAPIPE}
                            MESA_SHADER_CACHE_DIR=${PROJECT_BINARY_DIR}/cache-mesa)
  endif()
endforeach()
