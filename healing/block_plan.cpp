#include "healing/block_plan.hpp"

#include <algorithm>

namespace troupe::healing {

std::vector<block_transfer> plan_block_transfers(const std::vector<std::vector<byte_range>>& held,
                                                 const std::vector<byte_range>& wanted) {
  std::vector<block_transfer> pieces;
  for (int rank = 0; rank < std::ssize(held); ++rank) {
    for (std::size_t index = 0; index < held[rank].size(); ++index)
      pieces.push_back({rank, 0, index, held[rank][index]});
  }
  std::ranges::stable_sort(pieces, {}, [](const block_transfer& each) { return each.bytes.offset; });
  std::vector<block_transfer> disjoint;
  for (std::uint64_t covered = 0; block_transfer piece : pieces) {
    const std::uint64_t start = std::max(piece.bytes.offset, covered);
    if (piece.bytes.end() <= start) continue;
    covered = piece.bytes.end();
    piece.bytes = {start, covered - start};
    disjoint.push_back(piece);
  }

  std::vector<block_transfer> plan;
  for (int rank = 0; rank < std::ssize(wanted); ++rank) {
    const byte_range block = wanted[rank];
    auto next = std::ranges::upper_bound(disjoint, block.offset, {},
                                         [](const block_transfer& each) { return each.bytes.end(); });
    for (; block.size > 0 && next != disjoint.end() && next->bytes.offset < block.end(); ++next) {
      const std::uint64_t start = std::max(block.offset, next->bytes.offset);
      plan.push_back(
          {next->from, rank, next->piece, {start, std::min(block.end(), next->bytes.end()) - start}});
    }
  }
  return plan;
}

}  // namespace troupe::healing
