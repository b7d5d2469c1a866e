// Which algorithm each collective uses. The first rule that applies counts, unless a setting names an
// algorithm whose requirements are met. Only facts that all members know alike come in, so all choose the
// same.
#pragma once

#include <climits>
#include <cstdint>

#include "actors/collective/team.hpp"
#include "model/collective_algorithms.hpp"
#include "model/reduction/reduction.hpp"
#include "model/settings.hpp"

namespace troupe::algorithm {

// -- The parameters of the algorithms -----------------------------------------------------------------------

inline constexpr std::size_t kib = 1024;
/// The most members with which one member has transfers in flight at a time.
inline constexpr int batch_size = 64;
/// The operands and the result of a reduction of this size fit in a core's own cache.
inline constexpr std::size_t cached_slice = 256 * kib;
/// Past this, vectors come from main memory.
inline constexpr std::size_t largest_cached_vector = 2048 * kib;
/// From here on, partners halve the work, at the price of a second message.
inline constexpr std::size_t shortest_halved = 32 * kib;

// -- The table ----------------------------------------------------------------------------------------------

template <class Algorithm>
struct rule {
  Algorithm chosen;
  facts needs = 0;
  int least_members = 1, most_members = INT_MAX;
  /// Of the whole vector or of all blocks, and of that divided by the number of members.
  std::size_t most_bytes = SIZE_MAX, least_share = 0, most_share = SIZE_MAX;
};

template <class Algorithm>
struct table;

// clang-format off
template <>
struct table<barrier_algorithm> {
  using enum barrier_algorithm;
  static constexpr setting chosen_by = setting::barrier_algorithm;
  static constexpr rule<barrier_algorithm> rules[] = {
      {hierarchical, on_several_hosts},
      {hierarchical, on_several_numa_nodes},
      {shared},
      {linear, oversubscribed, 3},
      {dissemination}};
};

template <>
struct table<bcast_algorithm> {
  using enum bcast_algorithm;
  static constexpr setting chosen_by = setting::bcast_algorithm;
  static constexpr rule<bcast_algorithm> rules[] = {
      {hierarchical, on_several_hosts},
      {hierarchical, on_several_numa_nodes},
      {shared},
      {linear, oversubscribed},
      {.chosen = scatter_allgather, .least_members = 3, .least_share = 32 * kib},
      {binomial}};
};

template <>
struct table<reduce_algorithm> {
  using enum reduce_algorithm;
  static constexpr setting chosen_by = setting::reduce_algorithm;
  static constexpr rule<reduce_algorithm> rules[] = {
      {hierarchical, on_several_hosts},
      {.chosen = reduce_scatter_gather, .least_members = 3, .least_share = 32 * kib},
      {hierarchical, on_several_numa_nodes},
      {linear, oversubscribed},
      {binomial}};
};

template <>
struct table<allreduce_algorithm> {
  using enum allreduce_algorithm;
  static constexpr setting chosen_by = setting::allreduce_algorithm;
  static constexpr rule<allreduce_algorithm> rules[] = {
      {hierarchical, on_several_hosts},
      {.chosen = reduce_scatter_allgather, .needs = fits_a_board | predefined_operation, .least_share = 2 * kib},
      {.chosen = hierarchical, .needs = on_several_numa_nodes, .most_bytes = 32 * kib},
      {.chosen = linear, .needs = fits_a_board | predefined_operation, .most_bytes = 1 * kib},
      {.chosen = reduce_scatter_allgather, .needs = oversubscribed, .least_members = 3, .least_share = 16 * kib},
      {linear, oversubscribed, 3},
      {.chosen = recursive_doubling, .most_bytes = shortest_halved - 1},
      {recursive_halving}};
};

template <>
struct table<reduce_scatter_algorithm> {
  using enum reduce_scatter_algorithm;
  static constexpr setting chosen_by = setting::reduce_scatter_algorithm;
  static constexpr rule<reduce_scatter_algorithm> rules[] = {
      {pairwise, fits_a_board | predefined_operation},
      {.chosen = through_root, .least_members = 9, .most_share = 511},
      {pairwise}};
};

template <>
struct table<gather_algorithm> {
  using enum gather_algorithm;
  static constexpr setting chosen_by = setting::gather_algorithm;
  static constexpr rule<gather_algorithm> rules[] = {
      {linear, oversubscribed},
      {.chosen = binomial, .least_members = 9, .most_share = 1 * kib},
      {linear}};
};

template <>
struct table<scatter_algorithm> {
  using enum scatter_algorithm;
  static constexpr setting chosen_by = setting::scatter_algorithm;
  static constexpr rule<scatter_algorithm> rules[] = {
      {linear, oversubscribed},
      {.chosen = binomial, .least_members = 9, .most_share = 1 * kib},
      {linear}};
};

template <>
struct table<allgather_algorithm> {
  using enum allgather_algorithm;
  static constexpr setting chosen_by = setting::allgather_algorithm;
  static constexpr rule<allgather_algorithm> rules[] = {
      // It makes a packed copy of the result.
      {.chosen = hierarchical, .needs = on_several_hosts, .most_bytes = 64 * kib * kib},
      {shared},
      {.chosen = linear, .most_members = 8},
      {.chosen = gather_bcast, .needs = oversubscribed, .most_share = 2 * kib},
      {linear, oversubscribed},
      {.chosen = bruck, .most_share = 2 * kib},
      {ring}};
};

template <>
struct table<alltoall_algorithm> {
  using enum alltoall_algorithm;
  static constexpr setting chosen_by = setting::alltoall_algorithm;
  static constexpr rule<alltoall_algorithm> rules[] = {
      {.chosen = shared, .most_share = 32 * kib},
      {linear, oversubscribed},
      {.chosen = bruck, .least_members = 9, .most_share = 128},
      {linear}};
};
// clang-format on

/// What an algorithm cannot do without.
template <class Algorithm>
constexpr facts requirements_of(Algorithm chosen) {
  if constexpr (requires { Algorithm::hierarchical; }) {
    if (chosen == Algorithm::hierarchical) return has_groups | may_go_group_by_group;
  }
  if constexpr (std::is_same_v<Algorithm, alltoall_algorithm>) {
    if (chosen != Algorithm::linear) return equal_blocks | (chosen == Algorithm::shared ? has_board : 0);
  }
  if constexpr (requires { Algorithm::shared; }) {
    if (chosen == Algorithm::shared) return has_board;
  }
  if constexpr (std::is_same_v<Algorithm, gather_algorithm> || std::is_same_v<Algorithm, scatter_algorithm>) {
    if (chosen == Algorithm::binomial) return equal_blocks;
  }
  return 0;
}

/// `of_call` are the facts that do not follow from the team.
template <class Algorithm>
Algorithm select(const team& members, std::size_t bytes, facts of_call = may_go_group_by_group) {
  const facts known = members.known_facts() | of_call;
  const auto holds = [known](facts wanted) { return (wanted & ~known) == 0; };
  if (const auto named = static_cast<Algorithm>(value_of(table<Algorithm>::chosen_by));
      named != Algorithm::automatic && holds(requirements_of(named))) [[unlikely]]
    return named;

  const std::size_t share = bytes / members.size();
#pragma GCC unroll 8
  for (const rule<Algorithm>& each : table<Algorithm>::rules) {
    if (holds(each.needs | requirements_of(each.chosen)) && members.size() >= each.least_members &&
        members.size() <= each.most_members && bytes <= each.most_bytes && share >= each.least_share &&
        share <= each.most_share)
      return each.chosen;
  }
  __builtin_unreachable();  // Each table ends with a rule that always applies.
}

/// The facts of a reduction.
inline facts facts_of(const team& members, const reduction& op) {
  return (op.basic() ? predefined_operation : 0) |
         (op.is_commutative() || (members.known_facts() & groups_keep_order) != 0 ? may_go_group_by_group
                                                                                  : 0);
}

}  // namespace troupe::algorithm
