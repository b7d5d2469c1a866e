troupe_library(os . fmt::fmt)
target_include_directories(troupe_os SYSTEM PUBLIC ${VALGRIND_INCLUDE_DIR})
