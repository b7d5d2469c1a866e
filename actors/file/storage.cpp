#include "actors/file/storage.hpp"

#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include "model/error.hpp"
#include "os/limits.hpp"

namespace troupe::io {
namespace {

error_class class_of(int cause) {
  switch (cause) {
    case ENOENT: return error_class::no_such_file;
    case EEXIST: return error_class::file_exists;
    case EACCES:
    case EPERM: return error_class::access;
    case EROFS: return error_class::read_only;
    case ENOSPC: return error_class::no_space;
    case EDQUOT:
    case EFBIG: return error_class::quota;
    case EBUSY:
    case ETXTBSY: return error_class::file_in_use;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR: return error_class::bad_file;
    case ESPIPE: return error_class::unsupported_operation;
    case EFAULT: return error_class::buffer;
    case ENOMEM: return error_class::no_mem;
    default: return error_class::io;
  }
}

[[noreturn]] void fail_to(const char* verb, std::string_view path, int cause = errno) {
  fail(class_of(cause), "cannot {} '{}': {}", verb, path, os::describe_error(cause));
}

/// A program's signal handlers may interrupt any call.
template <class Call>
auto uninterrupted(Call call) {
  for (;;) {
    if (const auto result = call(); result >= 0 || errno != EINTR) return result;
  }
}

}  // namespace

std::string path_of(std::string_view name) {
  for (const std::string_view prefix :
       {"ufs:", "nfs:", "lustre:", "gpfs:", "beegfs:", "panfs:", "pvfs2:", "xfs:"}) {
    if (name.size() > prefix.size() && ::strncasecmp(name.data(), prefix.data(), prefix.size()) == 0)
      return std::string(name.substr(prefix.size()));
  }
  if (name.empty()) fail(error_class::bad_file, "the name of the file is empty");
  return std::string(name);
}

void remove_file(const std::string& path) {
  if (::unlink(path.c_str()) < 0) fail_to("delete", path);
}

storage::storage(std::string path, int flags, mode_t permissions) : path_(std::move(path)) {
  descriptor_ =
      os::descriptor(uninterrupted([&] { return ::open(path_.c_str(), flags | O_CLOEXEC, permissions); }));
  struct stat facts {};
  if (!descriptor_ || ::fstat(descriptor_.get(), &facts) < 0) fail_to("open", path_);
  if (S_ISDIR(facts.st_mode)) fail_to("open", path_, EISDIR);
}

void storage::write(std::int64_t offset, std::span<const std::byte> bytes) {
  is_dirty_ = true;
  while (!bytes.empty()) {
    const ssize_t done =
        uninterrupted([&] { return ::pwrite(descriptor_.get(), bytes.data(), bytes.size(), offset); });
    if (done <= 0) fail_to("write to", path_, done == 0 ? EIO : errno);
    bytes = bytes.subspan(done);
    offset += done;
  }
}

std::int64_t storage::read(std::int64_t offset, std::span<std::byte> bytes) const {
  std::int64_t total = 0;
  while (total < std::ssize(bytes)) {
    const ssize_t done = uninterrupted([&] {
      return ::pread(descriptor_.get(), bytes.data() + total, bytes.size() - total, offset + total);
    });
    if (done < 0) fail_to("read from", path_);
    if (done == 0) break;
    total += done;
  }
  return total;
}

std::int64_t storage::size() const {
  // Unlike fstat, this also knows the size of a block device.
  const off_t end = ::lseek(descriptor_.get(), 0, SEEK_END);
  if (end < 0) fail_to("find the size of", path_);
  return end;
}

void storage::resize(std::int64_t size) {
  is_dirty_ = true;
  if (uninterrupted([&] { return ::ftruncate(descriptor_.get(), size); }) < 0) fail_to("resize", path_);
}

void storage::reserve(std::int64_t size) {
  is_dirty_ = true;
  int cause = size > 0 ? EINTR : 0;
  while (cause == EINTR) cause = ::posix_fallocate(descriptor_.get(), 0, size);
  if (cause != 0) fail_to("allocate space for", path_, cause);
}

void storage::sync() {
  // EINVAL means a device that has nothing to store, such as /dev/null.
  if (is_dirty_ && uninterrupted([&] { return ::fdatasync(descriptor_.get()); }) < 0 && errno != EINVAL)
    fail_to("sync", path_);
  is_dirty_ = false;
}

void storage::close() {
  if (::close(descriptor_.release()) < 0 && errno != EINTR) fail_to("close", path_);
}

}  // namespace troupe::io
