#include "os/memory/memory_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include <cerrno>
#include <filesystem>
#include <string>

#include "os/system_error.hpp"

namespace troupe::os {
namespace {

const char* name_for(memory_file::use purpose) {
  return purpose == memory_file::use::heap ? "troupe-heap" : "troupe-shared";
}

rlimit file_size_limit() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  return limit;
}

}  // namespace

std::int64_t page_size() { return ::getpagesize(); }

std::uint64_t host_memory() {
  static const std::uint64_t total = [] {
    struct sysinfo host {};
    checked(::sysinfo(&host), "cannot find the size of the memory");
    return (std::uint64_t{host.totalram} + host.totalswap) * host.mem_unit;
  }();
  return total;
}

std::uint64_t largest_memory_file() { return file_size_limit().rlim_max; }

void resize_memory_file(int file, std::uint64_t size) {
  const rlimit limit = file_size_limit(), lifted{limit.rlim_max, limit.rlim_max};
  // The kernel would answer with SIGXFSZ.
  if (size > limit.rlim_max) throw_error(EFBIG, "cannot size shared memory");
  if (size > limit.rlim_cur) ::setrlimit(RLIMIT_FSIZE, &lifted);
  const int problem = ::ftruncate(file, static_cast<off_t>(size)) == 0 ? 0 : errno;
  if (size > limit.rlim_cur) ::setrlimit(RLIMIT_FSIZE, &limit);
  if (problem != 0) throw_error(problem, "cannot size shared memory");
}

memory_file memory_file::create(use purpose) {
  return memory_file(::memfd_create(name_for(purpose), MFD_CLOEXEC));
}

bool memory_file::is_one(const std::string& path, use purpose) {
  return path.starts_with(fmt::format("/memfd:{} ", name_for(purpose)));
}

descriptor memory_file::open(pid_t pid, int number) {
  const std::string path = fmt::format("/proc/{}/fd/{}", pid, number);
  std::error_code denied;
  const std::string target = std::filesystem::read_symlink(path, denied);
  if (!is_one(target, use::passing) && !is_one(target, use::heap)) return {};
  return descriptor(::open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
}

memory_file::memory_file(descriptor candidate, const locator& where) : file_(std::move(candidate)) {
  // The number may be another file's by now, or the pid another process's in this namespace.
  const locator actual = locate();
  if (actual.device != where.device || actual.inode != where.inode) file_ = {};
}

memory_file::locator memory_file::locate() const {
  struct stat status {};
  if (!file_ || ::fstat(file_.get(), &status) != 0) return {0, -1, 0, 0};
  return {::getpid(), file_.get(), status.st_dev, status.st_ino};
}

mapping memory_file::map(std::size_t size) const {
  resize_memory_file(file_.get(), size);
  return {file_.get(), 0, size};
}

}  // namespace troupe::os
