#include "images/files/file_tracker.hpp"

#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include <sys/syscall.h>
#include <atomic>
#include <condition_variable>
#include <mutex>

#include "images/files/disks.hpp"
#include "images/files/trapped_calls.hpp"
#include "os/process/limits.hpp"
#include "os/process/thread_id.hpp"
#include "os/process/threads.hpp"
#include "os/system_error.hpp"

namespace troupe::images {
namespace {

/// Unlike the steady clock, it goes on while the host is suspended.
os::duration time_since_boot() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

struct file_tracker::shared_state {
  std::string ignored;
  std::optional<os::duration> lease;
  file_history history;
  os::descriptor has_records{os::checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot create an event")};
  std::atomic<protocol::attempt_number> epoch = 0;
  std::atomic<int> listener = -1;
  std::atomic<pid_t> installer_thread = 0;

  /// Held from a question to its answer, since answers do not say what they are for.
  std::mutex asking;
  /// When the last question that has been answered was asked.
  std::atomic<os::duration> confirmed_at = os::duration::min();

  std::mutex lock;
  std::condition_variable changed;
  protocol::files_changing outgoing;
  bool is_logging = false;
  std::set<std::string> written;

  void store(protocol::files_changing changes) {
    const std::lock_guard one_question(asking);
    history.local.add(changes);
    const os::duration asked_at = time_since_boot();
    std::unique_lock guard(lock);
    outgoing = std::move(changes);
    is_logging = true;
    ::eventfd_write(has_records.get(), 1);
    changed.wait(guard, [&] { return !is_logging; });
    confirmed_at = asked_at;
  }

  void await_lease() {
    while (lease && confirmed_at.load() <= time_since_boot() - *lease) store({});
  }

  void serve() {
    {
      std::unique_lock guard(lock);
      changed.wait(guard, [&] { return listener >= 0; });
    }
    // From Linux 6.6, this hands the caller's processor straight to this thread and back.
    constexpr unsigned long set_flags = SECCOMP_IOW(4, __u64), wake_on_same_processor = 1;
    ::ioctl(listener, set_flags, wake_on_same_processor);

    protocol::attempt_number recording = 0;
    // Whatever host resumes the job has the checkpoint directory, and so its disk or a copy of that.
    change_recorder recorder(
        [&](auto records) {
          store({recording, std::move(records)});
        },
        ignored.empty() ? "" : disk_of(ignored));
    for (;;) {
      seccomp_notif call{};
      if (::ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) {
        if (errno != ENOENT && errno != EINTR) os::throw_errno("cannot watch files");
        if (installer_thread == 0 || ::syscall(SYS_tgkill, ::getpid(), installer_thread.load(), 0) != 0)
          return;
        continue;  // A signal has interrupted the call.
      }
      if (const auto now = epoch.load(); std::exchange(recording, now) != now) recorder.forget_all();
      if (std::cmp_not_equal(call.pid, installer_thread.load())) {
        record(call, recorder);
        await_lease();
      }
      seccomp_notif_resp answer{.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
      if (::ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer) != 0 && errno == EINVAL)
        throw std::runtime_error("--heal needs Linux 5.5 or later");
    }
  }

  void record(const seccomp_notif& call, change_recorder& recorder) {
    std::string path = record_call(call, ignored, history.inherited, recorder);
    recorder.flush();
    const std::lock_guard guard(lock);
    if (!path.empty()) written.insert(std::move(path));
  }
};

file_tracker::file_tracker(os::event_loop& loop, std::string ignored, std::optional<os::duration> lease,
                           std::function<void(protocol::files_changing)> send)
    : shared_(std::make_shared<shared_state>()),
      on_records_(loop, shared_->has_records.get(), os::interest::reading, [this, send = std::move(send)] {
        if (eventfd_t count = 0; ::eventfd_read(shared_->has_records.get(), &count) != 0) return;
        std::unique_lock guard(shared_->lock);
        protocol::files_changing changes = std::move(shared_->outgoing);
        guard.unlock();
        send(std::move(changes));
      }) {
  shared_->ignored = std::move(ignored);
  shared_->lease = lease;
  const os::signals_blocked for_the_thread;
  os::start_thread([shared = shared_] { shared->serve(); }).detach();
}

std::function<void()> file_tracker::installer() const {
  return [shared = shared_] {
    if (shared->listener >= 0) return;
    if (os::thread_id() == ::getpid()) os::throw_thread_shortage();
    shared->installer_thread = os::thread_id();
    const std::lock_guard guard(shared->lock);
    shared->listener = install_file_filter(shared->history.inherited).release();
    shared->changed.notify_all();
  };
}

std::function<void()> file_tracker::fence() const {
  return [shared = shared_] {
    if (os::thread_id() == ::getpid()) os::throw_thread_shortage();
    shared->await_lease();
  };
}

void file_tracker::on_logged() {
  const std::lock_guard guard(shared_->lock);
  shared_->is_logging = false;
  shared_->changed.notify_all();
}

void file_tracker::start_epoch(protocol::attempt_number epoch) {
  shared_->epoch = epoch;
  shared_->history.local.start_epoch(epoch);
}

std::shared_ptr<file_history> file_tracker::history() const { return {shared_, &shared_->history}; }

std::set<std::string> file_tracker::take_written() {
  const std::lock_guard guard(shared_->lock);
  return std::exchange(shared_->written, {});
}

}  // namespace troupe::images
