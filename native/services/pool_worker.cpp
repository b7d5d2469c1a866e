#include "native/services/pool_worker.hpp"

#include "native/remote/function_registry.hpp"
#include "native/runtime/actor_runtime.hpp"
#include "native/services/task_text.hpp"

namespace troupe::native {
namespace {

using namespace std::chrono_literals;
using instant = timers::time_point;

/// Much longer than a round trip, and shorter than the scheduler's tick, so that short tasks cost no thread
/// switch.
constexpr auto time_slice = 1ms;

/// Publishes the task that a worker is in, once that has lasted for `long_time`. Publishing each one would
/// cost more than a short task does, so a timer looks at the worker while it is busy.
class task_monitor : public std::enable_shared_from_this<task_monitor> {
public:
  struct task {
    std::uint64_t key;
    std::string_view arguments;  ///< valid until `end`
    instant since;
  };

  explicit task_monitor(std::string title) : title_(std::move(title)) {}

  void begin(const task& next) {
    const std::lock_guard held(mutex_);
    running_ = next;
    if (!std::exchange(is_timer_set_, true)) check_at(next.since + long_time);
  }

  void end() {
    const std::lock_guard held(mutex_);
    running_.reset();
    runtime_.tree.hide_delay(std::exchange(shown_, 0));
  }

private:
  static constexpr auto long_time = 200ms;

  void check_at(instant due) {
    runtime_.threads.clock().at(due, timers::action([self = shared_from_this()] { self->check(); }));
  }

  void check() {
    const std::lock_guard held(mutex_);
    if (running_ && std::chrono::steady_clock::now() < running_->since + long_time)
      return check_at(running_->since + long_time);
    is_timer_set_ = false;
    if (!running_) return;
    shown_ = runtime_.tree.show_delay(
        {.what = inspection::actor_delay::kind::long_task,
         .subject = describe_task(runtime_.router.context(), running_->key, running_->arguments),
         .owner = title_},
        running_->since);
  }

  actor_runtime& runtime_ = actor_runtime::get();
  const std::string title_;
  std::mutex mutex_;
  std::optional<task> running_;
  tree_publisher::delay_id shown_ = 0;
  bool is_timer_set_ = false;
};

void run_task(reader& tasks, writer& results, task_monitor& monitor, instant now) {
  const auto key = tasks.get<std::uint64_t>();
  const std::string_view input = tasks.get_part();
  reader arguments(tasks.context(), input);
  writer outcome(tasks.context());
  const registered_code* code = nullptr;
  try {
    code = &look_up(key);
    monitor.begin({key, input, now});
    code->run(arguments, outcome);
    results.put(true);
  } catch (...) {
    outcome.bytes.clear();
    put_reason(outcome, thrown_by(code != nullptr ? "the task " + code->name : ""));
    results.put(false);
  }
  monitor.end();
  results.put_part(outcome.bytes);
}

caf::behavior worker(const std::string& title) {
  return {[monitor = std::make_shared<task_monitor>(title)](const std::string& batch) {
    instant now = std::chrono::steady_clock::now();
    const instant end = now + time_slice;
    reader tasks(actor_runtime::get().router.context(), batch);
    writer results(tasks.context());
    std::uint64_t count = 0;
    for (; !tasks.is_finished() && now < end; ++count, now = std::chrono::steady_clock::now())
      run_task(tasks, results, *monitor, now);
    return caf::make_message(count, std::move(results.bytes));
  }};
}

}  // namespace

detail::recipe worker_recipe(const std::string& title) {
  return detail::recipe_for<detail::function_actor<worker>>(title);
}

}  // namespace troupe::native
