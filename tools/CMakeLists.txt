add_library(troupe_command_line STATIC mpiexec/command_line.cpp mpiexec/options.cpp)
target_link_libraries(troupe_command_line PUBLIC troupe_supervisor)

add_executable(mpiexec mpiexec/main.cpp)
target_link_libraries(mpiexec PRIVATE troupe_command_line)

add_executable(troupe-node node.cpp)
target_link_libraries(troupe-node PRIVATE troupe_supervisor)
set_target_properties(troupe-node PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)

function(compiler_wrapper name variable compiler)
  add_executable(${name} compiler_wrapper.cpp)
  target_link_libraries(${name} PRIVATE troupe_os)
  target_compile_definitions(${name} PRIVATE COMPILER_VARIABLE="${variable}" DEFAULT_COMPILER="${compiler}")
endfunction()
compiler_wrapper(mpicc TROUPE_CC cc)
compiler_wrapper(mpicxx TROUPE_CXX c++)

function(other_name name program)
  file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  file(CREATE_LINK ${program} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} SYMBOLIC)
  install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} DESTINATION bin)
endfunction()
other_name(mpirun mpiexec)
other_name(mpic++ mpicxx)

install(TARGETS mpiexec mpicc mpicxx DESTINATION bin)
install(TARGETS troupe-node DESTINATION libexec)
