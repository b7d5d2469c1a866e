// Runs calls that may block, such as those on a file system, away from an event loop and in their order.
#pragma once

#include <deque>
#include <future>
#include <optional>

#include "os/io/event_loop.hpp"

namespace troupe::os {

class worker_thread {
public:
  /// The thread starts with the first work. At a limit on threads, work runs in the caller instead.
  explicit worker_thread(event_loop& loop);
  /// Does not wait for work that is stuck. A process that the thread has started is killed when the thread
  /// ends.
  ~worker_thread();

  /// `work` owns all that it uses, since it may outlive this. The loop gives `then` its result, as a future.
  template <class Work, class Then>
  void run(Work work, Then then) {
    using result = std::invoke_result_t<Work>;
    const auto promised = std::make_shared<std::promise<result>>();
    enqueue([work = std::make_shared<Work>(std::move(work)), promised] { fulfil(*promised, *work); },
            [then = std::move(then), promised]() mutable { then(promised->get_future()); });
  }
  [[nodiscard]] bool idle() const { return callbacks_.empty(); }
  /// Starts the thread now, so that the first work need not wait for that. Tells whether there is one.
  bool prepare() { return on_progress_ || (idle() && start()); }

private:
  struct shared_state;

  template <class Result, class Work>
  static void fulfil(std::promise<Result>& promised, Work& work) try {
    promised.set_value(work());
  } catch (...) {
    promised.set_exception(std::current_exception());
  }

  void enqueue(std::function<void()> work, std::function<void()> then);
  bool start();
  void report();

  event_loop& loop_;
  std::shared_ptr<shared_state> shared_;
  std::deque<std::function<void()>> callbacks_;
  std::optional<watch> on_progress_;
  timer next_report_;
};

}  // namespace troupe::os
