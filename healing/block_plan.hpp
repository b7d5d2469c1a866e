// Which rank sends which bytes of a global array to which, when the array is cut anew. Every rank computes
// the same plan. Nothing here communicates.
#pragma once

#include <cstdint>
#include <vector>

namespace troupe::healing {

struct byte_range {
  std::uint64_t offset, size;

  [[nodiscard]] std::uint64_t end() const { return offset + size; }
  bool operator==(const byte_range&) const = default;
};

struct block_transfer {
  int from, to;
  std::size_t piece;  ///< its index among those of `from`
  byte_range bytes;
};

/// `held` has each rank's pieces, and `wanted` each rank's block. Where pieces overlap, one is chosen. What
/// no piece has is left out.
std::vector<block_transfer> plan_block_transfers(const std::vector<std::vector<byte_range>>& held,
                                                 const std::vector<byte_range>& wanted);

}  // namespace troupe::healing
