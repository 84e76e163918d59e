file(GLOB sources CONFIGURE_DEPENDS pipeline/*.c pipeline/language/*.c pipeline/lower/*.c)
list(FILTER sources EXCLUDE REGEX "/reference\\.c$") # only the tests use it
target_sources(insitu_objects PRIVATE ${sources})

include(pipeline/run/sources.cmake)
