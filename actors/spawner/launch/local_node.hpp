// The node supervisor of mpiexec's own host, which is a fork of mpiexec.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "os/process/descendants.hpp"
#include "os/process/process.hpp"
#include "protocol/messages/job_settings.hpp"

namespace troupe::spawner {

class local_node {
public:
  /// The life of a node supervisor, for the copy of this process.
  using main_function = std::function<int(const protocol::node_config&, os::descriptor link)>;

  /// `config` is complete but for the host's index.
  local_node(protocol::node_config config, main_function run_node)
      : config_(std::move(config)), run_node_(std::move(run_node)) {}
  local_node(const local_node&) = delete;
  ~local_node() { end(false); }

  [[nodiscard]] const protocol::node_config& config() const { return config_; }
  [[nodiscard]] bool is_running_as(protocol::host_index host) const {
    return process_ && config_.host == host;
  }

  /// Does nothing if it runs already.
  void start(protocol::host_index host);
  os::descriptor take_link() { return std::move(link_); }
  /// Unless it `has_acknowledged` the shutdown, its orphans are killed too: all children of this process but
  /// the `spared`.
  void end(bool has_acknowledged, std::set<pid_t> spared = {});

private:
  protocol::node_config config_;
  main_function run_node_;
  /// Children that came with this process, such as the far side of a shell's >(...).
  std::set<pid_t> inherited_children_ = os::children();
  std::optional<os::process> process_;
  os::descriptor link_;
};

}  // namespace troupe::spawner
