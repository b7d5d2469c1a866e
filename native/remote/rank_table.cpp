#include "native/remote/rank_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "model/process_name.hpp"

namespace troupe::native {

void rank_table::adopt(std::vector<process_id> ranks, std::int32_t world_number) {
  const std::lock_guard held(mutex_);
  world_number_ = world_number;
  ranks_ = std::move(ranks);
}

std::vector<process_id> rank_table::ranks() const {
  const std::lock_guard held(mutex_);
  return ranks_;
}

process_id rank_table::at(int rank) const {
  const std::lock_guard held(mutex_);
  if (rank >= 0 && rank < std::ssize(ranks_)) return ranks_[rank];
  throw std::invalid_argument(fmt::format("there is no rank {}: the job has {}", rank, ranks_.size()));
}

std::optional<process_id> rank_table::next_alive(std::size_t first) const {
  const auto all = ranks();
  for (std::size_t step = 0; step < all.size(); ++step) {
    const process_id candidate = all[(first % all.size() + step) % all.size()];
    if (!port_.has_ended(candidate)) return candidate;
  }
  return std::nullopt;
}

std::optional<process_id> rank_table::next_other() {
  const auto all = ranks();
  // Start after this rank, so that different ranks make different choices.
  const std::size_t own = std::ranges::find(all, port_.self()) - all.begin();
  for (std::size_t tried = 0; tried < all.size(); ++tried) {
    const process_id candidate = all[(own + ++turn_) % all.size()];
    if (candidate != port_.self() && !port_.has_ended(candidate)) return candidate;
  }
  return std::nullopt;
}

std::string rank_table::describe(const actor_port::down& notice) const {
  const auto all = ranks();
  // The port has no name for a rank that ended before this process started.
  const auto found = std::ranges::find(all, notice.process);
  std::string name =
      found == all.end()
          ? notice.name
          : name_of(process_name{world_number_, static_cast<std::int32_t>(found - all.begin())});
  const auto hosts = port_.host_names();
  if (job_of(notice.process) == job_of(port_.self()) && host_of(notice.process) < hosts.size())
    name += " on " + hosts[host_of(notice.process)];
  return name + (notice.failed ? " was lost" : " has ended");
}

}  // namespace troupe::native
