#include "actors/collective/algorithms/on_board.hpp"

#include <algorithm>

#include "actors/collective/algorithms/algorithms.hpp"
#include "model/reduction/reduction_kernels.hpp"
#include "os/memory/memory_file.hpp"

namespace troupe::algorithm {
namespace {

/// How many of a buffer's bytes lie in the piece from `offset` on.
std::size_t piece_of(const buffer& data, std::size_t offset, std::size_t piece) {
  return std::min(piece, data.size() - std::min(offset, data.size()));
}

void store(const team& members, std::span<const std::byte> bytes, const buffer& into, std::size_t offset) {
  const std::size_t fitting = piece_of(into, offset, bytes.size());
  into.unpack(offset, bytes.first(fitting));
  if (fitting < bytes.size()) [[unlikely]]
    members.report(error_class::truncate,
                   fmt::format("a rank sent more than the {} bytes that the buffer holds", into.size()));
}

std::size_t largest_of(const blocks& all, int count) {
  std::size_t largest = 0;
  for (int rank = 0; rank < (all.is_uniform() ? 1 : count); ++rank)
    largest = std::max(largest, all[rank].size());
  return largest;
}

/// Posts a piece of each member's block, `piece` bytes apart.
void post_pieces(const team& members, board& shared, const blocks& all, std::size_t offset, std::size_t piece,
                 int except = -1) {
  const std::span<std::byte> room = shared.room(piece * members.size());
  for (int rank = 0; rank < members.size(); ++rank) {
    if (rank != except)
      all[rank].pack(offset, room.subspan(rank * piece, piece_of(all[rank], offset, piece)));
  }
  shared.post(room.size());
}

std::span<const std::byte> piece_for_caller(const team& members, std::span<const std::byte> pieces) {
  const std::size_t piece = pieces.size() / members.size();
  return pieces.subspan(members.rank() * piece, piece);
}

/// Works out a piece of a result from packed operands.
class accumulator {
public:
  accumulator(const buffer& out, basic_op op)
      : out_(out),
        op_(op),
        element_(out.type->content().basic),
        staging_(scratch_bytes(out.is_dense() ? 0 : std::min(out.size(), board::largest_post))) {}

  [[nodiscard]] std::byte* sum_at(std::size_t offset) const {
    return out_.is_dense() ? out_.data() + offset : staging_.view().base;
  }
  void combine(const std::byte* left, const std::byte* right, std::size_t offset, std::size_t size) const {
    static const vector_unit unit = widest_vector_unit();
    reduce_packed(op_, element_, {left, right, sum_at(offset), size, unit});
  }
  void finish(std::size_t offset, std::size_t size) const {
    if (!out_.is_dense()) out_.unpack(offset, {sum_at(offset), size});
  }

private:
  buffer out_;
  basic_op op_;
  basic_type element_;
  scratch staging_;
};

std::size_t whole_elements(std::size_t bytes, const datatype& type) {
  return type.size() == 0 ? bytes : bytes - bytes % traits_of(type.content().basic).size;
}

os::mapping map_board(const os::memory_file& file, int members) try {
  return board::has_room_for_another() ? file.map(board::size_for(members)) : os::mapping();
} catch (const std::system_error&) {
  return {};
}

}  // namespace

routine open_board(team members) {
  // No checkpoint can be taken while the file is open, so it must not be open while a member is late.
  co_await barrier(members);
  const bool is_maker = members.rank() == 0;
  os::memory_file file = is_maker ? os::memory_file::create() : os::memory_file();
  os::memory_file::locator where = file.locate();
  co_await broadcast(members, bytes_of(where), 0);
  if (!is_maker) file = os::memory_file(where);

  os::mapping memory = map_board(file, members.size());
  std::uint8_t is_mapped = memory.data() != nullptr ? 1 : 0;
  co_await allreduce(members, bytes_of(is_mapped), bytes_of(is_mapped), predefined(basic_op::band));
  locality& placement = members.placement();
  if (is_mapped != 0)
    placement.shared_board =
        std::make_unique<board>(std::move(memory), members.comm(), placement.positions(), members.rank());
}

routine on_board::barrier(team members) {
  board& shared = members.begin_round();
  co_await members.room_for(0);
  shared.post(0);
  co_await members.all_posts();
  shared.end_round();
}

routine on_board::broadcast(team members, buffer data, int root) {
  for (std::size_t offset = 0;; offset += board::largest_post) {
    board& shared = members.begin_round();
    if (members.rank() == root) {
      const std::size_t size = piece_of(data, offset, board::largest_post);
      co_await members.room_for(size);
      data.pack(offset, shared.room(size));
      shared.post(size, offset + size == data.size());
    } else {
      co_await members.post_of(root);
      store(members, shared.post_of(root), data, offset);
    }
    const bool is_last = shared.is_last_post_of(root);
    shared.end_round();
    if (is_last) co_return;
  }
}

routine on_board::allgather(team members, buffer own, blocks all) {
  members.copy_to_self(own, all[members.rank()]);
  for (std::size_t offset = 0;; offset += board::largest_post) {
    board& shared = members.begin_round();
    const std::size_t size = piece_of(own, offset, board::largest_post);
    co_await members.room_for(size);
    own.pack(offset, shared.room(size));
    shared.post(size, offset + size >= own.size());

    co_await members.all_posts();
    bool is_last = true;
    for (int rank = 0; rank < members.size(); ++rank) {
      if (rank != members.rank()) store(members, shared.post_of(rank), all[rank], offset);
      is_last &= shared.is_last_post_of(rank);
    }
    shared.end_round();
    if (is_last) co_return;
  }
}

routine on_board::alltoall(team members, blocks out, blocks in) {
  const int self = members.rank();
  members.copy_to_self(out[self], in[self]);
  const std::size_t stride = board::largest_post / members.size();
  for (std::size_t offset = 0; offset < out[self].size(); offset += stride) {
    board& shared = members.begin_round();
    const std::size_t piece = piece_of(out[self], offset, stride);
    co_await members.room_for(piece * members.size());
    post_pieces(members, shared, out, offset, piece, self);

    co_await members.all_posts();
    for (int rank = 0; rank < members.size(); ++rank) {
      if (rank != self) store(members, piece_for_caller(members, shared.post_of(rank)), in[rank], offset);
    }
    shared.end_round();
  }
}

routine on_board::allreduce(team members, buffer in, buffer out, basic_op op) {
  const std::size_t stride = whole_elements(board::largest_post, *out.type);
  const accumulator result(out, op);
  for (std::size_t offset = 0; offset < in.size(); offset += stride) {
    board& shared = members.begin_round();
    const std::size_t size = piece_of(in, offset, stride);
    co_await members.room_for(size);
    in.pack(offset, shared.room(size));
    shared.post(size);

    co_await members.all_posts();
    const std::byte* sum = shared.post_of(0).data();
    for (int rank = 0; rank < members.size(); ++rank) {
      const std::span<const std::byte> operand = shared.post_of(rank);
      if (operand.size() != size) [[unlikely]] {
        members.report(error_class::truncate, "the ranks give vectors of different lengths");
        break;
      }
      if (rank > 0) result.combine(std::exchange(sum, result.sum_at(offset)), operand.data(), offset, size);
    }
    result.finish(offset, size);
    shared.end_round();
  }
}

routine on_board::reduce_scatter(team members, blocks in, buffer out, basic_op op) {
  const std::size_t largest = largest_of(in, members.size()),
                    stride = whole_elements(board::largest_post / members.size(), *out.type);
  const accumulator result(out, op);
  for (std::size_t offset = 0; offset < largest; offset += stride) {
    board& shared = members.begin_round();
    const std::size_t piece = std::min(stride, largest - offset), size = piece_of(out, offset, piece);
    co_await members.room_for(piece * members.size());
    post_pieces(members, shared, in, offset, piece);

    co_await members.all_posts();
    const std::byte* sum = piece_for_caller(members, shared.post_of(members.rank())).data();
    for (int step = 1; step < members.size() && size > 0; ++step) {
      const std::span<const std::byte> operand =
          piece_for_caller(members, shared.post_of(members.behind(step)));
      if (operand.size() != piece) [[unlikely]] {
        members.report(error_class::truncate, "the ranks give vectors of different lengths");
        break;
      }
      result.combine(operand.data(), std::exchange(sum, result.sum_at(offset)), offset, size);
    }
    result.finish(offset, size);
    shared.end_round();
  }
}

}  // namespace troupe::algorithm
