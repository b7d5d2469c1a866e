// What an origin sends to a remote target: batches of commands, which the target executes in order. Each
// batch gets one answer, which is an `error_class` and then the bytes that its commands fetched. So a lock,
// some small accesses and the unlock take one round trip together.
#pragma once

#include <vector>

#include "actors/rank/p2p/send_operation.hpp"
#include "rma/access.hpp"

namespace troupe::rma {

enum message_tag : int { batch_tag, answer_tag, doorbell_tag };

/// For batches and answers alike.
inline constexpr std::size_t largest_message = 64 << 10;
inline constexpr std::size_t runs_per_command = 256;

enum class opcode : std::uint16_t {
  apply,
  verify,  ///< that the runs are attached, before any piece of a long access is applied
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
