// The algorithms of each collective, as enumerators and as the words of its setting, in the same order.
// actors/collective/algorithms/selection.hpp chooses among them.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace troupe {

enum class barrier_algorithm : std::uint8_t { automatic, hierarchical, shared, dissemination, linear };
inline constexpr std::array<std::string_view, 5> barrier_algorithms{"auto", "hierarchical", "shared",
                                                                    "dissemination", "linear"};

enum class bcast_algorithm : std::uint8_t {
  automatic,
  hierarchical,
  shared,
  binomial,
  linear,
  scatter_allgather
};
inline constexpr std::array<std::string_view, 6> bcast_algorithms{
    "auto", "hierarchical", "shared", "binomial", "linear", "scatter-allgather"};

enum class reduce_algorithm : std::uint8_t {
  automatic,
  hierarchical,
  binomial,
  linear,
  reduce_scatter_gather
};
inline constexpr std::array<std::string_view, 5> reduce_algorithms{"auto", "hierarchical", "binomial",
                                                                   "linear", "reduce-scatter-gather"};

enum class allreduce_algorithm : std::uint8_t {
  automatic,
  hierarchical,
  linear,
  recursive_doubling,
  recursive_halving,
  reduce_scatter_allgather
};
inline constexpr std::array<std::string_view, 6> allreduce_algorithms{
    "auto", "hierarchical", "linear", "recursive-doubling", "recursive-halving", "reduce-scatter-allgather"};

enum class reduce_scatter_algorithm : std::uint8_t { automatic, pairwise, through_root };
inline constexpr std::array<std::string_view, 3> reduce_scatter_algorithms{"auto", "pairwise",
                                                                           "through-root"};

enum class gather_algorithm : std::uint8_t { automatic, linear, binomial };
inline constexpr std::array<std::string_view, 3> gather_algorithms{"auto", "linear", "binomial"};

enum class scatter_algorithm : std::uint8_t { automatic, linear, binomial };
inline constexpr std::array<std::string_view, 3> scatter_algorithms{"auto", "linear", "binomial"};

enum class allgather_algorithm : std::uint8_t {
  automatic,
  hierarchical,
  shared,
  linear,
  bruck,
  ring,
  gather_bcast
};
inline constexpr std::array<std::string_view, 7> allgather_algorithms{
    "auto", "hierarchical", "shared", "linear", "bruck", "ring", "gather-bcast"};

enum class alltoall_algorithm : std::uint8_t { automatic, shared, linear, bruck };
inline constexpr std::array<std::string_view, 4> alltoall_algorithms{"auto", "shared", "linear", "bruck"};

}  // namespace troupe
