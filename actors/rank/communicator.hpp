// A communicator as the rank keeps it. An intercommunicator is one group with a boundary: both sides list all
// members in the same order, and messages are addressed by position in that list. So duplication, splitting,
// agreement and shrinking are the same code for both kinds.
#pragma once

#include <array>
#include <limits>
#include <memory>
#include <vector>

#include "actors/rank/faults/failure_listener.hpp"
#include "actors/rank/introspection/current_call.hpp"
#include "actors/rank/p2p/peer.hpp"
#include "actors/rank/progress/request.hpp"
#include "model/group.hpp"
#include "model/process_set.hpp"
#include "protocol/messages/rank_messages.hpp"

namespace troupe {

class locality;
class rank_actor;

/// Consecutive positions.
struct side {
  int first, size;
};

class communicator final : public counted {
public:
  /// An intracommunicator.
  communicator(rank_actor& owner, context_id context, const ref<const group>& everyone)
      : communicator(owner, context, everyone, everyone->size()) {}
  /// An intercommunicator, if there are members from `boundary` on.
  communicator(rank_actor& owner, context_id context, ref<const group> everyone, int boundary);
  communicator(const communicator&) = delete;
  ~communicator() override;

  [[nodiscard]] rank_actor& owner() const { return owner_; }
  [[nodiscard]] context_id context() const { return context_; }
  [[nodiscard]] const ref<const group>& everyone() const { return everyone_; }
  /// All members as blocks of ids, for messages to the supervisors. Every member sends this in an agreement,
  /// so a plain list would make the traffic quadratic.
  const protocol::process_list& member_list();
  [[nodiscard]] int boundary() const { return boundary_; }
  [[nodiscard]] int position() const { return position_; }

  [[nodiscard]] bool is_inter() const { return boundary_ < everyone_->size(); }
  [[nodiscard]] side local() const { return local_; }
  /// The group that ranks refer to in point-to-point calls: the local one, in an intracommunicator.
  [[nodiscard]] side remote() const { return remote_; }
  [[nodiscard]] int rank() const { return position_ - local_.first; }
  [[nodiscard]] int size() const { return local_.size; }
  [[nodiscard]] ref<const group> group_of(side members) const;

  /// Wildcards and `proc_null` stay as they are.
  [[nodiscard]] int position_of(int remote_rank) const {
    return remote_rank < 0 ? remote_rank : remote_.first + remote_rank;
  }
  peer& peer_at(int position) { return peers_[position] ? *peers_[position] : look_up(position); }

  /// Every member numbers its collectives alike, from 0, and likewise its agreements.
  std::uint64_t begin_collective() {
    calls_[collectives_begun_ % calls_remembered] = current_call();
    return collectives_begun_++;
  }
  [[nodiscard]] std::uint64_t collectives_begun() const { return collectives_begun_; }
  /// Counts the nonblocking ones among them.
  std::uint64_t begin_nonblocking() { return nonblocking_begun_++; }
  [[nodiscard]] std::uint64_t nonblocking_begun() const { return nonblocking_begun_; }
  std::uint64_t begin_agreement() { return agreements_begun_++; }
  [[nodiscard]] std::uint64_t agreements_begun() const { return agreements_begun_; }
  /// The call that began one of the latest collectives.
  static constexpr std::uint64_t calls_remembered = 4;
  [[nodiscard]] const char* call_of(std::uint64_t collective) const {
    return calls_[collective % calls_remembered];
  }
  /// Records on this process's shared page that it has finished that collective. If it dies, the notice of
  /// its death carries the counts of its 32 latest communicators, and the others need not fail a collective
  /// that it had finished.
  void finish_collective(std::uint64_t number) {
    if (number >= collectives_finished_) publish_collective_count(number + 1);
  }
  /// Whether some failed member had not finished that collective (fault rule 9).
  [[nodiscard]] bool cannot_complete(std::uint64_t collective) const {
    return collective >= finished_by_all_failed_;
  }

  [[nodiscard]] bool is_revoked() const { return is_revoked_; }
  /// Revokes it here at once, and everywhere through the supervisors.
  void revoke();
  /// Makes this one's revocation reach a communicator of some of its members. Each of those must call it.
  void share_revocation(const communicator& other);

  /// In the order in which this rank learnt of them. They include the members that an agreement has missed.
  [[nodiscard]] const std::vector<process_id>& failures() const { return failures_; }
  /// For a member that has finalized instead of voting. Unless it can be acknowledged, `agree` fails for
  /// ever.
  void add_absentee(process_id member);
  [[nodiscard]] std::size_t acknowledged() const { return acknowledged_; }
  void acknowledge(std::size_t count) {
    acknowledged_ = std::max(acknowledged_, std::min(count, failures_.size()));
  }
  [[nodiscard]] bool has_unacknowledged_failure() const { return acknowledged_ < failures_.size(); }
  /// Such as "rank 3 of the communicator has failed".
  [[nodiscard]] std::string describe_failures() const;

  /// Worked out by the first collective that needs it.
  std::shared_ptr<locality> placement;

private:
  friend class failure_dispatcher;
  struct delayed_revocation;

  void on_down(const protocol::down& notice);
  /// Whether a collective is still to come that all the failed members had finished.
  [[nodiscard]] bool is_behind_failed_members() const {
    return !failures_.empty() && !cannot_complete(collectives_finished_);
  }
  void delay_revocation();
  void end_delay_if_caught_up();
  peer& look_up(int position);
  void publish_collective_count(std::uint64_t collectives);

  rank_actor& owner_;
  context_id context_;
  ref<const group> everyone_;
  int boundary_;
  int position_;
  side local_{}, remote_{};
  std::vector<ref<peer>> peers_;
  bool is_revoked_ = false;
  std::vector<context_id> revoked_with_it_;
  std::unique_ptr<delayed_revocation> delayed_revocation_;
  std::vector<process_id> failures_;
  process_set absentees_;
  std::size_t acknowledged_ = 0;
  std::uint64_t collectives_begun_ = 0, collectives_finished_ = 0, nonblocking_begun_ = 0,
                agreements_begun_ = 0;
  std::uint64_t finished_by_all_failed_ = std::numeric_limits<std::uint64_t>::max();
  std::size_t collective_count_slot_ = 0;
  std::array<const char*, calls_remembered> calls_{};
  protocol::process_list member_list_;
};

}  // namespace troupe
