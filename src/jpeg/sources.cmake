file(GLOB sources CONFIGURE_DEPENDS jpeg/*.c jpeg/cpu/*.c)
target_sources(insitu_objects PRIVATE ${sources})
