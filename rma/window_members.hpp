// The members of a window: where their memory is, who is still there, and how to wait for one and wake one. A
// local member shares a control block with this process. A remote one is reached only by messages.
#pragma once

#include <vector>

#include "actors/rank/rank_actor.hpp"
#include "os/processor.hpp"
#include "rma/local/control_block.hpp"

namespace troupe::rma {

struct member {
  std::int64_t size = 0;
  std::int64_t unit = 1;
  /// An address of this process if `is_mapped`, and otherwise of the member. Null in a dynamic window.
  std::byte* base = nullptr;
  /// Null for a remote member.
  control_block control;
  bool is_mapped = false;
  bool has_ended = false;
  bool has_sent_leave = false;
};

/// The first error of a call that must go on to its end, and the rank that caused it.
struct first_error {
  error_class kind = error_class::success;
  int rank = 0;

  void note(error_class error, int culprit) {
    if (kind == error_class::success) *this = {error, culprit};
  }
};

constexpr bool is_fault(error_class kind) {
  return kind == error_class::proc_failed || kind == error_class::revoked;
}

class window_members final : private failure_listener {
public:
  explicit window_members(ref<communicator> comm);

  [[nodiscard]] communicator& comm() const { return *comm_; }
  [[nodiscard]] progress_engine& progress() const { return progress_; }
  [[nodiscard]] int self() const { return self_; }
  [[nodiscard]] int size() const { return size_; }
  member& operator[](int rank) { return members_[rank]; }
  const member& operator[](int rank) const { return members_[rank]; }
  [[nodiscard]] const member& own() const { return members_[self()]; }

  [[nodiscard]] bool is_local(int rank) const { return static_cast<bool>(members_[rank].control); }
  /// It has ended, or has freed the window after a fault. Either is final.
  [[nodiscard]] bool is_gone(int rank) const {
    const member& other = members_[rank];
    return other.has_ended || other.has_sent_leave || (other.control && other.control->has_left);
  }
  /// Whether those bytes of a local member's part are in its shared heap, which this process may fail to map.
  [[nodiscard]] bool may_be_in_heap(int rank, const run& bytes) const {
    peer& owner = comm_->peer_at(rank);
    return !owner.has_ended() &&
           owner.page().heap.contains(
               reinterpret_cast<std::uint64_t>(members_[rank].base) + bytes.displacement, bytes.length);
  }
  [[nodiscard]] bool has_ended_members() const { return has_ended_members_; }

  /// How many fences the rank has entered, if all members are local. The counts share cache lines, so the
  /// last member to write its own finds the others' in its cache.
  [[nodiscard]] std::atomic<std::uint64_t>& fences_of(unsigned rank) const {
    return members_[rank / control_words::counts_per_line]
        .control->fences[rank % control_words::counts_per_line];
  }

  /// Throws the error for a member that is gone, or for the revocation if there has been one.
  [[noreturn, gnu::cold, gnu::noinline]] void fail_for(int rank) const;
  [[noreturn, gnu::cold, gnu::noinline]] void fail_as(const first_error& first) const;
  /// Throws MPI_ERR_RMA_SYNC. But if a fault kept the program from opening its epoch, it throws that instead.
  [[noreturn, gnu::cold, gnu::noinline]] void refuse(int rank, const char* cause) const;

  [[nodiscard]] bool is_revoked() const { return comm_->is_revoked(); }
  /// Reads the supervisor's messages first.
  void check_revocation() const {
    progress_.read_mail();
    if (is_revoked()) fail_for(0);
  }
  /// Throws if there is an error, or if the window is revoked.
  void raise(const first_error& first) const {
    if (first.kind != error_class::success || is_revoked()) fail_as(first);
  }

  /// For a local member. The caller must have published its change with a sequentially consistent write.
  void wake(int rank) const;

  /// Spins for about as long as a running local member takes to answer. Cheaper than a wait, if it is enough.
  template <class Condition>
  static bool spin_until(Condition is_met, int turns = 32, int pause_length = 1) {
    for (int turn = 0; turn < turns; ++turn) {
      if (is_met()) return true;
      for (int pause = 0; pause < pause_length; ++pause) os::relax();
    }
    return false;
  }

  /// Whoever makes the condition true through shared memory must wake this process.
  template <class Condition>
  void wait_until(Condition is_met, wait_reason why = {}) const {
    if (is_met()) return;
    condition_task<Condition> pending(progress(), is_met);
    const auto anybody = [this](wait_description& description) {
      description.add_member(*comm_, any_source);
    };
    progress().wait_until([&] { return pending.is_over; }, why.is_known() ? why : wait_reason(anybody));
  }

  /// False if the wait was ended by a revocation, or because that member is gone.
  template <class Condition>
  [[nodiscard]] bool wait_for(int rank, Condition is_met) const {
    bool was_met = false;
    wait_until([&] { return (was_met = is_met()) || comm_->is_revoked() || is_gone(rank); });
    return was_met;
  }

private:
  /// A task, because the progress engine runs tasks once more after the rank has announced that it will
  /// sleep. So no wake-up is missed.
  template <class Condition>
  struct condition_task final : task {
    condition_task(progress_engine& engine, Condition& is_met) : engine(engine), is_met(is_met) {
      engine.schedule(*this);
    }

    bool run() override {
      is_over = is_met();
      if (!is_over) engine.schedule(*this);
      return is_over;
    }

    progress_engine& engine;
    Condition& is_met;
    bool is_over = false;
  };

  void on_down(process_id process) override;
  void on_revoked(context_id /*context*/) override {}

  ref<communicator> comm_;
  progress_engine& progress_;
  int self_, size_;
  std::vector<member> members_;
  bool has_ended_members_ = false;
};

}  // namespace troupe::rma
