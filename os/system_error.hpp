// Turns a failed system call into an exception that says what was being done.
#pragma once

#include <string_view>

namespace troupe::os {

/// Throws std::system_error, with the text of `describe_error`.
[[noreturn]] void throw_error(int number, std::string_view doing);
[[noreturn]] void throw_errno(std::string_view doing);

template <class Result>
Result checked(Result result, std::string_view doing) {
  if (result < 0) throw_errno(doing);
  return result;
}

}  // namespace troupe::os
