// What an executable asks of the dynamic linker.
#pragma once

#include <string>
#include <vector>

namespace troupe::os {

struct linkage {
  std::vector<std::string> libraries;
  /// It names folders that are searched even before LD_LIBRARY_PATH.
  bool has_rpath = false;
};

/// Empty for a file that cannot be read, or is no dynamic executable for this kind of machine.
linkage linkage_of(const std::string& path);

}  // namespace troupe::os
