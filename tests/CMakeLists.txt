find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS unit_test_framework)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# Test code is run once: compiling it quickly matters more than its speed.
set(CMAKE_CXX_FLAGS_RELEASE "-O0")

add_library(test_main STATIC support/main.cpp)
target_link_libraries(test_main PUBLIC Boost::unit_test_framework)

# unit/NAME/ tests the target troupe_NAME, without starting a job.
file(GLOB unit_folders CONFIGURE_DEPENDS LIST_DIRECTORIES true unit/*)
foreach(folder ${unit_folders})
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(unit_${name} ${sources})
  target_link_libraries(unit_${name} PRIVATE troupe_${name} test_main)
  add_test(NAME unit_${name} COMMAND unit_${name})
endforeach()
