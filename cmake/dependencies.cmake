# What Troupe builds on. scripts/setup installs all of it.

find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS program_options)
find_package(nlohmann_json 3.11 REQUIRED)
pkg_check_modules(dw REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(ncurses REQUIRED IMPORTED_TARGET ncursesw)
pkg_check_modules(hwloc REQUIRED hwloc)
pkg_check_modules(openssl REQUIRED libssl>=3.0)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(xxhash REQUIRED libxxhash>=0.8)
pkg_check_modules(pmix REQUIRED pmix)
pkg_check_modules(ucx REQUIRED ucx>=1.13)
# Only its header, by which the library tells valgrind what other processes write.
find_path(VALGRIND_INCLUDE_DIR valgrind/memcheck.h REQUIRED)

# CAF 0.17 has no CMake package.
find_path(CAF_INCLUDE_DIR caf/actor_system.hpp REQUIRED)
find_library(CAF_CORE_LIBRARY caf_core REQUIRED)
add_library(CAF::core UNKNOWN IMPORTED)
set_target_properties(CAF::core PROPERTIES IMPORTED_LOCATION ${CAF_CORE_LIBRARY}
                                           INTERFACE_INCLUDE_DIRECTORIES ${CAF_INCLUDE_DIR})
