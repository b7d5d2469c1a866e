#include "os/io/stream.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <termios.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "os/system_error.hpp"

namespace troupe::os {

pipe open_pipe() {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "cannot open a pipe");
  return {descriptor(ends[0]), descriptor(ends[1])};
}

pipe open_terminal_pipe() {
  constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  descriptor master(::posix_openpt(flags));
  if (!master || ::unlockpt(master.get()) != 0) return open_pipe();
  descriptor slave(::ioctl(master.get(), TIOCGPTPEER, flags));
  termios mode{};
  if (!slave || ::tcgetattr(slave.get(), &mode) != 0) return open_pipe();
  ::cfmakeraw(&mode);
  checked(::tcsetattr(slave.get(), TCSANOW, &mode), "cannot set up a terminal");
  return {std::move(master), std::move(slave)};
}

descriptor open_null() { return descriptor(checked(::open("/dev/null", O_RDWR | O_CLOEXEC), "/dev/null")); }

descriptor file_holding(std::string_view content) {
  descriptor file(checked(::memfd_create("troupe", MFD_CLOEXEC), "cannot create a file in memory"));
  checked(::pwrite(file.get(), content.data(), content.size(), 0), "cannot fill a file in memory");
  return file;
}

std::vector<int> open_descriptors() {
  std::vector<int> files;
  std::error_code problem;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", problem))
    files.push_back(std::stoi(entry.path().filename()));
  if (problem) throw_error(problem.value(), "cannot list /proc/self/fd");
  return files;
}

bool is_null_device(int file) {
  struct stat status {};
  return ::fstat(file, &status) == 0 && S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3);
}

void stop_blocking(int file) {
  checked(::fcntl(file, F_SETFL, ::fcntl(file, F_GETFL) | O_NONBLOCK), "cannot set up a descriptor");
}

std::optional<std::string> read_some(int file) {
  std::array<char, 65536> buffer;
  const ssize_t size = ::read(file, buffer.data(), buffer.size());
  if (size > 0) return std::string(buffer.data(), size);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return "";
  return std::nullopt;
}

std::optional<std::string> read_without_waiting(int file) {
  pollfd readable{file, POLLIN};
  return ::poll(&readable, 1, 0) > 0 ? read_some(file) : "";
}

bool can_be_watched(int file) {
  const descriptor trial(::epoll_create1(EPOLL_CLOEXEC));
  epoll_event event{EPOLLIN};
  return ::epoll_ctl(trial.get(), EPOLL_CTL_ADD, file, &event) == 0;
}

std::string read_all(int file) {
  std::string all;
  while (const auto part = read_some(file)) all += *part;
  return all;
}

std::string read_proc(const std::string& path) {
  const descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return read_all(file.get());
}

int write_all(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = ::write(file, bytes.data(), bytes.size());
    if (size >= 0) {
      bytes.remove_prefix(size);
    } else if (errno == EAGAIN) {
      pollfd writable{file, POLLOUT};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

}  // namespace troupe::os
