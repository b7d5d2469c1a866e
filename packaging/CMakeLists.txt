# What lets programs find Troupe. Each file is in the build tree too, which is laid out as an installation.

file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/troupe ${PROJECT_BINARY_DIR}/include/troupe SYMBOLIC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/troupe DESTINATION include)

# CAF's run-time file, so that a program of MPI alone links without CAF's development package.
file(REAL_PATH ${CAF_CORE_LIBRARY} caf_file)
configure_file(libtroupe.so.in ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libtroupe.so @ONLY)
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libtroupe.so DESTINATION lib)

set(package ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cmake/Troupe)
include(CMakePackageConfigHelpers)
configure_file(TroupeConfig.cmake ${package}/TroupeConfig.cmake COPYONLY)
write_basic_package_version_file(${package}/TroupeConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${package} DESTINATION lib/cmake)
