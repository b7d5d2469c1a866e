// One collective in flight: a request that runs a routine, and owns the routine's sends and receives. The
// routine never sees a fault: on a death or a revocation the collective aborts its transfers, and destroys
// the routine where it is suspended (fault rule 9).
//
// It is a child of the rank in the supervision tree, but a pooled C++20 coroutine rather than a CAF actor, so
// that data never passes through a scheduler.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "actors/collective/board.hpp"
#include "actors/collective/routine.hpp"
#include "actors/rank/p2p/receive_operation.hpp"
#include "actors/rank/p2p/send_operation.hpp"

namespace troupe {

class team;

/// Who copies a long message within a host.
enum class copied_by : std::uint8_t { both, receiver };

class collective final : public request, private failure_listener, private task {
public:
  /// Takes the communicator's next sequence number. Each start calls `algorithm(team)`, with all members of
  /// the communicator, to get the routine to run. `algorithm` lives as long as the collective, so routines
  /// may refer to its captures.
  template <class Algorithm>
  collective(communicator& comm, Algorithm&& algorithm)
      : comm_(&comm),
        sequence_comm_(&comm),
        number_(comm.begin_collective()),
        tag_(static_cast<int>((number_ - comm.nonblocking_begun()) % nonblocking_tags)),
        algorithm_(new algorithm_of<std::decay_t<Algorithm>>(std::forward<Algorithm>(algorithm))) {}

  [[gnu::always_inline]] ~collective() override = default;

  /// Matches it by its place among the nonblocking collectives alone. The standard wants one order for all,
  /// but programs that were tested with MPICH may start these in any order with the blocking ones.
  void make_nonblocking() {
    tag_ = nonblocking_tags + static_cast<int>(comm_->begin_nonblocking() % nonblocking_tags);
  }
  /// Lets it be started many times, and in any order with the communicator's other collectives.
  void make_persistent();
  /// Makes the revocation of another communicator end it too.
  void depend_on(communicator& parent_comm) { cold().parent_comms.emplace_back(&parent_comm); }

  [[nodiscard]] communicator& comm() const { return *comm_; }
  [[nodiscard]] std::string explain() const override;
  void describe_wait(wait_description& description) const override;

private:
  friend class team;

  struct any_algorithm : os::pooled {
    virtual ~any_algorithm() = default;
    virtual routine operator()(const team& everyone) = 0;
  };
  template <class Algorithm>
  struct algorithm_of final : any_algorithm {
    explicit algorithm_of(const Algorithm& function) : function(function) {}
    explicit algorithm_of(Algorithm&& function) : function(std::move(function)) {}
    routine operator()(const team& everyone) override { return function(everyone); }

    Algorithm function;
  };

  struct child : list_hook<child>, request::observer, os::pooled {
    virtual ~child() = default;
    virtual transfer& operation() = 0;
  };
  template <class Transfer>
  struct child_of;

  struct deadline final : task {
    explicit deadline(collective& actor) : actor(actor) {}
    bool run() override;
    using task::unschedule;

    collective& actor;
    bool is_set = false;
  };

  /// What most collectives never need. Making and destroying it would be a large part of a short one.
  struct cold_state {
    explicit cold_state(collective& actor) : limit(actor) {}

    ref<communicator> own_sequence_comm;
    std::vector<ref<communicator>> parent_comms;
    std::string cause;
    deadline limit;
  };

  enum class awaited : std::uint8_t { nothing, receives, transfers, board };

  /// What a routine awaits.
  struct [[nodiscard]] awaiter {
    collective& actor;
    awaited what;

    [[nodiscard]] bool await_ready() const { return actor.has(what) && !actor.is_failing(); }
    void await_suspend(std::coroutine_handle<> resume_point) const {
      actor.resume_point_ = resume_point;
      actor.awaited_ = what;
    }
    void await_resume() const {
      if (!actor.children_.empty()) actor.delete_finished_children();
    }
  };

  struct [[nodiscard]] board_awaiter : awaiter {
    [[nodiscard]] bool await_ready() const { return actor.is_board_ready_soon(); }
    void await_suspend(std::coroutine_handle<> resume_point) const {
      awaiter::await_suspend(resume_point);
      actor.comm_->owner().progress().schedule(actor);
    }
  };

  /// Where the tags of each kind start. Persistent collectives may be older than any other.
  static constexpr int nonblocking_tags = 1 << 29, persistent_tags = 1 << 30;

  [[nodiscard]] address address_of(int position) const {
    return {position, tag_, collective_side(comm_->context())};
  }
  /// `is_last` says that the routine awaits it next.
  void send(int position, const buffer& data, bool is_last) {
    if (!send_operation::try_at_once(*comm_, address_of(position), data)) start_send(position, data, is_last);
  }
  /// For a routine that awaits it next.
  void take(int position, const buffer& data, copied_by copier) {
    if (!receive_operation::try_at_once(*comm_, address_of(position), data, is_awaited_))
      receive(position, data, copier, true);
  }
  void start_send(int position, const buffer& data, bool is_last);
  void receive(int position, const buffer& data, copied_by copier, bool is_last);
  bool is_board_ready_soon();
  template <class Transfer>
  Transfer& add_child(int& in_flight, int position, const buffer& data);
  void report(error_class kind, std::string cause);
  cold_state& cold();

  [[nodiscard]] bool has(awaited what) const {
    return receives_ == 0 && (sends_ == 0 || what == awaited::receives);
  }
  [[nodiscard]] bool awaits_one_transfer() const { return is_awaited_ && sends_ + receives_ == 1; }
  [[nodiscard]] bool is_blocking() const { return is_awaited_ && tag_ < nonblocking_tags; }
  [[nodiscard]] bool is_failing() const { return fault_ != error_class::success; }
  [[nodiscard]] bool is_revoked() const;

  void on_start() override;
  void on_down(process_id process) override;
  void on_revoked(context_id context) override;
  [[nodiscard]] const request* as_collective() const override { return this; }
  void on_child_complete(const request& done);
  bool run() override;

  void check_faults();
  void give_up(error_class fault);
  void advance();
  void handle_exception();
  void delete_finished_children();
  void finish();
  void succeed() {
    sequence_comm_->finish_collective(number_);
    complete();
  }

  ref<communicator> comm_;
  /// The communicator that numbers its starts and publishes its completions: `comm_`, unless it is
  /// persistent.
  communicator* sequence_comm_;
  std::uint64_t number_;
  int tag_;
  const char* call_ = current_call();
  std::unique_ptr<any_algorithm> algorithm_;

  routine body_;
  std::coroutine_handle<> resume_point_;
  awaited awaited_ = awaited::nothing;
  mutable linked_list<child> children_;
  int sends_ = 0, receives_ = 0;
  board* awaited_board_ = nullptr;

  /// Never reset, so that a persistent collective cannot match the messages of an aborted run in its next
  /// one.
  error_class fault_ = error_class::success;
  std::unique_ptr<cold_state> cold_;
};

}  // namespace troupe
