#include "actors/rank/faults/failure_dispatcher.hpp"

#include <algorithm>

namespace troupe {

void failure_dispatcher::on_down(const protocol::down& notice) {
  if (messages_.has_failed(notice.process)) return;
  for (const auto& [context, comm] : communicators_) comm->on_down(notice);
  if (notice.failed) {
    failed_.add(notice, [this](process_id id) {
      return std::ranges::any_of(communicators_,
                                 [id](const auto& entry) { return entry.second->everyone()->contains(id); });
    });
    counters_.failures.add();
  } else {
    failed_.add_finalized(notice.process);
  }
  messages_.disconnect_peer(notice.process, notice.failed);
  visit_each(listeners_, [&](failure_listener& listener) { listener.on_down(notice.process); });
}

void failure_dispatcher::on_revoked(context_id context) {
  const auto found = communicators_.find(context);
  if (found == communicators_.end()) {
    if (!messages_.is_retired(context)) early_revocations_.insert(context);
    return;
  }
  if (std::exchange(found->second->is_revoked_, true)) return;
  const std::vector<context_id> others = std::move(found->second->revoked_with_it_);
  visit_each(listeners_, [&](failure_listener& listener) { listener.on_revoked(context); });
  messages_.retire(context);
  counters_.revocations.add();
  for (const context_id other : others) on_parent_revoked(other);
}

void failure_dispatcher::on_parent_revoked(context_id context) {
  const auto found = communicators_.find(context);
  if (found == communicators_.end() || !found->second->is_behind_failed_members()) return on_revoked(context);
  found->second->delay_revocation();
}

void failure_dispatcher::add(communicator& comm) {
  // The rank forgets a finalized process once no communicator has it, and would then wait for it for ever.
  for (const process_id id : failed_.finalized_among(*comm.everyone())) {
    if (!comm.peer_at(comm.everyone()->rank_of(id).value()).has_ended()) messages_.disconnect_peer(id, false);
  }
  communicators_.emplace(comm.context(), &comm);
  for (const protocol::down& notice : failed_.notices_for(*comm.everyone())) comm.on_down(notice);
  if (early_revocations_.erase(comm.context()) > 0) on_revoked(comm.context());
}

void failure_dispatcher::remove(communicator& comm) {
  communicators_.erase(comm.context());
  messages_.retire(comm.context());
}

std::vector<context_id> failure_dispatcher::contexts() const {
  std::vector<context_id> all;
  all.reserve(communicators_.size());
  for (const auto& [context, comm] : communicators_) all.push_back(context);
  return all;
}

}  // namespace troupe
