// The worker pool: a manager actor, which carries out what the `task_dispatcher` decides.
#include <troupe/actors/pool.hpp>

#include <fmt/core.h>
#include <mpi.h>
#include <caf/send.hpp>

#include "native/policy/task_dispatcher.hpp"
#include "native/remote/function_registry.hpp"
#include "native/runtime/actor_runtime.hpp"
#include "native/services/pool_worker.hpp"
#include "native/services/spawn_service.hpp"
#include "native/services/task_text.hpp"
#include "os/text.hpp"

namespace troupe::detail {

/// What the program's threads share with the manager.
struct pool_state {
  struct pending_task {
    recipe code;
    std::unique_ptr<result_slot> slot;
    /// Not 0 while `troupe why` shows that workers were lost with it.
    native::tree_publisher::delay_id delay = 0;
    [[nodiscard]] std::size_t size() const { return code.arguments.size(); }
  };

  explicit pool_state(const pool_options& chosen)
      : options(chosen), dispatcher(chosen.queue_limit, chosen.max_attempts) {}

  const pool_options options;
  std::mutex mutex;
  std::condition_variable progress;
  native::task_dispatcher<pending_task> dispatcher;
  std::size_t unanswered = 0;
  bool is_manager_notified = false;
  /// Set once the pool can run no more tasks.
  caf::error fatal_error;
};

}  // namespace troupe::detail

namespace troupe::native {
namespace {

using namespace std::chrono_literals;
using pending_task = detail::pool_state::pending_task;

/// A worker is given up after this many failed starts in a row. Each retry waits longer than the last.
constexpr int most_start_attempts = 8;
constexpr auto retry_delay = 10ms;

class pool_manager final : public caf::event_based_actor {
public:
  pool_manager(caf::actor_config& config, std::shared_ptr<detail::pool_state> state,
               std::vector<place> places)
      : event_based_actor(config),
        state_(std::move(state)),
        places_(std::move(places)),
        workers_(places_.size()) {}

  caf::behavior make_behavior() override {
    set_error_handler([](caf::error&) {});
    set_down_handler([this](caf::down_msg& notice) { on_lost(notice.source, describe(notice.reason)); });
    runtime_.tree.show(
        id(), 0,
        {.id = id(),
         .kind = "pool",
         .name = state_->options.name,
         .state = "running",
         .detail = fmt::format("{} worker{}", workers_.size(), workers_.size() == 1 ? "" : "s")});
    for (std::size_t index = 0; index < workers_.size(); ++index) start_worker(index, places_[index]);
    return {[this](caf::tick_atom) { assign_batches(); },
            [this](caf::spawn_atom, std::uint64_t index) { start_worker(index, in_new_process()); }};
  }

  void on_exit() override {
    fail_all(make_error(actor_error::no_workers, "the pool has ended"));
    runtime_.tree.on_end(id(), "");
    workers_.clear();
  }

private:
  /// One worker and its replacements. Its index is the worker's id in the dispatcher.
  struct worker_record {
    caf::actor worker;
    int failed_starts = 0;
    std::uint32_t losses = 0;
    std::string cause;
    std::uint64_t note_id = 0;
  };

  [[nodiscard]] std::string title_of(std::size_t index) const {
    return fmt::format("worker {} of {}", index, state_->options.name);
  }

  void start_worker(std::size_t index, const place& where) {
    request(runtime_.spawn_service, caf::infinite, spawn_order{where, worker_recipe(title_of(index)), this})
        .then([this, index](const caf::actor& made, bool /*is_event_based*/) { on_started(index, made); },
              [this, index](caf::error& problem) { on_start_failed(index, describe(problem)); });
  }

  void on_started(std::size_t index, const caf::actor& made) {
    workers_[index].worker = made;
    workers_[index].failed_starts = 0;
    indices_.emplace(made.address(), index);
    monitor(made);
    show(index, "running");
    {
      const std::lock_guard held(state_->mutex);
      state_->dispatcher.add_worker(index);
    }
    assign_batches();
  }

  void on_start_failed(std::size_t index, const std::string& cause) {
    worker_record& record = workers_[index];
    record.cause = cause;
    if (++record.failed_starts < most_start_attempts)
      return delayed_send(this, retry_delay * record.failed_starts, caf::spawn_atom::value, index);
    show(index, "failed");
    if (++abandoned_workers_ == workers_.size())
      fail_all(make_error(actor_error::no_workers, "the pool has no worker left: " + cause));
  }

  void assign_batches() {
    std::unique_lock held(state_->mutex);
    state_->is_manager_notified = false;
    if (!state_->dispatcher.can_assign()) return;
    while (state_->dispatcher.can_assign()) {
      const auto [index, batch] = state_->dispatcher.assign();
      // Only this actor changes a batch.
      held.unlock();
      writer out(runtime_.router.context());
      for (const auto& entry : batch) {
        out.put(entry.task.code.key);
        out.put_part(entry.task.code.arguments);
      }
      send_batch(index, std::move(out.bytes));
      held.lock();
    }
    held.unlock();
    state_->progress.notify_all();
  }

  void send_batch(std::size_t index, std::string batch) {
    const caf::actor worker = workers_[index].worker;
    request(worker, caf::infinite, std::move(batch))
        .then(
            [this, index, worker](std::uint64_t count, const std::string& results) {
              if (workers_[index].worker == worker) on_results(index, count, results);
            },
            [this, worker](caf::error&) { send_exit(worker, caf::exit_reason::kill); });
  }

  void on_results(std::size_t index, std::size_t count, const std::string& results) {
    std::unique_lock held(state_->mutex);
    std::vector<pending_task> finished = state_->dispatcher.on_finished(index, count);
    held.unlock();
    assign_batches();
    for (const pending_task& each : finished) runtime_.tree.hide_delay(each.delay);

    reader in(runtime_.router.context(), results);
    std::vector<std::pair<bool, std::string_view>> outcomes(count);
    for (auto& [succeeded, bytes] : outcomes) {
      succeeded = in.get<bool>();
      bytes = in.get_part();
    }
    // Backwards, so that a thread which waits for the results in order is woken only once.
    for (std::size_t next = count; next-- > 0;)
      deliver(*finished[next].slot, outcomes[next].first, outcomes[next].second);
    count_answers(count);
  }

  void deliver(detail::result_slot& slot, bool succeeded, std::string_view bytes) try {
    reader in(runtime_.router.context(), bytes);
    if (succeeded) return slot.fill(in);
    caf::error reason;
    detail::check(in(reason));
    slot.fail(reason);
  } catch (...) {
    slot.fail(thrown_by("reading a task's result"));
  }

  void on_lost(const caf::actor_addr& worker, const std::string& cause) {
    const std::size_t index = indices_.extract(worker).mapped();
    worker_record& record = workers_[index];
    record.worker = nullptr;
    record.cause = cause;
    std::unique_lock held(state_->mutex);
    // Only this actor changes a batch.
    auto* const suspect = state_->dispatcher.sole_task_of(index);
    held.unlock();
    std::string task;
    if (suspect != nullptr) {
      task = describe_task(runtime_.router.context(), suspect->task.code.key, suspect->task.code.arguments);
      record.cause += ", with the task " + task;
      // One loss is as likely to be chance.
      if (suspect->failed_attempts > 0)
        show_failing(suspect->task, task, suspect->failed_attempts + 1, cause);
    }
    runtime_.port.note_restart(title_of(index), ++record.losses, record.cause);
    show(index, "restarting");
    held.lock();
    const std::optional<pending_task> poison = state_->dispatcher.on_lost(index);
    held.unlock();
    if (poison) give_up(*poison, task, cause);
    start_worker(index, in_new_process());
    assign_batches();
  }

  void show_failing(pending_task& task, const std::string& text, std::uint32_t losses,
                    const std::string& cause) {
    runtime_.tree.hide_delay(task.delay);
    task.delay = runtime_.tree.show_delay({.what = inspection::actor_delay::kind::failing_task,
                                           .subject = text,
                                           .owner = state_->options.name,
                                           .cause = cause,
                                           .count = losses},
                                          clock().now());
  }

  void give_up(const pending_task& task, const std::string& text, const std::string& last_loss) {
    const std::string cause =
        fmt::format("the task {} is given up, as {} workers were lost with it; the last time, {}", text,
                    state_->options.max_attempts, last_loss);
    // The program may never look at the task's future.
    fmt::print(stderr, "troupe: {}\n", os::printable(cause));
    runtime_.port.note_giving_up(text, cause);
    runtime_.tree.hide_delay(task.delay);
    task.slot->fail(make_error(actor_error::poison_task, cause));
    count_answers(1);
  }

  void fail_all(const caf::error& reason) {
    std::unique_lock held(state_->mutex);
    if (!state_->fatal_error) state_->fatal_error = reason;
    const std::vector<pending_task> all = state_->dispatcher.clear();
    held.unlock();
    for (const pending_task& each : all) {
      runtime_.tree.hide_delay(each.delay);
      each.slot->fail(reason);
    }
    count_answers(all.size());
  }

  void count_answers(std::size_t count) {
    {
      const std::lock_guard held(state_->mutex);
      state_->unanswered -= count;
    }
    state_->progress.notify_all();
  }

  void show(std::size_t index, const char* state) {
    worker_record& shown = workers_[index];
    if (shown.note_id == 0) shown.note_id = system().next_actor_id();
    runtime_.tree.show(id(), index + 1,
                       {.id = shown.note_id,
                        .parent = id(),
                        .kind = "actor",
                        .name = fmt::format("worker {}", index),
                        .state = state,
                        .detail = shown.worker ? "in" : "",
                        .other = shown.worker ? process_of(shown.worker.node()) : process_id{},
                        .restarts = shown.losses,
                        .cause = shown.cause});
  }

  actor_runtime& runtime_ = actor_runtime::get();
  std::shared_ptr<detail::pool_state> state_;
  std::vector<place> places_;
  std::vector<worker_record> workers_;
  std::unordered_map<caf::actor_addr, std::size_t> indices_;
  std::size_t abandoned_workers_ = 0;
};

std::size_t slots_of_job() {
  int* slots = nullptr;
  int is_known = 0;
  PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &slots, &is_known);
  return is_known != 0 ? *slots : 1;
}

/// A lost rank still counts towards the number of workers: a new process takes its place.
std::vector<place> places_for(const pool_options& options, actor_runtime& runtime) {
  const std::vector<process_id> ranks = runtime.ranks.ranks();
  const std::size_t others = ranks.size() - std::ranges::count(ranks, runtime.port.self());
  std::vector<place> places;
  for (int rank = 0; options.use_ranks && rank < std::ssize(ranks); ++rank) {
    if (ranks[rank] != runtime.port.self() && !runtime.port.has_ended(ranks[rank]))
      places.push_back(on_rank(rank));
  }
  places.resize(options.workers > 0 ? options.workers
                : others > 0        ? others
                                    : slots_of_job(),
                in_new_process());
  return places;
}

const pool_options& checked(const pool_options& options) {
  for (const auto& [name, value, least] : {std::tuple{"workers", options.workers, 0},
                                           {"queue_limit", options.queue_limit, 1},
                                           {"max_attempts", options.max_attempts, 1}}) {
    if (value < least)
      throw std::invalid_argument(
          fmt::format("the pool's {} is {}, but must be at least {}", name, value, least));
  }
  return options;
}

}  // namespace
}  // namespace troupe::native

namespace troupe {

pool::pool(const pool_options& options)
    : state_(std::make_shared<detail::pool_state>(native::checked(options))) {
  native::actor_runtime& runtime = native::actor_runtime::get();
  std::vector<place> places = native::places_for(options, runtime);
  // Enough to keep the queue full while each worker has a batch, and one of them is slow.
  lookahead_ = 2 * (std::size_t{1} * options.queue_limit + places.size());
  foreman_ = runtime.system.spawn<native::pool_manager, caf::hidden>(state_, std::move(places));
  runtime.router.publish(caf::actor_cast<caf::strong_actor_ptr>(foreman_));
}

pool::~pool() {
  native::actor_runtime::get().threads.before_blocking();
  std::unique_lock held(state_->mutex);
  state_->progress.wait(held, [&] { return state_->unanswered == 0; });
  held.unlock();
  caf::anon_send_exit(foreman_, caf::exit_reason::user_shutdown);
}

void pool::enqueue(detail::recipe task, std::unique_ptr<detail::result_slot> slot) {
  std::unique_lock held(state_->mutex);
  state_->progress.wait(held, [&] { return !state_->dispatcher.is_full(); });
  if (state_->fatal_error) return slot->fail(state_->fatal_error);
  ++state_->unanswered;
  state_->dispatcher.add({std::move(task), std::move(slot)});
  if (!state_->dispatcher.can_assign() || std::exchange(state_->is_manager_notified, true)) return;
  held.unlock();
  caf::anon_send(foreman_, caf::tick_atom::value);
}

}  // namespace troupe
