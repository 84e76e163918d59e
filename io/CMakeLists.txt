find_package(PNG 1.6 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(JPEG REQUIRED)
find_package(TIFF 4.1 REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(AUDIO REQUIRED IMPORTED_TARGET sndfile soxr)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(insitu_io STATIC ${sources})
target_include_directories(insitu_io PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(insitu_io PRIVATE PNG::PNG ZLIB::ZLIB JPEG::JPEG TIFF::TIFF Threads::Threads)
target_link_libraries(insitu_io PRIVATE PkgConfig::AUDIO m)
