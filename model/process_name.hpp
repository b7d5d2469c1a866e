// What every message calls a process: its rank in its own MPI_COMM_WORLD, and the number of that world.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace troupe {

/// Worlds count from 1. A process keeps its name for life, also when it replaces another.
struct process_name {
  std::int32_t world = 0, rank = -1;

  [[nodiscard]] bool is_process() const { return rank >= 0; }
  bool operator==(const process_name&) const = default;
  auto operator<=>(const process_name& other) const {
    return std::pair(world, rank) <=> std::pair(other.world, other.rank);
  }
};

/// From the index of a world, which counts from 0.
constexpr process_name name_in_world(std::uint32_t index, std::int32_t rank) {
  return {static_cast<std::int32_t>(index + 1), rank};
}

/// Such as " of world 2". It is empty for the first world.
std::string of_world(std::int32_t world);
/// Such as "rank 3" or "rank 0 of world 2".
std::string name_of(process_name who);
/// Such as "rank 3 on node1 (pid 42)". A pid of 0 is left out.
std::string name_of(process_name who, std::string_view host, std::int32_t pid = 0);

}  // namespace troupe
