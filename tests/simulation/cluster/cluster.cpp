#include "tests/simulation/cluster/cluster.hpp"

#include <unistd.h>

#include <csignal>
#include <numeric>

#include "os/system_error.hpp"
#include "protocol/wire/dispatch.hpp"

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

}  // namespace

cluster::cluster(timeline& time, job_plan plan, hooks owner)
    : time(time),
      plan(std::move(plan)),
      owner(std::move(owner)),
      request(request_for(this->plan)),
      net(time, this->plan.delays),
      job(*this) {
  net.is_metered = this->plan.is_metered;
  job.actor::after({}, [this] {
    if (this->owner.healer != nullptr) job.core().heal_with(*this->owner.healer);
    job.core().start();
  });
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

host::host(cluster& all, host_index index)
    : actor(all.time, "host" + std::to_string(index), index),
      all(all),
      detector_(*this, all.plan.settings, [this](detector::finding news) { on_finding(news); }),
      dispatcher_({all.plan.settings, index}, index != all.job.place, detector_, *this),
      up_(all.net, *this, all.job),
      down_(all.net, all.job, *this) {}

void host::link() {
  dispatcher_.start();
  all.job.core().on_linked(place);
}

void host::transmit(protocol::to_job message) {
  up_.send(std::move(message),
           [this](protocol::to_job arrived) { all.job.core().receive(place, std::move(arrived)); });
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
          [this](const protocol::shutdown&) { end(""); },
          [this](const protocol::checkpoint_order& order) { all.owner.on_checkpoint_order(*this, order); },
          [this](const protocol::start_spares& spares) { all.owner.on_spares(*this, spares.order); },
          // The simulator has no streams, signals, inspection or connected jobs.
          [](const protocol::one_of<protocol::host_contacts, protocol::pass_signal, protocol::input,
                                    protocol::output_taken, protocol::peer_job_connected,
                                    protocol::peer_job_ended, protocol::inspect_ranks,
                                    protocol::kill_node> auto&) {}},
      std::as_const(message));
}

void host::on_attached(process& child) {
  child.reached = protocol::progress::in_use;
  child.on_attached();
  child.down_.send(dispatcher_.ranks().attach(child.id, static_cast<std::int32_t>(serial_of(child.id))),
                   [&child](protocol::welcome arrived) { child.on_welcome(std::move(arrived)); });
  dispatcher_.ranks().catch_up(child.id);
}

void host::serve(process_id rank, const supervisor::node_dispatcher::rank_request& request) {
  std::visit(protocol::handlers{[&](const protocol::node_request& asked) { answer(rank, asked); },
                                [&](const protocol::keep_parts& order) { kept_parts_.keep(order); },
                                [&](const protocol::one_of<protocol::dial, protocol::suspect> auto& news) {
                                  watch_host(host_of(news.process));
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
      reply.files.push_back(
          protocol::pass_fd(os::descriptor(os::checked(::dup(file->get()), "cannot pass a descriptor"))));
  }
  dispatcher_.ranks().deliver({{rank}, std::move(reply)});
}

void host::on_ended(process& child, os::exit_status status) {
  children_.erase(child.id);
  dispatcher_.ranks().end(
      {child.id, static_cast<std::int32_t>(serial_of(child.id)), child.reached, status, child.last_state()});
}

void host::watch_host(host_index other) {
  if (other != place && !gone_.contains(other) && watched_.insert(other).second)
    dispatcher_.on_host_watched(other);
}

void host::probe(host_index peer, std::function<void()> on_answer) {
  actor& callee = peer == auth::the_job ? static_cast<actor&>(all.job) : all.hosts[peer];
  // A handshake crosses the network both ways before the callee knows who calls.
  all.net.try_once(*this, callee, [=, this, &callee] {
    all.net.try_once(callee, *this, [=, this, &callee] {
      all.net.try_once(*this, callee, [=, this, &callee] {
        if (peer != auth::the_job || all.job.core().on_probe(place))
          all.net.try_once(callee, *this, on_answer);
      });
    });
  });
}

void host::on_finding(const detector::finding& news) try {
  dispatcher_.receive(news);
  if (!std::holds_alternative<detector::heartbeat_due>(news)) return;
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
  note("ends");
  if (cause) dispatcher_.to_job(protocol::shutdown_ack{*cause});
  kill_everything();
  reset_relay_link();
  for (const auto& [index, link] : below_) link->tell_child_of_end();
  const auto close = [this] { all.job.core().lose_host(place, "its supervisor has ended"); };
  cause ? up_.signal(close) : up_.snap_and_tell(close);
}

void host::lose_power() {
  kill_everything();
  up_.snap();
}

void host::reset_link() {
  up_.snap_and_tell([this] { all.job.core().lose_host(place, "its link is broken"); });
  down_.snap_and_tell([this] { end(""); });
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

// -- The job supervisor -------------------------------------------------------------------------------------

launcher::launcher(cluster& all)
    : actor(all.time, "job", all.plan.has_login_host ? auth::the_job : 0),
      all_(all),
      detector_(*this, all.plan.settings, [this](detector::finding news) { dispatcher_.receive(news); }),
      dispatcher_(all.request, unused_loop_, detector_, *this),
      coordinator_(new_coordinator()) {}

// Mail between the job supervisor and its coordinator keeps its order, but other events may come in between.
void launcher::post(action delivery) {
  mailboxes_.push_back(std::move(delivery));
  actor::after({}, [this] {
    action next = std::move(mailboxes_.front());
    mailboxes_.pop_front();
    next();
  });
}

spawner::spawn_coordinator launcher::new_coordinator() {
  return spawner::spawn_coordinator([this](spawner::from_coordinator message) {
    post([this, message = std::move(message)] { dispatcher_.dpm().receive(message); });
  });
}

void launcher::to_coordinator(spawner::to_coordinator message) {
  post([this, generation = generation_, message = std::move(message)] {
    if (generation == generation_ && generation % 2 == 0) coordinator_.receive(message);
  });
}

// The generation is odd from its failure until the job supervisor has heard of that.
void launcher::restart_coordinator() {
  if (generation_ % 2 != 0) return;
  ++generation_;
  post([this] {
    ++generation_;
    coordinator_ = new_coordinator();
    dispatcher_.dpm().on_coordinator_restarted();
  });
}

void launcher::ask_spawner(spawner::place_world order) {
  actor::after({}, [this, order = std::move(order)] {
    const auto answer = spawner::carry_out(order, [this](const auto& hosts) { start_hosts(hosts); });
    if (answer) std::visit([this](const auto& held) { dispatcher_.worlds().receive(held); }, *answer);
  });
}

bool launcher::take_over_launch(const spawner::world_request& request, const spawner::placement& where) {
  if (all_.owner.healer != nullptr) all_.owner.healer->launch_first(request, where);
  return all_.owner.healer != nullptr;
}

void launcher::start_hosts(const std::vector<spawner::host_view>& hosts) {
  while (!is_shutting_down_ && all_.hosts.size() < hosts.size()) {
    host& fresh = all_.hosts.emplace_back(all_, all_.hosts.size());
    actor::after(time.random.up_to(all_.plan.delays.start_of_a_host), [this, &fresh] {
      if (is_shutting_down_) return fresh.lose_power();
      if (!fresh.is_alive())
        return dispatcher_.on_unstartable({fresh.place}, fresh.name + " does not answer");
      fresh.link();
    });
  }
}

void launcher::transmit(host_index index, protocol::to_node message) {
  host& node = all_.hosts[index];
  node.down_.send(std::move(message),
                  [&node](protocol::to_node arrived) { node.dispatcher_.receive(std::move(arrived)); });
}

void launcher::unlink(host_index index, bool /*has_acknowledged*/) {
  host& node = all_.hosts[index];
  if (is_local(index)) node.kill_everything();
  node.down_.signal([&node] { node.end(""); });
  if (is_shutting_down_) actor::after({}, [this] { review(); });
}

void launcher::kill(bool silently) {
  die();
  for (host& node : all_.hosts) {
    if (!dispatcher_.linked().contains(node.place) && !dispatcher_.hosts()[node.place].loss)
      node.lose_power();
    if (silently && is_local(node.place)) node.lose_power();
    silently ? node.down_.snap() : node.down_.snap_and_tell([&node] { node.end(""); });
  }
}

void launcher::tell_user(const std::string& line) {
  note("says: " + line);
  lines.push_back(line);
}

void launcher::record(const supervisor::event& news) {
  all_.owner.on_event(news);
  if (dispatcher_.job().over()) actor::after({}, [this] { review(); });
}

void launcher::review() {
  if (!std::exchange(is_shutting_down_, true)) dispatcher_.job().broadcast(protocol::shutdown{});
  if (!dispatcher_.linked().empty()) return;
  has_finished_ = true;
  kill(false);
}

}  // namespace troupe::simulation
