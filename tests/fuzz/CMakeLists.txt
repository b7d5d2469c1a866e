# Only the parsers: their folders would bring in most of Troupe.
set(parsers
    healing/checkpoint_files healing/checkpoint_part
    inspection/journal/entry inspection/journal/job_history inspection/journal/journal_file inspection/diagnose/wording
    protocol/wire/link protocol/messages/process_list protocol/auth/auth_connector protocol/auth/auth_listener protocol/auth/handshake
    protocol/auth/secret
    actors/spawner/hosts/host_list actors/spawner/port_name actors/spawner/hosts/slurm_hosts
    model/error model/process_name model/process_set transport/tcp/frame_reader)
list(TRANSFORM parsers REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.cpp")
file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
add_library(fuzz_targets OBJECT ${targets} ${parsers} known_inputs.cpp entry_points.cpp)
target_compile_definitions(fuzz_targets PRIVATE TROUPE_FOUND_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/found")
target_link_libraries(fuzz_targets PUBLIC troupe_os PkgConfig::sodium nlohmann_json::nlohmann_json)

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
