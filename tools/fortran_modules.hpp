// A .mod file belongs to one compiler and version, so mpifort compiles Troupe's modules for the one in use.
#pragma once

#include <string>
#include <vector>

namespace troupe::tools {

struct fortran_setup {
  /// The folder of the .mod files, and of libtroupe_modules.a with the compiler's own data on their types.
  std::string modules;
  std::vector<std::string> flags;
};

/// Compiles the modules into the user's cache, unless they are there or installed. Any number of processes
/// may do this at once. Throws if the compiler cannot be run or rejects them.
fortran_setup set_up_fortran(const std::vector<std::string>& compiler);

}  // namespace troupe::tools
