#include "healing/redistribution.hpp"

#include <fmt/format.h>

#include "healing/block_plan.hpp"
#include "healing/gather.hpp"

namespace troupe::healing {
namespace {

std::vector<region> regions_of_kind(const checkpoint_part& part, region::sharing kind) {
  std::vector<region> all = part.regions();
  std::erase_if(all, [&](const region& each) { return each.kind != kind; });
  return all;
}

/// Gives the first rank's reason that is not empty.
std::string first_reason(communicator& ranks, const std::string& own) {
  for (const std::vector<char>& each : gather_lists(ranks, std::vector(own.begin(), own.end()))) {
    if (!each.empty()) return {each.begin(), each.end()};
  }
  return "";
}

std::string obstacle_in(const checkpoint_part& part, const std::vector<region>& shared) {
  if (const auto own = regions_of_kind(part, region::sharing::own); !own.empty())
    return fmt::format("{:?} was given to troupe_keep", own[0].name);
  const auto its_shared = regions_of_kind(part, region::sharing::shared);
  const auto [here, there] =
      std::ranges::mismatch(its_shared, shared, [](const region& one, const region& other) {
        return one.name == other.name && std::ranges::equal(one.content, other.content);
      });
  if (here == its_shared.end() && there == shared.end()) return "";
  return fmt::format("{:?} was given to troupe_keep_shared, but differs between ranks",
                     (here != its_shared.end() ? here : there)->name);
}

routine transfer_blocks(team members, int own, const std::vector<block_transfer>& plan,
                        const std::vector<region>& pieces, const region& wanted) {
  const auto part_of = [](const region& whole, byte_range bytes) {
    return whole.content.subspan(bytes.offset - whole.offset, bytes.size);
  };
  for (const auto& [from, to, piece, bytes] : plan) {
    if (from == own && to == own) {
      std::ranges::copy(part_of(pieces[piece], bytes), part_of(wanted, bytes).data());
    } else if (from == own) {
      members.send(to, raw_bytes(part_of(pieces[piece], bytes).data(), bytes.size));
    } else if (to == own) {
      members.receive(from, raw_bytes(part_of(wanted, bytes).data(), bytes.size));
    }
  }
  co_await members.settled();
}

}  // namespace

std::vector<region> regions_for_new_size(communicator& ranks,
                                         const std::vector<const checkpoint_part*>& inherited, int old_size,
                                         checkpoint_part& room) {
  if (ranks.position() == 0) room.capture(regions_of_kind(*inherited.at(0), region::sharing::shared), "");
  std::uint64_t size = room.bytes().size();
  broadcast_bytes(ranks, bytes_of(size), 0);
  room.resize(size);
  broadcast_bytes(ranks, raw_bytes(room.bytes().data(), size), 0);

  const std::vector<region> shared = room.regions();
  std::vector<region> all = shared;
  std::string obstacle;
  for (const checkpoint_part* part : inherited) {
    if (obstacle.empty()) obstacle = obstacle_in(*part, shared);
    std::ranges::copy(regions_of_kind(*part, region::sharing::block), std::back_inserter(all));
  }
  if (obstacle = first_reason(ranks, obstacle); !obstacle.empty()) {
    fail(error_class::io,
         "the checkpoint is from a job of {} ranks, and this one has {}. It cannot be divided anew, because "
         "{}",
         old_size, ranks.everyone()->size(), obstacle);
  }
  return all;
}

void restore_block(communicator& ranks, const std::vector<region>& own_pieces, const region& wanted) {
  const byte_range block{wanted.offset, wanted.content.size()};
  std::vector<byte_range> own;
  // Before it was kept as a block, it may have been kept as this rank's own.
  std::vector<region> pieces = own_pieces;
  for (region& piece : pieces) {
    if (piece.kind != region::sharing::block) piece.offset = block.offset;
    own.push_back({piece.offset, piece.content.size()});
  }
  if (!holds_anywhere(ranks, own != std::vector{block}))
    return void(std::ranges::copy(pieces[0].content, wanted.content.data()));

  const auto held = gather_lists(ranks, std::move(own));
  const auto plan = plan_block_transfers(held, gather_from_everyone(ranks, block));
  perform(ranks.owner(), collective(ranks, [&](const team& everyone) {
            return transfer_blocks(everyone, ranks.position(), plan, pieces, wanted);
          }));
  std::uint64_t restored = 0;
  for (const block_transfer& each : plan) restored += each.to == ranks.position() ? each.bytes.size : 0;
  if (restored < block.size && std::ranges::any_of(held, [](const auto& some) { return !some.empty(); })) {
    fail(error_class::size, "the checkpoint has only {} of the bytes {} to {} of {:?}", restored,
         block.offset, block.end(), wanted.name);
  }
}

}  // namespace troupe::healing
