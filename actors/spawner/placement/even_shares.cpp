#include "actors/spawner/placement/even_shares.hpp"

#include <algorithm>

namespace troupe::spawner {
namespace {

using protocol::core;

/// Where a run of cores is cut in two, and how many of its ranks get the first part.
struct cut {
  std::size_t cores = 0, ranks = 0;
  double smaller_share = 0;
};

/// Of the cuts between two domains of a level, such as NUMA nodes, the one that is most even.
cut best_cut(core_run cores, std::size_t ranks, std::uint32_t core::*domain) {
  cut best;
  for (std::size_t first = 1; first < cores.size(); ++first) {
    if (cores[first - 1].*domain == cores[first].*domain) continue;
    const std::size_t fewer = ranks * first / cores.size();
    for (const std::size_t count : {fewer + 1, fewer}) {
      if (count == 0 || count >= ranks) continue;
      const double share =
          std::min(static_cast<double>(first) / static_cast<double>(count),
                   static_cast<double>(cores.size() - first) / static_cast<double>(ranks - count));
      if (share > best.smaller_share) best = {first, count, share};
    }
  }
  return best;
}

/// Adds a run for each rank. It cuts between packages, NUMA nodes and caches where each still gets `least`.
void divide(core_run cores, std::size_t ranks, std::size_t least, std::vector<core_run>& shares) {
  for (const auto domain : {&core::package, &core::numa_node, &core::l3cache}) {
    const cut found = best_cut(cores, ranks, domain);
    if (found.smaller_share < static_cast<double>(least)) continue;
    divide(cores.first(found.cores), found.ranks, least, shares);
    return divide(cores.subspan(found.cores), ranks - found.ranks, least, shares);
  }
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    const std::size_t begin = cores.size() * rank / ranks, end = cores.size() * (rank + 1) / ranks;
    shares.push_back(cores.subspan(begin, end - begin));
  }
}

}  // namespace

std::vector<cpu_list> even_shares(core_run cores, std::size_t ranks, std::size_t most_each) {
  const std::size_t even = cores.size() / ranks;
  // Staying within a domain is worth a quarter of an even share, but not what Slurm has promised.
  const std::size_t least = most_each <= even ? most_each : even - even / 4;
  std::vector<core_run> runs;
  divide(cores, ranks, least, runs);
  std::vector<cpu_list> shares;
  for (const core_run run : runs) {
    cpu_list& cpus = shares.emplace_back();
    for (const core& each : run.first(std::min(run.size(), most_each)))
      cpus.insert(cpus.end(), each.cpus.begin(), each.cpus.end());
  }
  return shares;
}

}  // namespace troupe::spawner
