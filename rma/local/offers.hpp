// Small accesses to a local target's private memory, without a system call.
//
// The origin gathers them in a batch, and offers that to the target in one packet. A target that is inside
// MPI carries it out with loads and stores. If it has not begun after a few microseconds, the origin
// withdraws the offer and uses CMA. One compare-and-swap in the origin's `offer_box` decides between the two.
// The origin then makes that target no offer until it has seen the stale one, so one that computes costs a
// single wait.
#pragma once

#include <vector>

#include "actors/rank/p2p/p2p_engine.hpp"
#include "rma/commands.hpp"
#include "rma/window_members.hpp"

namespace troupe::rma {

/// The origin's accesses to one target that are not complete yet.
class offer_batch {
public:
  offer_batch(const window_members& members, int target);

  /// An operand is copied, so its buffer is free on return.
  void perform(const access& whole, std::int64_t start);
  /// Completes the accesses so far. What goes wrong is kept for `take_error`.
  void complete() {
    if (is_busy_ || used_ > 0) carry_out();
  }
  error_class take_error() { return std::exchange(error_, error_class::success); }

private:
  struct fetch_destination {
    buffer into;
    ref<const datatype> type;
    std::size_t offset, size;
  };

  [[nodiscard]] bool is_target_listening() const;
  [[nodiscard]] bool suits(const access& whole) const;
  void append(const access& whole, const piece& part);
  void carry_out();
  /// These two give how many bytes of the commands the target has executed.
  std::size_t offer();
  std::size_t await_answer(std::uint32_t number);
  void execute_by_cma(std::span<const std::byte> commands, std::size_t first_destination);

  const window_members& members_;
  int target_;
  shm::offer_box& box_;
  std::vector<std::byte> commands_;
  std::size_t used_ = 0, fetched_size_ = 0;
  std::vector<fetch_destination> destinations_;
  /// A thread is carrying the batch out, and may let others in while it waits for a lock.
  bool is_busy_ = false;
  error_class error_ = error_class::success;
};

/// The target's half. It takes offers in whichever MPI call waits or polls.
class offer_server final : private offer_handler {
public:
  explicit offer_server(const window_members& members);
  offer_server(const offer_server&) = delete;
  ~offer_server();

private:
  void on_offer(const packet_header& header, std::span<const std::byte> commands) override;
  /// It stops at an update whose lock is taken, and gives how many bytes it has executed.
  std::size_t execute(std::span<const std::byte> commands, std::byte* fetched) const;

  const window_members& members_;
};

}  // namespace troupe::rma
