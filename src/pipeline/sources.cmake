file(GLOB sources CONFIGURE_DEPENDS pipeline/*.c pipeline/*/*.c)
list(FILTER sources EXCLUDE REGEX "/reference\\.c$") # only the tests use it
target_sources(insitu_objects PRIVATE ${sources})

# Without these the interpreter's loops over floats are not vectorised.
set_source_files_properties(pipeline/cpu/interpret.c PROPERTIES
                            COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")
