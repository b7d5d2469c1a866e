#include "tests/simulation/trial/fault_injector.hpp"

#include <fmt/core.h>

#include <csignal>
#include <numeric>

namespace troupe::simulation {
namespace {

constexpr int most_faults = 6;

}  // namespace

// A run has only some kinds of fault, so that the gentle ones are not always hidden by the harsh.
fault_injector::fault_injector(cluster& all, exchange& routes, invariant_checker& checker)
    : all_(all), routes_(routes), checker_(checker), left_(random_.between(0, most_faults)) {
  const std::initializer_list<std::pair<fault, int>> odds{
      {&fault_injector::kill_rank, 1},           {&fault_injector::kill_rank, 2},
      {&fault_injector::pause_rank, 3},          {&fault_injector::break_connection, 3},
      {&fault_injector::cut_power, 4},           {&fault_injector::kill_node_supervisor, 4},
      {&fault_injector::isolate_host, 3},        {&fault_injector::pause_node_supervisor, 3},
      {&fault_injector::cut_between_hosts, 3},   {&fault_injector::pause_job_supervisor, 6},
      {&fault_injector::reset_link, 6},          {&fault_injector::reset_relay_link, 3},
      {&fault_injector::kill_job_supervisor, 20}};
  for (const auto& [kind, rarity] : odds) {
    if (random_.one_in(rarity)) fault_kinds_.push_back(kind);
  }
  if (fault_kinds_.size() > 2 && random_.one_in(2)) fault_kinds_.erase(fault_kinds_.begin());
  next_step_ =
      random_.below(100 * std::reduce(all.plan.ranks_on_hosts.begin(), all.plan.ranks_on_hosts.end()));
}

void fault_injector::aim(int ranks, bool is_recovery) {
  if (aimed_left_ == 0 || aimed_ || (is_recovery && count_ == 0) ||
      !random_.one_in(ranks * (is_recovery ? 1 : 2)))
    return;
  --aimed_left_;
  aimed_ = {
      is_recovery || random_.one_in(5) ? &fault_injector::kill_node_supervisor : &fault_injector::kill_rank,
      all_.time.steps() + random_.below(std::size_t{is_recovery ? 40U : 10U} * ranks)};
}

void fault_injector::consider() {
  if (aimed_ && all_.time.steps() >= aimed_->second) (this->*std::exchange(aimed_, std::nullopt)->first)();
  while (left_ > 0 && all_.time.steps() >= next_step_) {
    --left_;
    next_step_ += random_.one_in(2) ? random_.up_to(100) : random_.below(600);
    if (!all_.hosts.empty()) (this->*random_.pick(fault_kinds_))();
  }
}

void fault_injector::announce(const std::string& what, duration span) {
  ++count_;
  calm_from_ = std::max(calm_from_, all_.time.now() + span);
  const std::chrono::duration<double> seconds = span;
  all_.time.note("FAULT", span == duration{} ? what : fmt::format("{} for {:.6f} s", what, seconds.count()));
}

// -- Choices ------------------------------------------------------------------------------------------------

process* fault_injector::any_rank() {
  std::vector<process*> living;
  for (const auto& [id, each] : all_.processes) {
    if (each->is_alive()) living.push_back(each.get());
  }
  return living.empty() ? nullptr : random_.pick(living);
}

host* fault_injector::any_remote_host() {
  host& chosen = random_.pick(all_.hosts);
  host* remote = chosen.place == all_.job.place ? &all_.hosts.back() : &chosen;
  return remote->place == all_.job.place ? nullptr : remote;
}

duration fault_injector::any_span() {
  return random_.one_in(2) ? 1us + random_.up_to(timeout_ / 20) : timeout_ * random_.between(30, 150) / 100;
}

bool fault_injector::is_harmless(duration span) const { return span < timeout_ / 10; }

// Whoever accuses mpiexec's own host goes instead of it.
void fault_injector::allow_loss_of(host_index index) {
  for (const host& node : all_.hosts) {
    if (node.place == index || index == all_.job.place) checker_.allow_loss(node.place);
  }
}

// -- Faults -------------------------------------------------------------------------------------------------

void fault_injector::kill_rank() {
  process* victim = any_rank();
  if (victim == nullptr) return;
  announce("kill " + victim->name);
  checker_.excuse_death(victim->id);
  victim->exit({.signal = SIGKILL});
}

void fault_injector::pause_rank() {
  process* victim = any_rank();
  if (victim == nullptr) return;
  const duration span = any_span();
  announce("stop " + victim->name, span);
  victim->pause(span);
}

void fault_injector::break_connection() {
  const auto candidates = routes_.connections_of(all_.plan.settings.job);
  if (candidates.empty()) return;
  const exchange::pipe& way = *random_.pick(candidates);
  announce("break the connection of " + describe(way.from) + " and " + describe(way.to));
  for (const process_id id : {way.from, way.to}) checker_.excuse_death(id);
  routes_.break_connection(way.from, way.to);
}

void fault_injector::kill_node_supervisor() {
  host& victim = random_.pick(all_.hosts);
  announce("kill the supervisor of " + victim.name);
  checker_.allow_loss(victim.place);
  victim.end(std::nullopt);
}

void fault_injector::pause_node_supervisor() {
  host& victim = random_.pick(all_.hosts);
  const duration span = any_span();
  announce("stop the supervisor of " + victim.name, span);
  if (!is_harmless(span)) {
    allow_loss_of(victim.place);
    checker_.allow_lateness(victim.place);
  }
  victim.pause(span);
}

void fault_injector::cut_power() {
  host* victim = any_remote_host();
  if (victim == nullptr) return;
  announce("cut the power of " + victim->name);
  allow_loss_of(victim->place);
  victim->lose_power();
}

void fault_injector::isolate_host() {
  const host* victim = any_remote_host();
  if (victim == nullptr) return;
  const duration span = any_span();
  const bool for_ever = !is_harmless(span) && random_.one_in(2);
  const instant until = for_ever ? never : all_.time.now() + span;
  const int ways = random_.between(1, 3);
  announce(fmt::format("drop all {} {}", std::array{"to", "from", "to and from"}[ways - 1], victim->name),
           for_ever ? duration{} : span);
  if (!is_harmless(span)) allow_loss_of(victim->place);
  if ((ways & 1) != 0) all_.net.cut({}, victim->place, until);
  if ((ways & 2) != 0) all_.net.cut(victim->place, {}, until);
}

void fault_injector::cut_between_hosts() {
  const host &one = random_.pick(all_.hosts), &other = random_.pick(all_.hosts);
  if (&one == &other) return;
  const duration span = any_span();
  const bool for_ever = !is_harmless(span) && random_.one_in(2);
  announce("drop all between " + one.name + " and " + other.name, for_ever ? duration{} : span);
  for (const auto& [from, to] : {std::pair(one.place, other.place), std::pair(other.place, one.place)}) {
    if (!is_harmless(span) && from != all_.job.place) checker_.allow_loss(from);
    all_.net.cut(from, to, for_ever ? never : all_.time.now() + span);
  }
}

void fault_injector::reset_link() {
  host* victim = any_remote_host();
  if (victim == nullptr || !all_.job.core().linked().contains(victim->place)) return;
  announce("reset the link of " + victim->name);
  allow_loss_of(victim->place);
  victim->reset_link();
}

void fault_injector::reset_relay_link() {
  host& victim = random_.pick(all_.hosts);
  if (victim.reset_relay_link()) announce("reset the link of " + victim.name + " to its parent");
}

void fault_injector::pause_job_supervisor() {
  const duration span = any_span();
  announce("stop mpiexec", span);
  for (const host& node : all_.hosts) {
    if (!is_harmless(span) && node.place != all_.job.place) checker_.allow_loss(node.place);
  }
  all_.job.pause(span);
}

void fault_injector::kill_job_supervisor() {
  const bool with_its_host = random_.one_in(2);
  announce(with_its_host ? "cut the power of mpiexec's host" : "kill mpiexec");
  if (all_.job.is_alive()) all_.job.kill(with_its_host);
}

}  // namespace troupe::simulation
