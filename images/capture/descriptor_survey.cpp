#include "images/capture/descriptor_survey.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/kcmp.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "os/io/descriptor.hpp"
#include "os/io/stream.hpp"
#include "os/memory/memory_file.hpp"
#include "os/system_error.hpp"
#include "os/text.hpp"

namespace troupe::images {
namespace {

/// From a line such as "lock: 1: POSIX ADVISORY WRITE 359 00:13:11691 0 EOF".
file_lock lock_in(const std::vector<std::string>& words) {
  using enum file_lock::family;
  if (words.size() != 9 || words[3] != "ADVISORY") throw obstacle("holds a lease on a file");
  const std::int64_t start = std::stoll(words[7]);
  return {words[2] == "FLOCK"   ? flock
          : words[2] == "POSIX" ? posix
                                : open_file,
          words[4] == "WRITE", start, words[8] == "EOF" ? 0 : std::stoll(words[8]) - start + 1};
}

bool is_stateless_device(const std::string& path) {
  return path == "/dev/null" || path == "/dev/zero" || path == "/dev/urandom" || path == "/dev/random";
}

class descriptor_surveyor {
public:
  descriptor_surveyor(pid_t pid, const std::array<file_identity, 3>& streams,
                      const std::map<file_identity, bool>& begun_streams)
      : pid_(pid), streams_(streams), begun_streams_(begun_streams) {}

  open_descriptor describe(int number, bool is_of_library) {
    open_descriptor open{number};
    target::event event{};
    for (const auto& line : os::split(os::read_proc(fmt::format("/proc/{}/fdinfo/{}", pid_, number)), "\n")) {
      const auto words = os::split(line);
      if (words.size() < 2) continue;
      if (words[0] == "pos:") open.offset = std::stoull(words[1]);
      if (words[0] == "flags:") open.flags = std::stoi(words[1], nullptr, 8);
      if (words[0] == "lock:") open.locks.push_back(lock_in(words));
      if (words[0] == "eventfd-count:") event.count = std::stoull(words[1], nullptr, 16);
      if (words[0] == "eventfd-semaphore:") event.is_semaphore = words[1] == "1";
    }
    if (is_of_library) {
      open.what = target::library{};
    } else {
      open.what = target_of(open, event);
    }
    return open;
  }

  void require_whole_pipes() const {
    for (const auto& [inode, ends] : pipe_ends_) {
      if (ends.size() < 2) throw obstacle("has a pipe to another process");
    }
  }

private:
  decltype(open_descriptor::what) target_of(const open_descriptor& open, target::event event) {
    const std::string link = fmt::format("/proc/{}/fd/{}", pid_, open.number);
    const std::string path = std::filesystem::read_symlink(link);
    struct stat status {};
    if (::stat(link.c_str(), &status) != 0) throw obstacle(fmt::format("has {} open, which is gone", path));
    const file_identity file{status.st_dev, status.st_ino};
    if (is_stateless_device(path)) return target::path{path};
    if (const auto* stream = std::ranges::find(streams_, file); stream != streams_.end())
      return target::standard_stream{static_cast<std::int32_t>(stream - streams_.begin())};
    // A job that resumes would get it from its start again.
    if (const auto begun = begun_streams_.find(file); begun != begun_streams_.end()) {
      if (begun->second) return target::path{"/dev/null"};
      throw obstacle(
          fmt::format("has a partly read pipe from mpiexec's caller (descriptor {})", open.number));
    }
    if (const auto earlier = duplicate_of(open.number, file)) return target::duplicate{*earlier};

    // Its pid and number are on their way to other ranks.
    if (os::memory_file::is_one(path, os::memory_file::use::passing))
      throw obstacle("is sharing memory with another rank", true);
    if (S_ISREG(status.st_mode) && is_deleted(path)) return target::nameless_file{file};
    if (S_ISREG(status.st_mode) || (S_ISDIR(status.st_mode) && !is_deleted(path))) {
      const std::string own = fmt::format("/proc/{}/", pid_);
      if (path.starts_with(own + "task/")) throw obstacle(fmt::format("has {} open", path), true);
      if (path.starts_with(own)) return target::path{"/proc/self/" + path.substr(own.size())};
      // Other hosts may still be changing its size, but none cuts off what this process has passed.
      return target::path{path,
                          S_ISREG(status.st_mode) ? std::min<std::uint64_t>(status.st_size, open.offset) : 0};
    }
    if (is_inherited(open.number, file)) return target::inherited{};
    if (path == "anon_inode:[eventfd]") return event;
    if (path.starts_with("pipe:")) return pipe_of(link, file, open.flags);
    if (S_ISSOCK(status.st_mode))
      throw obstacle(fmt::format("has a socket open (descriptor {})", open.number));
    throw obstacle(fmt::format("has {} open", path));
  }

  std::optional<int> duplicate_of(int number, file_identity file) {
    std::vector<int>& earlier = opened_[file];
    for (const int other : earlier) {
      const long order = ::syscall(SYS_kcmp, pid_, pid_, KCMP_FILE, number, other);
      if (order < 0) throw obstacle("has a file open twice, and kcmp cannot tell whether it has one offset");
      if (order == 0) return other;
    }
    earlier.push_back(number);
    return std::nullopt;
  }

  /// A node supervisor marks all of its own descriptors close-on-exec.
  static bool is_inherited(int number, file_identity file) {
    return ::fcntl(number, F_GETFD) == 0 && identity_of(number) == file;
  }

  target::pipe pipe_of(const std::string& link, file_identity file, int flags) {
    const os::descriptor end(::open(link.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (int unread = 0; ::ioctl(end.get(), FIONREAD, &unread) != 0 || unread > 0)
      throw obstacle("has a pipe that is not empty", true);
    pipe_ends_[file.inode].insert(flags & O_ACCMODE);
    return {file.inode};
  }

  pid_t pid_;
  const std::array<file_identity, 3>& streams_;
  const std::map<file_identity, bool>& begun_streams_;
  std::map<file_identity, std::vector<int>> opened_;
  std::map<std::uint64_t, std::set<int>> pipe_ends_;
};

}  // namespace

std::vector<open_descriptor> survey_descriptors(pid_t pid, const std::set<int>& of_library,
                                                const std::array<file_identity, 3>& streams,
                                                const std::map<file_identity, bool>& begun_streams) {
  std::set<int> numbers;
  for (const auto& entry : std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", pid)))
    numbers.insert(std::stoi(entry.path().filename()));
  descriptor_surveyor surveyor(pid, streams, begun_streams);
  std::vector<open_descriptor> all;
  all.reserve(numbers.size());
  for (const int number : numbers) all.push_back(surveyor.describe(number, of_library.contains(number)));
  surveyor.require_whole_pipes();
  return all;
}

backing::file mapped_file_of(const map_entry& entry) {
  struct stat status {};
  if (::stat(entry.path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    throw obstacle(fmt::format("has {} mapped", entry.path));
  return {entry.path, entry.offset, static_cast<std::uint64_t>(status.st_size), status.st_mtim.tv_sec,
          entry.is_shared};
}

file_identity identity_of(int file) {
  struct stat status {};
  os::checked(::fstat(file, &status), "cannot identify a file");
  return {status.st_dev, status.st_ino};
}

}  // namespace troupe::images
