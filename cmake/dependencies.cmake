# What Troupe builds on. scripts/setup installs all of it.

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(FATAL_ERROR "Troupe needs 64-bit Linux.")
endif()
set(least_version_GNU 12)
set(least_version_Clang 19)
if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS "${least_version_${CMAKE_CXX_COMPILER_ID}}" AND NOT TROUPE_SANITIZE MATCHES fuzzer)
  message(FATAL_ERROR "Troupe needs GCC ${least_version_GNU} or Clang ${least_version_Clang}, or later. "
                      "${CMAKE_CXX_COMPILER} is of version ${CMAKE_CXX_COMPILER_VERSION}.")
endif()

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS program_options)
find_package(nlohmann_json 3.11 REQUIRED)
pkg_check_modules(sodium REQUIRED libsodium>=1.0.18)
# Static if there is one: each shared library delays the start of every job.
find_library(SODIUM_LIBRARY NAMES libsodium.a sodium NAMES_PER_DIR HINTS ${sodium_LIBDIR} REQUIRED)
pkg_check_modules(xxhash REQUIRED libxxhash>=0.8)
# Only the headers of these are used. Their libraries are loaded when a job needs them.
pkg_check_modules(openssl REQUIRED libssl>=3.0)
pkg_check_modules(hwloc REQUIRED hwloc>=2.0)
pkg_check_modules(pmix REQUIRED pmix>=3.0)

# CAF 0.17 has no CMake package, and later versions have another API.
find_path(CAF_INCLUDE_DIR caf/actor_system.hpp REQUIRED)
find_library(CAF_CORE_LIBRARY caf_core REQUIRED)
file(STRINGS ${CAF_INCLUDE_DIR}/caf/config.hpp caf_version REGEX "^#define CAF_VERSION 17[0-9][0-9]$")
if(NOT caf_version)
  message(FATAL_ERROR "Troupe needs the C++ Actor Framework 0.17, and ${CAF_INCLUDE_DIR} has another version.")
endif()
add_library(CAF::core UNKNOWN IMPORTED)
set_target_properties(CAF::core PROPERTIES IMPORTED_LOCATION ${CAF_CORE_LIBRARY}
                                           INTERFACE_INCLUDE_DIRECTORIES ${CAF_INCLUDE_DIR})

# -- Optional parts ------------------------------------------------------------------------------------------

include(FeatureSummary)
# optional_part(NAME FOUND PURPOSE): the option TROUPE_WITH_NAME, which is on if what it needs is there.
function(optional_part name found purpose)
  if(found)
    option(TROUPE_WITH_${name} "${purpose}" ON)
  elseif(TROUPE_WITH_${name})
    message(FATAL_ERROR "TROUPE_WITH_${name} is on, but what it needs was not found: ${purpose}.")
  endif()
  if(BUILD_TESTING AND NOT TROUPE_WITH_${name})
    message(FATAL_ERROR "The tests need TROUPE_WITH_${name}: ${purpose}. -DBUILD_TESTING=OFF builds without them.")
  endif()
  add_feature_info(TROUPE_WITH_${name} TROUPE_WITH_${name} "${purpose}")
endfunction()

pkg_check_modules(ucx ucx>=1.13)
pkg_check_modules(ncurses IMPORTED_TARGET ncursesw)
pkg_check_modules(dw IMPORTED_TARGET libdw)
find_path(VALGRIND_INCLUDE_DIR valgrind/memcheck.h)
optional_part(NATIVE_API ON "the native actor API")
optional_part(UCX "${ucx_FOUND}" "RDMA networks, by UCX 1.13 or later")
optional_part(NCURSES "${ncurses_FOUND}" "the screen of troupe top, by ncursesw")
optional_part(LIBDW "${dw_FOUND}" "call stacks, by libdw")
optional_part(VALGRIND "${VALGRIND_INCLUDE_DIR}" "no false reports under valgrind, by its header")
feature_summary(WHAT DISABLED_FEATURES DESCRIPTION "Troupe is built without:" QUIET_ON_EMPTY)
