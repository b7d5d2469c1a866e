// What a new node supervisor is told, in a file, for a launcher that passes no input on. It holds the job's
// secret, so only its user can read it, and it is removed as soon as it has been read.
#pragma once

#include <string>

namespace troupe::spawner {

class bootstrap_file {
public:
  /// Chooses a name in the home directory, or else where the job was submitted. All hosts should see both.
  bootstrap_file();
  bootstrap_file(const bootstrap_file&) = delete;
  ~bootstrap_file();

  [[nodiscard]] const std::string& path() const { return path_; }
  void write(std::string_view content) const;

  /// Reads and removes it.
  static std::string take(const std::string& path);

private:
  std::string path_;
};

}  // namespace troupe::spawner
