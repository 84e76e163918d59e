# Compiled once, for both libraries.
add_library(insitu_objects OBJECT)
set_target_properties(insitu_objects PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                C_VISIBILITY_PRESET hidden)
target_include_directories(insitu_objects PRIVATE ${PROJECT_SOURCE_DIR}/include .)
target_compile_definitions(insitu_objects PRIVATE INSITU_HAVE_CUDA=$<BOOL:${INSITU_HAVE_CUDA}>
                                                  INSITU_HAVE_VULKAN=$<BOOL:${INSITU_HAVE_VULKAN}>)

file(GLOB sources CONFIGURE_DEPENDS os/*.c runtime/*.c backend/cpu/*.c)
target_sources(insitu_objects PRIVATE ${sources})
if(INSITU_HAVE_CUDA)
  file(GLOB sources CONFIGURE_DEPENDS backend/cuda/*.c)
  target_sources(insitu_objects PRIVATE ${sources})
  target_include_directories(insitu_objects SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()
if(INSITU_HAVE_VULKAN)
  file(GLOB sources CONFIGURE_DEPENDS backend/vulkan/*.c)
  list(FILTER sources EXCLUDE REGEX "/absent\\.c$")
  target_sources(insitu_objects PRIVATE ${sources})
  target_include_directories(insitu_objects SYSTEM PRIVATE ${INSITU_VULKAN_INCLUDE})
else()
  target_sources(insitu_objects PRIVATE backend/vulkan/absent.c)
endif()

# Included, not added, so that an operation's per-file flags and generated files reach the target.
include(jpeg/sources.cmake)
include(j2k/sources.cmake OPTIONAL)
include(mel/sources.cmake OPTIONAL)
include(pipeline/sources.cmake OPTIONAL)

add_library(insitu SHARED $<TARGET_OBJECTS:insitu_objects>)
add_library(insitu_static STATIC $<TARGET_OBJECTS:insitu_objects>)
foreach(library insitu insitu_static)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME insitu
                                              ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                              LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
set_target_properties(insitu PROPERTIES VERSION ${PROJECT_VERSION}
                                        SOVERSION ${PROJECT_VERSION_MAJOR})
# Worker threads and a caller's CUDA graphs may still run our code after a dlclose.
target_link_options(insitu PRIVATE LINKER:-z,nodelete)
