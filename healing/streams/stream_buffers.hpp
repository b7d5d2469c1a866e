// Writes out what the languages' libraries hold back of a program's output.
#pragma once

#include <functional>
#include <vector>

namespace troupe::healing {

class stream_buffers {
public:
  /// C and Fortran list their open streams, but C++ does not. So this searches the process's memory for those
  /// that are open now.
  stream_buffers();

  /// Of C, of gfortran, the standard streams of C++, and the file streams that were found and are still open.
  void flush() const;

private:
  /// One for each file stream of C++.
  std::vector<std::function<void()>> flushers_;
};

}  // namespace troupe::healing
