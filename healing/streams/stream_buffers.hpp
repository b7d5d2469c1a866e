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
  /// They have buffers of their own after sync_with_stdio(false), in each copy of libstdc++.
  void find_standard_streams();
  void find_file_streams();

  /// One for each buffer of C++ that was found.
  std::vector<std::function<void()>> flushers_;
};

}  // namespace troupe::healing
