troupe_library(os FOLDERS . LINKS fmt::fmt)
target_include_directories(troupe_os SYSTEM PUBLIC ${VALGRIND_INCLUDE_DIR} ${openssl_INCLUDE_DIRS})
