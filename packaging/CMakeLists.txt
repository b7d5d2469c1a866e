# What lets programs find Troupe. Each file is in the build tree too, which is laid out as an installation.

file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/troupe ${PROJECT_BINARY_DIR}/include/troupe SYMBOLIC)
if(NOT TROUPE_WITH_NATIVE_API)
  set(only_for_c FILES_MATCHING PATTERN *.h PATTERN actors EXCLUDE)
endif()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/troupe DESTINATION include ${only_for_c})

# mpiexec adds this folder to the ranks' PYTHONPATH.
configure_file(${PROJECT_SOURCE_DIR}/python/troupe.py ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/troupe/python/troupe.py COPYONLY)
install(FILES ${PROJECT_SOURCE_DIR}/python/troupe.py DESTINATION lib/troupe/python)

# CAF's run-time file, so that a program of MPI alone links without CAF's development package.
if(TROUPE_WITH_NATIVE_API)
  file(REAL_PATH ${CAF_CORE_LIBRARY} caf_file)
  set(actor_libraries "libtroupe_actors.so.1 ${caf_file}")
endif()
configure_file(libtroupe.so.in ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libtroupe.so @ONLY)
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libtroupe.so DESTINATION lib)

set(package ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cmake/Troupe)
include(CMakePackageConfigHelpers)
configure_file(TroupeConfig.cmake ${package}/TroupeConfig.cmake COPYONLY)
write_basic_package_version_file(${package}/TroupeConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${package} DESTINATION lib/cmake)

set(pkgconfig ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/pkgconfig)
foreach(name troupe mpi mpi-c mpi-cxx)
  configure_file(troupe.pc.in ${pkgconfig}/${name}.pc @ONLY)
endforeach()
foreach(name troupe-fort mpi-fort)
  configure_file(troupe-fort.pc.in ${pkgconfig}/${name}.pc @ONLY)
endforeach()
install(DIRECTORY ${pkgconfig} DESTINATION lib)

# -- Manuals and samples -------------------------------------------------------------------------------------

set(manual ${PROJECT_BINARY_DIR}/share/man/man1)
file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/man man/*.1)
foreach(page ${pages})
  configure_file(man/${page} ${manual}/${page} @ONLY)
endforeach()
configure_file(man/mpiexec.1.in mpiexec.1.in @ONLY)
add_custom_command(
  OUTPUT ${manual}/mpiexec.1
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/man/add_options.py mpiexec.1.in ${manual}/mpiexec.1
          ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:mpiexec>
  DEPENDS mpiexec man/add_options.py ${CMAKE_CURRENT_BINARY_DIR}/mpiexec.1.in)
add_custom_target(manual ALL DEPENDS ${manual}/mpiexec.1)
file(CREATE_LINK mpiexec.1 ${manual}/mpirun.1 SYMBOLIC)
foreach(name mpicxx mpic++ mpifort mpif90 mpif77)
  file(CREATE_LINK mpicc.1 ${manual}/${name}.1 SYMBOLIC)
endforeach()
install(DIRECTORY ${manual} DESTINATION share/man)

install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md ${PROJECT_SOURCE_DIR}/LICENSE
        DESTINATION share/doc/troupe)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/samples DESTINATION share/doc/troupe
        PATTERN CMakeLists.txt EXCLUDE PATTERN __pycache__ EXCLUDE)

# -- Packages ------------------------------------------------------------------------------------------------

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/each_package.cmake)
set(CPACK_PACKAGE_NAME troupe)
set(CPACK_PACKAGE_CONTACT "The Troupe project")
set(CPACK_PACKAGE_FILE_NAME troupe-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Troupe runs programs for MPI 5.0, and those built against MPICH or Open MPI.
When a rank is killed or a host falls silent, the survivors get an error and can repair
the job. It is installed in /opt/troupe.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# It is loaded on first use, so dpkg-shlibdeps does not see it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libhwloc15, libssl3")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, openssh-client")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gfortran, libcaf-dev, libpmix2, libucx0")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/postinst
                                       ${CMAKE_CURRENT_SOURCE_DIR}/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
