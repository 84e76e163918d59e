file(GLOB sources CONFIGURE_DEPENDS pipeline/*.c pipeline/language/*.c pipeline/lower/*.c)
list(FILTER sources EXCLUDE REGEX "/reference\\.c$") # only the tests use it
target_sources(insitu_objects PRIVATE ${sources})

foreach(target cpu cuda vulkan)
  include(pipeline/${target}/sources.cmake OPTIONAL)
endforeach()
