// The origin's half of the protocol in commands.hpp, for one target.
#pragma once

#include <list>
#include <optional>

#include "actors/rank/p2p/receive_operation.hpp"
#include "rma/commands.hpp"
#include "rma/window_members.hpp"

namespace troupe::rma {

/// The request of MPI_Rput, MPI_Rget and the like.
class access_request final : public request, public list_hook<access_request> {
public:
  /// Sets the outcome, even before the request has been started.
  void conclude(error_class outcome) {
    outcome_ = outcome;
    if (is_pending()) complete(outcome);
  }
  [[nodiscard]] std::string explain() const override;

private:
  void on_start() override {
    if (outcome_) complete(*outcome_);
  }

  std::optional<error_class> outcome_;
};

class remote_link final : private task, private request::observer {
public:
  /// Requires that the target is not gone.
  remote_link(const window_members& members, int target);
  ~remote_link() { give_up(); }

  // These add to the open batch, which leaves when it is full or the rank next makes progress. They wait only
  // while too many batches are unanswered. An operand is copied, unless the access is long.

  void add_command(opcode what) { append({what}); }
  void perform(const access& whole, std::int64_t start, bool needs_verifying);

  void send_open_batch();

  /// Whether `perform` leaves the origin's buffer in use.
  [[nodiscard]] bool holds_buffers_of(const access& whole) const {
    return whole.how.fetches || is_long(whole);
  }
  /// Concludes the request once the origin's buffers of all accesses so far are free.
  void conclude_when_released(access_request& pending);

  /// Waits until all commands so far are answered, or only those that hold buffers. Gives the first error
  /// that has not been given before.
  error_class finish(bool only_buffers);

  [[nodiscard]] bool is_idle() const { return batches_.empty() && error_ == error_class::success; }

  /// Fails all batches. One ends later only if a copy to its buffer is under way.
  void give_up();

private:
  /// Bounds what a target must keep for an origin that waits for a lock.
  static constexpr std::size_t max_unanswered = 16;

  struct fetch_destination {
    buffer into;
    ref<const datatype> type;
    std::size_t offset, size;
  };

  struct batch {
    std::vector<std::byte> commands;
    std::size_t answer_size = sizeof(error_class);
    std::vector<fetch_destination> destinations;
    linked_list<access_request> requests;
    scratch answer;
    std::optional<receive_operation> receive;
    std::optional<outgoing_message> send;
    /// The bytes of its long accesses.
    std::vector<std::unique_ptr<transfer>> transfers;
    bool is_abandoned = false;
  };

  [[nodiscard]] bool has_open_batch() const {
    return !batches_.empty() && !batches_.back().receive && !batches_.back().is_abandoned;
  }
  [[nodiscard]] std::uint64_t batches_begun() const { return batches_ended_ + batches_.size(); }
  [[nodiscard]] error_class fault() const {
    return members_.is_revoked() ? error_class::revoked : error_class::proc_failed;
  }

  /// Gives the command's place in the open batch, which has room for all that follows it.
  std::byte* append(const command& next);
  void append_piece(opcode what, const access& whole, const piece& part, std::uint32_t serial);
  [[nodiscard]] bool is_long(const access& whole) const;
  void begin_transfer(const access& whole, std::int64_t start, std::uint32_t serial);
  void take_answers();
  static void abandon(batch& failed, error_class cause);
  void end_oldest(error_class outcome);
  bool run() override;
  [[nodiscard]] bool may_run_in_background() const override { return true; }
  void on_complete(request& /*done*/) override { members_.progress().schedule(*this); }

  const window_members& members_;
  int target_;
  std::size_t eager_limit_, capacity_;
  /// Oldest first. All but the last have been sent.
  std::list<batch> batches_;
  std::uint64_t batches_ended_ = 0, last_holding_batch_ = 0;
  std::uint32_t accesses_ = 0;
  error_class error_ = error_class::success;
};

}  // namespace troupe::rma
