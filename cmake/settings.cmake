# Compiler settings, and the helper that makes a folder a target.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Each target is compiled as one file. Parsing its headers once makes the build and the linter several times
# faster, and lets the compiler inline across files. So names in unnamed namespaces are unique in a target.
option(CMAKE_UNITY_BUILD "Compile each target as one file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# The build tree is laid out as an installation is, so the tests use it as users use theirs.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffunction-sections -fdata-sections
                    $<$<BOOL:${TROUPE_WERROR}>:-Werror>)
# GCC 12 sees uninitialised members in every std::variant that is moved, and takes the sources of a
# unity build for headers.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-maybe-uninitialized;-Wno-subobject-linkage>")
# A symbol that is looked up on first use would be looked up in the middle of a recovery, with cold caches.
add_link_options(LINKER:--gc-sections LINKER:--as-needed LINKER:-z,now)

if(TROUPE_ARCHIVE)
  # A program may have loaded an older libstdc++ before Troupe's library. Without the native API, only C passes
  # between the two. For the commands, the old kind of run path also beats LD_LIBRARY_PATH.
  string(APPEND CMAKE_SHARED_LINKER_FLAGS " -static-libstdc++ -Wl,--exclude-libs,libstdc++.a -Wl,--enable-new-dtags")
  string(APPEND CMAKE_EXE_LINKER_FLAGS " -Wl,--disable-new-dtags")
  set(CMAKE_INSTALL_RPATH $ORIGIN/../lib/troupe/bundled $ORIGIN/bundled)
endif()

# troupe_library(NAME FOLDERS FOLDER... [LINKS TARGET...]): the sources in and below those folders, as troupe_NAME.
function(troupe_library name)
  cmake_parse_arguments(given "" "" "FOLDERS;LINKS" ${ARGN})
  list(TRANSFORM given_FOLDERS APPEND /*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${given_FOLDERS})
  add_library(troupe_${name} STATIC ${sources})
  target_include_directories(troupe_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_definitions(troupe_${name} PUBLIC TROUPE_VERSION="${PROJECT_VERSION}")
  target_link_libraries(troupe_${name} PUBLIC ${given_LINKS})
endfunction()

# For code that runs once or seldom, whose time goes into page faults and cache misses.
function(optimize_for_size)
  foreach(target ${ARGN})
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
  endforeach()
endfunction()
