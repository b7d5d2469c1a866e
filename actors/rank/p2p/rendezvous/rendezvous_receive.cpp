// The receiver's side of a rendezvous (see rendezvous_protocol.hpp): it answers a matched RTS, and then
// copies the data by CMA or has it streamed.
#include "actors/rank/p2p/receive_operation.hpp"
#include "transport/host/process_page.hpp"

namespace troupe {
namespace {

/// Bounds how long a copy can delay a revocation, or other messages.
constexpr std::size_t longest_read_ahead = 1 << 20;

}  // namespace

void receive_operation::on_rts(const envelope& env, const packet::rts_body& rts) {
  const std::size_t size = match(env, rts.size);
  rts_ = rts;
  sender_ = &comm_->peer_at(env.source);
  if (sender_->has_ended() && size > 0) return finish(error_class::proc_failed);
  if (size == 0) {
    sender_->send_control(packet::fin, rts.send);
    return finish();
  }
  if (node_of(sender_->id()) != node_of(owner().id())) need_progress();

  copy_time_ = {};
  timed_bytes_ = 0;
  if (choose_copy_method() == copy_method::cma) {
    stage_ = stage::pulling;
    is_shared_ = wants_help_ && sender_->get_channel().copier()->is_worth_sharing(size);
    if (is_shared_) {
      sender_->send_control(packet::cts_push, rts.send,
                            {{reinterpret_cast<std::uint64_t>(data_.data()), size}});
    }
    return owner().progress().schedule(*this);
  }
  ask_for_stream();
}

void receive_operation::ask_for_stream() {
  stage_ = stage::streaming;
  streamed_ = read_ahead_ = 0;
  transfer_id_ = owner().messages().assign_transfer_id(*this);
  sender_->send_control(packet::cts_stream, rts_.send, {{transfer_id_, result_.bytes}});
  if (selector_ != nullptr) owner().progress().schedule_after(patience(), *this);
}

copy_method receive_operation::choose_copy_method() {
  selector_ = nullptr;
  direct_copier* const copier = rts_.exposed.address != 0 ? sender_->get_channel().copier() : nullptr;
  const readability found = copier != nullptr && data_.is_dense() ? copier->probe(rts_.exposed, result_.bytes)
                                                                  : readability::denied;
  if (found == readability::denied) return copy_method::stream;
  if (found == readability::direct || sender_->page().sleep != shm::awake) return copy_method::cma;

  copy_method_selector& selector = sender_->selector_for(result_.bytes);
  if (selector.next() == copy_method::stream && !owner().messages().admit_streamer(sender_->id()))
    return copy_method::cma;
  selector_ = &selector;
  return selector.next();
}

/// How long the sender may leave the stream empty: about as long as a copy of the message takes, and on a
/// shared core as long again for each of several ranks.
std::chrono::nanoseconds receive_operation::patience() const {
  using namespace std::chrono_literals;
  constexpr int ranks_in_turn = 16;
  const auto alone = std::clamp<std::chrono::nanoseconds>(result_.bytes / 16 * 1ns, 10us, 200us);
  return owner().progress().is_oversubscribed() ? ranks_in_turn * alone : alone;
}

bool receive_operation::watch_stream() {
  progress_engine& engine = owner().progress();
  if (selector_ != nullptr && std::chrono::steady_clock::now() - sender_->last_streamed < patience()) {
    engine.schedule_after(patience(), *this);
    return false;
  }
  const std::size_t offset = std::max(streamed_, read_ahead_);
  const std::span piece(data_.data() + offset, std::min(result_.bytes - offset, longest_read_ahead));
  if (!sender_->get_channel().copier()->read_ahead(rts_.exposed, offset, piece)) return false;

  if (selector_ != nullptr) std::exchange(selector_, nullptr)->note_stalled_stream();
  read_ahead_ = offset + piece.size();
  if (read_ahead_ < result_.bytes) {
    engine.schedule(*this);
  } else {
    sender_->send_control(packet::fin, rts_.send);
    finish();
  }
  return true;
}

bool receive_operation::pull() {
  const instant start = selector_ != nullptr ? std::chrono::steady_clock::now() : instant{};
  direct_copier* const copier = sender_->get_channel().copier();
  const auto [state, bytes] = copier != nullptr
                                  ? copier->pull(rts_.exposed, {data_.data(), result_.bytes}, is_shared_)
                                  : pull_result{pull_state::withdrawn};
  if (selector_ != nullptr && bytes > 0) {
    copy_time_ += std::chrono::steady_clock::now() - start;
    timed_bytes_ += bytes;
  }
  switch (state) {
    case pull_state::copying:
    case pull_state::waiting: owner().progress().schedule(*this); break;
    case pull_state::complete:
      sender_->send_control(packet::fin, rts_.send);
      finish_rendezvous();
      break;
    case pull_state::withdrawn:
      // Either the notice of a fault is on its way, or a checkpoint has shut RDMA down.
      selector_ = nullptr;
      ask_for_stream();
      break;
    case pull_state::faulted: abort(error_class::buffer); break;
  }
  return state != pull_state::waiting;
}

std::span<std::byte> receive_operation::stream_destination() const {
  if (!data_.is_dense()) return {};
  return {data_.data() + streamed_, result_.bytes - streamed_};
}

void receive_operation::on_stream(std::span<const std::byte> bytes) {
  bytes = bytes.first(std::min(bytes.size(), result_.bytes - streamed_));
  const instant start = selector_ != nullptr ? std::chrono::steady_clock::now() : instant{};
  if (bytes.data() != stream_destination().data()) data_.unpack(streamed_, bytes);
  if (selector_ != nullptr) {
    sender_->last_streamed = std::chrono::steady_clock::now();
    copy_time_ += sender_->last_streamed - start;
    timed_bytes_ += bytes.size();
  }
  streamed_ += bytes.size();
  if (streamed_ == result_.bytes) finish_rendezvous();
}

void receive_operation::finish_rendezvous() {
  if (selector_ == nullptr) return finish();
  if (stage_ == stage::streaming) {
    selector_->note(copy_method::stream, copy_time_, timed_bytes_);
  } else if (timed_bytes_ < result_.bytes) {
    selector_->note_shared_copy(copy_time_, timed_bytes_);
  } else {
    selector_->note(copy_method::cma, copy_time_, timed_bytes_);
  }
  finish();
}

}  // namespace troupe
