# With a copy of fmt in them, ranks start sooner, and need no library that their host may lack.
troupe_library(os FOLDERS . LINKS fmt::fmt-header-only Threads::Threads ${CMAKE_DL_LIBS} rt util)
target_include_directories(troupe_os SYSTEM PUBLIC ${openssl_INCLUDE_DIRS} ${hwloc_INCLUDE_DIRS} ${xxhash_INCLUDE_DIRS})
if(TROUPE_WITH_VALGRIND)
  target_include_directories(troupe_os SYSTEM PUBLIC ${VALGRIND_INCLUDE_DIR})
  target_compile_definitions(troupe_os PUBLIC TROUPE_WITH_VALGRIND)
endif()
