// What valgrind and AddressSanitizer cannot see for themselves. Without them, none of this does anything.
#pragma once

#include <dlfcn.h>
#include <valgrind/memcheck.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include <cstddef>

namespace troupe::os {

/// For memory that another process writes to, or whose content does not matter to the one who reads it.
inline void count_as_initialised(const void* first, std::size_t size) {
  VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(first, size);
}

/// Valgrind, or a sanitizer in the program. Their shadow memory spans terabytes.
inline bool has_memory_checker() {
  return RUNNING_ON_VALGRIND != 0 || ::dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path") != nullptr;
}

/// Runs the leak check, for a process that ends without `exit`, where it usually runs.
inline void search_for_leaks() {
#ifdef __SANITIZE_ADDRESS__
  ::__lsan_do_leak_check();
#endif
}

}  // namespace troupe::os
