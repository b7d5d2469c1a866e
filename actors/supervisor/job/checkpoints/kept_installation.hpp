// The copy of Troupe in a checkpoint directory. An image holds the state of Troupe's library, so only the
// build that made it can resume it. Any later mpiexec hands the job over to that copy.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace troupe::supervisor {

/// Its functions wait for a file system, and throw std::runtime_error.
class kept_installation {
public:
  /// The XXH3-64 of each file, by its path below the prefix.
  using file_list = std::map<std::string, std::uint64_t>;

  explicit kept_installation(const std::string& images_folder) : prefix_(images_folder + "/installation") {}

  /// Copies this process's installation there, and syncs it.
  [[nodiscard]] file_list make() const;
  /// Whether this process's installation is another build than those files are.
  [[nodiscard]] bool is_needed(const file_list& files) const;
  void verify(const file_list& files) const;
  [[nodiscard]] std::string mpiexec() const { return prefix_ + "/bin/mpiexec"; }
  /// Whether this process is that mpiexec.
  [[nodiscard]] bool is_running() const;
  void remove() const;

private:
  std::string prefix_;
};

/// In place of opening a directory: `mpiexec` is to be run instead, with the same arguments.
struct other_build : std::exception {
  explicit other_build(std::string mpiexec) : mpiexec(std::move(mpiexec)) {}

  std::string mpiexec;
};

}  // namespace troupe::supervisor
