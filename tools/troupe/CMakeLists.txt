file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# Only that file of the node supervisor, which would bring CAF along.
add_executable(troupe ${sources} ${PROJECT_SOURCE_DIR}/actors/supervisor/node/processes/library_injection.cpp)
target_link_libraries(troupe PRIVATE troupe_inspection troupe_failover troupe_auth Boost::program_options)
target_compile_definitions(troupe PRIVATE TROUPE_HAS_UCX=$<BOOL:${TROUPE_WITH_UCX}>)
if(TROUPE_WITH_NCURSES)
  target_link_libraries(troupe PRIVATE PkgConfig::ncurses)
  # Its macros have names such as `erase` and `move`.
  target_compile_definitions(troupe PRIVATE TROUPE_WITH_NCURSES NCURSES_NOMACROS)
else()
  set_source_files_properties(screen.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()
# It waits for other processes, so a quick build matters more than its own speed.
target_compile_options(troupe PRIVATE $<$<CONFIG:Release>:-O1>)
install(TARGETS troupe DESTINATION bin)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME troupe)
