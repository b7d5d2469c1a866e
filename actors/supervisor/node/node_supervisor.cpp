#include "actors/supervisor/node/node_supervisor.hpp"

#include <fcntl.h>
#include <sys/prctl.h>

#include <csignal>

#include "actors/detector/supervised_detector.hpp"
#include "actors/spawner/hosts/topology.hpp"
#include "actors/supervisor/node/checkpoints/host_checkpoints.hpp"
#include "actors/supervisor/node/checkpoints/kept_parts.hpp"
#include "actors/supervisor/node/connections/peer_job_listeners.hpp"
#include "actors/supervisor/node/host_failover.hpp"
#include "actors/supervisor/node/node_dispatcher.hpp"
#include "actors/supervisor/node/processes/rank_processes.hpp"
#include "actors/supervisor/node/processes/signal_merger.hpp"
#include "actors/supervisor/node/rank_proxies.hpp"
#include "actors/supervisor/relay/relay_links.hpp"
#include "inspection/collect/node_inspector.hpp"
#include "os/memory/memory_checkers.hpp"
#include "os/process/limits.hpp"
#include "protocol/auth/liveness_probe.hpp"
#include "protocol/messages/attachment.hpp"
#include "protocol/wire/dispatch.hpp"
#include "runtime/bridge.hpp"

namespace troupe::supervisor {
namespace {

/// How long the descendants of ranks, such as a `tee`, get to finish writing after the last rank has ended.
constexpr std::chrono::milliseconds output_grace{200};

os::descriptor take_over(int inherited) {
  ::fcntl(inherited, F_SETFD, FD_CLOEXEC);
  return os::descriptor(inherited);
}

shm::segment memory_of(const protocol::singleton_process& adopted) {
  std::vector<os::descriptor> files;
  std::ranges::transform(adopted.segment, std::back_inserter(files), take_over);
  return shm::segment(std::move(files));
}

std::vector<int> signals_of_node(const protocol::job_settings& settings) {
  auto numbers = settings.launcher_signals_ranks
                     ? os::outside_signals()
                     : std::vector{SIGTERM, SIGHUP, SIGINT, SIGPIPE, SIGUSR1, SIGUSR2};
  numbers.push_back(SIGCHLD);
  return numbers;
}

class node_supervisor : public caf::event_based_actor, node_dispatcher::driver, child_process::observer {
public:
  node_supervisor(caf::actor_config& setup, runtime::inline_system* runtime, os::event_loop* loop,
                  const protocol::node_config& config, os::keyed_socket* link, bool leased)
      : event_based_actor(setup),
        runtime_(*runtime),
        loop_(*loop),
        config_(config),
        leased_(leased),
        first_link_(link) {
    runtime_.escalate_from(*this);
  }

  caf::behavior make_behavior() override {
    // First, so that a failure to start can be reported.
    link_to_job(std::move(*std::exchange(first_link_, nullptr)));
    child_process::observer& parent = *this;
    auto memory = config_.adopted ? memory_of(*config_.adopted) : shm::segment::create();
    children_ = std::make_unique<rank_processes>(loop_, std::move(memory), config_.settings, parent, sender(),
                                                 output_, input_);
    node_inspector_.emplace(loop_, children_->memory(), sender());
    if (config_.settings.heal) checkpoints();
    if (config_.settings.is_detached()) prepare_for_failover();
    set_down_handler([this](const caf::down_msg& notice) { on_down(notice); });
    dispatcher_.start();
    return {
        [this](protocol::to_node& message) {
          if (!failover_ || (current_sender()->id() == job_->far_end().id() && failover_->receive(message)))
            dispatcher_.receive(std::move(message));
        },
        [this](protocol::to_child& message) { relay_links_.receive(std::move(message)); },
        [this](protocol::to_parent& message) { dispatcher_.tree().on_child(std::move(message)); },
        [this](detector::finding& news) {
          dispatcher_.receive(news);
          if (!std::holds_alternative<detector::heartbeat_due>(news)) return;
          if (host_connections_) host_connections_->beat();
          if (failover_) failover_->on_beat(dispatcher_.spans().heartbeat());
        },
        [this](protocol::from_rank& message) {
          if (const auto rank = ranks_.rank_of(current_sender()->id()))
            dispatcher_.receive(*rank, std::move(message));
        }};
  }

  void acknowledge_shutdown(const std::string& cause) {
    if (std::exchange(has_acknowledged_, true)) return;
    if (children_) children_->kill_everything();
    output_.drain_all();
    // It may be killed once it has acknowledged. One that mpiexec forked would find false leaks, as it has
    // lost the threads that owned some memory.
    if (leased_) os::search_for_leaks();
    to_job(protocol::shutdown_ack{cause});
    job_->flush();
  }

private:
  void on_down(const caf::down_msg& notice) {
    if (const auto cause = ranks_.on_down(notice)) return membership_.end(*cause);
    if (notice.source == job_->far_end()) return failover_ ? failover_->on_link_closed() : runtime_.stop();
    relay_links_.on_down(notice);
    detector_.restart_after(notice);
  }

  void link_to_job(os::keyed_socket link) {
    job_.emplace(*this, protocol::link(std::move(link)),
                 runtime::codec_of<protocol::to_node, protocol::to_job>, loop_);
    monitor(job_->far_end());
  }

  void prepare_for_failover() {
    failover_.emplace(
        loop_, config_,
        host_failover::callbacks{
            .transmit = [this](protocol::to_job message) { send(job_->far_end(), std::move(message)); },
            .other_hosts = [this] { return host_connections_.get(); },
            // Its echo may renew the lease.
            .on_resumed = [this] { dispatcher_.tree().beat(); },
            .on_dismissed = [this] { runtime_.stop(); }});
    children_->when_all_started([this] { to_job(protocol::launched{}); });
  }

  [[nodiscard]] os::delivery delivery() const override { return os::delivery_on(job_->socket()); }
  void set_ranks_stopped(bool are_stopped) override {
    children_->signal_all(are_stopped ? SIGSTOP : SIGCONT);
  }

  // -- From the job supervisor ------------------------------------------------------------------------------

  void carry_out(node_dispatcher::job_order order) override {
    std::visit([this](auto& held) { on(held); }, order);
  }

  void on(const protocol::topology_query& order) {
    if (order.networked && !host_connections_) open_to_other_hosts();
    auto processors =
        order.processors ? *order.processors : spawner::discover_processors(config_.settings.uses_hwloc);
    children_->set_processors(processors.usable_cpus());
    membership_.set_cores(processors.cores);
    to_job(protocol::ready{std::move(processors),
                           host_connections_ ? host_connections_->contact() : protocol::contact{}});
  }

  void on(const protocol::host_contacts& news) {
    if (host_connections_) host_connections_->learn(news);
  }

  void on(protocol::host_gone news) {
    relay_links_.drop(news.host);
    if (checkpoints_) checkpoints_->transfers().abandon(news.host);
    if (host_connections_) host_connections_->forget(news.host);
  }

  void on(protocol::launch& order) {
    for (const process_id rank : order.processes) ranks_.add(rank);
    if (checkpoints_) checkpoints_->on_launch(order);
    if (order.world.index == 0) kept_parts_.hand_over_to(order.ranks);
    aliases_ = order.origin.aliases;
    if (order.world.index == 0 && !config_.tasks.empty()) return adopt_tasks(order);
    if (!config_.adopted || order.world.index > 0) return children_->launch(std::move(order));
    children_->adopt(order.processes[0], config_.adopted->pid, take_over(config_.adopted->link));
  }

  void adopt_tasks(const protocol::launch& order) {
    for (std::size_t index = 0; index < order.ranks.size(); ++index) {
      const protocol::launched_task task = config_.tasks.at(order.ranks[index].rank);
      children_->adopt(order.processes[index], task.pid, take_over(task.link));
    }
  }

  void on(protocol::start_spares& spares) { checkpoints().start_spares(std::move(spares.order)); }

  void on(const protocol::peer_job_connected& news) {
    if (auto opened = peer_job_listeners_.learn(news)) to_job(std::move(*opened));
  }
  void on(protocol::peer_job_ended news) { peer_job_listeners_.close(news.job); }

  void on(const protocol::kill_processes& order) {
    for (const process_id rank : order.processes) children_->kill(rank);
  }
  void on(protocol::pass_signal order) {
    const bool may_be_double =
        config_.settings.launcher_signals_ranks && order.number != SIGSTOP && order.number != SIGCONT;
    may_be_double ? merger_.on_passed(order.number) : children_->signal_all(order.number);
  }

  void on(const protocol::input& piece) { input_.give(piece.text); }
  void on(const protocol::output_taken& credit) { output_.taken(credit); }

  void on(protocol::inspect_ranks order) {
    std::vector<inspection::inspected_rank> ranks;
    for (const auto& [id, rank] : children_->running()) ranks.push_back({id, rank->pid(), &rank->page()});
    const auto& [name, restarts, cause] = detector_.latest_restart();
    node_inspector_->inspect(order, ranks, {name, restarts, cause});
  }

  void on(const protocol::checkpoint_order& order) {
    if (!std::holds_alternative<protocol::clear_host>(order)) return checkpoints().receive(order);
    // It would kill the process that looks up a crash's stack.
    node_inspector_->after_crashes([this, order] { checkpoints().receive(order); });
  }

  /// Without --heal, it is first needed when a rank enters troupe_heal.
  host_checkpoints& checkpoints() {
    if (!checkpoints_)
      checkpoints_.emplace(loop_, config_.settings.heal,
                           leased_ ? std::optional(dispatcher_.spans().lease()) : std::nullopt, *children_,
                           output_, input_, kept_parts_, checkpoint_effects());
    return *checkpoints_;
  }

  host_checkpoints::effects checkpoint_effects() {
    return {.report = [this](protocol::checkpoint_report news) { to_job(std::move(news)); },
            .to_rank =
                [this](process_id rank, protocol::to_rank mail) {
                  membership_.deliver({{rank}, std::move(mail)});
                },
            .connect = [this](protocol::host_index host,
                              auto then) { host_connections_->dial_for_images(host, std::move(then)); }};
  }

  void on(protocol::kill_node /*order*/) { throw std::runtime_error("it was killed by troupe kill"); }

  void on(protocol::shutdown /*order*/) {
    children_->drop_spares();
    node_inspector_->after_crashes([this] {
      is_shutting_down_ = true;
      if (output_.all_closed()) return acknowledge_shutdown("");
      last_output_.start(output_grace);
    });
  }

  // -- From the other hosts -------------------------------------------------------------------------------

  void open_to_other_hosts() {
    host_connections_ = std::make_unique<host_connections>(
        loop_, config_,
        host_connections::callbacks{
            .on_connected =
                [this](process_id own, protocol::connected news) {
                  membership_.deliver({{own}, std::move(news)});
                },
            .on_host_watched = [this](protocol::host_index host) { dispatcher_.on_host_watched(host); },
            .on_heard = [this](protocol::host_index host) { detector_.heard(host); },
            .on_child = std::bind_front(&relay_links::admit, &relay_links_),
            .on_images =
                [this](protocol::host_index host, os::keyed_socket socket) {
                  checkpoints().transfers().receive(host, std::move(socket));
                },
            .on_supervisor =
                [this](std::uint32_t epoch, os::keyed_socket link) {
                  if (failover_ && failover_->on_called(epoch)) link_to_job(std::move(link));
                },
            .on_question =
                [this](std::uint64_t question) { return failover_ && failover_->on_question(question); }});
  }

  void call_parent(const protocol::parent_assignment& order) override { relay_links_.call_parent(order); }
  void to_parent(protocol::to_parent message) override { relay_links_.send(std::move(message)); }
  void to_child(protocol::host_index child, protocol::to_child message) override {
    relay_links_.send(child, std::move(message));
  }
  void probe(protocol::host_index peer, std::function<void()> on_answer) override {
    if (peer != auth::the_job) return host_connections_->probe(peer, std::move(on_answer));
    launcher_probe_.send(config_.launcher, {config_.host, peer}, config_.secret, std::move(on_answer));
  }
  void start_batch_timer() override { batch_timer_.start(relay::batch_delay); }

  // -- From the ranks ---------------------------------------------------------------------------------------

  void on_attached(process_id rank, pid_t pid, os::descriptor socket) override {
    protocol::link link(std::move(socket));
    link.queue(protocol::encode(
        protocol::greeting{membership_.attach(rank, pid), protocol::pass_fd(children_->memory().share()),
                           checkpoints_ ? checkpoints_->on_attached(rank) : std::nullopt, aliases_}));
    ranks_.connect(rank, std::move(link));
    membership_.catch_up(rank);
    ranks_.flush(rank);
  }

  void on_ended(const protocol::ended& news) override {
    if (checkpoints_) checkpoints_->on_ended(news.process);
    ranks_.terminate(news);
    node_inspector_->look_for_crash(news);
  }

  void serve(process_id rank, const node_dispatcher::rank_request& request) override {
    std::visit([&](const auto& held) { on(rank, held); }, request);
  }

  void on(process_id rank, protocol::tolerant /*news*/) { children_->watch_closely(rank); }
  void on(process_id /*rank*/, protocol::finalizing /*news*/) { children_->wake_voters(); }
  void on(process_id rank, const protocol::abort& /*news*/) { output_.drain(rank); }
  void on(process_id rank, protocol::leaving /*news*/) { children_->release_singleton(rank); }

  void on(process_id rank, const protocol::rank_held& news) {
    if (checkpoints_) checkpoints_->receive(rank, news);
  }

  void on(process_id /*rank*/, const protocol::keep_parts& order) { kept_parts_.keep(order); }

  void on(process_id rank, protocol::dial order) {
    if (job_of(order.process) != job_of(rank)) return peer_job_listeners_.dial(rank, order.process);
    if (host_connections_) host_connections_->dial(rank, order.process);
  }

  void on(process_id rank, protocol::suspect news) {
    if (host_connections_ && job_of(news.process) == job_of(rank))
      host_connections_->watch_host(host_of(news.process));
  }

  void on(process_id rank, const protocol::node_request& request) {
    const auto reply = [this, rank, number = request.number](std::vector<protocol::passed_fd> files = {}) {
      membership_.deliver({{rank}, protocol::node_reply{number, std::move(files)}});
    };
    std::visit(protocol::handlers{
                   [&](protocol::flush_output) { output_.flush(rank, reply); },
                   [&](const protocol::open_window_file& wanted) {
                     os::descriptor file = children_->open_window_file(wanted.owner, wanted.descriptor);
                     file ? reply({protocol::pass_fd(std::move(file))}) : reply();
                   },
                   [&](protocol::take_parts wanted) { reply(kept_parts_.answer(wanted)); },
                   [&](protocol::open_checkpoint_socket) { reply({checkpoints().open_socket(rank)}); }},
               request.wanted);
  }

  void on_signal() {
    while (const auto number = os::next_signal(signals_.get())) {
      if (*number == SIGCHLD) children_->reap_orphans();
      if (ends_this_host(*number))
        throw std::runtime_error("its supervisor " + os::exit_status{.signal = *number}.describe());
      merger_.on_direct(*number);
    }
  }

  [[nodiscard]] bool ends_this_host(int signal) const {
    if (!config_.settings.launcher_signals_ranks)
      return signal == SIGTERM || signal == SIGHUP || signal == SIGINT;
    // Under --heal, nothing that ranks do after a SIGTERM may count: their handlers may cut the work short.
    return (signal == SIGTERM && config_.settings.heal) || (signal == SIGHUP && ::getppid() != parent_);
  }

  void to_job(protocol::to_job message) { dispatcher_.to_job(std::move(message)); }
  void transmit(protocol::to_job message) override {
    failover_ ? failover_->send(std::move(message)) : send(job_->far_end(), std::move(message));
  }
  void to_rank(process_id rank, protocol::to_rank message) override { ranks_.send(rank, std::move(message)); }
  job_sender sender() {
    return [this](protocol::to_job message) { to_job(std::move(message)); };
  }

  runtime::inline_system& runtime_;
  os::event_loop& loop_;
  protocol::node_config config_;
  bool leased_, is_shutting_down_ = false, has_acknowledged_ = false;

  os::keyed_socket* first_link_;
  std::optional<runtime::bridge> job_;
  std::optional<host_failover> failover_;
  rank_proxies ranks_{*this, loop_, [this](process_id rank) { children_->announce_mail(rank); }};
  detector::supervised_detector detector_{*this, {config_.settings.failure_timeout()}};
  node_dispatcher dispatcher_{config_, leased_, detector_, *this};
  node_membership& membership_ = dispatcher_.ranks();
  relay_links relay_links_{*this, loop_, config_, dispatcher_.tree()};
  auth::liveness_probe launcher_probe_{loop_};
  os::timer batch_timer_{loop_, [this] { dispatcher_.tree().on_batch_timer(); }};

  pid_t parent_ = ::getppid();
  os::descriptor signals_ = os::capture_signals(signals_of_node(config_.settings));
  signal_merger merger_{loop_, [this](int number) { children_->signal_all(number); }};
  os::watch on_signal_{loop_, signals_.get(), os::interest::reading, [this] { on_signal(); }};
  os::timer last_output_{loop_, [this] { acknowledge_shutdown(""); }};
  output_relay output_{loop_, sender(), [this] {
                         if (is_shutting_down_) acknowledge_shutdown("");
                       }};
  input_feed input_{loop_, sender()};
  std::unique_ptr<rank_processes> children_;
  std::optional<inspection::node_inspector> node_inspector_;
  std::unique_ptr<host_connections> host_connections_;
  kept_parts kept_parts_;
  std::optional<host_checkpoints> checkpoints_;
  std::vector<process_alias> aliases_;
  peer_job_listeners peer_job_listeners_{loop_, config_, [this](process_id own, protocol::to_rank news) {
                                           membership_.deliver({{own}, std::move(news)});
                                         }};
};

}  // namespace

int run_node(const protocol::node_config& config, os::keyed_socket link, bool leased) {
  os::become_supervisor();
  // The terminal's signals are for mpiexec, which passes them on.
  ::setpgid(0, 0);
  ::prctl(PR_SET_NAME, "troupe-node");
  os::event_loop loop;
  runtime::inline_system runtime;
  const caf::actor root =
      runtime::spawn_root<node_supervisor>(runtime.actors(), &runtime, &loop, config, &link, leased);
  ::prctl(PR_SET_PDEATHSIG, SIGHUP);
  auto& supervisor = *caf::actor_cast<node_supervisor*>(root);
  try {
    runtime.run(loop);
    supervisor.acknowledge_shutdown("");
    return 0;
  } catch (const std::exception& failure) {
    supervisor.acknowledge_shutdown(os::explain(failure));
    return 1;
  }
}

}  // namespace troupe::supervisor
