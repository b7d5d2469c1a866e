#include "healing/directory_lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <thread>

#include "healing/gather.hpp"
#include "os/text.hpp"

namespace troupe::healing {
namespace {

/// The ranks of a job that was just killed end within the failure timeout, which is 3 s by default.
constexpr std::chrono::milliseconds lock_timeout{4000}, lock_poll_period{20};

}  // namespace

void directory_lock::acquire(communicator& active, std::uint32_t job, bool has_gone_back) {
  const bool must_win = active.position() == 0 && !(has_gone_back && is_held_by(job));
  const bool has_lost = must_win && !await_exclusive_lock();
  if (must_win && file_ && ::pwrite(file_.get(), &job, sizeof job, 0) > 0) ::fdatasync(file_.get());
  if (holds_anywhere(active, has_lost)) {
    fail(error_class::io,
         "another job is using the checkpoint directory {}. If its host has crashed, remove {}",
         os::printable(path_.parent_path().string()), os::printable(path_.string()));
  }
  if (!file_) try_lock(F_RDLCK);
}

void directory_lock::release() {
  ::unlink(path_.c_str());
  file_ = {};
}

bool directory_lock::is_held_by(std::uint32_t job) const {
  const os::descriptor file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  std::uint32_t holder = 0;
  return ::read(file.get(), &holder, sizeof holder) == sizeof holder && holder == job;
}

bool directory_lock::await_exclusive_lock() {
  for (auto left = lock_timeout; !try_lock(F_WRLCK); left -= lock_poll_period) {
    if (left.count() <= 0) return false;
    std::this_thread::sleep_for(lock_poll_period);
  }
  return true;
}

// Unlike flock, this kind of lock becomes a shared one with no gap.
bool directory_lock::try_lock(short kind) {
  std::error_code ignored;
  std::filesystem::create_directories(path_.parent_path(), ignored);
  os::descriptor file(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!file) return true;
  for (const short step : {kind, short{F_RDLCK}}) {
    const struct flock whole_file { .l_type = step };
    if (::fcntl(file.get(), F_OFD_SETLK, &whole_file) != 0) return errno != EAGAIN && errno != EACCES;
  }
  // A job that has just finished may have removed it.
  if (struct stat status{}; ::fstat(file.get(), &status) != 0 || status.st_nlink == 0) return false;
  file_ = std::move(file);
  return true;
}

}  // namespace troupe::healing
