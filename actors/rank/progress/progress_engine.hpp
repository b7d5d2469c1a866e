// The one place where a rank waits: it polls, then yields, then sleeps. Every turn of its loop reads the
// supervisor's mail, so a death or a revocation can end any wait.
#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "actors/rank/introspection/wait_scope.hpp"
#include "actors/rank/progress/linked_list.hpp"
#include "actors/rank/progress/progress_demand.hpp"
#include "actors/rank/progress/rank_lock.hpp"
#include "os/home_processor.hpp"
#include "transport/host/segment.hpp"
#include "transport/host/sleeper.hpp"
#include "transport/transport.hpp"

namespace troupe {

using instant = std::chrono::steady_clock::time_point;

/// Work that the engine runs between polls, where it is safe to start, end and destroy operations.
/// A task never blocks. It is in one of the engine's queues at most, and leaves it when it runs.
class task : public list_hook<task> {
public:
  /// True if it made progress. The rank may sleep when no task does, so a task that reschedules itself
  /// without progress must be waiting for something that brings a wake-up.
  virtual bool run() = 0;
  /// Whether it calls no code of the program's, and so may run on Troupe's own thread.
  [[nodiscard]] virtual bool may_run_in_background() const { return false; }

protected:
  ~task() = default;
  void unschedule() { list_hook<task>::unlink(); }

private:
  friend class progress_engine;
  instant due_;
};

class progress_engine {
public:
  struct process_resources {
    shm::process_page& page;
    shm::host_page& host;
    shm::sleeper& sleeper;
    rank_lock& lock;
    std::function<void()> read_mail;
    os::home_processor home;
  };

  explicit progress_engine(process_resources resources) : resources_(std::move(resources)) {}

  /// A peer is reached by the first transport that can.
  void add(std::unique_ptr<transport> added) { transports_.push_back(std::move(added)); }
  [[nodiscard]] const std::list<std::unique_ptr<transport>>& transports() const { return transports_; }
  /// `open` is to add the transport for a peer that none reaches.
  void on_first_remote_peer(std::function<void(process_id)> open) { open_network_ = std::move(open); }
  transport& transport_to(process_id peer);

  void observe(wait_observer& observer) { observer_ = &observer; }

  /// Runs it in the next turn, instead of whenever it was to run.
  void schedule(task& work) {
    work.unschedule();
    ready_.push_back(work);
  }
  void schedule_after(std::chrono::nanoseconds delay, task& work);

  /// One turn, without blocking. True if anything happened.
  bool poll();
  /// It changes with each turn. Any thread may read it.
  [[nodiscard]] unsigned polls() const { return polls_.load(std::memory_order_relaxed); }

  progress_demand& demand() { return demand_; }
  [[nodiscard]] bool has_network() const { return transports_.size() > 1; }
  /// A turn for the network alone. Gives the descriptors to wait for, or none if there is more to do.
  std::vector<int> poll_in_background();
  /// The program has callbacks for deaths and revocations, so only its own threads may learn of them.
  void keep_mail_from_background() { reads_mail_in_background_ = false; }

  /// Threads may share the rank's core, and need its lock.
  [[nodiscard]] bool is_oversubscribed() const {
    return is_host_oversubscribed() || resources_.lock.is_shared();
  }
  [[nodiscard]] bool is_host_oversubscribed() const { return resources_.host.is_oversubscribed(); }

  /// Whether nothing waits for a turn, neither here nor in another process of this core.
  [[nodiscard]] bool is_idle() const { return ready_.empty() && !is_oversubscribed(); }

  /// Calls off the sleep that the rank is about to begin, if any: what it waits for brings no wake-up.
  void stay_awake() const { resources_.sleeper.wake_self(); }
  /// A turn for a program that tests in a loop, which must not keep an oversubscribed core from the ranks
  /// that it waits for.
  void poll_or_yield(wait_reason why = {});

  /// Learns of deaths and revocations. An MPI call does this before it starts anything.
  bool read_mail() {
    if (resources_.page.mail.load(std::memory_order_relaxed) == 0) [[likely]]
      return false;
    take_mail();
    return true;
  }

  void take_mail();
  /// In a restored process, whose host may have another clock.
  void release_delayed_tasks();

  template <class Condition>
  void wait_until(Condition is_met, wait_reason why = {}) {
    wait_scope wait(why);
    for (backoff idle; !is_met();) {
      if (poll()) {
        idle = {};
        if (resources_.lock.is_wanted()) resources_.lock.yield_to_waiter();
      } else {
        back_off(idle, wait);
      }
    }
  }

private:
  /// Enough tests for a reply from the same host to come first.
  static constexpr wait_observer::next_sample first_sample{16, false};

  struct backoff {
    unsigned turns = 0;
    unsigned yields = 0;
    instant since;
  };

  bool run_tasks();
  void release_due_tasks();
  void back_off(backoff& idle, wait_scope& wait);
  void yield_or_sleep(wait_scope& wait);
  [[nodiscard]] shm::yield_record& yields_here() const;
  void back_off_oversubscribed(backoff& idle, wait_scope& wait);
  void report(wait_scope& wait);
  void yield();
  void sleep();
  /// False if there was something to do instead.
  bool sleep_once(std::span<const int> network, instant until);
  [[nodiscard]] std::vector<int> network_descriptors() const;

  process_resources resources_;
  /// A list, because one may be added while another is being polled.
  std::list<std::unique_ptr<transport>> transports_;
  std::function<void(process_id)> open_network_;
  linked_list<task> ready_;
  linked_list<task> delayed_;  ///< soonest first
  std::atomic<unsigned> polls_ = 0;
  progress_demand demand_;
  bool reads_mail_in_background_ = true;
  unsigned empty_tests_ = 0, busy_turns_ = 0;
  instant last_waited_;
  wait_observer* observer_ = nullptr;
  wait_observer::next_sample next_sample_ = first_sample;
};

}  // namespace troupe
