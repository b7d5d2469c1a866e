#include "transport/tcp/connection.hpp"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/timerfd.h>

#include "os/io/network.hpp"

namespace troupe::tcp {
namespace {

/// So that one fast sender cannot keep a poll from returning.
constexpr int reads_per_turn = 8;
constexpr itimerspec flush_timer_delay{.it_value = {.tv_nsec = 1'000'000}};

bool is_acknowledged(const os::descriptor& socket) {
  int outstanding = 0;
  return !socket || ::ioctl(socket.get(), SIOCOUTQ, &outstanding) != 0 || outstanding == 0;
}

void tune(int socket) {
  const int on = 1;
  ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  os::avoid_pacing(socket);
}

}  // namespace

connection::connection(process_id peer, shared_state& shared)
    : channel(packet_limits, true),
      peer_(peer),
      shared_(shared),
      reader_(peer, *this, shared.blocks),
      writer_(shared.blocks) {}

connection::~connection() {
  std::erase(shared_.coalescing, this);
  close(dialed_);
  close(accepted_);
}

void connection::dial() {
  if (!accepted_.file && !std::exchange(has_dialed_, true)) shared_.supervisors.dial(peer_);
}

void connection::adopt(bool dialed, os::keyed_socket given) {
  socket& fresh = dialed ? dialed_ : accepted_;
  if (fresh.file) return;
  tune(given.get());
  fresh.file = std::move(given.file);
  fresh.cipher = given.keys ? std::make_unique<os::record_cipher>(*given.keys) : nullptr;
  // A peer that has dialed begins on its own socket, so nothing has come on ours.
  if (!dialed || !accepted_.file) input_ = &fresh;
  if (dialed == has_dialed_) writer_.attach(fresh.file.get(), fresh.cipher.get());
  update_state();
}

void connection::reconnect() {
  dialed_ = {};
  accepted_ = {};
  input_ = nullptr;
  writer_.attach(-1, nullptr);
  merge_state_ = merge_state::separate;
  has_dialed_ = is_hot_ = is_lost_ = false;
  dial();
}

bool connection::send(const packet_header& header, const payload& bytes) {
  if (!may_write() || is_lost_) return false;
  write(header, bytes);
  if (writer_.is_holding()) update_state();
  return true;
}

void connection::write(const packet_header& header, const payload& bytes) {
  const bool was_coalescing = writer_.is_coalescing();
  writer_.write(header, bytes, shared_.turn);
  if (writer_.is_coalescing() && !was_coalescing && std::ranges::count(shared_.coalescing, this) == 0)
    shared_.coalescing.push_back(this);
}

void connection::resume_writing() {
  if (!writer_.is_holding() || writer_.is_broken()) return;
  writer_.resume();
  update_state();
}

bool connection::is_flushed() {
  if (is_lost_ || writer_.is_holding()) return false;
  if (is_acknowledged(dialed_.file) && is_acknowledged(accepted_.file)) return true;
  ::timerfd_settime(shared_.flush_timer.get(), 0, &flush_timer_delay, nullptr);
  return false;
}

bool connection::read() {
  int reads = 0;
  for (auto result = read_result::some; result == read_result::some && input_ && reads < reads_per_turn;) {
    socket* const source = input_;
    result =
        source->cipher ? reader_.read(source->file.get(), *source->cipher) : reader_.read(source->file.get());
    if (result == read_result::nothing) break;
    ++reads;
    if (result == read_result::closed) {
      input_ = nullptr;
      report_loss();
    }
    if (input_ != source || is_refusal_pending_ || (dialed_.file && accepted_.file)) update_state();
  }
  return reads > 0;
}

void connection::receive(process_id sender, const packet_header& header, std::span<const std::byte> bytes) {
  if (header.kind == merge_request_kind) {
    if (!is_lower() && merge_state_ == merge_state::separate) merge_state_ = merge_state::requested;
  } else if (header.kind == merge_ack_kind) {
    if (is_lower() && merge_state_ == merge_state::requested) merge_state_ = merge_state::acknowledged;
  } else if (header.kind < first_private_kind || shared_.has_upper_layer) {
    shared_.sink.receive(sender, header, bytes);
  } else if (header.kind >= first_upper_layer_kind) {
    is_refusal_pending_ = true;
  }
}

std::span<std::byte> connection::stream_destination(const packet_header& header) {
  return shared_.sink.stream_destination(header);
}

/// Takes whichever steps towards a single socket are possible now.
void connection::merge() {
  const buffer none = raw_bytes(nullptr, 0);
  if (merge_state_ == (is_lower() ? merge_state::separate : merge_state::requested) && may_write()) {
    write({.kind = is_lower() ? merge_request_kind : merge_ack_kind}, {none, 0, 0});
    merge_state_ = is_lower() ? merge_state::requested : merge_state::acknowledged;
  }
  if (merge_state_ == merge_state::acknowledged && is_lower()) {
    input_ = &dialed_;
    close(accepted_);
    merge_state_ = merge_state::done;
  } else if (merge_state_ == merge_state::acknowledged && may_write()) {
    writer_.end_burst();
    writer_.attach(accepted_.file.get(), accepted_.cipher.get());
    merge_state_ = merge_state::done;
  }
  // Until then `is_flushed` must be able to ask it.
  if (merge_state_ == merge_state::done && !is_lower() && is_acknowledged(dialed_.file)) close(dialed_);
}

void connection::update_state() {
  if (dialed_.file && accepted_.file) merge();
  if (is_refusal_pending_ && may_write()) {
    is_refusal_pending_ = false;
    write({.kind = refusal_kind}, {raw_bytes(nullptr, 0), 0, 0});
  }
  if (writer_.is_broken()) report_loss();
  set_holding(writer_.is_holding());
  for (socket* each : {&dialed_, &accepted_}) {
    const bool awaits_room =
        writer_.is_holding() && !writer_.is_broken() && writer_.socket() == each->file.get();
    watch(*each, (each == input_ && !is_hot_ ? EPOLLIN : 0U) | (awaits_room ? EPOLLOUT : 0U));
  }
}

void connection::set_hot(bool hot) {
  is_hot_ = hot;
  activity = 0;
  update_state();
}

void connection::watch(socket& which, std::uint32_t events) {
  shared_.sockets.change(which.file.get(), which.awaited, events, this);
  which.awaited = events;
}

void connection::close(socket& which) {
  // Closing is not enough: a child of this process may have a copy.
  watch(which, 0);
  which.file = {};
}

void connection::report_loss() {
  if (!std::exchange(is_lost_, true)) shared_.supervisors.suspect(peer_);
}

}  // namespace troupe::tcp
