// How the user wants ranks placed. As in Open MPI, ranks are first mapped to hosts and to parts of those,
// then ranked, which means numbered, and bound to processors.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace troupe::spawner {

/// By the kernel's numbers.
using cpu_list = std::vector<std::uint32_t>;

/// The kinds of part of a host, smaller ones first.
enum class hardware : std::uint8_t { hwthread, core, l1cache, l2cache, l3cache, numa, package, host };

/// That many neighbouring parts.
struct extent {
  hardware kind = hardware::core;
  std::int32_t count = 1;
};

/// In which order hosts get ranks: each until it is full, each one rank in turn, or each one for every part.
enum class mapping : std::uint8_t { slot, node, span };

/// Which of a host's processors the job uses.
struct processor_selection {
  bool counts_threads = false;  ///< whether the unit of slots and shares is a hardware thread, or a core
  std::vector<std::uint32_t> chosen;  ///< units, counted from 0 in hwloc's order; empty: all
  cpu_list excluded;

  [[nodiscard]] hardware unit() const { return counts_threads ? hardware::hwthread : hardware::core; }
  [[nodiscard]] bool takes_all() const { return chosen.empty() && excluded.empty(); }
};

/// What is absent follows the mapping.
struct ranking_policy {
  std::optional<mapping> hosts;
  /// Parts of this kind take turns within a host. With `host`, ranks are in the order of their processors.
  std::optional<hardware> parts;
};

/// Cores, counted from 0 in their package or else in their host. None means all.
struct core_choice {
  std::optional<std::uint32_t> package;
  std::vector<std::uint32_t> cores;
};

/// In which order a host's parts are handed out. `spread` leaves even gaps if there are more than ranks.
enum class part_order : std::uint8_t { neighbours, kernel, spread };

struct binding_policy {
  enum class kind : std::uint8_t { automatic, none, parts, listed, rank_file };

  kind manner = kind::automatic;
  /// What a rank gets. Listed CPUs are widened to it.
  extent to;
  part_order order = part_order::neighbours;
  std::vector<cpu_list> listed;                     ///< for each host's ranks in turn
  std::vector<std::vector<core_choice>> rank_file;  ///< by rank in the world
  bool may_overload = true;                         ///< whether ranks may have to share units
};

struct placement_policy {
  mapping map_by = mapping::slot;
  /// The parts of a host that get ranks in turn. Absent: those that ranks are bound to.
  std::optional<extent> map_to;
  /// If not 0, each host, or each of `map_to`, has that many slots, whatever the list of hosts says.
  std::int32_t per_host = 0, per_part = 0;
  /// For a host that is listed without slots: `count` for each part of that kind. Absent: one for each unit.
  std::optional<extent> default_slots;
  std::int32_t cores_each = 1;  ///< in units
  bool may_oversubscribe = true;
  /// Slurm's --cpus-per-task: a rank's default share of its host is no more cores than this.
  std::int32_t most_cores_each = INT32_MAX;
  processor_selection processors;
  ranking_policy ranking;
  binding_policy binding;

  /// Whether it names parts of a host other than its cores, or gives their numbers.
  [[nodiscard]] bool needs_hwloc() const {
    const auto is_named = [](hardware kind) { return kind != hardware::core && kind != hardware::host; };
    return is_named(map_to.value_or(extent{}).kind) || is_named(binding.to.kind) ||
           is_named(ranking.parts.value_or(hardware::host)) ||
           is_named(default_slots.value_or(extent{}).kind) || processors.counts_threads ||
           !processors.chosen.empty() || !binding.rank_file.empty();
  }
};

}  // namespace troupe::spawner
