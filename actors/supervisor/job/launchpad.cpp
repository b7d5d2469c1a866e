#include "actors/supervisor/job/launchpad.hpp"

#include <algorithm>

namespace troupe::supervisor {

void launchpad::add(spawner::world_request request, std::optional<context_id> meeting) {
  for (auto host = job_.state().hosts().size(); host < hosts_.size(); ++host)
    job_.add_host(hosts_[host].name);
  unplaced_[++last_ticket_] = {std::move(request), meeting};
  if (unplaced_.size() == 1) resume();
}

void launchpad::resume() {
  if (unplaced_.empty()) return;
  for (protocol::host_index host = 0; const host_record& record : job_.state().hosts()) {
    hosts_[host].working = static_cast<std::int64_t>(record.working);
    hosts_[host++].last_serial = record.last_serial;
  }
  const auto& [ticket, wanted] = *unplaced_.begin();
  out_.ask_spawner({ticket, wanted.request, hosts_});
}

void launchpad::receive(const spawner::placed& answer) {
  const auto is_on_lost_host = [&](const protocol::seat& seat) { return hosts_[seat.host].loss.has_value(); };
  if (job_.state().stopping() || !unplaced_.contains(answer.ticket)) return;
  if (std::ranges::none_of(answer.result.seats, is_on_lost_host))
    launch(unplaced_.extract(answer.ticket).mapped(), answer.result);
  resume();
}

void launchpad::launch(const unplaced& wanted, const spawner::placement& where) {
  if (wanted.meeting && !meetings_.is_open(*wanted.meeting)) return;
  const auto world = job_.start_world(wanted.request, where);
  out_.on_launched(wanted.request, where);
  if (wanted.meeting) meetings_.on_launched(*wanted.meeting, world);
}

void launchpad::receive(const spawner::refused& answer) {
  const auto settled = unplaced_.extract(answer.ticket);
  if (!settled) return;
  const auto meeting = settled.mapped().meeting;
  if (!meeting) return job_.stop(1, answer.cause);
  meetings_.call_off(*meeting, {error_class::spawn, answer.cause});
  resume();
}

}  // namespace troupe::supervisor
