#include "actors/spawner/placement/parts.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace troupe::spawner {
namespace {

using protocol::core;

/// The same for all cores of a part.
std::uint32_t part_with(const core& unit, hardware kind) {
  switch (kind) {
    case hardware::l1cache: return unit.l1cache;
    case hardware::l2cache: return unit.l2cache;
    case hardware::l3cache: return unit.l3cache;
    case hardware::numa: return unit.numa_node;
    case hardware::package: return unit.package;
    case hardware::host: return 0;
    default: return unit.cpus[0];
  }
}

}  // namespace

const char* name_of(hardware kind) {
  constexpr std::array names{"hardware thread", "core",      "L1 cache", "L2 cache",
                             "L3 cache",        "NUMA node", "package",  "host"};
  return names[static_cast<std::size_t>(kind)];
}

std::vector<core> split_into_threads(core_run cores) {
  std::vector<core> threads;
  for (const core& whole : cores) {
    for (const auto cpu : whole.cpus) threads.emplace_back(whole).cpus = {cpu};
  }
  return threads;
}

std::vector<core> select(core_run cores, const processor_selection& selection) {
  std::vector<core> kept;
  if (selection.chosen.empty()) kept.assign(cores.begin(), cores.end());
  const auto units = selection.chosen.empty() ? std::vector<cpu_list>{} : parts_of(cores, selection.unit());
  const core* last = nullptr;
  for (const std::uint32_t number : selection.chosen) {
    if (number >= units.size()) continue;
    const core& owner = *std::ranges::find_if(
        cores, [&](const core& each) { return std::ranges::count(each.cpus, units[number][0]) > 0; });
    if (std::exchange(last, &owner) != &owner) kept.emplace_back(owner).cpus.clear();
    kept.back().cpus.insert(kept.back().cpus.end(), units[number].begin(), units[number].end());
  }
  for (core& each : kept)
    std::erase_if(each.cpus,
                  [&](std::uint32_t cpu) { return std::ranges::count(selection.excluded, cpu) > 0; });
  std::erase_if(kept, [](const core& each) { return each.cpus.empty(); });
  return kept;
}

std::vector<cpu_list> parts_of(core_run cores, hardware kind) {
  const auto threads = kind == hardware::hwthread ? split_into_threads(cores) : std::vector<core>{};
  std::vector<cpu_list> parts;
  std::map<std::uint32_t, std::size_t> places;
  for (const core& unit : kind == hardware::hwthread ? threads : cores) {
    if (part_with(unit, kind) == core::unknown) continue;
    const auto [place, is_new] = places.try_emplace(part_with(unit, kind), parts.size());
    cpu_list& part = is_new ? parts.emplace_back() : parts[place->second];
    part.insert(part.end(), unit.cpus.begin(), unit.cpus.end());
  }
  return parts;
}

std::vector<cpu_list> joined(const std::vector<cpu_list>& parts, std::size_t count) {
  std::vector<cpu_list> groups(parts.size() / count);
  for (std::size_t index = 0; index < groups.size() * count; ++index)
    groups[index / count].insert(groups[index / count].end(), parts[index].begin(), parts[index].end());
  return groups;
}

std::vector<cpu_list> overlapping(const std::vector<cpu_list>& parts, const cpu_list& cpus) {
  std::vector<cpu_list> found;
  std::ranges::copy_if(parts, std::back_inserter(found), [&](const cpu_list& part) {
    return std::ranges::find_first_of(part, cpus) != part.end();
  });
  return found;
}

cpu_list cpus_in(const std::vector<cpu_list>& parts) {
  cpu_list cpus;
  for (const cpu_list& part : parts) cpus.insert(cpus.end(), part.begin(), part.end());
  std::ranges::sort(cpus);
  cpus.erase(std::unique(cpus.begin(), cpus.end()), cpus.end());
  return cpus;
}

}  // namespace troupe::spawner
