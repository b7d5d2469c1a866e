#include "actors/supervisor/job/job_supervisor.hpp"

#include <algorithm>
#include <csignal>

#include "actors/detector/supervised_detector.hpp"
#include "actors/spawner/coordinator_actor.hpp"
#include "actors/spawner/hosts/topology.hpp"
#include "actors/spawner/spawner.hpp"
#include "actors/supervisor/job/checkpoints/healing_driver.hpp"
#include "actors/supervisor/job/console/console.hpp"
#include "actors/supervisor/job/detached_root.hpp"
#include "actors/supervisor/job/host_discovery.hpp"
#include "actors/supervisor/job/job_signals.hpp"
#include "actors/supervisor/job/journal_writer.hpp"
#include "actors/supervisor/job/peer_jobs/peer_job_sockets.hpp"
#include "actors/supervisor/node/node_supervisor.hpp"
#include "os/host.hpp"
#include "os/process/limits.hpp"
#include "runtime/bridge.hpp"

namespace troupe::supervisor {
namespace {

using protocol::host_index;

constexpr int status_timed_out = 124;  // as timeout(1) has it
/// Once the job is over: for agents to exit and, if the job was interrupted, for its output to be read.
constexpr std::chrono::seconds exit_grace{1};

double seconds_in(std::chrono::milliseconds span) { return std::chrono::duration<double>(span).count(); }

class job_supervisor : public caf::event_based_actor, job_dispatcher::driver {
public:
  job_supervisor(caf::actor_config& config, runtime::inline_system* runtime, os::event_loop* loop,
                 const job_request* request, spawner::local_node* local, int signals)
      : event_based_actor(config),
        runtime_(*runtime),
        loop_(*loop),
        request_(*request),
        local_node_(*local),
        captured_signals_(signals) {
    runtime_.escalate_from(*this);
  }

  caf::behavior make_behavior() override {
    set_down_handler([this](const caf::down_msg& notice) { on(notice); });
    request_.detached ? start_detached() : start();
    signals_.start_step();
    if (!request_.discovery_command.empty()) discovery_.follow(request_.discovery_command);
    if (const auto limit = request_.time_limit) enforce_time_limit(*limit);
    return {[this](protocol::to_job& message) {
              const auto found = senders_.find(current_sender()->id());
              if (found == senders_.end()) return;
              if (const host_index host = found->second; !detached_ || detached_->receive(host, message))
                dispatcher_.receive(host, std::move(message));
            },
            [this](spawner::answer& message) {
              std::visit([this](const auto& held) { dispatcher_.worlds().receive(held); }, message);
            },
            [this](spawner::from_coordinator& message) { dispatcher_.dpm().receive(std::move(message)); },
            [this](detector::finding& message) {
              dispatcher_.receive(message);
              if (detached_ && std::holds_alternative<detector::heartbeat_due>(message)) detached_->on_beat();
            }};
  }

  /// Once the job is over. Gives its exit status.
  int close() {
    // A batch system signals all processes at once, so the loss of a host may come before mpiexec's SIGTERM.
    const bool was_interrupted = interrupted_ || signals_.is_terminating() ||
                                 std::ranges::any_of(job_.state().hosts(), &host_record::lost);
    healing_.close_log();
    if (!std::exchange(is_closed_, true) && healing_.idle() && request_.checkpoints)
      request_.checkpoints->close(job_.exit_status() == 0, was_interrupted || !healing_.has_launched());
    return job_.exit_status();
  }

  auto saved_fields() {
    return std::tie(dispatcher_, healing_, inspector_, discovery_, *detached_, interrupted_);
  }

private:
  void start() {
    discovery_.start_from(request_.discovered_hosts);
    dispatcher_.start();
    if (const auto& direct = request_.direct)
      agents_.await(dispatcher_.hosts(), std::move(direct->first_link), std::move(direct->port));
  }

  void enforce_time_limit(std::chrono::milliseconds limit) {
    after(limit -
              std::chrono::floor<std::chrono::milliseconds>(std::chrono::duration<double>(inspector_.now())),
          [this, limit] {
            force_end();
            inspector_.print_diagnosis();
            job_.stop(status_timed_out,
                      fmt::format("the job has reached its time limit of {} s", seconds_in(limit)));
          });
  }

  // -- Detached jobs ----------------------------------------------------------------------------------------

  void start_detached() {
    using failover::job_file;
    detached_.emplace(
        loop_, request_, dispatcher_,
        detached_root::callbacks{.open_link = std::bind_front(&job_supervisor::open_link, this),
                                 .transmit = std::bind_front(&job_supervisor::send_now, this),
                                 .close_link = std::bind_front(&job_supervisor::close_link, this),
                                 .save = [this] { return protocol::encode(saved_fields()).bytes; }});
    output_.redirect([this](protocol::stream which, std::string_view text) {
      detached_->write(which == protocol::stream::out ? job_file::output : job_file::errors, text);
    });
    inspector_.redirect_journal(
        [this](const std::string& line) { detached_->write(job_file::journal, line); });

    const detachment& job = *request_.detached;
    if (job.takeover) {
      protocol::decode_into(job.log.state().sections.at(failover::section::all_else), saved_fields());
      protocol::decode_into(job.log.state().sections.at(failover::section::agreements), job_.agreements());
    }
    healing_.outlive_supervisor(job.directory.undo_log(), job.log.epoch() - 1,
                                std::bind_front(&detached_root::when_stored, &*detached_));
    detached_->start(agents_.listen());
    job.takeover ? take_over(job.log.epoch()) : start();
  }

  void take_over(failover::epoch_number epoch) {
    agents_.skip_to(dispatcher_.hosts().size());
    inspector_.take_over();
    record_restart({"job supervisor", epoch - 1, "it now runs on " + os::host_name()});
    tell_user("the job supervisor now runs on " + os::host_name());
    dispatcher_.take_over();
    healing_.take_over_input();
  }

  // -- Spawning ---------------------------------------------------------------------------------------------

  void ask_spawner(spawner::place_world order) override { spawner_.send(spawner::order{std::move(order)}); }
  void to_coordinator(spawner::to_coordinator message) override { coordinator_.send(std::move(message)); }

  void on_launched(const spawner::world_request& /*world*/, const spawner::placement& where) override {
    report_bindings(where, static_cast<std::int32_t>(job_.state().worlds_started()));
  }

  bool take_over_launch(const spawner::world_request& world, const spawner::placement& where) override {
    if (request_.direct) return adopt_tasks(world, where), true;
    if (const std::size_t reader = request_.settings.streams.input_rank; reader >= where.ranks.size()) {
      job_.stop(1, fmt::format("the input is for rank {}, but the last rank is {}", reader,
                               where.ranks.size() - 1));
      return true;
    }
    if (!request_.heal.resumed) report_bindings(where, 1);
    for (const auto& placed : where.ranks)
      output_.create_files(author_of({0, placed.rank}, placed.host, where.ranks.size()),
                           [this] { review_.start(); });
    if (detached_) detached_->await_launch(where);
    healing_.healer().launch_first(world, where);
    return true;
  }

  /// The spawner has given each host as many ranks as it has tasks, but the launcher has chosen which.
  void adopt_tasks(const spawner::world_request& world, spawner::placement where) {
    for (auto& placed : where.ranks) placed.host = request_.direct->host_of_rank.at(placed.rank);
    job_.start_world(world, where);
  }

  void report_bindings(const spawner::placement& where, std::int32_t world) {
    if (!request_.report_bindings) return;
    for (const auto& placed : where.ranks) tell_user(spawner::describe(placed, dispatcher_.hosts(), world));
  }

  spawner::launch_agents::callbacks agent_callbacks() {
    return {
        .on_linked = [this](host_index host, os::keyed_socket link) { link_host(host, std::move(link)); },
        .on_probe = [this](const auth::connection_id& probe) { return dispatcher_.on_probe(probe.caller); },
        .on_failed = [this](const std::vector<host_index>& hosts,
                            const std::string& cause) { dispatcher_.on_unstartable(hosts, cause); },
        .on_agent_ended = [this] { review_.start(); },
        .on_control_client = [this](os::keyed_socket socket) { inspector_.serve(std::move(socket)); }};
  }

  // -- Hosts ------------------------------------------------------------------------------------------------

  void open_link(host_index host, os::keyed_socket link) {
    const auto& node = nodes_[host] =
        std::make_unique<runtime::bridge>(*this, protocol::link(std::move(link)),
                                          runtime::codec_of<protocol::to_job, protocol::to_node>, loop_);
    senders_[node->far_end().id()] = host;
    monitor(node->far_end());
  }

  void close_link(host_index host) {
    const auto entry = nodes_.extract(host);
    if (!entry) return;
    entry.mapped()->flush();
    senders_.erase(entry.mapped()->far_end().id());
  }

  void link_host(host_index host, os::keyed_socket link) {
    open_link(host, std::move(link));
    if (detached_) detached_->add_host(host);
    if (request_.adopted && agents_.is_local(host)) {
      ::close(request_.adopted->link);
      std::ranges::for_each(request_.adopted->segment, ::close);
    }
    dispatcher_.on_linked(host);
    nodes_.at(host)->flush();
  }

  void start_hosts(const std::vector<spawner::host_view>& hosts) override {
    if (!is_shutting_down_) agents_.start(hosts);
  }
  bool may_give_up_on(host_index host) override { return !detached_ || detached_->may_give_up_on(host); }

  [[nodiscard]] bool is_local(host_index host) const override { return agents_.is_local(host); }

  std::optional<protocol::host_processors> find_processors(host_index host) override {
    // A node supervisor reports it if hwloc fails.
    if (!local_node_.is_running_as(host) || request_.settings.uses_hwloc) return std::nullopt;
    return spawner::discover_processors(false);
  }

  void transmit(host_index host, protocol::to_node message) override {
    detached_ ? detached_->send(host, std::move(message)) : send_now(host, std::move(message));
  }

  void send_now(host_index host, protocol::to_node message) {
    if (const auto found = nodes_.find(host); found != nodes_.end())
      send(found->second->far_end(), std::move(message));
  }

  void unlink(host_index host, bool has_acknowledged) override {
    detached_ ? detached_->remove_host(host) : close_link(host);
    agents_.release(host, has_acknowledged);
    review_.start();
  }

  void on(const caf::down_msg& notice) {
    if (const auto found = senders_.find(notice.source.id()); found != senders_.end()) {
      dispatcher_.lose_host(found->second, "its supervisor has ended");
    }
    if (detector_.restart_after(notice)) record_restart(detector_.latest_restart());
    if (spawner_.restart_after(notice)) {
      record_restart(spawner_.latest_restart());
      dispatcher_.worlds().resume();
    }
    if (coordinator_.restart_after(notice)) {
      record_restart(coordinator_.latest_restart());
      dispatcher_.dpm().on_coordinator_restarted();
    }
  }

  void record_restart(const runtime::restart_record& child) {
    inspector_.record({}, inspection::entry_kind::restarted{child.name, child.restarts, child.cause});
  }

  // -- From the node supervisors ----------------------------------------------------------------------------

  void on_host_news(host_index host, job_dispatcher::host_news news) override {
    std::visit([&](auto& held) { on(host, held); }, news);
  }

  void on_journal_note(process_id sender, const protocol::journal_note& note) override {
    inspector_.receive(label_of(sender, job_.state()), note);
  }

  void on(host_index host, protocol::inspection_result& answer) { inspector_.receive(host, answer); }
  void on(host_index /*host*/, protocol::crash_stack& crash) { inspector_.receive(crash); }

  void on(host_index host, protocol::launched& /*news*/) { detached_->on_launched(host); }

  void on(host_index host, protocol::out_of_memory& /*news*/) {
    tell_user(
        fmt::format("the kernel on {} has killed a process for lack of memory: raise the job's memory limit "
                    "(its cgroup's, or Slurm's --mem), or put fewer ranks there",
                    dispatcher_.hosts()[host].name));
  }

  output_author author_of(const protocol::output& text, host_index host, std::size_t world_size) {
    return {text.world,
            text.rank,
            world_size,
            text.from,
            host,
            dispatcher_.hosts()[host].name,
            static_cast<std::int64_t>(inspector_.now())};
  }

  void on(host_index host, protocol::output& text) {
    const protocol::output_taken credit{text.from, text.text.size()};
    const auto world = job_.state().worlds().find(text.world);
    const std::size_t size = world == job_.state().worlds().end() ? 1 : world->second.members.size();
    output_.print(author_of(text, host, size), text.text, [this, host, credit] {
      dispatcher_.send(host, credit);
      review_.start();
    });
  }

  void on(host_index /*host*/, protocol::input_taken& /*news*/) { healing_.on_input_taken(); }

  // -- The end ----------------------------------------------------------------------------------------------

  void interrupt(int signal) {
    force_end();
    job_.interrupt(signal);
    review_.start();
  }

  /// The user wants the job to end, even if its output is not being read or a supervisor is frozen.
  void force_end() {
    if (std::exchange(interrupted_, true)) return;
    after(2 * job_membership::signal_grace, [this] {
      while (!dispatcher_.linked().empty())
        dispatcher_.lose_host(*dispatcher_.linked().begin(), "its supervisor does not answer");
    });
  }

  void on_broken_output(int cause) {
    if (request_.direct) return;  // The launcher closes rank 0's streams when that has ended.
    if (cause == EPIPE) return job_.stop(128 + SIGPIPE, "");
    job_.stop(1, fmt::format("cannot write the job's output: {}", os::describe_error(cause)));
  }

  void review() {
    if (!job_.over()) return;
    if (!std::exchange(is_shutting_down_, true)) {
      agents_.stop_starting();
      signals_.close_step();
      job_.broadcast(protocol::shutdown{});
    }
    if (!dispatcher_.linked().empty() || is_closed_ || inspector_.is_explaining() ||
        (!healing_.idle() && !interrupted_))
      return;
    const auto gives_up = [this] { return interrupted_ && is_grace_over_; };
    const bool have_agents_ended = agents_.idle() && signals_.has_step_ended();
    if (!is_journal_closed_ && (output_.idle() || gives_up()) && (have_agents_ended || is_grace_over_)) {
      is_journal_closed_ = true;
      inspector_.close(job_.exit_status());
      is_grace_over_ = false;
      grace_timer_.stop();
    }
    // A journal that breaks has a line of output to say so.
    const bool is_all_written = inspector_.is_journal_written() && (output_.idle() || interrupted_);
    if (!is_journal_closed_ || (!is_all_written && !gives_up())) return grace_timer_.start(exit_grace);
    detached_ ? detached_->finish(close(), [this] { runtime_.stop(); }) : runtime_.stop();
  }

  // -- Effects ----------------------------------------------------------------------------------------------

  void tell_user(const std::string& line) override {
    output_.tell(line, [this] { review_.start(); });
  }

  void record(const event& news) override {
    write_to_journal(news, job_.state(), inspector_);
    if (const auto* end = std::get_if<events::ended>(&news); end != nullptr && request_.reports_ends)
      tell_user(fmt::format("{} {}", name_of(end->name, dispatcher_.hosts()[host_of(end->process)].name),
                            end->status ? end->status->describe() : "has ended"));
    review_.start();
  }

  void after(std::chrono::milliseconds delay, std::function<void()> action) override {
    timers_.after(delay, [this, action = std::move(action)] {
      action();
      review_.start();
    });
  }

  runtime::inline_system& runtime_;
  os::event_loop& loop_;
  const job_request& request_;
  spawner::local_node& local_node_;
  int captured_signals_;
  detector::supervised_detector detector_{*this, {request_.settings.failure_timeout()}};
  peer_job_sockets other_jobs_{loop_, request_.settings};
  job_dispatcher dispatcher_{request_, loop_, detector_, other_jobs_, *this};
  job_membership& job_ = dispatcher_.job();
  inspection::inspector inspector_{
      loop_,
      request_.settings.job,
      request_.inspection,
      {.send =
           [this](host_index host, protocol::to_node message) {
             dispatcher_.send(host, std::move(message));
             return dispatcher_.linked().contains(host);
           },
       .tell_user = [this](const std::string& line) { tell_user(line); },
       .on_journal_written = [this] { review_.start(); },
       .take_checkpoint = [this](bool stops,
                                 auto answer) { healing_.take_checkpoint(stops, std::move(answer)); },
       .change_host =
           [this](const inspection::requests::change_host& order, const auto& answer) {
             order.drains ? discovery_.drain(order.name, answer) : discovery_.add(order.name, answer);
           },
       .pass_signal = [this](int number) { signals_.obey(number); }}};
  bool interrupted_ = false, is_shutting_down_ = false, is_grace_over_ = false, is_journal_closed_ = false;
  bool is_closed_ = false;

  healing_driver healing_{
      loop_,
      request_,
      dispatcher_,
      *this,
      {.add_to_journal = [this](inspection::entry_content what) { inspector_.record({}, std::move(what)); },
       .on_idle = [this] { review_.start(); }}};

  host_discovery discovery_{loop_, dispatcher_.host_list(),
                            [this](const std::string& line) { tell_user(line); }};
  std::optional<detached_root> detached_;

  spawner::launch_agents agents_{loop_, local_node_, request_.agents, agent_callbacks()};
  std::map<host_index, std::unique_ptr<runtime::bridge>> nodes_;
  std::unordered_map<caf::actor_id, host_index> senders_;

  runtime::supervised_actor coordinator_{*this, "coordinator",
                                         [this] { return spawner::spawn_coordinator_actor(*this); }};
  runtime::supervised_actor spawner_{
      *this, "spawner",
      [this] { return spawner::spawn(*this, [this](const auto& hosts) { start_hosts(hosts); }); }};

  console_output output_{loop_, request_.output, [this](int cause) { on_broken_output(cause); },
                         [this](const std::string& cause) { job_.stop(1, cause); }};
  job_signals signals_{loop_,
                       request_,
                       captured_signals_,
                       dispatcher_,
                       healing_,
                       detached_,
                       {.interrupt = [this](int signal) { interrupt(signal); },
                        .tell_user = [this](const std::string& line) { tell_user(line); },
                        .flush_links =
                            [this] {
                              for (const auto& [host, node] : nodes_) node->flush();
                            },
                        .on_step_ended = [this] { review_.start(); }}};
  os::timer_list timers_{loop_};
  os::timer review_{loop_, [this] { review(); }};
  os::timer grace_timer_{loop_, [this] {
                           is_grace_over_ = true;
                           review();
                         }};
};

protocol::node_config config_of_local_node(const job_request& request) {
  const std::string& secret = request.agents.secret;
  protocol::node_config config{request.settings, 0, secret.empty() ? auth::make_secret() : secret};
  config.adopted = request.adopted;
  return config;
}

/// The node supervisor then sets itself up while the job supervisor does.
void start_ahead(spawner::local_node& local, const job_request& request) {
  if (request.detached || request.direct) return;
  std::vector<spawner::host_view> hosts;
  spawner::add_hosts(request.first_world, hosts);
  const auto found = std::ranges::find(hosts, os::host_name(), &spawner::host_view::name);
  if (found != hosts.end()) local.start(found - hosts.begin());
}

}  // namespace

int run_job(const job_request& request, const std::function<void(caf::actor_system&)>& on_start) {
  os::become_supervisor();
  const os::descriptor signals = job_signals::capture();
  spawner::local_node local(config_of_local_node(request), [](const auto& config, os::descriptor link) {
    return run_node(config, std::move(link), false);
  });
  start_ahead(local, request);
  os::event_loop loop;
  runtime::inline_system runtime;
  const caf::actor root =
      runtime::spawn_root<job_supervisor>(runtime.actors(), &runtime, &loop, &request, &local, signals.get());
  if (on_start) on_start(runtime.actors());
  runtime.run(loop);
  return caf::actor_cast<job_supervisor*>(root)->close();
}

}  // namespace troupe::supervisor
