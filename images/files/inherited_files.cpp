#include "images/files/inherited_files.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

namespace troupe::images {
namespace {

bool has_ended(int stream) {
  pollfd watched{stream, POLLIN};
  return ::poll(&watched, 1, 0) == 1 && watched.revents == POLLHUP;
}

}  // namespace

inherited_files::inherited_files() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int number = std::stoi(entry.path().filename());
    struct stat status {};
    // A node supervisor marks all of its own descriptors close-on-exec.
    if (number <= STDERR_FILENO || ::fcntl(number, F_GETFD) != 0 || ::fstat(number, &status) != 0) continue;
    const int access = ::fcntl(number, F_GETFL) & O_ACCMODE;
    if (S_ISREG(status.st_mode)) {
      // As after 3>&1. What mpiexec has printed stays.
      const auto is_same = [&](const char* stream) {
        std::error_code closed;
        return std::filesystem::equivalent(entry, "/proc/" + std::to_string(::getppid()) + stream, closed);
      };
      if (!is_same("/fd/1") && !is_same("/fd/2")) first_offsets_[number] = ::lseek(number, 0, SEEK_CUR);
    } else if (access != O_WRONLY &&
               (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || ::isatty(number) != 0)) {
      streams_[number] = {status.st_dev, status.st_ino};
    }
  }
}

std::vector<int> inherited_files::streams() const {
  std::vector<int> numbers;
  numbers.reserve(streams_.size());
  for (const auto& [number, file] : streams_) numbers.push_back(number);
  return numbers;
}

bool inherited_files::note_reading(file_identity file) {
  const auto found =
      std::ranges::find_if(streams_, [&](const auto& stream) { return stream.second == file; });
  if (found == streams_.end()) return false;
  const std::lock_guard guard(lock_);
  begun_.insert(found->first);
  return !has_ended(found->first);
}

std::map<file_identity, bool> inherited_files::begun_streams() {
  const std::lock_guard guard(lock_);
  std::map<file_identity, bool> found;
  for (const int number : begun_) found[streams_.at(number)] = has_ended(number);
  return found;
}

void inherited_files::rewind() const {
  for (const auto& [number, offset] : first_offsets_) ::lseek(number, offset, SEEK_SET);
}

}  // namespace troupe::images
