#include "os/memory_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include <cerrno>
#include <string>

#include "os/system_error.hpp"

namespace troupe::os {

std::int64_t page_size() { return ::getpagesize(); }

std::uint64_t host_memory() {
  static const std::uint64_t total = [] {
    struct sysinfo host {};
    checked(::sysinfo(&host), "cannot find the size of the memory");
    return (std::uint64_t{host.totalram} + host.totalswap) * host.mem_unit;
  }();
  return total;
}

memory_file memory_file::create() { return memory_file(::memfd_create("troupe-window", MFD_CLOEXEC)); }

memory_file memory_file::open(const locator& where) {
  const std::string path = "/proc/" + std::to_string(where.pid) + "/fd/" + std::to_string(where.descriptor);
  memory_file found(::open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
  // The number may be another file's by now, or the pid another process's in this namespace.
  const locator actual = found.locate();
  return actual.device == where.device && actual.inode == where.inode ? std::move(found) : memory_file();
}

memory_file::locator memory_file::locate() const {
  struct stat status {};
  if (!file_ || ::fstat(file_.get(), &status) != 0) return {0, -1, 0, 0};
  return {::getpid(), file_.get(), status.st_dev, status.st_ino};
}

mapping memory_file::map(std::size_t size) const {
  // The kernel would answer with SIGXFSZ.
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
    throw_error(EFBIG, "cannot size shared memory");
  checked(::ftruncate(file_.get(), static_cast<off_t>(size)), "cannot size shared memory");
  return {file_.get(), 0, size};
}

}  // namespace troupe::os
