#include "inspection/collect/snapshot_collector.hpp"

#include "inspection/collect/node_inspector.hpp"
#include "protocol/wire/codec.hpp"

namespace troupe::inspection {

void snapshot_collector::collect(snapshot start, bool with_stacks, std::function<void(snapshot)> on_done) {
  const std::uint64_t round_id = ++last_round_id_;
  round& fresh = rounds_[round_id];
  fresh.found = std::move(start);
  fresh.on_done = std::move(on_done);
  fresh.started = std::chrono::steady_clock::now();
  fresh.found.hosts.resize(fresh.found.past.hosts.size());
  for (protocol::host_index host = 0; host < fresh.found.hosts.size(); ++host) {
    if (fresh.found.past.hosts[host].loss || fresh.found.past.hosts[host].is_drained) continue;
    if (!overdue_.contains(host)) {
      if (!send_(host, protocol::inspect_ranks{round_id, with_stacks})) continue;
      fresh.unheard.insert(host);
    }
    fresh.found.hosts[host].given = response::silent;
  }
  fresh.deadline.emplace(loop_, [this, round_id] { on_deadline(round_id); }).start(timeout);
  conclude_if_complete(round_id);
}

void snapshot_collector::receive(protocol::host_index host, const protocol::inspection_result& answer) {
  overdue_.erase(host);
  const auto open = rounds_.find(answer.ticket);
  if (open == rounds_.end()) return;
  round& current = open->second;
  if (current.unheard.erase(host) > 0) {
    current.found.time_spread =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - current.started).count();
  } else if (current.unfinished.erase(host) == 0) {
    return;
  }
  current.found.hosts[host] = {response::answered, protocol::decode<host_report>(answer.report)};
  if (!answer.is_final) current.unfinished.insert(host);
  conclude_if_complete(answer.ticket);
}

void snapshot_collector::on_deadline(std::uint64_t round_id) {
  round& late = rounds_.at(round_id);
  overdue_.merge(std::exchange(late.unheard, {}));
  if (std::exchange(late.is_extended, true)) late.unfinished.clear();
  late.deadline->start(node_inspector::stack_timeout);
  conclude_if_complete(round_id);
}

void snapshot_collector::conclude_if_complete(std::uint64_t round_id) {
  const round& current = rounds_.at(round_id);
  if (!current.unheard.empty() || !current.unfinished.empty()) return;
  const auto done = rounds_.extract(round_id);
  done.mapped().on_done(std::move(done.mapped().found));
}

}  // namespace troupe::inspection
