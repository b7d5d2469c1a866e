// Error messages and fallbacks for when the system runs out of memory, descriptors or processes.
#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <system_error>
#include <thread>

namespace troupe::os {

/// As strerror, and if a limit is behind the error, which one to raise.
std::string describe_error(int number);
/// As `what`, but names the limit behind a std::bad_alloc. It allocates nothing.
const char* explain(const std::exception& problem);

/// Prints the problem and exits, for when there is no caller to report it to. Other processes see an ordinary
/// failure.
[[noreturn]] void exit_on_error(const std::exception& problem);

/// Throws unless a few descriptor numbers above `file` are within the limit. If every long-lived descriptor
/// passes this check, there is always room for temporary ones.
void require_descriptors_above(int file);

/// Times a shortage of descriptors, for a caller that can wait for one to be closed, but not for ever.
class shortage {
public:
  /// Whether to give up. To be called after each failed attempt.
  bool has_lasted();
  void end() { since_.reset(); }

private:
  std::optional<std::chrono::steady_clock::time_point> since_;
};

[[noreturn]] void throw_thread_shortage();

template <class Body>
std::thread start_thread(Body body) try {
  return std::thread([body = std::move(body)]() mutable {
    try {
      body();
    } catch (const std::exception& problem) {
      exit_on_error(problem);
    }
  });
} catch (const std::system_error&) {
  throw_thread_shortage();
}

}  // namespace troupe::os
