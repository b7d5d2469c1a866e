#include "rma/remote/server.hpp"

namespace troupe::rma {
namespace {

/// So that busy origins cannot starve the rank's other tasks.
constexpr int batches_per_poll = 64;

command first_command(std::span<const std::byte> bytes) { return packet::body_of<command>(bytes); }

}  // namespace

server::server(window_members& members, const region_map* attached, std::function<void(int)> on_leave)
    : members_(members),
      attached_(attached),
      on_leave_(std::move(on_leave)),
      inbox_(std::make_unique_for_overwrite<std::byte[]>(largest_message)),
      receive_(members.comm(), {any_source, batch_tag, members.comm().context()},
               raw_bytes(inbox_.get(), largest_message)) {
  members.comm().owner().faults().listen(*this);
  receive_.notify(*this);
  receive_.start();
  members.progress().demand().add();
  members.progress().demand().note_departure();
}

server::~server() {
  members_.progress().demand().remove();
  receive_.abort(error_class::other);
  for (const auto& [origin, each] : transfers_) each->abort(error_class::other);
}

void server::stop() {
  is_stopped_ = true;
  for (const auto& [origin, each] : transfers_) each->abort(error_class::other);
  members_.progress().wait_until([&] {
    return std::ranges::none_of(transfers_, [](const auto& entry) { return entry.second->is_pending(); });
  });
}

bool server::run() {
  if (members_.is_revoked() || is_stopped_) return false;
  if (!transfers_.empty()) end_transfers_of_dropped_origins();
  bool happened = resume_waiting_batches();
  for (int taken = 0; taken < batches_per_poll && !receive_.is_pending(); ++taken) {
    if (const outcome& result = receive_.result(); !result.failed())
      accept(result.source, {inbox_.get(), result.bytes});
    receive_.start();
    happened = true;
  }
  if (happened) answers_.remove_if([](const outgoing_message& answer) { return answer.is_sent(); });
  if (!waiting_.empty()) members_.progress().schedule(*this);
  return happened;
}

void server::accept(int origin, std::span<const std::byte> batch) {
  if (members_.is_gone(origin)) return;
  if (first_command(batch).what == opcode::leave) {
    members_[origin].has_sent_leave = true;
    drop_origin(origin);
    return on_leave_(origin);
  }
  received_batch work{batch};
  if (!waiting_.contains(origin) && work_on(origin, work)) return;
  work.kept.assign(work.rest.begin(), work.rest.end());
  work.rest = work.kept;
  waiting_[origin].push_back(std::move(work));
}

bool server::resume_waiting_batches() {
  bool happened = false;
  for (auto& [origin, batches] : waiting_) {
    for (; !batches.empty(); batches.pop_front()) {
      const std::size_t before = batches.front().rest.size();
      const bool is_done = work_on(origin, batches.front());
      happened |= batches.front().rest.size() < before;
      if (!is_done) break;
    }
  }
  std::erase_if(waiting_, [](const auto& entry) { return entry.second.empty(); });
  return happened;
}

bool server::work_on(int origin, received_batch& work) {
  while (!work.rest.empty()) {
    const command next = first_command(work.rest);
    if (!execute(origin, next, work)) return false;
    work.rest = work.rest.subspan(next.footprint());
  }
  // The answer says that the writes are visible.
  os::full_fence();
  answers_.emplace_back(members_.comm(), origin, answer_tag, std::move(work.answer));
  return true;
}

bool server::execute(int origin, const command& next, received_batch& work) {
  const epoch_lock lock(members_, members_.self());
  switch (next.what) {
    case opcode::lock_shared: return lock.try_lock(origin, lock_kind::shared);
    case opcode::lock_exclusive: return lock.try_lock(origin, lock_kind::exclusive);
    case opcode::unlock_shared: lock.unlock(origin, lock_kind::shared); return true;
    case opcode::unlock_exclusive: lock.unlock(origin, lock_kind::exclusive); return true;
    case opcode::post: members_.own().control.posted().add(origin); return true;
    case opcode::complete: members_.own().control.completed().add(origin); return true;
    case opcode::transfer: return await_transfer(origin, command_view(work.rest), work);
    default: return apply(origin, next, work);
  }
}

bool server::apply(int origin, const command& next, received_batch& work) {
  update_lock lock(members_, members_.self());
  if (next.how.is_atomic() && !lock.try_lock_or_queue()) return false;

  const piece part = command_view(work.rest).part();
  const std::size_t fetched_before = work.answer.size();
  work.answer.resize(fetched_before + next.fetched_size());
  if (attached_ != nullptr && !attached_->covers(part.runs)) refused_[origin] = next.serial;
  if (const auto refusal = refused_.find(origin);
      refusal != refused_.end() && refusal->second == next.serial) {
    work.answer[0] = static_cast<std::byte>(error_class::rma_range);
  } else if (next.what == opcode::apply) {
    local_memory(members_, members_.self())
        .apply(next.how, part, work.rest.data() + next.operand_offset(), work.answer.data() + fetched_before);
  }
  return true;
}

bool server::await_transfer(int origin, const command_view& next, received_batch& work) {
  std::unique_ptr<transfer>& bytes = transfers_[origin];
  if (!bytes) {
    const troupe::run place = next.part().runs[0];
    const bool is_inside = attached_ == nullptr || attached_->covers(place);
    if (!is_inside) work.answer[0] = static_cast<std::byte>(error_class::rma_range);
    const buffer memory =
        raw_bytes(displaced(members_.own().base, place.displacement), is_inside ? place.length : 0);
    communicator& comm = members_.comm();
    if (next.head.how.fetches) {
      bytes = std::make_unique<send_operation>(comm, address{origin, get_tag, comm.context()}, memory);
    } else {
      bytes = std::make_unique<receive_operation>(comm, address{origin, put_tag, comm.context()}, memory);
    }
    bytes->notify(*this);
    bytes->start();
  }
  if (bytes->is_pending()) return false;
  transfers_.erase(origin);
  return true;
}

void server::drop_origin(int origin) {
  waiting_.erase(origin);
  if (transfers_.contains(origin)) return members_.progress().schedule(*this);
  epoch_lock(members_, members_.self()).drop_origin(origin);
}

void server::end_transfers_of_dropped_origins() {
  std::erase_if(transfers_, [&](const auto& entry) {
    const auto& [origin, bytes] = entry;
    if (!members_.is_gone(origin)) return false;
    bytes->abort(error_class::proc_failed);
    if (!bytes->is_pending()) epoch_lock(members_, members_.self()).drop_origin(origin);
    return !bytes->is_pending();
  });
}

void server::on_down(process_id process) {
  const auto origin = members_.comm().everyone()->rank_of(process);
  if (origin && !members_.is_local(*origin)) drop_origin(*origin);
}

void server::on_revoked(context_id context) {
  if (context == members_.comm().context()) waiting_.clear();
}

}  // namespace troupe::rma
