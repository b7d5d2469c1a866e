#include "os/io/worker_thread.hpp"

#include <sys/eventfd.h>

#include <condition_variable>
#include <mutex>

#include "os/process/limits.hpp"
#include "os/process/threads.hpp"
#include "os/system_error.hpp"

namespace troupe::os {

struct worker_thread::shared_state {
  std::mutex lock;
  std::condition_variable changed;
  std::deque<std::function<void()>> queue;
  bool closing = false;
  /// Each read takes one finished piece of work.
  descriptor progress;

  void serve() {
    for (;;) {
      std::unique_lock guard(lock);
      changed.wait(guard, [&] { return closing || !queue.empty(); });
      if (closing) return;
      auto work = std::move(queue.front());
      queue.pop_front();
      guard.unlock();
      std::exchange(work, nullptr)();
      ::eventfd_write(progress.get(), 1);
    }
  }
};

worker_thread::worker_thread(event_loop& loop)
    : loop_(loop), shared_(std::make_shared<shared_state>()), next_report_(loop, [this] {
        if (callbacks_.size() > 1) next_report_.start();
        report();
      }) {}

worker_thread::~worker_thread() {
  const std::lock_guard guard(shared_->lock);
  shared_->closing = true;
  shared_->changed.notify_one();
}

bool worker_thread::start() try {
  shared_->progress =
      descriptor(checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE), "cannot create an event"));
  on_progress_.emplace(loop_, shared_->progress.get(), interest::reading, [this] {
    if (eventfd_t one = 0; ::eventfd_read(shared_->progress.get(), &one) == 0) report();
  });
  // This also turns SIGPIPE and SIGXFSZ into errors of the call that caused them.
  const signals_blocked for_the_thread;
  start_thread([shared = shared_] { shared->serve(); }).detach();
  return true;
} catch (const std::system_error&) {
  on_progress_.reset();
  shared_->progress = {};
  return false;
}

void worker_thread::enqueue(std::function<void()> work, std::function<void()> then) {
  const bool has_thread = prepare();
  callbacks_.push_back(std::move(then));
  if (!has_thread) {
    // The work may be to print the message about the thread limit, so it is worth the risk of blocking.
    work();
    return next_report_.start();
  }
  {
    const std::lock_guard guard(shared_->lock);
    shared_->queue.push_back(std::move(work));
  }
  shared_->changed.notify_one();
}

// The callback comes last, since it may destroy this.
void worker_thread::report() {
  const auto then = std::move(callbacks_.front());
  callbacks_.pop_front();
  then();
}

}  // namespace troupe::os
