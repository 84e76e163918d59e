if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/pipeline/lower)
  include(pipeline/run/sources.cmake)
endif()
