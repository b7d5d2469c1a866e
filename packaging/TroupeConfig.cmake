# find_package(Troupe) gives:
#
#   Troupe::mpi      the MPI library
#   Troupe::actors   the native actor API, where CAF's headers are installed

get_filename_component(_troupe_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

function(_troupe_import name file)
  if(TARGET Troupe::${name})
    return()
  endif()
  add_library(Troupe::${name} SHARED IMPORTED)
  set_target_properties(Troupe::${name} PROPERTIES IMPORTED_LOCATION "${_troupe_prefix}/lib/${file}"
                                                   IMPORTED_SONAME ${file}
                                                   INTERFACE_INCLUDE_DIRECTORIES "${_troupe_prefix}/include"
                                                   INTERFACE_LINK_LIBRARIES "${ARGN}")
endfunction()

_troupe_import(mpi libmpi_abi.so.1)
set(Troupe_mpi_FOUND TRUE)

find_path(Troupe_CAF_INCLUDE_DIR caf/actor_system.hpp)
find_library(Troupe_CAF_LIBRARY caf_core)
if(Troupe_CAF_INCLUDE_DIR AND Troupe_CAF_LIBRARY AND EXISTS "${_troupe_prefix}/lib/libtroupe_actors.so.1")
  _troupe_import(actors libtroupe_actors.so.1 Troupe::mpi "${Troupe_CAF_LIBRARY}")
  set_property(TARGET Troupe::actors APPEND PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${Troupe_CAF_INCLUDE_DIR}")
  set_property(TARGET Troupe::actors PROPERTY INTERFACE_COMPILE_FEATURES cxx_std_17)
  set(Troupe_actors_FOUND TRUE)
endif()

foreach(_troupe_part IN LISTS Troupe_FIND_COMPONENTS)
  if(Troupe_FIND_REQUIRED_${_troupe_part} AND NOT Troupe_${_troupe_part}_FOUND)
    set(Troupe_FOUND FALSE)
    set(Troupe_NOT_FOUND_MESSAGE "The component ${_troupe_part} is unknown, or needs CAF 0.17 (libcaf-dev).")
  endif()
endforeach()
