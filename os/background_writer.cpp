#include "os/background_writer.hpp"

#include <sys/eventfd.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "os/stream.hpp"
#include "os/system_error.hpp"

namespace troupe::os {

struct background_writer::shared_state {
  std::mutex lock;
  std::condition_variable changed;
  std::deque<std::string> texts;
  bool closing = false;
  std::atomic<int> error = 0;
  /// Counts the texts that have been written.
  descriptor progress{checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot create an event")};

  void serve(int file) {
    for (;;) {
      std::unique_lock guard(lock);
      changed.wait(guard, [&] { return closing || !texts.empty(); });
      if (closing) return;
      const auto batch = std::exchange(texts, {});
      guard.unlock();
      for (const auto& text : batch) {
        if (error == 0) error = write_all(file, text);
      }
      ::eventfd_write(progress.get(), batch.size());
    }
  }
};

background_writer::background_writer(event_loop& loop, int file, std::function<void(int)> on_broken)
    : shared_(std::make_shared<shared_state>()),
      on_broken_(std::move(on_broken)),
      on_progress_(loop, shared_->progress.get(), interest::reading, [this] { collect(); }) {
  std::thread([shared = shared_, file] { shared->serve(file); }).detach();
}

background_writer::~background_writer() {
  const std::lock_guard guard(shared_->lock);
  shared_->closing = true;
  shared_->changed.notify_one();
}

void background_writer::write(std::string text, std::function<void()> on_written) {
  callbacks_.push_back(std::move(on_written));
  const std::lock_guard guard(shared_->lock);
  shared_->texts.push_back(std::move(text));
  shared_->changed.notify_one();
}

void background_writer::collect() {
  eventfd_t written = 0;
  ::eventfd_read(shared_->progress.get(), &written);
  if (shared_->error != 0 && on_broken_) std::exchange(on_broken_, {})(shared_->error);
  for (; written > 0; --written) {
    const auto on_written = std::move(callbacks_.front());
    callbacks_.pop_front();
    on_written();
  }
}

}  // namespace troupe::os
