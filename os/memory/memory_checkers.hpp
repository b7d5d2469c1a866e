// What valgrind and AddressSanitizer cannot see for themselves. Without them, none of this does anything.
#pragma once

#include <dlfcn.h>
#ifdef TROUPE_WITH_VALGRIND
#include <valgrind/memcheck.h>
#endif
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include <cstddef>

namespace troupe::os {

/// For memory that another process writes to, or whose content does not matter to the one who reads it.
inline void count_as_initialised([[maybe_unused]] const void* first, [[maybe_unused]] std::size_t size) {
#ifdef TROUPE_WITH_VALGRIND
  VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(first, size);
#endif
}

/// Valgrind, or a sanitizer in the program. Their shadow memory spans terabytes.
inline bool has_memory_checker() {
#ifdef TROUPE_WITH_VALGRIND
  if (RUNNING_ON_VALGRIND != 0) return true;
#endif
  return ::dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path") != nullptr;
}

/// Runs the leak check, for a process that ends without `exit`, where it usually runs.
inline void search_for_leaks() {
#ifdef __SANITIZE_ADDRESS__
  ::__lsan_do_leak_check();
#endif
}

}  // namespace troupe::os
