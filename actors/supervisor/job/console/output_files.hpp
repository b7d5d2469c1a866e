// The files that get the ranks' output. One thread writes them all, since a file system may block.
#pragma once

#include <memory>
#include <string>

#include "os/io/worker_thread.hpp"

namespace troupe::supervisor {

class output_files {
public:
  output_files(os::event_loop& loop, std::function<void(const std::string& cause)> on_failure);

  /// The first text for a path replaces the file, and makes its directory.
  void append(std::string path, std::string text, std::function<void()> on_written);
  [[nodiscard]] bool idle() const { return worker_.idle(); }

private:
  class open_files;

  std::function<void(const std::string&)> on_failure_;
  std::shared_ptr<open_files> files_;
  os::worker_thread worker_;
};

}  // namespace troupe::supervisor
