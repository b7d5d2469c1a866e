#include "rma/remote/remote_link.hpp"

#include <algorithm>

#include "actors/collective/algorithms/blocks.hpp"

namespace troupe::rma {

std::string access_request::explain() const {
  switch (result_.error) {
    case error_class::revoked: return "the window has been revoked";
    case error_class::rma_range: return "an access is outside the memory that its target has attached";
    default: return "the target of the access has failed";
  }
}

// A batch travels whole, so that a target never waits for the rest of one from an origin that is computing.
remote_link::remote_link(const window_members& members, int target)
    : members_(members),
      target_(target),
      eager_limit_(members.comm().peer_at(target).get_channel().sizes().eager),
      capacity_(std::clamp(eager_limit_, 2 * largest_overhead, largest_message)) {}

void remote_link::perform(const access& whole, std::int64_t start, bool needs_verifying) {
  const std::uint32_t serial = ++accesses_;
  if (is_long(whole)) return begin_transfer(whole, start, serial);
  const std::size_t largest = capacity_ - largest_overhead;
  if (needs_verifying && (whole.size > largest || !whole.target.at(nullptr).is_dense())) {
    piece_cutter pieces(whole, start, UINT32_MAX, runs_per_command);
    for (piece part = pieces.next(); part.size > 0; part = pieces.next())
      append_piece(opcode::verify, whole, part, serial);
  }
  piece_cutter pieces(whole, start, largest, runs_per_command);
  for (piece part = pieces.next(); part.size > 0; part = pieces.next())
    append_piece(opcode::apply, whole, part, serial);
}

bool remote_link::is_long(const access& whole) const {
  return whole.size > eager_limit_ && !whole.how.is_atomic() && whole.target.at(nullptr).is_dense();
}

/// The transfer starts with its command in the batch, so the two are in the same order among threads.
void remote_link::begin_transfer(const access& whole, std::int64_t start, std::uint32_t serial) {
  const troupe::run all{start + whole.target.type->true_lower_bound(), static_cast<std::int64_t>(whole.size)};
  const piece part{{&all, 1}, 0};
  const command next = command::of(opcode::transfer, whole, part, serial);
  next.write(whole, part, append(next));

  communicator& comm = members_.comm();
  auto& transfers = batches_.back().transfers;
  if (whole.how.fetches) {
    transfers.push_back(
        std::make_unique<receive_operation>(comm, address{target_, get_tag, comm.context()}, *whole.result));
  } else {
    transfers.push_back(
        std::make_unique<send_operation>(comm, address{target_, put_tag, comm.context()}, *whole.operand));
  }
  transfers.back()->notify(*this);
  transfers.back()->start();
  last_holding_batch_ = batches_begun();
  send_open_batch();
  members_.progress().demand().note_departure();
}

void remote_link::append_piece(opcode what, const access& whole, const piece& part, std::uint32_t serial) {
  const command next = command::of(what, whole, part, serial);
  next.write(whole, part, append(next));
  if (next.fetched_size() == 0) return;
  batches_.back().destinations.push_back({*whole.result, whole.result->type, part.offset, part.size});
  last_holding_batch_ = batches_begun();
}

std::byte* remote_link::append(const command& next) {
  // A loop, since other threads may fill batches while this one waits.
  while (!has_open_batch() || batches_.back().commands.size() + next.footprint() > capacity_ ||
         batches_.back().answer_size + next.fetched_size() > capacity_) {
    send_open_batch();
    if (batches_.size() < max_unanswered) {
      batches_.emplace_back();
      members_.progress().schedule(*this);
    } else {
      members_.progress().wait_until([&] { return batches_.size() < max_unanswered; });
    }
  }
  batch& open = batches_.back();
  open.answer_size += next.fetched_size();
  open.commands.resize(open.commands.size() + next.footprint());
  std::byte* const place = open.commands.data() + open.commands.size() - next.footprint();
  std::memcpy(place, &next, sizeof next);
  return place;
}

void remote_link::send_open_batch() {
  if (!has_open_batch()) return;
  if (members_[target_].has_sent_leave) return give_up();
  communicator& comm = members_.comm();
  batch& open = batches_.back();
  open.answer = scratch_bytes(open.answer_size);
  open.receive.emplace(comm, address{target_, answer_tag, comm.context()}, open.answer.view());
  open.receive->notify(*this);
  open.receive->start();
  open.send.emplace(comm, target_, batch_tag, std::move(open.commands));
}

bool remote_link::run() {
  send_open_batch();
  take_answers();
  return true;
}

void remote_link::take_answers() {
  while (!batches_.empty()) {
    batch& oldest = batches_.front();
    if (!oldest.is_abandoned && (!oldest.receive || oldest.receive->is_pending())) return;
    if (!oldest.is_abandoned && oldest.receive->result().failed()) abandon(oldest, fault());
    if (std::ranges::any_of(oldest.transfers, &request::is_pending)) return;
    const auto failed =
        std::ranges::find_if(oldest.transfers, [](const auto& each) { return each->result().failed(); });
    if (oldest.is_abandoned || failed != oldest.transfers.end()) {
      end_oldest(oldest.is_abandoned ? fault() : (*failed)->result().error);
      continue;
    }
    const std::byte* const answer = oldest.answer.view().base;
    const std::byte* fetched = answer + sizeof(error_class);
    for (const fetch_destination& next : oldest.destinations) {
      next.into.unpack(next.offset, {fetched, next.size});
      fetched += next.size;
    }
    end_oldest(static_cast<error_class>(*answer));
  }
}

void remote_link::abandon(batch& failed, error_class cause) {
  failed.is_abandoned = true;
  if (failed.receive) failed.receive->abort(cause);
  for (const auto& each : failed.transfers) each->abort(cause);
}

void remote_link::end_oldest(error_class outcome) {
  if (error_ == error_class::success) error_ = outcome;
  batches_.front().requests.clear_and_dispose([&](access_request* pending) { pending->conclude(outcome); });
  batches_.pop_front();
  ++batches_ended_;
}

void remote_link::give_up() {
  take_answers();
  for (batch& each : batches_) abandon(each, fault());
  take_answers();
}

void remote_link::conclude_when_released(access_request& pending) {
  if (last_holding_batch_ <= batches_ended_) return pending.conclude(error_);
  std::next(batches_.begin(), last_holding_batch_ - batches_ended_ - 1)->requests.push_back(pending);
}

error_class remote_link::finish(bool only_buffers) {
  const std::uint64_t last = only_buffers ? last_holding_batch_ : batches_begun();
  if (last == batches_begun()) send_open_batch();
  // A fault ends every batch.
  members_.progress().wait_until([&] { return batches_ended_ >= last; });
  return only_buffers ? error_ : std::exchange(error_, error_class::success);
}

}  // namespace troupe::rma
