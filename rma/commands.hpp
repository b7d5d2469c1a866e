// What an origin sends to a target: batches of commands, which the target executes in order. A remote target
// gives each batch one answer, which is an `error_class` and then the bytes that its commands fetched. So a
// lock, some small accesses and the unlock take one round trip together.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "actors/rank/p2p/send_operation.hpp"
#include "rma/access.hpp"

namespace troupe::rma {

enum message_tag : int { batch_tag, answer_tag, put_tag, get_tag };

/// For batches and answers alike.
inline constexpr std::size_t largest_message = 64 << 10;
inline constexpr std::size_t runs_per_command = 256;

enum class opcode : std::uint16_t {
  apply,
  verify,    ///< that the runs are attached, before any piece of a long access is applied
  transfer,  ///< a long put or get of one run, whose bytes are a message between the users' buffers
  lock_shared,
  lock_exclusive,
  unlock_shared,
  unlock_exclusive,
  post,
  complete,
  leave,  ///< the sender has freed the window, and neither gives nor wants answers any more
};

/// It is followed by its runs, its operand, and padding.
struct command {
  opcode what;
  std::uint16_t run_count = 0;
  effect how{};
  std::uint32_t size = 0;
  /// The same for all the commands of one access.
  std::uint32_t serial = 0;

  static command of(opcode what, const access& whole, const piece& part, std::uint32_t serial = 0) {
    return {what, static_cast<std::uint16_t>(part.runs.size()), whole.how,
            static_cast<std::uint32_t>(part.size), serial};
  }

  /// Writes it with all that follows it.
  void write(const access& whole, const piece& part, std::byte* place) const {
    std::memcpy(place, this, sizeof *this);
    std::ranges::copy(part.runs, reinterpret_cast<run*>(place + sizeof *this));
    if (operand_size() > 0) whole.operand->pack(part.offset, {place + operand_offset(), operand_size()});
  }

  [[nodiscard]] std::size_t operand_size() const {
    return what == opcode::apply ? how.operand_size(size) : 0;
  }
  [[nodiscard]] std::size_t fetched_size() const { return what == opcode::apply && how.fetches ? size : 0; }
  [[nodiscard]] std::size_t operand_offset() const { return sizeof(command) + run_count * sizeof(run); }
  [[nodiscard]] std::size_t footprint() const {
    return (operand_offset() + operand_size() + alignof(run) - 1) & -alignof(run);
  }
};
static_assert(sizeof(command) == 16 && std::has_unique_object_representations_v<command>);

inline constexpr std::size_t largest_overhead =
    sizeof(command) + runs_per_command * sizeof(run) + alignof(run);

/// The first of some commands.
struct command_view {
  explicit command_view(std::span<const std::byte> commands) : start(commands.data()) {
    std::memcpy(&head, start, sizeof head);
  }

  [[nodiscard]] piece part() const {
    return {{reinterpret_cast<const run*>(start + sizeof head), head.run_count}, head.size};
  }
  [[nodiscard]] const std::byte* operand() const { return start + head.operand_offset(); }

  const std::byte* start;
  command head{};
};

/// The bytes must last for ever.
inline void send_and_forget(communicator& comm, int receiver, message_tag tag, const buffer& bytes) {
  auto send = std::make_unique<send_operation>(comm, address{receiver, tag, comm.context()}, bytes);
  send->start();
  comm.owner().abandon(std::move(send));
}

/// A send that owns its bytes. Destroying it aborts the send.
class outgoing_message {
public:
  outgoing_message(communicator& comm, int receiver, message_tag tag, std::vector<std::byte> bytes)
      : bytes_(std::move(bytes)),
        send_(comm, {receiver, tag, comm.context()}, raw_bytes(bytes_.data(), bytes_.size())) {
    send_.start();
  }
  ~outgoing_message() { send_.abort(error_class::other); }

  [[nodiscard]] bool is_sent() const { return !send_.is_pending(); }

private:
  std::vector<std::byte> bytes_;
  send_operation send_;
};

}  // namespace troupe::rma
