// Each of mpiexec's options, once. No option library fits: a long name may have one dash, some options
// take two values, and they stand in sections, each ended by a program with arguments of its own.
#pragma once

#include <span>
#include <string>

namespace troupe::mpiexec {

struct draft;

/// A row with only `help` is a heading.
struct option {
  std::string_view names;       ///< separated by spaces; any may be written with one dash or two
  std::string_view parameters;  ///< one word for each value
  std::string_view help;
  /// Null if the option is refused. `help` then says what to do instead.
  void (*apply)(draft&, std::span<const std::string>) = nullptr;
  /// Variables, and in lower case Open MPI's MCA parameters, that mean the same. The last that is set wins.
  std::string_view variables;
};

std::span<const option> options();
std::string help_text();

}  // namespace troupe::mpiexec
