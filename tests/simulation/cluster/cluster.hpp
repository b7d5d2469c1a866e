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
#include "tests/simulation/cluster/peer_network.hpp"
#include "tests/simulation/failover/shared_directory.hpp"

namespace troupe::simulation {

using protocol::host_index;

class cluster;
class follower_driver;
class host;
class launcher;
class leader_driver;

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

/// Between a job supervisor and a node supervisor.
struct job_link {
  job_link(launcher& root, host& node);

  void tell_root_of_end(const std::string& cause = "its supervisor has ended");
  void tell_node_of_end();

  launcher& root;
  host& node;
  wire up, down;
};

/// The hosts of a detached job print these.
struct output_line {
  std::uint32_t host, number;
};

/// A node supervisor.
class host final : public actor, private supervisor::node_dispatcher::driver {
public:
  host(launcher& root, host_index index);
  ~host() override;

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
  /// Its parts of troupe_heal's checkpoints.
  void copy_parts(protocol::copy_parts order, duration delay);

  cluster& all;
  /// Of a detached job: whether any message has come that follows from a record.
  bool is_in_the_log = false;
  std::uint32_t lines_printed = 0;

private:
  friend process;
  friend job_link;
  friend launcher;
  friend follower_driver;
  friend leader_driver;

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
  void print_line();
  void use_link(job_link& link);
  void on_link_closed(const job_link& link);
  void send_now(protocol::to_job message);
  void receive(const job_link& link, protocol::to_node message);

  void transmit(protocol::to_job message) override;
  void call_parent(const protocol::parent_assignment& order) override;
  void to_parent(protocol::to_parent message) override;
  void to_child(host_index child, protocol::to_child message) override;
  void start_batch_timer() override {
    after(supervisor::relay::batch_delay, [this] { dispatcher_.tree().on_batch_timer(); });
  }
  void probe(host_index peer, std::function<void()> on_answer) override;
  void to_rank(process_id rank, protocol::to_rank message) override;
  void set_ranks_stopped(bool are_stopped) override;
  void carry_out(supervisor::node_dispatcher::job_order message) override;
  void serve(process_id rank, const supervisor::node_dispatcher::rank_request& request) override;

  simulated_detector detector_;
  supervisor::node_dispatcher dispatcher_;
  job_link* link_;
  std::unique_ptr<follower_driver> follower_;
  bool are_ranks_stopped_ = false;
  std::map<process_id, process*> children_;
  supervisor::kept_parts kept_parts_;
  std::set<host_index> watched_, gone_;
  std::list<branch> calls_;
  branch* above_ = nullptr;
  std::map<host_index, branch*> below_;
};

/// The job supervisor.
class launcher final : public actor,
                       private supervisor::job_dispatcher::driver,
                       private supervisor::healing_state::effects {
public:
  explicit launcher(cluster& all);
  /// For a candidate that has won.
  launcher(cluster& all, log_writer& writer);
  ~launcher() override;

  void start();
  void take_over(const failover::candidacy& own);
  /// At once, unless the job is detached.
  void when_stored(action what);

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
  /// A slow candidate may start after one of a later epoch, which has fenced it.
  std::uint64_t epoch = 1;

private:
  friend job_link;
  friend host;
  friend leader_driver;

  launcher(cluster& all, std::string name, std::uint32_t place);

  void make_healer();
  job_link& open_link(host& node);
  void close_link(host_index index);
  void send_now(host_index index, protocol::to_node message);
  void receive(host_index index, protocol::to_job message);
  void receive_from_lost_host(host_index index, protocol::to_job message);
  void on_finding(const detector::finding& news);
  void review_soon();
  void review();
  void post(action delivery);
  spawner::spawn_coordinator new_coordinator();

  void ask_spawner(spawner::place_world order) override;
  bool take_over_launch(const spawner::world_request& request, const spawner::placement& where) override;
  [[nodiscard]] bool is_local(host_index index) const override { return !leader_ && index == place; }
  std::optional<protocol::host_processors> find_processors(host_index /*index*/) override { return {}; }
  void start_hosts(const std::vector<spawner::host_view>& hosts) override;
  bool may_give_up_on(host_index index) override;
  void transmit(host_index index, protocol::to_node message) override;
  void unlink(host_index index, bool has_acknowledged) override;
  void to_coordinator(spawner::to_coordinator message) override;
  void on_host_news(host_index index, supervisor::job_dispatcher::host_news news) override;
  void on_journal_note(process_id /*sender*/, const protocol::journal_note& /*note*/) override {}
  void record(const supervisor::event& news) override;
  void after(std::chrono::milliseconds delay, action what) override { actor::after(delay, std::move(what)); }

  // For the healer. The simulated jobs have no input.
  void to_host(host_index index, protocol::to_node message) override {
    dispatcher_.send(index, std::move(message));
  }
  void add_to_journal(inspection::entry_content what) override;
  bool is_spawning() override { return !dispatcher_.dpm().is_idle(); }
  void feed_input(host_index /*index*/, std::uint64_t /*offset*/) override {}
  void forget_input(std::uint64_t /*before*/) override {}
  void review_drains() override { dispatcher_.host_list().review(); }

  cluster& all_;
  os::event_loop unused_loop_;
  simulated_detector detector_;
  simulated_peer_network other_jobs_;
  supervisor::job_dispatcher dispatcher_;
  std::shared_ptr<supervisor::checkpoint_storage> storage_;
  std::optional<supervisor::job_healer> healer_;
  std::unique_ptr<leader_driver> leader_;
  std::list<job_link> all_links_;
  std::map<host_index, job_link*> links_;
  /// Of the coordinator.
  std::uint64_t generation_ = 0;
  std::deque<action> mailboxes_;
  spawner::spawn_coordinator coordinator_;
  /// How often the dispatcher has sent or recorded something.
  std::uint64_t effects_ = 0;
  bool is_shutting_down_ = false, is_finishing_ = false, has_finished_ = false;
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
  /// For a job that connects to others.
  site* shared_site = nullptr;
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
    std::function<void()> on_restored = [] {};
    /// Without this, any use of the undo log is a mistake.
    std::function<std::shared_ptr<supervisor::checkpoint_storage>(launcher&)> make_storage;
    /// A detached job has a healer in any case.
    bool has_healer = false;
    std::function<void(const host&)> on_ranks_continued = [](const host&) {};
    /// For the rules that only a supervisor's driver can see broken.
    std::function<void(const actor&, std::string_view promise)> on_broken_promise =
        [](const actor&, std::string_view promise) { throw std::logic_error(std::string(promise)); };
  };

  cluster(timeline& time, job_plan plan, hooks owner);

  /// The latest job supervisor.
  launcher& root() {
    return successors.empty() ? job : *std::ranges::max_element(successors, {}, &launcher::epoch);
  }
  [[nodiscard]] bool has_finished() const { return job.has_finished() || directory.has_status(); }
  /// Also its candidates.
  void kill_roots_on(std::uint32_t place, bool silently);

  timeline& time;
  const job_plan plan;
  /// These two may change until the first step.
  hooks owner;
  supervisor::job_request request;
  network net;
  shared_directory directory;
  std::deque<log_writer> writers;
  launcher job;
  std::deque<launcher> successors;
  /// Of a detached job, whether or not they were stored. Its journal has their positions here.
  std::deque<supervisor::event> events;
  bool has_changed_hosts = false;
  std::deque<host> hosts;
  /// Those that have ended too.
  std::map<process_id, std::unique_ptr<process>> processes;
};

}  // namespace troupe::simulation
