// A whole job in simulated time: the shipped dispatchers of its supervisors, each with a driver that has
// wires for links, and the processes that a test puts under them.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>

#include "actors/spawner/spawn_coordinator.hpp"
#include "actors/supervisor/job/job_dispatcher.hpp"
#include "actors/supervisor/node/checkpoints/kept_parts.hpp"
#include "actors/supervisor/node/node_dispatcher.hpp"
#include "tests/simulation/cluster/network.hpp"

namespace troupe::simulation {

using protocol::host_index;

class cluster;
class host;

/// The shipped heartbeat monitor, in place of the actor that runs it.
class simulated_detector final : public detector::failure_detector {
public:
  simulated_detector(actor& owner, const protocol::job_settings& settings,
                     std::function<void(detector::finding)> report);

  void start_beating() override;
  void watch(host_index peer, detector::duration limit) override;
  void set_timing(detector::timing spans) override;
  void forget(host_index peer) override;
  void heard(host_index peer) override { heartbeat_monitor_.heard(peer); }
  [[nodiscard]] bool watches(host_index peer) const override { return watched_.contains(peer); }

private:
  void tick(std::uint64_t generation);

  actor& owner_;
  duration interval_;
  std::function<void(detector::finding)> report_;
  detector::heartbeat_monitor heartbeat_monitor_;
  std::map<host_index, duration> watched_;
  std::uint64_t generation_ = 0;
  bool is_beating_ = false;
};

/// A child of a node supervisor.
class process : public actor {
public:
  process(host& parent, process_id id);

  /// Joins its supervisor, as MPI_Init does.
  void attach();
  void tell(protocol::from_rank message);
  void exit(os::exit_status status);

  /// These come over its link.
  virtual void on_welcome(protocol::welcome welcome) = 0;
  virtual void on_mail(protocol::to_rank mail) = 0;
  /// These are its supervisor's dealings with its page.
  virtual void on_attached() {}
  virtual void on_local_rank_finalizing() {}
  virtual final_state last_state() { return {}; }
  /// For the report of a hang.
  [[nodiscard]] virtual std::string occupation() const { return ""; }

  host& parent;
  const process_id id;
  protocol::progress reached = protocol::progress::never_used;

private:
  friend host;

  wire up_, down_;
};

/// A node supervisor.
class host final : public actor, private supervisor::node_dispatcher::driver {
public:
  host(cluster& all, host_index index);

  /// Calls mpiexec back.
  void link();
  /// Without a cause the supervisor is killed, and says nothing.
  void end(const std::optional<std::string>& cause);
  /// All stops at once, and nobody is told.
  void lose_power();
  /// Both ends of its link read the end of the stream.
  void reset_link();
  /// Likewise, of its link to its parent in the relay tree. False if it has none.
  bool reset_relay_link();
  void report(protocol::checkpoint_report news) { dispatcher_.to_job(std::move(news)); }

  cluster& all;

private:
  friend process;
  friend class launcher;

  /// From a child in the relay tree to its parent.
  struct branch {
    branch(host& child, host& parent);

    void tell_child_of_end();
    void tell_parent_of_end();

    host &child, &parent;
    wire up, down;
  };

  void on_attached(process& child);
  void on_ended(process& child, os::exit_status status);
  void on_finding(const detector::finding& news);
  void answer(process_id rank, const protocol::node_request& asked);
  void watch_host(host_index other);
  void kill_everything();
  void drop_child(host_index child);

  void transmit(protocol::to_job message) override;
  void call_parent(const protocol::parent_assignment& order) override;
  void to_parent(protocol::to_parent message) override;
  void to_child(host_index child, protocol::to_child message) override;
  void start_batch_timer() override {
    after(supervisor::relay::batch_delay, [this] { dispatcher_.tree().on_batch_timer(); });
  }
  void probe(host_index peer, std::function<void()> on_answer) override;
  void to_rank(process_id rank, protocol::to_rank message) override;
  void carry_out(supervisor::node_dispatcher::job_order message) override;
  void serve(process_id rank, const supervisor::node_dispatcher::rank_request& request) override;

  simulated_detector detector_;
  supervisor::node_dispatcher dispatcher_;
  wire up_, down_;
  std::map<process_id, process*> children_;
  supervisor::kept_parts kept_parts_;
  std::set<host_index> watched_, gone_;
  std::list<branch> calls_;
  branch* above_ = nullptr;
  std::map<host_index, branch*> below_;
};

/// The job supervisor.
class launcher final : public actor, private supervisor::job_dispatcher::driver {
public:
  explicit launcher(cluster& all);

  supervisor::job_dispatcher& core() { return dispatcher_; }
  [[nodiscard]] const spawner::spawn_coordinator& coordinator() const { return coordinator_; }
  /// It loses its state and its mailbox.
  void restart_coordinator();
  /// Whether mpiexec has exited by itself.
  [[nodiscard]] bool has_finished() const { return has_finished_; }
  /// The hosts read the end of their links, unless it goes `silently`, with its host.
  void kill(bool silently);
  void tell_user(const std::string& line) override;

  std::vector<std::string> lines;

private:
  void start_hosts(const std::vector<spawner::host_view>& hosts);
  void review();
  void post(action delivery);
  spawner::spawn_coordinator new_coordinator();

  void ask_spawner(spawner::place_world order) override;
  bool take_over_launch(const spawner::world_request& request, const spawner::placement& where) override;
  [[nodiscard]] bool is_local(host_index index) const override { return index == place; }
  void transmit(host_index index, protocol::to_node message) override;
  void unlink(host_index index, bool has_acknowledged) override;
  void to_coordinator(spawner::to_coordinator message) override;
  void on_host_news(host_index /*index*/, supervisor::job_dispatcher::host_news /*news*/) override {}
  void on_journal_note(process_id /*sender*/, const protocol::journal_note& /*note*/) override {}
  void record(const supervisor::event& news) override;
  void after(std::chrono::milliseconds delay, action what) override { actor::after(delay, std::move(what)); }

  cluster& all_;
  os::event_loop unused_loop_;
  simulated_detector detector_;
  supervisor::job_dispatcher dispatcher_;
  /// Of the coordinator.
  std::uint64_t generation_ = 0;
  std::deque<action> mailboxes_;
  spawner::spawn_coordinator coordinator_;
  bool is_shutting_down_ = false, has_finished_ = false;
};

struct job_plan {
  std::vector<int> ranks_on_hosts;
  protocol::job_settings settings;
  spawner::mapping map_by = spawner::mapping::slot;
  /// Otherwise mpiexec runs on the first host.
  bool has_login_host = false;
  int cores = 4;
  latencies delays;
  bool is_metered = false;
};

class cluster {
public:
  struct hooks {
    std::function<std::unique_ptr<process>(host&, process_id, const protocol::program&)> make_process;
    std::function<void(const supervisor::event&)> on_event = [](const supervisor::event&) {};
    // For a job that heals.
    std::function<void(host&, const protocol::launch&)> on_launch = [](host&, const protocol::launch&) {};
    std::function<void(host&, const protocol::checkpoint_order&)> on_checkpoint_order;
    std::function<void(host&, const protocol::launch&)> on_spares;
    supervisor::job_healer* healer = nullptr;
  };

  cluster(timeline& time, job_plan plan, hooks owner);

  timeline& time;
  const job_plan plan;
  /// These two may change until the first step.
  hooks owner;
  supervisor::job_request request;
  network net;
  launcher job;
  std::deque<host> hosts;
  /// Those that have ended too.
  std::map<process_id, std::unique_ptr<process>> processes;
};

}  // namespace troupe::simulation
