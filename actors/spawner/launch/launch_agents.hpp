// Brings up node supervisors: by fork on this host, and on others through a remote shell or srun, from where
// they call back.
#pragma once

#include <list>
#include <set>

#include "actors/spawner/hosts/slurm_job.hpp"
#include "actors/spawner/launch/bootstrap_file.hpp"
#include "actors/spawner/launch/local_node.hpp"
#include "actors/spawner/launch/secret_delivery.hpp"
#include "actors/spawner/placement/placement.hpp"
#include "os/io/worker_thread.hpp"
#include "os/process/inheritance.hpp"
#include "os/process/process.hpp"
#include "protocol/auth/auth_listener.hpp"
#include "protocol/auth/secret.hpp"

namespace troupe::spawner {

/// `ssh` stands for any command that reaches one host. With `fork`, every host is played by this one.
enum class launcher : std::uint8_t { ssh, slurm, fork };

struct agent_settings {
  launcher kind = launcher::ssh;
  std::vector<std::string> ssh_command;  ///< empty: OpenSSH
  std::vector<std::string> ssh_arguments;
  os::inherited_settings inherited;
  std::string secret;       ///< empty: a new one
  std::uint32_t epoch = 0;  ///< of a detached job's supervisor
  gres_by_host gres;
};

class launch_agents {
public:
  /// Long enough to type a password.
  static constexpr std::chrono::seconds start_limit{60};

  struct callbacks {
    std::function<void(protocol::host_index, os::keyed_socket link)> on_linked;
    auth::auth_listener::probe_handler on_probe;
    std::function<void(const std::vector<protocol::host_index>&, const std::string& cause)> on_failed;
    std::function<void()> on_agent_ended;
    std::function<void(os::keyed_socket)> on_control_client;
  };

  /// The other hosts get the same settings and secret as `local`.
  launch_agents(os::event_loop& loop, local_node& local, agent_settings settings, callbacks owner);
  ~launch_agents();

  /// Starts those of `hosts` that it has not started before. If it throws, it may be asked again.
  void start(const std::vector<host_view>& hosts);
  /// An earlier job supervisor has started the hosts before that one.
  void skip_to(protocol::host_index first);
  /// Another launcher's tasks have started `hosts`. The first is this one, and the others will call at
  /// `port`.
  void await(const std::vector<host_view>& hosts, os::descriptor first_link, auth::port port);
  /// Opens the port on which hosts call, unless it is open or given.
  const protocol::contact& listen(auth::port opened = {});
  [[nodiscard]] bool is_local(protocol::host_index host) const {
    return local_.is_running_as(host) || (awaited_deadline_ && host == 0);
  }

  /// The host's link is closed. On this host, nothing of its subtree is left on return. Elsewhere a
  /// supervisor that `has_acknowledged` ends by itself, and any other's agent is ended.
  void release(protocol::host_index host, bool has_acknowledged);
  /// Gives up on the hosts that have not called back.
  void stop_starting();
  [[nodiscard]] bool idle() const { return agents_.empty(); }

private:
  struct agent;
  using host_group = protocol::invited_hosts;

  void start_here(protocol::host_index host);
  void start_by_shell(const host_view& host, protocol::host_index index);
  void try_agent(std::vector<std::string> arguments, const host_group& hosts,
                 std::shared_ptr<bootstrap_file> file = {});
  void start_agent(std::vector<std::string> arguments, host_group hosts,
                   std::shared_ptr<bootstrap_file> file);
  void admit(protocol::host_index host, os::keyed_socket link);
  void watch(std::list<agent>::iterator added);
  /// `cause` is for one that never started.
  void on_agent_exit(std::list<agent>::iterator ended, std::string cause = {});
  void fail(agent& culprit, const std::string& cause);

  os::event_loop& loop_;
  local_node& local_;
  const protocol::job_settings& job_ = local_.config().settings;
  agent_settings settings_;
  callbacks owner_;
  const std::string& secret_ = local_.config().secret;
  secret_delivery delivery_{secret_};
  std::set<protocol::host_index> started_, awaited_;
  std::unique_ptr<auth::auth_listener> listener_;
  std::optional<os::timer> awaited_deadline_;  ///< only after `await`
  std::list<agent> agents_;
  os::worker_thread starter_{loop_};
};

}  // namespace troupe::spawner
