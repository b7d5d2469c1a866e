#include "tests/simulation/cluster/cluster.hpp"

#include <unistd.h>

#include <csignal>
#include <numeric>

#include "os/system_error.hpp"
#include "protocol/wire/dispatch.hpp"
#include "tests/simulation/failover/failover_drivers.hpp"

namespace troupe::simulation {
namespace {

supervisor::job_request request_for(const job_plan& plan) {
  spawner::program_request program{
      {.arguments = {"program"},
       .count = std::reduce(plan.ranks_on_hosts.begin(), plan.ranks_on_hosts.end())}};
  for (const int slots : plan.ranks_on_hosts)
    program.hosts.push_back({"host" + std::to_string(program.hosts.size()), "", slots});
  return {.settings = plan.settings, .first_world = {{program}, {.map_by = plan.map_by}}};
}

protocol::ready topology_of(const job_plan& plan) {
  protocol::ready answer{.reachable_at = {1, {"192.0.2.100"}}};
  for (std::uint32_t cpu = 0; std::cmp_less(cpu, plan.cores); ++cpu)
    answer.processors.cores.push_back({{cpu}, 0, 0});
  return answer;
}

protocol::passed_fd duplicate(const protocol::passed_fd& file) {
  return protocol::pass_fd(os::descriptor(os::checked(::dup(file->get()), "cannot pass a descriptor")));
}

}  // namespace

cluster::cluster(timeline& time, job_plan plan, hooks owner)
    : time(time),
      plan(std::move(plan)),
      owner(std::move(owner)),
      request(request_for(this->plan)),
      net(time, this->plan.delays),
      job(*this) {
  net.is_metered = this->plan.is_metered;
  directory.latency = this->plan.delays.in_the_directory;
  job.actor::after({}, [this] { job.start(); });
}

void cluster::kill_roots_on(std::uint32_t place, bool silently) {
  if (job.place == place) job.kill(silently);
  for (launcher& each : successors) {
    if (each.place == place) each.kill(silently);
  }
  for (log_writer& each : writers) {
    if (each.place == place) each.kill();
  }
}

// -- Links --------------------------------------------------------------------------------------------------

job_link::job_link(launcher& root, host& node)
    : root(root), node(node), up(root.all_.net, node, root), down(root.all_.net, root, node) {}

void job_link::tell_root_of_end(const std::string& cause) {
  up.snap_and_tell([this, cause] { root.core().lose_host(node.place, cause); });
}

void job_link::tell_node_of_end() {
  down.snap_and_tell([this] { node.on_link_closed(*this); });
}

// -- The detector -------------------------------------------------------------------------------------------

simulated_detector::simulated_detector(actor& owner, const protocol::job_settings& settings,
                                       std::function<void(detector::finding)> report)
    : owner_(owner),
      interval_(detector::timing{settings.failure_timeout()}.heartbeat()),
      report_(std::move(report)),
      heartbeat_monitor_({settings.failure_timeout()}, owner.time.now()) {}

void simulated_detector::start_beating() {
  if (!std::exchange(is_beating_, true))
    owner_.after({}, [this, generation = generation_] { tick(generation); });
}

void simulated_detector::watch(host_index peer, detector::duration limit) {
  start_beating();
  watched_[peer] = limit;
  heartbeat_monitor_.watch(peer, limit);
}

void simulated_detector::set_timing(detector::timing spans) {
  ++generation_;
  interval_ = spans.heartbeat();
  heartbeat_monitor_ = {spans, owner_.time.now()};
  if (std::exchange(is_beating_, false)) start_beating();
  for (const auto& [peer, limit] : watched_) heartbeat_monitor_.watch(peer, limit);
}

void simulated_detector::forget(host_index peer) {
  watched_.erase(peer);
  heartbeat_monitor_.forget(peer);
}

void simulated_detector::tick(std::uint64_t generation) {
  if (generation != generation_) return;
  for (const host_index peer : heartbeat_monitor_.tick(owner_.time.now())) {
    if (owner_.is_alive()) report_(detector::silent{peer});
  }
  for (const host_index peer : heartbeat_monitor_.overdue()) {
    if (owner_.is_alive()) report_(detector::overdue{peer});
  }
  if (owner_.is_alive()) report_(detector::heartbeat_due{});
  owner_.after(interval_, [this, generation] { tick(generation); });
}

// -- Processes ----------------------------------------------------------------------------------------------

process::process(host& parent, process_id id)
    : actor(parent.time, describe(id), parent.place),
      parent(parent),
      id(id),
      up_(parent.all.net, *this, parent),
      down_(parent.all.net, parent, *this) {}

void process::attach() {
  up_.signal([this] { parent.on_attached(*this); });
}

void process::tell(protocol::from_rank message) {
  up_.send(std::move(message),
           [this](protocol::from_rank arrived) { parent.dispatcher_.receive(id, std::move(arrived)); });
}

void process::exit(os::exit_status status) {
  if (!is_alive()) return;
  if (time.is_traced()) note(status.describe());
  die();
  up_.signal([this, status] { parent.on_ended(*this, status); });
}

// -- Node supervisors ---------------------------------------------------------------------------------------

host::host(launcher& root, host_index index)
    : actor(root.time, fmt::format("{}host{}", prefix_of_job(root.all_.plan.settings.job), index), index),
      all(root.all_),
      detector_(*this, all.plan.settings, [this](detector::finding news) { on_finding(news); }),
      dispatcher_({all.plan.settings, index}, !root.is_local(index), detector_, *this),
      link_(&root.open_link(*this)) {}

host::~host() = default;

void host::link() {
  launcher& root = link_->root;
  if (root.leader_) {
    follower_ = std::make_unique<follower_driver>(*this, root.leader_->writer.log.epoch());
    root.leader_->core.add_host(place, place == root.place);
  }
  dispatcher_.start();
  root.core().on_linked(place);
}

void host::use_link(job_link& link) { std::exchange(link_, &link)->tell_root_of_end(); }

void host::on_link_closed(const job_link& link) {
  if (&link == link_) follower_ ? follower_->core.on_link_closed() : end("");
}

void host::transmit(protocol::to_job message) {
  follower_ ? follower_->core.send(std::move(message)) : send_now(std::move(message));
}

void host::send_now(protocol::to_job message) {
  link_->up.send(std::move(message), [link = link_](protocol::to_job arrived) {
    link->root.receive(link->node.place, std::move(arrived));
  });
}

void host::receive(const job_link& link, protocol::to_node message) {
  if (&link != link_ || (follower_ && !follower_->core.receive(message))) return;
  is_in_the_log |= std::holds_alternative<protocol::topology_query>(message);
  const auto* unicast = std::get_if<protocol::unicast_envelope>(&message);
  if (unicast != nullptr && dispatcher_.tree().broadcasts_delivered() > unicast->broadcasts)
    all.owner.on_broken_promise(*this, "a broadcast does not overtake an earlier message to one host");
  dispatcher_.receive(std::move(message));
}

void host::to_rank(process_id rank, protocol::to_rank message) {
  process* child = children_.at(rank);
  child->down_.send(std::move(message),
                    [child](protocol::to_rank arrived) { child->on_mail(std::move(arrived)); });
}

void host::carry_out(supervisor::node_dispatcher::job_order message) {
  const auto launch = [this](const protocol::launch& order) {
    for (std::size_t index = 0; const protocol::rank_placement& placed : order.ranks) {
      const process_id id = order.processes[index++];
      all.processes[id] = all.owner.make_process(*this, id, order.world.programs[placed.program]);
      children_[id] = all.processes[id].get();
      children_[id]->set_stopped(are_ranks_stopped_);
    }
    if (order.world.index == 0) kept_parts_.hand_over_to(order.ranks);
    all.owner.on_launch(*this, order);
  };
  const auto kill = [this](const protocol::kill_processes& order) {
    for (const process_id id : order.processes) {
      if (children_.contains(id)) children_[id]->exit({.signal = SIGKILL});
    }
  };
  std::visit(
      protocol::handlers{
          launch, kill,
          [this](const protocol::topology_query&) { dispatcher_.to_job(topology_of(all.plan)); },
          [this](const protocol::host_gone& news) {
            gone_.insert(news.host);
            drop_child(news.host);
          },
          [this](const protocol::shutdown&) {
            follower_ ? dispatcher_.to_job(protocol::shutdown_ack{}) : end("");
          },
          [this](const protocol::checkpoint_order& order) { all.owner.on_checkpoint_order(*this, order); },
          [this](const protocol::start_spares& spares) { all.owner.on_spares(*this, spares.order); },
          // The simulator has no streams, signals or inspection, and its ranks need no sockets.
          [](const protocol::one_of<protocol::host_contacts, protocol::pass_signal, protocol::input,
                                    protocol::output_taken, protocol::peer_job_connected,
                                    protocol::peer_job_ended, protocol::inspect_ranks,
                                    protocol::kill_node> auto&) {}},
      std::as_const(message));
}

void host::on_attached(process& child) {
  child.reached = protocol::progress::in_use;
  child.on_attached();
  print_line();
  child.down_.send(dispatcher_.ranks().attach(child.id, static_cast<std::int32_t>(serial_of(child.id))),
                   [&child](protocol::welcome arrived) { child.on_welcome(std::move(arrived)); });
  dispatcher_.ranks().catch_up(child.id);
}

void host::serve(process_id rank, const supervisor::node_dispatcher::rank_request& request) {
  std::visit(protocol::handlers{[&](const protocol::node_request& asked) { answer(rank, asked); },
                                [&](const protocol::keep_parts& order) { kept_parts_.keep(order); },
                                [&](const protocol::one_of<protocol::dial, protocol::suspect> auto& news) {
                                  if (job_of(news.process) == job_of(rank)) watch_host(host_of(news.process));
                                },
                                [&](protocol::finalizing) {
                                  for (const auto& [id, each] : children_) each->on_local_rank_finalizing();
                                },
                                // These concern streams and real processes.
                                [](const protocol::one_of<protocol::tolerant, protocol::abort,
                                                          protocol::leaving, protocol::rank_held> auto&) {}},
             request);
}

void host::answer(process_id rank, const protocol::node_request& asked) {
  protocol::node_reply reply{asked.number};
  if (const auto* wanted = std::get_if<protocol::take_parts>(&asked.wanted)) {
    // As the kernel does when it passes them.
    for (const protocol::passed_fd& file : kept_parts_.answer(*wanted))
      reply.files.push_back(duplicate(file));
  }
  dispatcher_.ranks().deliver({{rank}, std::move(reply)});
}

void host::copy_parts(protocol::copy_parts order, duration delay) {
  host& heir = all.hosts[order.to_host];
  heir.after(delay, [this, &heir, order, parts = kept_parts_.all()] {
    if (!is_alive()) return heir.report(protocol::step_failed{order.attempt, {}, "a copy broke off"});
    for (const protocol::passed_fd& part : parts) heir.kept_parts_.add(duplicate(part));
    heir.report(protocol::images_stored{order.attempt});
  });
}

void host::print_line() {
  if (follower_)
    dispatcher_.to_job(protocol::output{.text = protocol::encode(output_line{place, ++lines_printed}).bytes});
}

void host::set_ranks_stopped(bool are_stopped) {
  note(are_stopped ? "stops its ranks" : "lets its ranks go on");
  are_ranks_stopped_ = are_stopped;
  for (const auto& [id, child] : children_) child->set_stopped(are_stopped);
  if (!are_stopped) all.owner.on_ranks_continued(*this);
}

void host::on_ended(process& child, os::exit_status status) {
  children_.erase(child.id);
  print_line();
  dispatcher_.ranks().end(
      {child.id, static_cast<std::int32_t>(serial_of(child.id)), child.reached, status, child.last_state()});
}

void host::watch_host(host_index other) {
  if (other != place && !gone_.contains(other) && watched_.insert(other).second)
    dispatcher_.on_host_watched(other);
}

void host::probe(host_index peer, std::function<void()> on_answer) {
  if (peer != auth::the_job)
    return all.net.ask(
        *this, all.hosts[peer], [] { return true; }, on_answer);
  launcher& root = link_->root;
  all.net.ask(
      *this, root, [this, &root] { return root.core().on_probe(place); }, on_answer);
}

void host::on_finding(const detector::finding& news) try {
  dispatcher_.receive(news);
  if (!std::holds_alternative<detector::heartbeat_due>(news)) return;
  if (follower_) follower_->core.on_beat(dispatcher_.spans().heartbeat());
  for (const host_index index : watched_) {
    host& other = all.hosts[index];
    const auto answer = [this, &other] {
      if (!other.gone_.contains(place))
        all.net.post(other, *this, [this, &other] { detector_.heard(other.place); });
    };
    if (!gone_.contains(index)) all.net.post(*this, other, answer);
  }
} catch (const std::runtime_error& failure) {
  end(failure.what());
}

void host::kill_everything() {
  die();
  for (const auto& [id, child] : children_) child->exit({.signal = SIGKILL});
}

void host::end(const std::optional<std::string>& cause) {
  if (!is_alive()) return;
  note("ends " + cause.value_or(""));
  if (cause) dispatcher_.to_job(protocol::shutdown_ack{*cause});
  kill_everything();
  reset_relay_link();
  for (const auto& [index, link] : below_) link->tell_child_of_end();
  if (!cause) return link_->tell_root_of_end();
  link_->up.signal([this, &root = link_->root] { root.core().lose_host(place, "its supervisor has ended"); });
}

void host::lose_power() {
  kill_everything();
  link_->up.snap();
}

void host::reset_link() {
  link_->tell_root_of_end("its link is broken");
  link_->tell_node_of_end();
}

// -- The relay tree's links ---------------------------------------------------------------------------------

void host::call_parent(const protocol::parent_assignment& order) {
  if (branch* old = std::exchange(above_, nullptr)) old->tell_parent_of_end();
  if (!order.parent) return;
  above_ = &calls_.emplace_back(*this, all.hosts[*order.parent]);
  above_->up.signal([link = above_] {
    if (link->parent.gone_.contains(link->child.place)) return link->tell_child_of_end();
    link->parent.below_[link->child.place] = link;
    link->parent.dispatcher_.tree().on_child_linked(link->child.place);
  });
}

void host::to_parent(protocol::to_parent message) {
  above_->up.send(std::move(message), [&parent = above_->parent](protocol::to_parent arrived) {
    parent.dispatcher_.tree().on_child(std::move(arrived));
  });
}

void host::to_child(host_index child, protocol::to_child message) {
  branch* link = below_.at(child);
  link->down.send(std::move(message), [link](protocol::to_child arrived) {
    if (link->child.above_ == link) link->child.dispatcher_.tree().on_parent(std::move(arrived));
  });
}

void host::drop_child(host_index child) {
  if (const auto entry = below_.extract(child)) entry.mapped()->tell_child_of_end();
  dispatcher_.tree().on_child_lost(child);
}

bool host::reset_relay_link() {
  if (above_ == nullptr) return false;
  above_->tell_parent_of_end();
  above_->tell_child_of_end();
  return true;
}

host::branch::branch(host& child, host& parent)
    : child(child), parent(parent), up(child.all.net, child, parent), down(child.all.net, parent, child) {}

void host::branch::tell_child_of_end() {
  down.snap_and_tell([this] {
    if (child.above_ != this) return;
    child.above_ = nullptr;
    child.dispatcher_.tree().on_parent_lost();
  });
}

void host::branch::tell_parent_of_end() {
  up.snap_and_tell([this] {
    const auto found = parent.below_.find(child.place);
    if (found != parent.below_.end() && found->second == this) parent.drop_child(child.place);
  });
}

}  // namespace troupe::simulation
