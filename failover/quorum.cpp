#include "failover/quorum.hpp"

#include <algorithm>

namespace troupe::failover {

void quorum::on_echo(protocol::host_index host, std::uint64_t number, instant now) {
  if (const auto found = hosts_.find(host); found != hosts_.end() && number >= found->second.next_echo) {
    found->second.echoes.emplace_back(number, now);
    found->second.next_echo = number + 1;
  }
}

void quorum::on_heartbeat(protocol::host_index host, const protocol::heartbeat& beat) {
  const auto found = hosts_.find(host);
  if (found == hosts_.end()) return;
  auto& echoes = found->second.echoes;
  for (; !echoes.empty() && echoes.front().first + beat.age <= beat.number; echoes.pop_front())
    found->second.followed_at = echoes.front().second;
}

void quorum::count() {
  std::vector<instant> all;
  all.reserve(hosts_.size());
  for (const auto& [host, known] : hosts_) all.push_back(known.followed_at);
  if (all.empty()) return;
  std::ranges::sort(all, std::greater());
  most_ = all[all.size() / 2];
  half_ = all[(all.size() - 1) / 2];
  any_ = all[0];
}

}  // namespace troupe::failover
