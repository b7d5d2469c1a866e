// Takes each death and revocation to all that it affects in a rank: first the communicators, then the
// messages in transit, and then the listeners, which are mostly the transfers and collectives in flight.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "actors/rank/communicator.hpp"
#include "actors/rank/faults/failed_processes.hpp"
#include "actors/rank/p2p/p2p_engine.hpp"

namespace troupe {

class failure_dispatcher {
public:
  failure_dispatcher(p2p_engine& messages, shm::activity& counters)
      : messages_(messages), counters_(counters) {}

  void on_down(const protocol::down& notice);
  /// It tells no other process, so it also serves for a cause that every member sees for itself.
  void on_revoked(context_id context);
  /// For a communicator that shares another's revocation. The program did not ask for this one, so a rank
  /// first finishes the collectives that the failed members had finished, as in fault rule 9.
  void on_parent_revoked(context_id context);

  void listen(failure_listener& listener) { listeners_.push_back(listener); }
  /// A new communicator is told of the faults that came before it.
  void add(communicator& comm);
  void remove(communicator& comm);

  [[nodiscard]] bool knows_of_failures() const { return !failed_.empty(); }
  failed_processes& failed() { return failed_; }
  [[nodiscard]] const linked_list<failure_listener>& listeners() const { return listeners_; }
  /// All of them, also those that windows, files and constructors use.
  [[nodiscard]] const std::unordered_map<context_id, communicator*>& communicators() const {
    return communicators_;
  }
  [[nodiscard]] std::vector<context_id> contexts() const;

private:
  p2p_engine& messages_;
  shm::activity& counters_;
  failed_processes failed_;
  linked_list<failure_listener> listeners_;
  std::unordered_map<context_id, communicator*> communicators_;
  /// Revocations of communicators that this rank has not made yet.
  std::unordered_set<context_id> early_revocations_;
};

}  // namespace troupe
