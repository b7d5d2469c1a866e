find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS unit_test_framework)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# Test code is run once: compiling it quickly matters more than its speed.
set(CMAKE_CXX_FLAGS_RELEASE "-O0")

# Runs a Boost.Test program, which leaves a report for support/tally.py to count.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/reports)
function(troupe_test name)
  add_test(NAME ${name} COMMAND ${name} --report_level=detailed --report_format=XML
                                --report_sink=${CMAKE_CURRENT_BINARY_DIR}/reports/${name}.xml)
endfunction()

add_library(test_main STATIC support/main.cpp)
target_link_libraries(test_main PUBLIC Boost::unit_test_framework)

add_subdirectory(simulation)

# unit/ has the folders of the source. unit/FOLDER/ tests FOLDER without starting a job, as the program unit_NAME.
function(unit_tests folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/${folder}/*.cpp)
  add_executable(unit_${name} ${sources})
  target_link_libraries(unit_${name} PRIVATE ${ARGN} test_main)
  troupe_test(unit_${name})
endfunction()
unit_tests(os troupe_os)
unit_tests(model troupe_model)
unit_tests(protocol troupe_auth)
unit_tests(transport troupe_shm troupe_ucx)
unit_tests(inspection troupe_inspection)
unit_tests(failover troupe_failover)
unit_tests(images troupe_images)
unit_tests(actors/detector troupe_detector)
unit_tests(actors/spawner troupe_spawner)
unit_tests(actors/supervisor troupe_simulation)
unit_tests(actors/rank troupe_rank)
unit_tests(healing troupe_healing)
unit_tests(native/policy troupe_policy)
target_compile_definitions(unit_model PRIVATE TROUPE_SOURCE_TREE="${PROJECT_SOURCE_DIR}")

add_library(test_support STATIC support/job.cpp support/sanitizer_log.cpp)
target_compile_definitions(test_support PRIVATE TROUPE_BUILD_TREE="${PROJECT_BINARY_DIR}"
                                                TROUPE_SOURCE_TREE="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC troupe_os Boost::unit_test_framework)

# programs/ holds MPI programs, each a set of scenarios.
find_package(Threads REQUIRED)
set(CMAKE_C_FLAGS_RELEASE "-O1")
add_library(scenario OBJECT programs/scenario.c)
target_link_libraries(scenario PUBLIC mpi_abi Threads::Threads m)
target_include_directories(scenario PUBLIC programs)
file(GLOB_RECURSE program_sources CONFIGURE_DEPENDS programs/*.c programs/*.cpp)
list(FILTER program_sources EXCLUDE REGEX "/scenario\\.c$")
foreach(source ${program_sources})
  cmake_path(GET source STEM name)
  list(APPEND programs ${name})
  add_executable(program_${name} ${source})
  set_target_properties(program_${name} PROPERTIES OUTPUT_NAME ${name}
                                                   RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs)
  target_link_libraries(program_${name} PRIVATE scenario)
endforeach()
foreach(name actors actors_with_mpi supervision stuck_actors)
  target_link_libraries(program_${name} PRIVATE troupe_native)
endforeach()

# Its C++ streams are not those of Troupe's library, as is so for every program with the archive's library.
add_executable(healed_files_static_runtime programs/faults/healed_files.cpp)
target_link_libraries(healed_files_static_runtime PRIVATE scenario -static-libstdc++ -Wl,--exclude-libs,libstdc++.a)
set_target_properties(healed_files_static_runtime PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs)

file(GLOB tables CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/mpi_api/*/*.table)
# walk_table(PROGRAM LIST): the program includes LIST.inc, which support/list_LIST.py writes from the function table.
function(walk_table program list)
  add_custom_command(
    OUTPUT ${list}.inc
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/mpi_api/generator ${Python3_EXECUTABLE} -B
            ${CMAKE_CURRENT_SOURCE_DIR}/support/list_${list}.py ${PROJECT_SOURCE_DIR}/mpi_api ${list}.inc
    DEPENDS support/list_${list}.py support/list_calls.py ${tables})
  target_sources(program_${program} PRIVATE ${list}.inc)
  target_include_directories(program_${program} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
walk_table(every_call calls)
walk_table(bad_arguments bad_calls)

add_executable(scenarios support/scenarios.cpp)
list(JOIN programs " " program_names)
target_compile_definitions(scenarios PRIVATE TROUPE_TEST_PROGRAMS="${program_names}")
target_link_libraries(scenarios PRIVATE test_support)
troupe_test(scenarios)
add_test(NAME scenarios_across_hosts
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/cluster run 2 $<TARGET_FILE:scenarios>
                 --report_level=detailed --report_format=XML
                 --report_sink=${CMAKE_CURRENT_BINARY_DIR}/reports/scenarios_across_hosts.xml -- across-hosts)
set_tests_properties(scenarios_across_hosts PROPERTIES SKIP_RETURN_CODE 77)

add_subdirectory(chaos)

add_library(many_processors MODULE support/many_processors.c)
add_library(slow_calls MODULE support/slow_calls.c)
set_target_properties(many_processors slow_calls PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# jobs/ tests the commands from outside.
file(GLOB_RECURSE job_tests CONFIGURE_DEPENDS jobs/*.cpp)
if(job_tests)
  add_executable(jobs ${job_tests})
  target_link_libraries(jobs PRIVATE test_support test_main)
  troupe_test(jobs)
endif()

# fortran/ has programs that its test builds with mpifort.
add_executable(fortran_tests fortran/fortran.cpp)
target_link_libraries(fortran_tests PRIVATE test_support test_main)
troupe_test(fortran_tests)

# guest/ needs the kernel of support/guest, so scripts/test-guest runs it, and CTest does not.
file(GLOB guest_tests CONFIGURE_DEPENDS guest/*.cpp)
add_executable(guest_tests ${guest_tests})
target_link_libraries(guest_tests PRIVATE test_support test_main)
add_dependencies(guest_tests mpiexec troupe-node troupe-adopter program_file_clients program_file_faults program_files
                 troupe program_overlap program_collectives program_saved_mpi program_saved_surroundings)

add_subdirectory(fuzz)

if(TROUPE_SANITIZE)
  include(sanitized.cmake)
endif()
