#include "actors/spawner/placement/binding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "actors/spawner/placement/even_shares.hpp"

namespace troupe::spawner {
namespace {

using binding = binding_policy::kind;
using place_list = std::vector<cpu_list>;

class host_binder {
public:
  host_binder(const host_view& host, const placement_policy& policy)
      : host_(host), policy_(policy), cores_(select(host.processors.cores, policy.processors)) {}

  [[nodiscard]] std::size_t room() const {
    if (policy_.cores_each == 1) return parts_of(cores_, policy_.processors.unit()).size();
    return in_turn(places_by_part(share(), policy_.map_to)).size();
  }

  /// For each rank. None if they are not bound.
  [[nodiscard]] place_list bind(const std::vector<protocol::rank_placement*>& ranks) const {
    check_selection();
    switch (policy_.binding.manner) {
      case binding::none: return unbound(ranks.size());
      case binding::listed: return from_lists(ranks.size());
      case binding::rank_file: return from_rank_file(ranks);
      case binding::parts: return ranked(to_parts(ranks.size(), policy_.binding.to));
      default: return ranked(by_default(ranks.size()));
    }
  }

private:
  [[nodiscard]] extent share() const { return {policy_.processors.unit(), policy_.cores_each}; }

  [[noreturn]] void lacks(const std::string& what) const {
    throw std::invalid_argument(fmt::format("{} has no {} that the job may use", host_.name, what));
  }

  void check_selection() const {
    const processor_selection& wanted = policy_.processors;
    if (!wanted.chosen.empty()) {
      const std::uint32_t last = std::ranges::max(wanted.chosen);
      if (last >= parts_of(host_.processors.cores, wanted.unit()).size())
        lacks(fmt::format("{} {}", name_of(wanted.unit()), last));
    }
    if (cores_.empty()) lacks("processor");
  }

  [[nodiscard]] place_list parts(hardware kind) const {
    place_list found = parts_of(cores_, kind);
    if (found.empty()) lacks(name_of(kind));
    if (policy_.binding.order == part_order::kernel) std::ranges::sort(found);
    return found;
  }

  [[nodiscard]] place_list unbound(std::size_t ranks) const {
    return policy_.processors.takes_all() ? place_list{} : place_list(ranks, parts(hardware::host)[0]);
  }

  [[nodiscard]] place_list by_default(std::size_t ranks) const {
    const extent mapped = policy_.map_to.value_or(extent{});
    const auto units = policy_.processors.counts_threads ? split_into_threads(cores_) : cores_;
    if (ranks > units.size()) return unbound(ranks);
    if (mapped.kind > hardware::core || mapped.count > 1 || policy_.per_part > 0)
      return to_parts(ranks, mapped);
    if (!policy_.processors.chosen.empty()) return unbound(ranks);
    if (policy_.binding.order == part_order::kernel)
      return to_parts(
          ranks, {hardware::hwthread, static_cast<std::int32_t>(parts(hardware::hwthread).size() / ranks)});
    return even_shares(units, ranks, policy_.most_cores_each);
  }

  // -- Parts
  // --------------------------------------------------------------------------------------------------

  /// For each of the `mapped` parts, the places of that size in it or around it.
  [[nodiscard]] std::vector<place_list> places_by_part(extent size, std::optional<extent> mapped) const {
    const place_list all = parts(size.kind);
    // A rank that is mapped to one core and is to have two takes the next as well.
    const bool is_outgrown = mapped && size.count > 1 && mapped->count == 1 && policy_.per_part == 0 &&
                             mapped->kind <= std::max(size.kind, hardware::core);
    if (!mapped || is_outgrown) return {joined(all, size.count)};
    std::vector<place_list> found;
    for (const cpu_list& part : joined(parts(mapped->kind), mapped->count)) {
      if (place_list places = joined(overlapping(all, part), size.count); !places.empty())
        found.push_back(std::move(places));
    }
    return found;
  }

  static place_list in_turn(const std::vector<place_list>& by_part) {
    place_list all;
    for (std::size_t round = 0, before = 1; std::exchange(before, all.size()) != all.size(); ++round) {
      for (const place_list& places : by_part) {
        if (round < places.size()) all.push_back(places[round]);
      }
    }
    return all;
  }

  /// In the order of mapping.
  [[nodiscard]] place_list to_parts(std::size_t ranks, extent bound) const {
    const extent size = policy_.cores_each > 1 ? share() : bound;
    std::vector<place_list> by_part = places_by_part(size, policy_.map_to);
    place_list all = in_turn(by_part);
    if (policy_.cores_each == 1 && size.count > 1 && all.size() < ranks && policy_.per_part == 0) {
      // Places that cross the border of a part are better than shared ones.
      if (place_list anywhere = joined(parts(size.kind), size.count); anywhere.size() > all.size())
        all = std::move(anywhere);
    }
    if (all.empty()) {
      throw std::invalid_argument(
          fmt::format("cannot give a rank {} {}s on {}", size.count, name_of(size.kind), host_.name));
    }
    const bool is_spread = policy_.binding.order == part_order::spread && ranks < all.size();
    const auto per_part = static_cast<std::size_t>(policy_.per_part);
    place_list given;
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      const place_list& places = per_part > 0 ? by_part[rank / per_part % by_part.size()] : all;
      const std::size_t index = per_part > 0 ? rank % per_part : is_spread ? rank * all.size() / ranks : rank;
      given.push_back(places[index % places.size()]);
    }
    return size.kind < bound.kind ? widened(std::move(given), bound.kind) : given;
  }

  [[nodiscard]] place_list widened(place_list places, hardware kind) const {
    const place_list all = parts(kind);
    for (cpu_list& place : places) place = cpus_in(overlapping(all, place));
    return places;
  }

  [[nodiscard]] place_list ranked(place_list places) const {
    if (!policy_.ranking.parts) return places;
    const auto index_in = [](const place_list& all, const cpu_list& place) {
      return std::ranges::find_if(
                 all, [&](const cpu_list& part) { return std::ranges::count(part, place[0]) > 0; }) -
             all.begin();
    };
    const place_list threads = parts(hardware::hwthread), turns = parts(*policy_.ranking.parts);
    std::ranges::stable_sort(places, {}, [&](const cpu_list& place) { return index_in(threads, place); });
    std::map<std::ptrdiff_t, place_list> by_part;
    for (const cpu_list& place : places) by_part[index_in(turns, place)].push_back(place);
    std::vector<place_list> groups;
    groups.reserve(by_part.size());
    for (auto& [index, group] : by_part) groups.push_back(std::move(group));
    return in_turn(groups);
  }

  // -- Numbers that the user gave
  // -----------------------------------------------------------------------------

  [[nodiscard]] place_list from_lists(std::size_t ranks) const {
    const cpu_list usable = cpus_in(parts(hardware::host));
    place_list given;
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      for (const auto cpu :
           given.emplace_back(policy_.binding.listed[rank % policy_.binding.listed.size()])) {
        if (!std::ranges::binary_search(usable, cpu)) lacks(fmt::format("CPU {}", cpu));
      }
    }
    return widened(std::move(given), policy_.binding.to.kind);
  }

  [[nodiscard]] place_list from_rank_file(const std::vector<protocol::rank_placement*>& ranks) const {
    const hardware unit = policy_.processors.unit();
    // A spawned rank that has been restored is in no line, and gets all.
    const std::vector<core_choice> any(1);
    const auto& lines = policy_.binding.rank_file;
    const place_list packages = parts(hardware::package), units = parts(unit);
    place_list given;
    for (const protocol::rank_placement* rank : ranks) {
      place_list chosen;
      for (const auto& [package, numbers] : rank->rank < std::ssize(lines) ? lines[rank->rank] : any) {
        if (package && *package >= packages.size()) lacks(fmt::format("package {}", *package));
        const place_list choice = package ? overlapping(units, packages[*package]) : units;
        if (numbers.empty()) chosen.push_back(cpus_in(choice));
        for (const std::uint32_t number : numbers) {
          if (number >= choice.size())
            lacks(fmt::format("{} {}{}", name_of(unit), number,
                              package ? fmt::format(" in package {}", *package) : ""));
          chosen.push_back(choice[number]);
        }
      }
      given.push_back(cpus_in(chosen));
    }
    return given;
  }

  const host_view& host_;
  const placement_policy& policy_;
  std::vector<protocol::core> cores_;
};

}  // namespace

std::size_t room_on(const host_view& host, const placement_policy& policy) {
  return host_binder(host, policy).room();
}

void assign_cpus(const std::vector<protocol::rank_placement*>& ranks, const host_view& host,
                 const placement_policy& policy) {
  if (ranks.empty()) return;
  for (std::size_t index = 0; const cpu_list& cpus : host_binder(host, policy).bind(ranks))
    ranks[index++]->cpus = cpus_in({cpus});
}

}  // namespace troupe::spawner
