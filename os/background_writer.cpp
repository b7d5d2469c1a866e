#include "os/background_writer.hpp"

#include <sys/eventfd.h>

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "os/limits.hpp"
#include "os/stream.hpp"
#include "os/system_error.hpp"

namespace troupe::os {

struct background_writer::shared_state {
  std::mutex lock;
  std::condition_variable changed;
  std::deque<std::string> texts;
  bool closing = false;
  std::atomic<int> error = 0;
  int file = -1;
  /// Counts the texts that have been written.
  descriptor progress;

  void put(std::string_view text) {
    if (error == 0) error = write_all(file, text);
  }

  void serve() {
    for (;;) {
      std::unique_lock guard(lock);
      changed.wait(guard, [&] { return closing || !texts.empty(); });
      if (closing) return;
      const auto batch = std::exchange(texts, {});
      guard.unlock();
      for (const auto& text : batch) put(text);
      ::eventfd_write(progress.get(), batch.size());
    }
  }
};

background_writer::background_writer(event_loop& loop, int file, std::function<void(int)> on_broken)
    : shared_(std::make_shared<shared_state>()),
      on_broken_(std::move(on_broken)),
      written_directly_(loop, [this] { report(callbacks_.size()); }) {
  shared_->file = file;
  try {
    shared_->progress =
        descriptor(checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot create an event"));
    on_progress_.emplace(loop, shared_->progress.get(), interest::reading, [this] { collect(); });
    start_thread([shared = shared_] { shared->serve(); }).detach();
  } catch (const std::system_error&) {
    // The text may be just what tells of that limit, so it is worth the risk of blocking.
    on_progress_.reset();
  }
}

background_writer::~background_writer() {
  const std::lock_guard guard(shared_->lock);
  shared_->closing = true;
  shared_->changed.notify_one();
}

void background_writer::write(std::string text, std::function<void()> on_written) {
  callbacks_.push_back(std::move(on_written));
  if (!on_progress_) {
    shared_->put(text);
    return written_directly_.start();
  }
  const std::lock_guard guard(shared_->lock);
  shared_->texts.push_back(std::move(text));
  shared_->changed.notify_one();
}

void background_writer::collect() {
  eventfd_t written = 0;
  ::eventfd_read(shared_->progress.get(), &written);
  report(written);
}

void background_writer::report(std::size_t written) {
  if (shared_->error != 0 && on_broken_) std::exchange(on_broken_, {})(shared_->error);
  for (; written > 0; --written) {
    const auto on_written = std::move(callbacks_.front());
    callbacks_.pop_front();
    on_written();
  }
}

}  // namespace troupe::os
