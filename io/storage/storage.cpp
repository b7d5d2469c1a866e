#include "io/storage/storage.hpp"

#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>
#include <vector>

#include "model/error.hpp"
#include "os/process/limits.hpp"

namespace troupe::io {
namespace {

/// Enough for a client to keep several requests in flight.
constexpr std::size_t chunk_size = 8 << 20;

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

struct file_facts {
  mode_t type = S_IFREG;  ///< as a missing file will be, once it is created
  /// No file system with incoherent caches has a block device.
  bool is_on_block_device = false;
};

file_facts look_at(const std::string& path) {
  struct statx facts {};
  if (::statx(AT_FDCWD, path.c_str(), 0, STATX_TYPE, &facts) != 0) return {};
  return {facts.stx_mode, facts.stx_dev_major != 0};
}

os::descriptor open_file(const std::string& path, int flags, mode_t permissions, bool was_created) {
  const auto open = [&](int more) {
    return uninterrupted([&] { return ::open(path.c_str(), flags | more | O_CLOEXEC, permissions); });
  };
  int number = open(0);
  if (number < 0 && errno == ENOENT && (flags & O_CREAT) != 0) {
    // FUSE may remember a file that another host has deleted, but asks again for an exclusive creation.
    number = open(O_EXCL);
    if (number < 0 && errno == EEXIST && (flags & O_EXCL) == 0) number = open(0);
  } else if (number < 0 && errno == ENOENT && was_created) {
    if (!os::revalidate_missing_name(path)) fail_to("open", path, ENOENT);
    number = open(0);
  }
  if (number < 0) fail_to("open", path);
  return os::descriptor(number);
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
  os::revalidate_path(path);
  if (::unlink(path.c_str()) < 0) fail_to("delete", path);
}

storage::storage(std::string path, int flags, mode_t permissions, bool was_created)
    : path_(std::move(path)), is_writable_((flags & O_ACCMODE) != O_RDONLY) {
  file_facts facts = look_at(path_);
  const os::file_system_kind expected = facts.is_on_block_device ? kind_ : os::revalidate_path(path_);
  if (is_incoherent(expected)) facts = look_at(path_);
  const mode_t type = facts.type;
  if (S_ISDIR(type)) fail_to("open", path_, EISDIR);
  // Opening a pipe would wait for its other end.
  if (S_ISFIFO(type)) fail_to("open", path_, ESPIPE);
  // With this flag NFS 4 asks for no delegation. A client that has one trusts its cache, although the server
  // does not recall it for writes through another mount of the same host.
  is_direct_ = expected == os::file_system_kind::nfs && S_ISREG(type);
  descriptor_ = open_file(path_, is_direct_ ? flags | O_DIRECT : flags, permissions, was_created);
  if (S_ISREG(type) && !facts.is_on_block_device) kind_ = os::file_system_of(descriptor_.get());
  if (const bool wanted = is_writable_ && has_direct_io(kind_); wanted != is_direct_) set_direct(wanted);
  drop_cache();
}

bool storage::set_direct(bool is_direct) const {
  if (::fcntl(descriptor_.get(), F_SETFL, is_direct ? O_DIRECT : 0) < 0) return false;
  is_direct_ = is_direct;
  return true;
}

template <class Call>
ssize_t storage::transfer(Call call) const {
  const ssize_t done = uninterrupted(call);
  // A FUSE server may hand O_DIRECT on to a disk, which refuses what is not aligned.
  return done < 0 && errno == EINVAL && is_direct_ && set_direct(false) ? uninterrupted(call) : done;
}

void storage::write(std::int64_t offset, std::span<const std::byte> bytes) {
  is_dirty_ = true;
  while (!bytes.empty()) {
    const ssize_t done =
        transfer([&] { return ::pwrite(descriptor_.get(), bytes.data(), bytes.size(), offset); });
    if (done <= 0) fail_to("write to", path_, done == 0 ? EIO : errno);
    bytes = bytes.subspan(done);
    offset += done;
  }
}

std::int64_t storage::read(std::int64_t offset, std::span<std::byte> bytes) const {
  if (!is_direct_) return read_in_place(offset, bytes);
  const std::int64_t done = read_through_copy(offset, bytes);
  // FUSE stops at the size that it has cached, even with O_DIRECT.
  if (done == std::ssize(bytes) || size() <= offset + done) return done;
  return done + read_through_copy(offset + done, bytes.subspan(done));
}

std::int64_t storage::read_in_place(std::int64_t offset, std::span<std::byte> bytes) const {
  std::int64_t total = 0;
  while (total < std::ssize(bytes)) {
    const ssize_t done = transfer([&] {
      return ::pread(descriptor_.get(), bytes.data() + total, bytes.size() - total, offset + total);
    });
    if (done < 0) fail_to("read from", path_);
    if (done == 0) break;
    total += done;
  }
  return total;
}

// NFS receives a direct read's reply in the buffer itself, and at the end of the file that puts the reply's
// padding after the data.
std::int64_t storage::read_through_copy(std::int64_t offset, std::span<std::byte> bytes) const {
  const auto copy = std::make_unique_for_overwrite<std::byte[]>(std::min(bytes.size(), chunk_size));
  std::int64_t total = 0;
  while (total < std::ssize(bytes)) {
    const std::span part(copy.get(), std::min(bytes.size() - total, chunk_size));
    const std::int64_t done = read_in_place(offset + total, part);
    std::copy_n(part.data(), done, bytes.data() + total);
    total += done;
    if (done < std::ssize(part)) break;
  }
  return total;
}

std::int64_t storage::size() const {
  revalidate_size();
  // Unlike fstat, this also knows the size of a block device.
  const off_t end = ::lseek(descriptor_.get(), 0, SEEK_END);
  if (end < 0) fail_to("find the size of", path_);
  return end;
}

void storage::resize(std::int64_t size) {
  is_dirty_ = true;
  // NFS does nothing if this is the size that it has cached.
  revalidate_size();
  if (uninterrupted([&] { return ::ftruncate(descriptor_.get(), size); }) < 0) fail_to("resize", path_);
}

// Not posix_fallocate, whose substitute reads and rewrites a byte of each block. That fails in a write-only
// file, and can undo another process's write.
void storage::reserve(std::int64_t size) {
  is_dirty_ = true;
  if (size == 0 || uninterrupted([&] { return ::fallocate(descriptor_.get(), 0, 0, size); }) == 0) return;
  if (errno != EOPNOTSUPP) fail_to("allocate space for", path_);
  append_zeros(size);
}

void storage::append_zeros(std::int64_t end) {
  const std::vector<std::byte> zeros(std::min<std::size_t>(end, chunk_size));
  for (std::int64_t offset = size(); offset < end; offset += std::ssize(zeros))
    write(offset, std::span(zeros).first(std::min(end - offset, std::ssize(zeros))));
}

void storage::sync() {
  flush();
  if (flush_error_ != 0) fail_to("sync", path_, flush_error_);
}

void storage::sync_if_delayed() {
  if (!delays_writes()) return;
  sync();
  drop_cache();
}

void storage::flush() {
  // BeeGFS also drops what it has read ahead.
  if (!std::exchange(is_dirty_, false) && !has_incoherent_cache()) return;
  // EINVAL means a device that has nothing to store, such as /dev/null.
  if (uninterrupted([&] { return ::fdatasync(descriptor_.get()); }) < 0 && errno != EINVAL && is_writable_)
    flush_error_ = errno;
}

void storage::revalidate_size() const {
  if (!is_incoherent(kind_)) return;
  struct statx facts {};
  if (::statx(descriptor_.get(), "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE, &facts) < 0)
    fail_to("find the size of", path_);
}

void storage::drop_cache() const {
  if (!has_incoherent_cache()) return;
  revalidate_size();
  // The client would keep its pages if the file was changed twice within one tick of the server's clock.
  ::posix_fadvise(descriptor_.get(), 0, 0, POSIX_FADV_DONTNEED);
}

void storage::close() {
  // GFS2 and OCFS2 share a block device, so `kind_` does not tell.
  if (is_dirty_ && os::file_system_of(descriptor_.get()) != os::file_system_kind::local) flush();
  if (::close(descriptor_.release()) < 0 && errno != EINTR) fail_to("close", path_);
  if (flush_error_ != 0) fail_to("sync", path_, flush_error_);
}

}  // namespace troupe::io
