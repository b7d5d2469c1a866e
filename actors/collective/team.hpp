// Some members of a collective, with ranks of their own: all that an algorithm sees of the world.
#pragma once

#include <span>

#include "actors/collective/collective.hpp"
#include "actors/collective/locality.hpp"

namespace troupe {

/// Messages between two members match in the order in which they were sent and asked for. A send may wait
/// for its receive. A routine awaits `settled()` before it ends, or lets go of a buffer.
class team {
public:
  /// Everyone in the actor's communicator, by position.
  explicit team(collective& actor)
      : actor_(&actor),
        size_(actor.comm().everyone()->size()),
        rank_(actor.comm().position()),
        locality_(size_ >= board::least_members ? &locality::of(actor.comm()) : nullptr) {}

  /// The members at these positions of the communicator. The caller is the one of that rank.
  [[nodiscard]] team part(std::span<const int> positions, int rank) const {
    return {actor_, positions.data(), {0, static_cast<int>(positions.size())}, rank};
  }
  [[nodiscard]] team part(locality& group, int rank) const {
    team members = part(group.positions(), rank);
    members.locality_ = &group;
    return members;
  }
  /// The two groups of an intercommunicator. In both, `rank()` is the caller's in its own.
  [[nodiscard]] team local() const { return {actor_, nullptr, comm().local(), comm().rank()}; }
  [[nodiscard]] team remote() const { return {actor_, nullptr, comm().remote(), comm().rank()}; }

  [[nodiscard]] communicator& comm() const { return actor_->comm(); }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int rank() const { return rank_; }
  /// Around the ring, by no more than its size.
  [[nodiscard]] int ahead(int distance) const { return wrapped(rank_ + distance); }
  [[nodiscard]] int behind(int distance) const { return wrapped(rank_ + size_ - distance); }
  [[nodiscard]] facts known_facts() const {
    const facts of_cores = is_oversubscribed(comm().context()) ? oversubscribed : 0;
    if (locality_ == nullptr) return of_cores;
    return of_cores | locality_->known_facts() |
           (locality_->shared_board && actor_->is_blocking() ? has_board : 0);
  }
  /// Requires `has_groups` or `fits_a_board`.
  [[nodiscard]] locality& placement() const { return *locality_; }
  /// If so, the caller must await `open_board` before all else.
  [[nodiscard]] bool is_board_due() const {
    return locality_ != nullptr && actor_->is_blocking() && locality_->is_board_due(actor_->tag_);
  }
  [[nodiscard]] bool shares_host_with(int rank) const {
    const group& all = *comm().everyone();
    return node_of(all[position_of(rank)]) == node_of(all[comm().position()]);
  }

  void send(int to, const buffer& data) const { actor_->send(position_of(to), data, false); }
  /// The send after which the caller begins no other transfer, and soon waits.
  void send_last(int to, const buffer& data) const { actor_->send(position_of(to), data, true); }
  void receive(int from, const buffer& data, copied_by copier = copied_by::both) const {
    actor_->receive(position_of(from), data, copier, false);
  }
  /// The receive after which the caller only waits.
  void receive_last(int from, const buffer& data, copied_by copier = copied_by::both) const {
    actor_->take(position_of(from), data, copier);
  }
  /// A send and the last receive, of about one size. The partner has a message of its own to copy.
  void swap(int partner, const buffer& out, const buffer& in) const {
    send(partner, out);
    receive_last(partner, in, copied_by::receiver);
  }

  /// A message from the caller to itself.
  void copy_to_self(const buffer& from, const buffer& to) const {
    if (from.size() <= to.size()) return copy(from, to);
    report(error_class::truncate,
           fmt::format("this rank gives itself {} bytes, but the buffer holds {}", from.size(), to.size()));
  }

  /// Await these for the end of every receive, or every transfer, that the collective has begun.
  [[nodiscard]] auto received() const { return collective::awaiter{*actor_, collective::awaited::receives}; }
  [[nodiscard]] auto settled() const { return collective::awaiter{*actor_, collective::awaited::transfers}; }

  // These require `has_board`.
  [[nodiscard]] board& begin_round() const {
    actor_->awaited_board_ = locality_->shared_board.get();
    actor_->awaited_board_->begin_round(actor_->tag_);
    return *actor_->awaited_board_;
  }
  [[nodiscard]] collective::board_awaiter room_for(std::size_t size) const {
    locality_->shared_board->want_room(size);
    return board_ready();
  }
  [[nodiscard]] collective::board_awaiter post_of(int member) const {
    locality_->shared_board->want_post_of(member);
    return board_ready();
  }
  [[nodiscard]] collective::board_awaiter all_posts() const {
    locality_->shared_board->want_all_posts();
    return board_ready();
  }

  /// Ends a plain function that has started transfers. Short ones have usually completed, and then it costs
  /// no coroutine.
  routine finish() const { return settled().await_ready() ? routine() : settle(*this); }
  /// The same, with a last step that waits for nothing.
  template <class Step>
  routine finish_with(Step last) const {
    if (!settled().await_ready()) return settle_and(*this, last);
    last();
    return {};
  }

  [[nodiscard]] auto give(int to, const buffer& data) const {
    send_last(to, data);
    return settled();
  }
  [[nodiscard]] auto take(int from, const buffer& data, copied_by copier = copied_by::both) const {
    receive_last(from, data, copier);
    return settled();
  }
  [[nodiscard]] auto exchange(int to, const buffer& out, int from, const buffer& in) const {
    send(to, out);
    return take(from, in, copied_by::receiver);  // The sender has a message of its own to copy.
  }

  /// Sets this member's error, but lets the routine go on so that no other member is left waiting. An
  /// exception sets the error too, but ends the routine, and so has to revoke the communicator.
  void report(error_class kind, std::string cause) const { actor_->report(kind, std::move(cause)); }

private:
  team(collective* actor, const int* positions, side span, int rank)
      : actor_(actor), positions_(positions), first_(span.first), size_(span.size), rank_(rank) {}

  static routine settle(team members) { co_await members.settled(); }
  template <class Step>
  static routine settle_and(team members, Step last) {
    co_await members.settled();
    last();
  }

  [[nodiscard]] int position_of(int rank) const {
    return positions_ != nullptr ? positions_[rank] : first_ + rank;
  }
  [[nodiscard]] collective::board_awaiter board_ready() const {
    return {{*actor_, collective::awaited::board}};
  }
  [[nodiscard]] int wrapped(int rank) const { return rank < size_ ? rank : rank - size_; }

  collective* actor_;
  const int* positions_ = nullptr;
  int first_ = 0;
  int size_;
  int rank_;
  /// Null for a team that is too small to gain from it, or made for one collective.
  locality* locality_ = nullptr;
};

}  // namespace troupe
