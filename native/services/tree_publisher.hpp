// What `troupe tree` and `troupe why` know of this process's actors. Changes are published together, a moment
// later.
#pragma once

#include "mpi_api/native_port/actor_port.hpp"
#include "native/runtime/timers.hpp"

#include <atomic>
#include <deque>
#include <set>

namespace troupe::native {

class tree_publisher {
public:
  using note = inspection::actor_note;

  tree_publisher(actor_port& port, timers& clock) : port_(port), clock_(clock) {}

  /// Sets a line of `owner`: line 0 describes the actor itself, and further ones its children. Of two notes
  /// with the same id, the older actor's is published, which puts a nested supervisor under its parent.
  void show(caf::actor_id owner, std::uint64_t line, note what);
  /// Sets an actor's line 0, unless the actor has set it already.
  void show_default(const note& what);
  /// Removes an actor's lines. One that has failed stays visible until `most_failures_shown` more have.
  void on_end(caf::actor_id owner, const std::string& cause_of_failure);

  using delay_id = std::uint64_t;
  /// Shows the delay, which began at `since`, until it is hidden. Its id is not 0.
  delay_id show_delay(inspection::actor_delay what, timers::time_point since);
  /// Does nothing for 0.
  void hide_delay(delay_id id);
  void show_name(const std::string& name, bool is_given);
  /// For a supervisor that has given up. It stays visible until `most_failures_shown` more have.
  void show_lost_names(const std::string& supervisor, std::vector<std::string> children);

private:
  static constexpr timers::duration_type shortest_pause = std::chrono::milliseconds(20),
                                         longest_pause = std::chrono::seconds(1);
  static constexpr std::size_t most_failures_shown = 16;

  void erase_from(caf::actor_id owner, std::uint64_t line);
  void publish_soon(std::unique_lock<std::mutex>& held);
  void publish();

  actor_port& port_;
  timers& clock_;
  std::mutex mutex_;
  std::map<std::pair<caf::actor_id, std::uint64_t>, note> notes_;
  std::deque<caf::actor_id> failures_;
  std::map<delay_id, inspection::actor_delay> delays_;
  std::deque<delay_id> lost_names_;
  delay_id last_delay_ = 0;
  std::set<std::string> names_;
  /// From a change until it is published. Only `publish` changes it.
  std::atomic<timers::duration_type> pause_ = shortest_pause;
  bool is_due_ = false;
};

}  // namespace troupe::native
