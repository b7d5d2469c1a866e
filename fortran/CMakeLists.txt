# None of this needs a Fortran compiler, except the last part.

set(generator ${PROJECT_SOURCE_DIR}/mpi_api/generator)
set(calls ${CMAKE_CURRENT_BINARY_DIR}/calls.cpp)
set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/troupe/fortran)
set(header ${PROJECT_BINARY_DIR}/include/mpif.h)
file(GLOB inputs CONFIGURE_DEPENDS modules/*.in ${generator}/*.py ${PROJECT_SOURCE_DIR}/mpi_api/*/*.table)
add_custom_command(
  OUTPUT stamp
  BYPRODUCTS ${calls} ${folder}/modules.f90 ${header}
  COMMAND Python3::Interpreter -B ${generator}/generate_fortran.py ${calls} ${folder}/modules.f90 ${header}
  COMMAND ${CMAKE_COMMAND} -E touch stamp
  DEPENDS ${inputs} ${PROJECT_SOURCE_DIR}/mpi_api/abi/standard.constants
  COMMENT "Generating the Fortran API")
add_custom_target(fortran_sources DEPENDS stamp)
configure_file(modules/mpif-ext.h ${PROJECT_BINARY_DIR}/include/mpif-ext.h COPYONLY)
install(FILES ${header} modules/mpif-ext.h DESTINATION include)
install(DIRECTORY ${folder} DESTINATION lib/troupe PATTERN *.o EXCLUDE)

# fortran_library(TARGET C_LIBRARY ABI GENERATED SOURCE...)
function(fortran_library target c_library abi generated)
  add_library(${target} SHARED ${ARGN} ${generated})
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP written)
  set_source_files_properties(${generated} PROPERTIES UNITY_GROUP generated)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP INSTALL_RPATH $ORIGIN)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include
                                               ${PROJECT_BINARY_DIR}/mpi_api/generated/${abi})
  # Its thousand functions only pass arguments on, and no exception can go on through Fortran.
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1> -fno-exceptions -fno-strict-aliasing)
  target_link_libraries(${target} PUBLIC ${c_library})
  target_link_options(${target} PRIVATE LINKER:--no-undefined)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
fortran_library(troupe_fortran mpi_abi standard ${calls} ${sources})
add_dependencies(troupe_fortran fortran_sources)
set_target_properties(troupe_fortran PROPERTIES SOVERSION 1)
install(TARGETS troupe_fortran LIBRARY DESTINATION lib)
# Checkpoints know the libraries in that folder as Troupe's own.
alias_library(libtroupe_fortran.so.1 ../libtroupe_fortran.so.1)

# Open MPI's library for mpif.h reads the insides of its handles, so Troupe has its own. Its libraries for the two
# modules only call that one, and stay.
add_custom_command(
  OUTPUT openmpi_stamp
  BYPRODUCTS openmpi_calls.cpp
  COMMAND Python3::Interpreter -B ${generator}/generate_openmpi_fortran.py openmpi_calls.cpp
  COMMAND ${CMAKE_COMMAND} -E touch openmpi_stamp
  DEPENDS ${inputs}
  COMMENT "Generating the Fortran API for the openmpi ABI")
add_custom_target(openmpi_fortran_sources DEPENDS openmpi_stamp)
fortran_library(openmpi_fortran openmpi_abi openmpi ${CMAKE_CURRENT_BINARY_DIR}/openmpi_calls.cpp arguments.cpp
                callbacks.cpp requests.cpp strings.cpp openmpi/fortran_only.cpp)
add_dependencies(openmpi_fortran openmpi_fortran_sources)
target_compile_definitions(openmpi_fortran PRIVATE TROUPE_COMMON_PREFIX="mpi_fortran_")
set_target_properties(openmpi_fortran PROPERTIES OUTPUT_NAME mpi_mpifh SUFFIX .so.40
                                                 LIBRARY_OUTPUT_DIRECTORY ${rank_libraries})
install(TARGETS openmpi_fortran DESTINATION lib/troupe)

# mpifort compiles the modules for any other compiler. These save it that, and are what pkg-config names.
find_program(TROUPE_FORTRAN_COMPILER gfortran DOC "The Fortran compiler whose modules are installed")
if(TROUPE_FORTRAN_COMPILER)
  file(MAKE_DIRECTORY ${folder}/modules)
  add_custom_command(
    OUTPUT ${folder}/modules/compiler
    COMMAND ${TROUPE_FORTRAN_COMPILER} -w -fPIC -c ../modules.f90
    COMMAND ${CMAKE_AR} rcs libtroupe_modules.a modules.o
    COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C ${TROUPE_FORTRAN_COMPILER} --version > compiler
    WORKING_DIRECTORY ${folder}/modules
    DEPENDS ${folder}/modules.f90 ${TROUPE_FORTRAN_COMPILER}
    COMMENT "Compiling the Fortran modules")
  add_custom_target(fortran_modules ALL DEPENDS ${folder}/modules/compiler)
  add_dependencies(fortran_modules fortran_sources)
endif()
