# Of the ranks' code only the parsers, since their folders would bring in most of it.
set(parsers healing/checkpoint_files healing/checkpoint_part tools/join/pmi_wire transport/tcp/frame_reader)
list(TRANSFORM parsers REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.cpp")
file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
add_library(fuzz_targets OBJECT ${targets} ${parsers} known_inputs.cpp entry_points.cpp)
target_compile_definitions(fuzz_targets PRIVATE TROUPE_FOUND_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/found")
target_link_libraries(fuzz_targets PUBLIC troupe_command_line)
# No input may run a command or ask a name server: see targets/command_lines.cpp.
target_link_options(
  fuzz_targets INTERFACE LINKER:--wrap=getaddrinfo
  LINKER:--wrap=_ZN6troupe10supervisor14discover_hostsERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)

# The preset `fuzz` links the targets to libFuzzer. Other builds replay their known inputs from the same
# objects, so that a parser that is missing above shows in every build.
if(TROUPE_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  add_executable(fuzz_replay replay.cpp)
  target_link_libraries(fuzz_replay PRIVATE fuzz_targets test_main)
  troupe_test(fuzz_replay)
endif()
