# Defines insitu::insitu (shared) and insitu::insitu_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/insituTargets.cmake)
