#include "healing/recovery_plan.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace troupe::healing {
namespace {

/// The holders of a part lie at equal distances on a ring of the ranks, sorted by host. So all hold equally
/// many copies, unless one host has too many of the ranks for that.
class rank_ring {
public:
  explicit rank_ring(std::span<const process_id> processes) : processes_(processes) {
    for (int rank = 0; const process_id id : processes) hosts_[node_of(id)].push_back(rank++);
    for (const auto& [host, ranks] : hosts_) {
      order_.insert(order_.end(), ranks.begin(), ranks.end());
      if (hosts_.size() > 1) stride_ = std::max(stride_, ranks.size());
    }
  }

  [[nodiscard]] std::vector<int> holders_at(std::size_t place, std::size_t count) const {
    std::vector<int> chosen{order_[place]};
    while (chosen.size() < std::min(count, hosts_.size()))
      chosen.push_back(on_another_host(place + chosen.size() * stride_, place, chosen));
    return chosen;
  }

private:
  [[nodiscard]] int on_another_host(std::size_t natural, std::size_t place,
                                    const std::vector<int>& chosen) const {
    const auto is_used = [&](int rank) {
      return std::ranges::any_of(
          chosen, [&](int other) { return node_of(processes_[other]) == node_of(processes_[rank]); });
    };
    if (const int rank = order_[natural % order_.size()]; !is_used(rank)) return rank;
    std::vector<int> elsewhere;
    std::ranges::remove_copy_if(order_, std::back_inserter(elsewhere), is_used);
    return elsewhere[place % elsewhere.size()];
  }

  std::span<const process_id> processes_;
  std::map<std::uint64_t, std::vector<int>> hosts_;
  std::vector<int> order_;
  std::size_t stride_ = 1;
};

/// For each part of a checkpoint, the ranks that have it.
using part_sources = std::vector<std::vector<int>>;

std::vector<int> missing_from(const part_sources& sources) {
  std::vector<int> missing;
  for (int part = 0; part < std::ssize(sources); ++part) {
    if (sources[part].empty()) missing.push_back(part);
  }
  return missing;
}

std::vector<delivery> deliveries_for(const part_sources& sources, const holder_table& holders) {
  std::vector<delivery> all;
  const int ranks = static_cast<int>(holders.size());
  for (int part = 0; part < std::ssize(sources); ++part) {
    for (const int holder :
         std::ssize(sources) == ranks ? holders[part] : std::vector{heir_of(part, ranks)}) {
      if (std::ranges::count(sources[part], holder) == 0)
        all.push_back({part, sources[part][holder % sources[part].size()], holder});
    }
  }
  return all;
}

}  // namespace

holder_table choose_holders(std::span<const process_id> processes, int copies) {
  const rank_ring ring(processes);
  holder_table table(processes.size());
  for (std::size_t place = 0; place < processes.size(); ++place) {
    auto holders = ring.holders_at(place, copies + 1);
    table[holders[0]].swap(holders);
  }
  return table;
}

recovery_plan plan_recovery(const std::vector<std::vector<part_label>>& held, const holder_table& holders,
                            bool was_any_committed) {
  // The newest first. A job that has shrunk may have one checkpoint in two sizes, and prefers the smaller.
  std::map<std::tuple<std::uint64_t, std::int32_t, std::uint64_t>, part_sources, std::greater<>> checkpoints;
  recovery_plan plan;
  for (int holder = 0; holder < std::ssize(held); ++holder) {
    for (const part_label& label : held[holder]) {
      if (label.number == 0) continue;
      part_sources& sources = checkpoints[{label.number, -label.ranks, label.attempt}];
      sources.resize(label.ranks);
      sources[label.rank].push_back(holder);
      plan.checkpoint.stored = std::max(plan.checkpoint.stored, label.stored);
      was_any_committed |= label.number > 1;
    }
  }
  std::vector<int> fewest_missing = missing_from(part_sources(holders.size()));
  for (const auto& [name, sources] : checkpoints) {
    std::vector<int> missing = missing_from(sources);
    if (missing.empty()) {
      plan.checkpoint = {std::get<0>(name), std::get<2>(name), plan.checkpoint.stored, 0, -std::get<1>(name)};
      plan.deliveries = deliveries_for(sources, holders);
      return plan;
    }
    if (missing.size() < fewest_missing.size()) fewest_missing = std::move(missing);
  }
  if (was_any_committed) plan.lost = std::move(fewest_missing);
  return plan;
}

}  // namespace troupe::healing
