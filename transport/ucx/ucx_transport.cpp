#include "transport/ucx/ucx_transport.hpp"

#include <sys/random.h>
#include <sys/timerfd.h>

#include "model/error.hpp"
#include "transport/tcp/tcp_transport.hpp"
#include "transport/ucx/link.hpp"

namespace troupe::ucx {
namespace {

/// Once all links have switched to UCX, the sockets only tell of a peer's end.
constexpr unsigned polls_between_socket_polls = 1024;
/// More than it takes to empty UCX's buffers, and few enough that ceaseless traffic cannot hide a death.
constexpr int draining_turns = 4096;

std::uint64_t fresh_token() {
  std::uint64_t token = 0;
  os::checked(::getrandom(&token, sizeof token, 0), "cannot get random bytes");
  return token;
}

class ucx_transport final : public network_transport, private packet_sink {
public:
  ucx_transport(process_id self, packet_sink& sink, connection_broker& supervisors, fallback_rules fallback)
      : sink_(sink),
        supervisors_(supervisors),
        fallback_(std::move(fallback)),
        sockets_(self, *this, supervisors, true) {
    ucp();
    watch_sockets_and_timer();
  }

  ~ucx_transport() override {
    by_token_.clear();
    for (const auto& [peer, each] : links_) retire(*each);
    worker_.reset();
  }

  [[nodiscard]] bool reaches(process_id peer) const override { return sockets_.reaches(peer); }
  [[nodiscard]] int descriptor() const override { return events_.file(); }

  [[nodiscard]] bool is_choosing_route(process_id peer) const override {
    const auto found = links_.find(peer);
    return found != links_.end() && found->second->is_choosing_route() && !sockets_.has_lost(peer);
  }

  channel& connect(process_id peer) override { return link_to(peer); }

  void adopt(process_id peer, bool dialed, os::keyed_socket socket) override {
    if (sockets_.has_disconnected(peer)) return;
    sockets_.adopt(peer, dialed, std::move(socket));
    link& chan = link_to(peer);
    if (!chan.postpones_ucx()) offer_ucx(chan);
    chan.advance();
  }

  void disconnect(process_id peer) override {
    const auto found = links_.find(peer);
    if (found == links_.end()) return sockets_.disconnect(peer);
    link& last = *found->second;
    for (int turn = 0; turn < draining_turns && progress(); ++turn) continue;
    sockets_.disconnect(peer);
    retire(last);
    by_token_.erase(last.token());
    std::erase(unsettled_, &last);
    links_.erase(peer);
  }

  bool poll() override {
    bool happened = progress();
    if (unsettled_.empty() && ++polls_ % polls_between_socket_polls != 0) return happened;
    happened |= sockets_.poll();
    ping_if_due();
    for (link* each : unsettled_) {
      if (!is_held_ && !each->has_sent_address() && !each->postpones_ucx() && !each->has_given_up())
        offer_ucx(*each);
      each->advance();
    }
    std::erase_if(unsettled_, [](const link* each) { return each->is_settled(); });
    std::erase_if(closing_, [](const auto& each) { return each->try_to_close(); });
    return happened;
  }

  bool prepare_to_sleep() override {
    polls_ = polls_between_socket_polls - 1;
    return sockets_.prepare_to_sleep() && (!worker_ || worker_->arm());
  }

  std::vector<std::pair<process_id, std::uint64_t>> hold() override {
    is_held_ = true;
    auto sent = sockets_.hold();
    for (auto& [peer, amount] : sent) {
      link& each = link_to(peer);
      each.set_held(true);
      amount += each.messages_sent();
    }
    return sent;
  }

  [[nodiscard]] bool is_drained(std::uint64_t expected) const override {
    for (const auto& [peer, each] : links_) expected -= each->messages_delivered();
    return sockets_.is_drained(expected);
  }

  // Not the sockets: a peer that has gone on may be offering its next address.
  int finish_sending() override {
    // A peer may have shut UCX down by now, and UCX 1.18 aborts if it finds that out while it connects.
    if (!worker_ ||
        std::ranges::all_of(links_, [](const auto& each) { return each.second->messages_sent() == 0; }))
      return -1;
    while (progress() || !worker_->arm()) continue;
    return events_.file();
  }

  void close_devices() override {
    by_token_.clear();
    unsettled_.clear();
    for (const auto& [peer, each] : links_) {
      retire(*each);
      each->start_over();
      unsettled_.push_back(each.get());
    }
    worker_.reset();
    closing_.clear();
    has_tried_to_start_ = false;
  }

  [[nodiscard]] std::vector<int> descriptors() const override {
    std::vector<int> all = sockets_.descriptors();
    all.insert(all.end(), {events_.file(), ping_timer_.get()});
    return all;
  }

  void reconnect() override {
    sockets_.reconnect();
    events_.reopen();
    watch_sockets_and_timer();
  }

  void release() override {
    is_held_ = false;
    sockets_.release();
    for (const auto& [peer, each] : links_) each->set_held(false);
  }

private:
  void watch_sockets_and_timer() {
    ping_timer_ = os::descriptor(
        os::checked(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "cannot make a timer"));
    is_timer_set_ = false;
    events_.change(sockets_.descriptor(), 0, EPOLLIN, nullptr);
    events_.change(ping_timer_.get(), 0, EPOLLIN, nullptr);
  }

  void offer_ucx(link& chan) {
    const int socket = sockets_.socket_to(chan.peer());
    if (socket < 0 || chan.has_sent_address()) return;
    if (sockets_.is_encrypted(chan.peer()))
      return chan.give_up(
          "it cannot encrypt, and they share no private subnet (--encrypt control allows that)");
    if (!std::exchange(has_tried_to_start_, true)) start(socket);
    if (!worker_) return;
    chan.send_address(*worker_, fresh_token());
    by_token_.emplace(chan.token(), &chan);
  }

  void receive(process_id sender, const packet_header& header, std::span<const std::byte> bytes) override {
    link& chan = *links_.at(sender);
    // The peer's address, which may come while this side still postpones UCX.
    if (header.kind == tcp::first_upper_layer_kind) offer_ucx(chan);
    chan.on_frame(header, bytes);
  }
  std::span<std::byte> stream_destination(const packet_header& header) override {
    return sink_.stream_destination(header);
  }

  link& link_to(process_id peer) {
    if (const auto found = links_.find(peer); found != links_.end()) return *found->second;
    auto fresh =
        std::make_unique<link>(peer, sockets_.connect(peer), sink_, supervisors_, fallback_, unsettled_);
    fresh->set_held(is_held_);
    return *(links_[peer] = std::move(fresh));
  }

  void start(int socket) {
    try {
      worker_.emplace(socket, events_.file(),
                      [this](const am_header& head, std::span<const std::byte> bytes) {
                        const auto found = by_token_.find(head.token);
                        if (found != by_token_.end()) found->second->on_am_message(head, bytes);
                      });
    } catch (const error& cause) {
      fallback_.report(std::nullopt, cause.what());
    }
  }

  void ping_if_due() {
    if (std::uint64_t count = 0; is_timer_set_ && ::read(ping_timer_.get(), &count, sizeof count) > 0) {
      is_timer_set_ = false;
      for (link* each : unsettled_) {
        if (each->wants_ping()) each->ping();
      }
    }
    if (is_timer_set_ || std::ranges::none_of(unsettled_, &link::wants_ping)) return;
    const itimerspec delay{.it_value = {.tv_nsec = std::chrono::nanoseconds(link::ping_interval).count()}};
    os::checked(::timerfd_settime(ping_timer_.get(), 0, &delay, nullptr), "cannot set a timer");
    is_timer_set_ = true;
  }

  bool progress() { return worker_ && worker_->progress(); }

  void retire(link& last) {
    while (auto left = last.abandon()) closing_.push_back(std::move(left));
  }

  packet_sink& sink_;
  connection_broker& supervisors_;
  fallback_rules fallback_;
  os::readiness events_;
  os::descriptor ping_timer_;
  bool is_timer_set_ = false, is_held_ = false;
  tcp::tcp_transport sockets_;
  /// Started with the first socket, which shows the interface to use.
  std::optional<worker> worker_;
  bool has_tried_to_start_ = false;
  std::unordered_map<process_id, std::unique_ptr<link>> links_;
  std::unordered_map<std::uint64_t, link*> by_token_;
  /// The links that still use their sockets, or have a control message pending.
  std::vector<link*> unsettled_;
  std::vector<std::unique_ptr<endpoint>> closing_;
  unsigned polls_ = 0;
};

}  // namespace

std::unique_ptr<network_transport> make_transport(process_id self, packet_sink& sink,
                                                  connection_broker& supervisors, fallback_rules fallback) {
  return std::make_unique<ucx_transport>(self, sink, supervisors, std::move(fallback));
}

}  // namespace troupe::ucx
