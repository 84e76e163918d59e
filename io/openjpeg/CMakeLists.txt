find_package(PkgConfig REQUIRED)
pkg_check_modules(OPENJPEG REQUIRED IMPORTED_TARGET libopenjp2>=2.5)

add_library(insitu_openjpeg STATIC decoder.c)
target_include_directories(insitu_openjpeg PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(insitu_openjpeg PUBLIC insitu_static PRIVATE PkgConfig::OPENJPEG)
