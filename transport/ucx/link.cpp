#include "transport/ucx/link.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "transport/ucx/hardware.hpp"

namespace troupe::ucx {
namespace {

using namespace std::chrono_literals;

enum private_kind : std::uint8_t {
  address_kind = tcp::first_upper_layer_kind,
  probe_kind,
  probe_ack_kind,
  switch_kind,
  marker_kind,
  ping_kind,
  pong_kind,
  note_kind
};

/// A socket that is being read has room for this much.
constexpr std::size_t surely_fits = 8 << 10;
constexpr int packets_after_a_checkpoint = 64;

}  // namespace

link::link(process_id peer, channel& socket, packet_sink& sink, connection_broker& supervisors,
           const fallback_rules& fallback, std::vector<link*>& unsettled)
    : channel(packet_limits, true),
      peer_(peer),
      socket_(socket),
      sink_(sink),
      supervisors_(supervisors),
      fallback_(fallback),
      unsettled_(unsettled) {
  unsettled_.push_back(this);
}

bool link::send(const packet_header& header, const payload& bytes) {
  if (is_held_) return false;
  bool is_taken = false;
  if (sends_by_ucx_) {
    if (bytes.size > surely_fits) local_worker_->avoid_pacing();
    send_notes();
    is_taken = !has_notes() && send_in_order(header, bytes);
    // What a socket does not take of a one-step message stays with UCX, which refuses the next message until
    // that has left. So an empty marker tells when it has. A flush would tell as much, but only with the
    // peer's help.
    if (is_taken && bytes.size > surely_fits && local_worker_->sends_in_one_step()) {
      pending_am_ = marker_kind;
      send_pending_am();
      if (pending_am_) mark_unsettled();
    }
  } else {
    // The switch goes first, or a steady sender would never leave room for it.
    advance();
    if (sends_by_ucx_) return send(header, bytes);
    is_taken = socket_.send(header, bytes);
    has_sent_by_tcp_ |= is_taken;
    if (is_taken && postpones_ucx()) --packets_before_ucx_;
  }
  update_state();
  return is_taken;
}

bool link::send_in_order(const packet_header& header, const payload& bytes) {
  const auto sequence = static_cast<std::uint32_t>(sent_);
  if (!endpoint_->send({peers_token_, header.key, header.source, header.tag, sequence, header.kind}, bytes))
    return false;
  ++sent_;
  return true;
}

void link::send_notes() {
  for (; has_notes() && sends_by_ucx_ && !is_held_; copier_->notes().pop_front()) {
    const rdma_copier::note& next = copier_->notes().front();
    const packet_header header{next.value, static_cast<std::int32_t>(next.slot),
                               static_cast<std::int32_t>(next.what), note_kind};
    if (!send_in_order(header, {raw_bytes(next.key.data(), next.key.size()), 0, next.key.size()})) return;
  }
}

void link::mark_unsettled() {
  if (std::ranges::count(unsettled_, this) == 0) unsettled_.push_back(this);
}

bool link::is_flushed() {
  if (fallback_.is_error && is_choosing_route()) return false;
  return socket_.is_flushed() && (!sends_by_ucx_ || endpoint_->is_flushed());
}

void link::update_state() {
  const bool has_failed = sends_by_ucx_ && endpoint_->has_failed();
  set_holding(socket_.is_holding() || has_failed ||
              (sends_by_ucx_ && (endpoint_->is_sending() || pending_am_)));
  if (has_failed && !is_held_ && !std::exchange(is_lost_, true)) supervisors_.suspect(peer_);
}

void link::send_address(worker& local_worker, std::uint64_t token) {
  local_worker_ = &local_worker;
  token_ = token;
  pending_frames_.push_back(address_kind);
}

void link::send_pending_am() {
  if (pending_am_ &&
      endpoint_->send({.token = peers_token_, .kind = *pending_am_}, {raw_bytes(nullptr, 0), 0, 0}))
    pending_am_.reset();
}

void link::advance() {
  send_pending_am();
  send_notes();
  while (!pending_frames_.empty() && send_control_frame(pending_frames_.front()))
    pending_frames_.erase(pending_frames_.begin());
  update_state();
}

bool link::send_control_frame(std::uint8_t kind) {
  std::string body;
  if (kind == address_kind)
    body = std::string(reinterpret_cast<const char*>(&token_), sizeof token_) + local_worker_->address();
  if (!socket_.send({.kind = kind}, {raw_bytes(body.data(), body.size()), 0, body.size()})) return false;
  if (kind == switch_kind) {
    sends_by_ucx_ = true;
    local_worker_->note_new_socket();
  }
  return true;
}

void link::on_frame(const packet_header& header, std::span<const std::byte> bytes) {
  switch (header.kind) {
    case address_kind: on_address(bytes); break;
    case probe_ack_kind:
      if (!endpoint_ || endpoint_->has_failed()) break;
      switch_state_ = switch_state::acknowledged;
      pending_frames_.push_back(switch_kind);
      break;
    case ping_kind: pending_frames_.push_back(pong_kind); break;
    case pong_kind: on_pong(); break;
    case tcp::refusal_kind: give_up("the latter has no RDMA device, or no working UCX"); break;
    case switch_kind:
      receives_by_ucx_ = true;
      deliver_early_messages();
      break;
    default: sink_.receive(peer_, header, bytes);
  }
}

void link::on_address(std::span<const std::byte> bytes) {
  if (local_worker_ == nullptr) {
    switch_state_ = switch_state::given_up;
    return pending_frames_.push_back(tcp::refusal_kind);
  }
  if (endpoint_ || bytes.size() <= sizeof peers_token_) return;
  std::memcpy(&peers_token_, bytes.data(), sizeof peers_token_);
  peers_address_.assign(bytes.begin() + sizeof peers_token_, bytes.end());
  connect();
}

void link::connect() {
  endpoint_ = std::make_unique<endpoint>(*local_worker_, peers_address_, [this] { update_state(); });
  pending_am_ = probe_kind;
  if (has_rdma_hardware() && fallback_.may_register())
    copier_ = std::make_unique<rdma_copier>(*local_worker_, *endpoint_, [this] { mark_unsettled(); });
}

void link::ping() {
  awaits_pong_ = true;
  pinged_at_ = std::chrono::steady_clock::now();
  had_failed_at_ping_ = endpoint_->has_failed();
  pending_frames_.push_back(ping_kind);
}

void link::on_pong() {
  awaits_pong_ = false;
  if (switch_state_ != switch_state::probing) return;
  has_been_silent_ |= std::chrono::steady_clock::now() - pinged_at_ > ping_interval;
  const bool is_late = ++pongs_ * ping_interval >= fallback_.connect_timeout;
  // An endpoint also fails when its peer ends, but then no later ping is answered.
  if (had_failed_at_ping_) {
    if (is_late || !std::exchange(has_been_silent_, false)) return give_up(endpoint_->explain_failure());
    endpoint_->abandon();
    copier_.reset();
    failed_endpoints_.push_back(std::move(endpoint_));
    connect();
  } else if (is_late) {
    give_up(fmt::format("no connection after {:g} s, although TCP works", fallback_.connect_timeout / 1.0s));
  }
}

void link::give_up(const std::string& cause) {
  if (switch_state_ != switch_state::probing) return;
  switch_state_ = switch_state::given_up;
  fallback_.report(peer_, cause);
}

void link::on_am_message(const am_header& head, std::span<const std::byte> bytes) {
  if (head.kind == marker_kind) return;
  if (head.kind == probe_kind) return pending_frames_.push_back(probe_ack_kind);
  if (!receives_by_ucx_ || head.sequence != static_cast<std::uint32_t>(delivered_)) [[unlikely]] {
    early_.emplace(head.sequence, early_message{head.header(), {bytes.begin(), bytes.end()}});
    return;
  }
  deliver(head.header(), bytes);
  if (!early_.empty()) deliver_early_messages();
}

void link::deliver_early_messages() {
  while (const auto next = early_.extract(static_cast<std::uint32_t>(delivered_))) {
    deliver(next.mapped().header, next.mapped().bytes);
  }
}

void link::deliver(const packet_header& header, std::span<const std::byte> bytes) {
  ++delivered_;
  if (header.kind != note_kind) return sink_.receive(peer_, header, bytes);
  if (copier_) {
    copier_->on_note({static_cast<rdma_copier::note::kind>(header.tag),
                      static_cast<std::uint32_t>(header.source),
                      header.key,
                      {reinterpret_cast<const char*>(bytes.data()), bytes.size()}});
  }
}

std::unique_ptr<endpoint> link::abandon() {
  if (endpoint_) endpoint_->abandon();
  copier_.reset();
  if (!endpoint_ && !failed_endpoints_.empty()) {
    endpoint_ = std::move(failed_endpoints_.back());
    failed_endpoints_.pop_back();
  }
  if (endpoint_) endpoint_->abandon();
  return std::move(endpoint_);
}

void link::set_held(bool is_held) {
  is_held_ = is_held;
  update_state();
}

void link::start_over() {
  local_worker_ = nullptr;
  pending_am_.reset();
  pending_frames_.clear();
  sent_ = delivered_ = 0;
  switch_state_ = switch_state::probing;
  pongs_ = 0;
  packets_before_ucx_ = packets_after_a_checkpoint;
  awaits_pong_ = has_been_silent_ = has_sent_by_tcp_ = sends_by_ucx_ = receives_by_ucx_ = false;
}

}  // namespace troupe::ucx
