#include "tests/simulation/failover/failover_injector.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <csignal>

namespace troupe::simulation {

job_plan detach(job_plan plan, random_source& random) {
  plan.settings.directory = "directory";
  plan.settings.fan_out = protocol::max_hosts;
  plan.settings.failure_timeout_ms = random.one_in(2) ? 1000 : 3000;
  plan.has_login_host = random.one_in(6);
  plan.ranks_on_hosts.assign(random.one_in(3) ? 2 : random.between(1, 6), 1);
  for (int& ranks : plan.ranks_on_hosts) ranks += random.one_in(4) ? 1 : 0;
  plan.delays.in_the_directory = random.one_in(4) ? 1ms * random.between(5, 100) : 10us + random.up_to(3ms);
  return plan;
}

failover_injector::failover_injector(cluster& all, invariant_checker& checker)
    : all_(all), checker_(checker), left_(random_.between(1, 5)), awaits_launch_(!random_.one_in(20)) {
  using self = failover_injector;
  const std::initializer_list<std::pair<fault, int>> odds{
      {&self::kill_root, 2},   {&self::stop_root, 4}, {&self::crash_host, 3},
      {&self::freeze_host, 5}, {&self::partition, 3}, {&self::kill_node_supervisor, 6},
      {&self::reset_link, 10}, {&self::kill_rank, 4}, {&self::stall_directory, 6},
      {&self::add_host, 4},    {&self::drain_host, 3}};
  while (fault_kinds_.empty()) {
    for (const auto& [kind, rarity] : odds) {
      if (random_.one_in(rarity)) fault_kinds_.push_back(kind);
    }
  }
  next_step_ = awaits_launch_ ? random_.below(200 * all.plan.ranks_on_hosts.size()) : random_.below(60);
}

void failover_injector::consider() {
  if (awaits_launch_ && all_.processes.empty()) return;
  if (std::exchange(awaits_launch_, false)) next_step_ += all_.time.steps();
  if (std::exchange(writers_seen_, all_.writers.size()) < all_.writers.size() && random_.one_in(4))
    next_step_ = std::min(next_step_, all_.time.steps() + random_.below(100));
  if (left_ == 0 || all_.time.steps() < next_step_ || all_.hosts.empty() || all_.directory.has_status())
    return;
  --left_;
  next_step_ = all_.time.steps() + (random_.one_in(3) ? random_.up_to(100) : random_.below(1000));
  (this->*random_.pick(fault_kinds_))();
}

void failover_injector::announce(const std::string& what, effect kind, duration span) {
  ++count_;
  calm_from_ = std::max(calm_from_, all_.time.now() + span);
  const std::chrono::duration<double> seconds = span;
  all_.time.note("FAULT", span == duration{} ? what : fmt::format("{} for {:.6f} s", what, seconds.count()));
  disturbances_ += kind == effect::none ? 0 : 1;
  has_silence_ |= kind == effect::silence;
  // Hosts that do not know of each other yet cannot vote.
  if (!has_silence_ || (disturbances_ < 2 && !all_.processes.empty())) return;
  checker_.allow_any_loss();
  rules_.forget_tie();
}

// -- Choices ------------------------------------------------------------------------------------------------

host& failover_injector::any_host() {
  const std::uint32_t place = random_.one_in(3) ? all_.writers.back().place : all_.root().place;
  return place < all_.hosts.size() && random_.one_in(2) ? all_.hosts[place] : random_.pick(all_.hosts);
}

duration failover_injector::any_span() {
  if (random_.one_in(5)) return 1us + random_.up_to(timeout_ / 2);
  return timeout_ * (random_.one_in(4) ? random_.between(150, 600) : random_.between(70, 150)) / 100;
}

std::vector<actor*> failover_injector::roots_on(std::uint32_t place) {
  std::vector<actor*> found;
  const auto add = [&](actor& each) {
    if (each.place == place && each.is_alive()) found.push_back(&each);
  };
  add(all_.job);
  std::ranges::for_each(all_.successors, add);
  std::ranges::for_each(all_.writers, add);
  return found;
}

// -- Faults -------------------------------------------------------------------------------------------------

void failover_injector::kill_root() {
  const std::uint32_t place = all_.root().is_alive() ? all_.root().place : all_.writers.back().place;
  announce(fmt::format("kill the job supervisors at {}", place), effect::none);
  all_.kill_roots_on(place, false);
}

void failover_injector::stop_root() {
  const std::uint32_t place = random_.one_in(2) ? all_.root().place : all_.writers.back().place;
  const duration span = any_span();
  announce(fmt::format("stop the job supervisors at {}", place), effect::silence, span);
  for (actor* each : roots_on(place)) each->pause(span);
}

void failover_injector::crash_host() {
  host& victim = any_host();
  announce("cut the power of " + victim.name, effect::on_hosts);
  checker_.allow_loss(victim.place);
  rules_.note_end(victim.place);
  victim.lose_power();
  all_.kill_roots_on(victim.place, true);
}

void failover_injector::freeze_host() {
  host& victim = any_host();
  const duration span = any_span();
  announce("freeze " + victim.name, effect::silence, span);
  checker_.allow_loss(victim.place);
  checker_.allow_lateness(victim.place);
  victim.pause(span);
  for (actor* each : roots_on(victim.place)) each->pause(span);
  for (const auto& [id, each] : all_.processes) {
    if (each->place == victim.place) each->pause(span);
  }
}

void failover_injector::kill_node_supervisor() {
  host& victim = any_host();
  announce("kill the supervisor of " + victim.name, effect::on_hosts);
  checker_.allow_loss(victim.place);
  rules_.note_end(victim.place);
  victim.end(std::nullopt);
}

void failover_injector::reset_link() {
  host& victim = any_host();
  if (!victim.is_in_the_log) return;
  announce("reset the link of " + victim.name, effect::on_hosts);
  checker_.allow_loss(victim.place);
  victim.reset_link();
}

void failover_injector::partition() {
  std::array<std::set<host_index>, 2> sides;
  const host& first = any_host();
  const bool isolates_one = random_.one_in(2);
  for (const host& node : all_.hosts)
    sides[&node == &first || (!isolates_one && random_.one_in(2)) ? 0 : 1].insert(node.place);
  if (sides[0].size() > sides[1].size()) std::swap(sides[0], sides[1]);
  const bool is_tie = sides[0].size() == sides[1].size();
  if (is_tie) rules_.note_tie(sides);
  for (const host& node : all_.hosts) {
    if (is_tie || sides[0].contains(node.place)) checker_.allow_loss(node.place);
    if (!node.is_in_the_log) ++disturbances_;
  }

  const duration span = any_span();
  const instant until = random_.one_in(2) ? never : all_.time.now() + span;
  const int ways = random_.one_in(6) ? random_.between(1, 2) : 3;
  const int without_directory = random_.one_in(2) ? -1 : random_.one_in(5) ? 1 : 0;
  // The rule of the majority is for hosts that can still talk to each other, and to the directory.
  if (ways != 3 || (without_directory == 1 && !is_tie)) ++disturbances_;
  if (all_.plan.has_login_host) sides[random_.below(2)].insert(all_.job.place);
  announce(fmt::format("cut {{{}}} from {{{}}}, ways {}, and side {} from the directory",
                       fmt::join(sides[0], " "), fmt::join(sides[1], " "), ways, without_directory),
           effect::silence, until == never ? duration{} : span);
  for (const host_index one : sides[0]) {
    for (const host_index other : sides[1]) {
      if ((ways & 1) != 0) all_.net.cut(one, other, until);
      if ((ways & 2) != 0) all_.net.cut(other, one, until);
    }
  }
  if (without_directory < 0) return;
  for (const host_index each : sides[without_directory]) all_.directory.cut_off(each, until);
}

void failover_injector::stall_directory() {
  const host& victim = any_host();
  const duration span = any_span();
  announce("stall the directory at " + victim.name, effect::silence, span);
  all_.directory.cut_off(victim.place, all_.time.now() + span);
}

void failover_injector::kill_rank() {
  if (all_.processes.empty()) return;
  process& victim = *random_.pick(all_.processes).second;
  if (!victim.is_alive()) return;
  announce("kill " + victim.name, effect::none);
  has_killed_ranks_ = true;
  checker_.excuse_death(victim.id);
  victim.exit({.signal = SIGKILL});
}

// -- Changes to the hosts -----------------------------------------------------------------------------------

void failover_injector::add_host() {
  launcher& root = all_.root();
  root.take([this, &root] {
    const std::vector<spawner::host_view>& known = root.core().hosts();
    // A place is an index, so it cannot be given out again after a supervisor has been lost with it.
    if (known.size() != all_.hosts.size()) return;
    const spawner::host_view& earlier = random_.pick(known);
    const std::string name = earlier.loss ? earlier.name : fmt::format("host{}", known.size());
    announce("add " + name, effect::on_hosts);
    all_.has_changed_hosts = true;
    root.core().host_list().add({name, "", random_.between(1, 4)}, [](const std::string& /*refusal*/) {});
  });
}

void failover_injector::drain_host() {
  launcher& root = all_.root();
  host& leaving = any_host();
  root.take([this, &root, &leaving] {
    if (leaving.place >= root.core().hosts().size() || root.core().hosts()[leaving.place].loss) return;
    announce("drain " + leaving.name, effect::on_hosts);
    all_.has_changed_hosts = true;
    root.core().host_list().drain(root.core().hosts()[leaving.place].name,
                                  [this, &leaving](const std::string& refusal) {
                                    for (const auto& [id, each] : all_.processes) {
                                      if (refusal.empty() && each->place == leaving.place && each->is_alive())
                                        checker_.object(each->name, "a host that is drained is free");
                                    }
                                  });
  });
}

}  // namespace troupe::simulation
