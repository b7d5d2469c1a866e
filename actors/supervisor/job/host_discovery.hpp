// Follows the list of hosts that a command prints (--discover-hosts), and takes the names that users give to
// `troupe host`. Commands and name servers run on a thread of their own.
#pragma once

#include "actors/supervisor/job/host_changes.hpp"
#include "os/io/worker_thread.hpp"

namespace troupe::supervisor {

/// Runs the command once. Throws std::runtime_error or std::invalid_argument if it fails or prints no such
/// list.
spawner::host_list discover_hosts(const std::string& command);

class host_discovery {
public:
  host_discovery(os::event_loop& loop, host_changes& changes,
                 std::function<void(const std::string&)> tell_user);

  void follow(std::string command);
  /// What the command printed before the launch.
  void start_from(const spawner::host_list& listed);
  /// As NAME[:SLOTS].
  void add(const std::string& text, const host_changes::requester& answer);
  void drain(const std::string& name, const host_changes::requester& answer);

  auto saved_fields() { return std::tie(listed_); }

private:
  void poll();
  void apply(const spawner::host_list& hosts);
  void resolve(const std::string& text, const host_changes::requester& answer,
               std::function<void(const spawner::host_entry&)> then);

  host_changes& changes_;
  std::function<void(const std::string&)> tell_user_;
  std::string command_, last_problem_;
  std::set<std::string> listed_;
  os::timer next_poll_;
  os::worker_thread poller_, resolver_;
};

}  // namespace troupe::supervisor
