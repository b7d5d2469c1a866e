// The decisions of a pool: which worker gets which tasks, and what becomes of those that a lost worker had.
// A task is in the queue or in one worker's batch, and leaves once. The board owns no clock and no actor.
//
// A worker has one batch at a time, and hands back what it has not begun when its time slice is over. So
// batches can grow while tasks are short, without long tasks ever waiting behind each other.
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
class task_board {
public:
  using worker_id = std::uint64_t;

  struct entry {
    Task task;
    /// A worker was lost with it, so it runs alone from now on.
    bool is_suspect = false;
    int strikes = 0;
  };
  struct assignment {
    worker_id worker;
    /// May be empty: then the worker only has to answer.
    std::span<const entry> batch;
  };

  static constexpr std::size_t most_tasks = 1024, most_bytes = 256 << 10;

  task_board(std::size_t queue_limit, int max_attempts)
      : queue_limit_(queue_limit), max_attempts_(max_attempts) {}

  [[nodiscard]] bool is_full() const { return queue_.size() >= queue_limit_; }
  [[nodiscard]] bool can_assign() const { return !idle_.empty() && !queue_.empty(); }

  /// Requires that it is not full.
  void add(Task task) { queue_.push_back({std::move(task)}); }

  void hire(worker_id id) {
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
      // Any other worker may have died with the last, and the task would be blamed for that.
      take_one(chosen);
    }
    return {id, chosen.batch};
  }

  /// The worker has run the first `count` tasks of its batch. Gives them, unless it was already given up.
  std::vector<Task> on_finished(worker_id id, std::size_t count) {
    const auto found = workers_.find(id);
    if (found == workers_.end()) return {};
    worker& reporter = found->second;
    std::vector<entry>& batch = reporter.batch;
    std::vector<Task> finished;
    finished.reserve(count);
    for (std::size_t index = 0; index < count; ++index) finished.push_back(std::move(batch[index].task));
    if (count < batch.size()) {
      reporter.appetite = std::max<std::size_t>(count, 1);
    } else {
      reporter.appetite = std::clamp(2 * count, reporter.appetite, most_tasks);
    }
    put_back(batch, count);
    reporter.alive_after = reporter.asked_after;
    idle_.push_back(id);
    return finished;
  }

  /// Gives the task that is given up as poison, if there is one.
  std::optional<Task> on_lost(worker_id id) {
    auto lost = workers_.extract(id);
    if (!lost) return std::nullopt;
    ++losses_;
    std::erase(idle_, id);
    std::vector<entry>& batch = lost.mapped().batch;
    if (batch.size() == 1 && ++batch[0].strikes >= max_attempts_) return std::move(batch[0].task);
    for (entry& each : batch) each.is_suspect = true;
    put_back(batch, 0);
    return std::nullopt;
  }

  /// Gives up every task and every worker.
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
    std::size_t appetite = 1;
    /// How many losses were known when it was last asked, and when it was asked what it last answered.
    std::uint64_t asked_after = 0, alive_after = 0;
  };

  void take_one(worker& taker) {
    taker.batch.push_back(std::move(queue_.front()));
    queue_.pop_front();
  }

  void fill_batch(worker& taker) {
    const std::size_t fair_share = (queue_.size() + workers_.size() - 1) / workers_.size();
    const std::size_t count = std::min(taker.appetite, fair_share);
    for (std::size_t bytes = 0;
         taker.batch.size() < count && bytes < most_bytes && !queue_.front().is_suspect;) {
      bytes += queue_.front().task.size();
      take_one(taker);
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
