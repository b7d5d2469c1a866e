#include "actors/rank/communicator.hpp"

#include <algorithm>

#include "actors/rank/rank_actor.hpp"

namespace troupe {

struct communicator::delayed_revocation final : task {
  explicit delayed_revocation(communicator& revoked) : comm(revoked) {}
  bool run() override {
    comm.owner_.faults().on_revoked(comm.context_);
    return true;
  }
  communicator& comm;
};

communicator::communicator(rank_actor& owner, context_id context, ref<const group> everyone, int boundary)
    : owner_(owner),
      context_(context),
      everyone_(std::move(everyone)),
      boundary_(boundary),
      position_(everyone_->rank_of(owner.id()).value()),
      peers_(everyone_->size()) {
  const side low{0, boundary}, high{boundary, everyone_->size() - boundary};
  local_ = position_ < boundary ? low : high;
  remote_ = position_ < boundary && is_inter() ? high : low;
  owner.faults().add(*this);
  owner.tolerance().note_new_communicator(*this);
}

communicator::~communicator() { owner_.faults().remove(*this); }

ref<const group> communicator::group_of(side members) const {
  if (!is_inter()) return everyone_;
  const auto first = everyone_->members().begin() + members.first;
  return make_ref<group>(std::vector<process_id>(first, first + members.size));
}

peer& communicator::look_up(int position) {
  peers_[position] = owner_.messages().peer_of((*everyone_)[position]);
  return *peers_[position];
}

const protocol::process_list& communicator::member_list() {
  if (member_list_.blocks().empty()) member_list_ = everyone_->members();
  return member_list_;
}

void communicator::revoke() {
  if (is_revoked_) return;
  owner_.tell(protocol::revoke{context_, member_list()});
  owner_.faults().on_revoked(context_);
}

void communicator::share_revocation(const communicator& other) {
  if (is_revoked_) return owner_.faults().on_parent_revoked(other.context_);
  revoked_with_it_.push_back(other.context_);
}

void communicator::delay_revocation() {
  delayed_revocation_ = std::make_unique<delayed_revocation>(*this);
  owner_.progress().schedule_after(owner_.failure_timeout(), *delayed_revocation_);
}

void communicator::end_delay_if_caught_up() {
  if (delayed_revocation_ && !is_behind_failed_members()) owner_.progress().schedule(*delayed_revocation_);
}

void communicator::on_down(const protocol::down& notice) {
  const auto position = everyone_->rank_of(notice.process);
  if (!position) return;
  peer_at(*position).last_votes = notice.left.votes;
  if (!notice.failed) return;
  if (!absentees_.contains(notice.process)) failures_.push_back(notice.process);
  std::uint64_t finished = 0;
  for (const collective_count& reached : notice.left.finished) {
    if (reached.context == context_) finished = std::max(finished, reached.collectives);
  }
  finished_by_all_failed_ = std::min(finished_by_all_failed_, finished);
  end_delay_if_caught_up();
}

void communicator::add_absentee(process_id member) {
  if (!owner_.messages().has_failed(member) && absentees_.insert(member)) failures_.push_back(member);
}

void communicator::publish_collective_count(std::uint64_t collectives) {
  auto* slot = &owner_.page().collective_counts[collective_count_slot_];
  if (slot->context.load(std::memory_order_relaxed) != context_) [[unlikely]] {
    collective_count_slot_ = owner_.next_collective_count_slot();
    slot = &owner_.page().collective_counts[collective_count_slot_];
    // In this order, the slot is correct even if the process is killed between two stores.
    slot->collectives.store(0, std::memory_order_relaxed);
    slot->context.store(context_, std::memory_order_release);
  }
  slot->collectives.store(collectives, std::memory_order_release);
  collectives_finished_ = collectives;
  owner_.page().done.collectives.add();
  end_delay_if_caught_up();
}

std::string communicator::describe_failures() const {
  if (failures_.empty()) return "a process that the operation needs has ended";
  const int position = everyone_->rank_of(failures_.back()).value();
  const bool is_local = (position < boundary_) == (position_ < boundary_);
  const int rank = position - (is_local ? local_ : remote_).first;
  return fmt::format("{}rank {} of the communicator has failed{}{}", is_local ? "" : "remote ", rank,
                     failures_.size() > 1 ? fmt::format(", after {} more", failures_.size() - 1) : "",
                     owner_.names().identify(failures_.back(), rank));
}

}  // namespace troupe
