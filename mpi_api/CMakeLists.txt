file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
file(GLOB common_tables CONFIGURE_DEPENDS */*.table)
# Each of these folders is for one ABI only.
list(FILTER sources EXCLUDE REGEX "/(mpich|openmpi|native_port|fortran_port)/[^/]*$")
list(FILTER common_tables EXCLUDE REGEX "/(mpich|openmpi)/[^/]*$")
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP written)
file(GLOB generator_inputs CONFIGURE_DEPENDS generator/*.py include/mpi.h.in)

# c_layer(TARGET ABI [HEADER]): the table and the sources here, compiled for an ABI, as a library of objects.
function(c_layer target abi)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated/${abi})
  file(GLOB tables CONFIGURE_DEPENDS ${abi}/*.table)
  list(APPEND tables ${common_tables})
  foreach(table ${tables})
    cmake_path(GET table STEM chapter)
    list(APPEND bindings ${generated}/calls/${chapter}.cpp ${generated}/calls/${chapter}.hpp)
  endforeach()
  add_custom_command(
    OUTPUT ${generated}/stamp
    BYPRODUCTS ${bindings} ${generated}/mpi_types.h ${generated}/constant_lists.hpp ${ARGN}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generator/generate.py ${abi} ${generated} ${ARGN}
    COMMAND ${CMAKE_COMMAND} -E touch ${generated}/stamp
    DEPENDS ${tables} ${generator_inputs} abi/${abi}.constants abi/${abi}.types
    COMMENT "Generating the C API for the ${abi} ABI")
  add_custom_target(${target}_headers DEPENDS ${generated}/stamp)

  add_library(${target} OBJECT ${sources} ${bindings})
  set_source_files_properties(${bindings} PROPERTIES UNITY_GROUP generated)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  add_dependencies(${target} ${target}_headers)
  target_include_directories(${target} PUBLIC ${generated})
  target_link_libraries(${target} PUBLIC troupe_rma troupe_io troupe_healing)
endfunction()

# mpi_library(TARGET LAYER EXPORTS [SOURCE...])
# The C++ runtime is linked dynamically, although a static one would start a small job 10% sooner. Strings and
# exceptions pass between the library and a program's callbacks, healed body and actors, so the process must have one
# operator new and one record of exceptions.
function(mpi_library target layer exports)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${exports})
  target_link_libraries(${target} PRIVATE ${layer})
  target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${exports}
                                        LINKER:--no-undefined LINKER:-z,nodelete)
endfunction()

set(public_header ${PROJECT_BINARY_DIR}/include/mpi.h)
configure_file(include/mpi-ext.h ${PROJECT_BINARY_DIR}/include/mpi-ext.h COPYONLY)
c_layer(mpi standard ${public_header})
mpi_library(mpi_abi mpi exports.map native_port/actor_port.cpp fortran_port/fortran_port.cpp
            fortran_port/removed_datatypes.cpp)
set_target_properties(mpi_abi PROPERTIES SOVERSION 1)
target_include_directories(mpi_abi INTERFACE ${PROJECT_BINARY_DIR}/include)
install(TARGETS mpi_abi LIBRARY DESTINATION lib)
install(FILES ${public_header} include/mpi-ext.h DESTINATION include)

# Only ranks look in this folder, so what it holds shadows no MPI of the system's.
set(rank_libraries ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/troupe)
set(rank_libraries ${rank_libraries} PARENT_SCOPE)

# The MPICH ABI is the C layer compiled again, not a translation onto the standard ABI. So a call costs the same in
# both, and no array of handles or statuses is converted.
c_layer(mpich_layer mpich)
# The linter has seen these sources once.
set_target_properties(mpich_layer PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
file(GLOB mpich_sources CONFIGURE_DEPENDS mpich/*.cpp)
mpi_library(mpich_abi mpich_layer mpich/exports.map ${mpich_sources})
set_target_properties(mpich_abi PROPERTIES OUTPUT_NAME mpi SUFFIX .so.12 LIBRARY_OUTPUT_DIRECTORY ${rank_libraries})
install(TARGETS mpich_abi DESTINATION lib/troupe)

# So is Open MPI's. Only the library for Fortran sees its header.
set(openmpi_header ${CMAKE_CURRENT_BINARY_DIR}/openmpi_include/mpi.h)
c_layer(openmpi_layer openmpi ${openmpi_header})
set_target_properties(openmpi_layer PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
file(GLOB openmpi_sources CONFIGURE_DEPENDS openmpi/*.cpp)
mpi_library(openmpi_abi openmpi_layer openmpi/exports.map ${openmpi_sources} fortran_port/fortran_port.cpp)
set_target_properties(openmpi_abi PROPERTIES OUTPUT_NAME mpi SUFFIX .so.40 LIBRARY_OUTPUT_DIRECTORY ${rank_libraries})
target_include_directories(openmpi_abi INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/openmpi_include)
install(TARGETS openmpi_abi DESTINATION lib/troupe)

function(alias_library name file)
  file(MAKE_DIRECTORY ${rank_libraries})
  file(CREATE_LINK ${file} ${rank_libraries}/${name} SYMBOLIC)
  install(FILES ${rank_libraries}/${name} DESTINATION lib/troupe)
endfunction()
alias_library(libmpi_abi.so.1 ../libmpi_abi.so.1)
alias_library(libmpich.so.12 libmpi.so.12)
# For --abi.
alias_library(standard-abi.so ../libmpi_abi.so.1)
alias_library(mpich-abi.so libmpi.so.12)
alias_library(openmpi-abi.so libmpi.so.40)
alias_library(openmpi-fortran-abi.so libmpi_mpifh.so.40)
