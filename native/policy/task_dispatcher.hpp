// The decisions of a pool: which worker gets which tasks, and what becomes of those that a lost worker had. A
// task is in the queue or in one worker's batch, and leaves once. This class owns no clock and no actor.
//
// A worker has one batch at a time, and hands back the tasks that it has not begun when its time slice is
// over. So batches can be large without harming the balance: long tasks never wait behind each other.
//
// When a worker dies, each of its tasks then runs alone, on a worker that has answered since the death. So a
// death is blamed on the right task.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <iterator>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace troupe::native {

/// `Task` tells its `size()` in bytes.
template <class Task>
class task_dispatcher {
public:
  using worker_id = std::uint64_t;

  struct entry {
    Task task;
    /// A worker died while it had this task, so the task runs alone from now on.
    bool is_suspect = false;
    int failed_attempts = 0;
  };
  struct assignment {
    worker_id worker;
    /// An empty batch only checks that the worker is still alive.
    std::span<const entry> batch;
  };

  static constexpr std::size_t most_tasks = 1024, most_bytes = 256 << 10;

  task_dispatcher(std::size_t queue_limit, int max_attempts)
      : queue_limit_(queue_limit), max_attempts_(max_attempts) {}

  [[nodiscard]] bool is_full() const { return queue_.size() >= queue_limit_; }
  [[nodiscard]] bool can_assign() const { return !idle_.empty() && !queue_.empty(); }

  /// Requires that it is not full.
  void add(Task task) { queue_.push_back({std::move(task)}); }

  void add_worker(worker_id id) {
    workers_[id];
    idle_.push_back(id);
  }

  /// Requires `can_assign`. The batch stays valid until the worker finishes or is lost.
  assignment assign() {
    const worker_id id = idle_.front();
    idle_.pop_front();
    worker& chosen = workers_.at(id);
    chosen.asked_after = losses_;
    if (!queue_.front().is_suspect) {
      fill_batch(chosen);
    } else if (chosen.alive_after == losses_) {
      // A worker that has not answered since the latest loss may be dead too, and the task would be blamed
      // for that.
      take_one(chosen);
    }
    return {id, chosen.batch};
  }

  /// The worker has run the first `count` tasks of its batch. Returns them, unless the worker already counts
  /// as lost.
  std::vector<Task> on_finished(worker_id id, std::size_t count) {
    const auto found = workers_.find(id);
    if (found == workers_.end()) return {};
    worker& reporter = found->second;
    std::vector<entry>& batch = reporter.batch;
    std::vector<Task> finished;
    finished.reserve(count);
    for (std::size_t index = 0; index < count; ++index) finished.push_back(std::move(batch[index].task));
    if (count < batch.size()) {
      reporter.batch_limit = std::max<std::size_t>(count, 1);
    } else {
      reporter.batch_limit = std::clamp(2 * count, reporter.batch_limit, most_tasks);
    }
    put_back(batch, count);
    reporter.alive_after = reporter.asked_after;
    idle_.push_back(id);
    return finished;
  }

  /// The worker's task if it has only that one, which is then blamed for its loss. Otherwise null.
  entry* sole_task_of(worker_id id) {
    const auto found = workers_.find(id);
    return found != workers_.end() && found->second.batch.size() == 1 ? found->second.batch.data() : nullptr;
  }

  /// Requeues the worker's batch. Returns its task instead if that has used up its attempts.
  std::optional<Task> on_lost(worker_id id) {
    auto lost = workers_.extract(id);
    if (!lost) return std::nullopt;
    ++losses_;
    std::erase(idle_, id);
    std::vector<entry>& batch = lost.mapped().batch;
    if (batch.size() == 1 && ++batch[0].failed_attempts >= max_attempts_) return std::move(batch[0].task);
    for (entry& each : batch) each.is_suspect = true;
    put_back(batch, 0);
    return std::nullopt;
  }

  /// Removes all workers, and returns all tasks.
  std::vector<Task> clear() {
    for (auto& [id, each] : workers_) put_back(each.batch, 0);
    std::vector<Task> all;
    all.reserve(queue_.size());
    for (entry& each : queue_) all.push_back(std::move(each.task));
    queue_.clear();
    workers_.clear();
    idle_.clear();
    return all;
  }

private:
  struct worker {
    std::vector<entry> batch;
    std::size_t batch_limit = 1;
    /// The value of `losses_` when the worker got its current batch, and when it got the last one that it
    /// answered.
    std::uint64_t asked_after = 0, alive_after = 0;
  };

  void take_one(worker& target) {
    target.batch.push_back(std::move(queue_.front()));
    queue_.pop_front();
  }

  void fill_batch(worker& target) {
    const std::size_t fair_share = (queue_.size() + workers_.size() - 1) / workers_.size();
    const std::size_t count = std::min(target.batch_limit, fair_share);
    for (std::size_t bytes = 0;
         target.batch.size() < count && bytes < most_bytes && !queue_.front().is_suspect;) {
      bytes += queue_.front().task.size();
      take_one(target);
    }
  }

  void put_back(std::vector<entry>& batch, std::size_t first) {
    for (; batch.size() > first; batch.pop_back()) queue_.push_front(std::move(batch.back()));
    batch.clear();
  }

  std::size_t queue_limit_;
  int max_attempts_;
  std::deque<entry> queue_;
  std::map<worker_id, worker> workers_;
  std::deque<worker_id> idle_;
  std::uint64_t losses_ = 0;
};

}  // namespace troupe::native
