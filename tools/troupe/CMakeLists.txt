file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# Only that file of the node supervisor, which would bring CAF along.
add_executable(troupe ${sources} ${PROJECT_SOURCE_DIR}/actors/supervisor/node/processes/library_injection.cpp)
target_link_libraries(troupe PRIVATE troupe_inspection troupe_failover troupe_auth Boost::program_options PkgConfig::ncurses)
# Its macros have names such as `erase` and `move`.
target_compile_definitions(troupe PRIVATE NCURSES_NOMACROS)
# It waits for other processes, so a quick build matters more than its own speed.
target_compile_options(troupe PRIVATE $<$<CONFIG:Release>:-O1>)
add_dependencies(troupe troupe-stacks)
install(TARGETS troupe DESTINATION bin)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME troupe)
