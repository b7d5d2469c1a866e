set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(public_header ${PROJECT_BINARY_DIR}/include/mpi.h)

file(GLOB tables CONFIGURE_DEPENDS table/*.table)
file(GLOB generator_inputs CONFIGURE_DEPENDS generator/*.py abi/* include/mpi.h.in)
foreach(table ${tables})
  cmake_path(GET table STEM chapter)
  list(APPEND bindings ${generated}/calls/${chapter}.cpp ${generated}/calls/${chapter}.hpp)
endforeach()

add_custom_command(
  OUTPUT ${generated}/stamp
  BYPRODUCTS ${bindings} ${generated}/mpi_types.h ${generated}/catalogue.hpp ${public_header}
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generator/generate.py standard ${generated}
          ${public_header}
  COMMAND ${CMAKE_COMMAND} -E touch ${generated}/stamp
  DEPENDS ${tables} ${generator_inputs}
  COMMENT "Generating the C API from the function table")
add_custom_target(mpi_headers DEPENDS ${generated}/stamp)
configure_file(include/mpi-ext.h ${PROJECT_BINARY_DIR}/include/mpi-ext.h COPYONLY)

file(GLOB sources CONFIGURE_DEPENDS *.cpp calls/*.cpp)
add_library(mpi_abi SHARED ${sources} ${bindings})
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP written)
set_source_files_properties(${bindings} PROPERTIES UNITY_GROUP generated)
set_target_properties(mpi_abi PROPERTIES UNITY_BUILD_MODE GROUP)
add_dependencies(mpi_abi mpi_headers)
set_target_properties(mpi_abi PROPERTIES SOVERSION 1 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(mpi_abi PRIVATE ${generated} INTERFACE ${PROJECT_BINARY_DIR}/include)
target_link_libraries(mpi_abi PRIVATE troupe_window troupe_file)
target_link_options(mpi_abi PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                    LINKER:--no-undefined LINKER:-z,nodelete)

# mpiexec puts this folder on the ranks' library path.
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/troupe)
file(CREATE_LINK ../libmpi_abi.so.1 ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/troupe/libmpi_abi.so.1 SYMBOLIC)
install(DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/troupe DESTINATION lib)

install(TARGETS mpi_abi LIBRARY DESTINATION lib)
install(FILES ${public_header} include/mpi-ext.h DESTINATION include)
