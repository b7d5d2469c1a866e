#include "transport/tcp/tcp_transport.hpp"

#include <sys/timerfd.h>

#include <array>

namespace troupe::tcp {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_hot = 2;
/// Moving a socket out of epoll and back costs two system calls, which a stray message does not repay.
constexpr unsigned activity_that_is_hot = 4;
constexpr unsigned polls_between_demotions = 1024;
/// A small part of a network's latency. In between, a rank that waits for shared memory makes no system call.
constexpr auto time_between_epolls = 2us;
constexpr std::size_t events_per_epoll = 64;

}  // namespace

tcp_transport::tcp_transport(process_id self, packet_sink& sink, connection_broker& supervisors,
                             bool has_upper_layer)
    : shared_{.self = self, .sink = sink, .supervisors = supervisors, .has_upper_layer = has_upper_layer} {
  open_flush_timer();
}

void tcp_transport::open_flush_timer() {
  shared_.flush_timer = os::descriptor(
      os::checked(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "cannot make a timer"));
  shared_.sockets.change(shared_.flush_timer.get(), 0, EPOLLIN | EPOLLET, nullptr);
}

connection& tcp_transport::connection_to(process_id peer) {
  auto& entry = connections_[peer];
  if (!entry) entry = std::make_unique<connection>(peer, shared_);
  return *entry;
}

channel& tcp_transport::connect(process_id peer) {
  connection& chan = connection_to(peer);
  chan.dial();
  return chan;
}

void tcp_transport::adopt(process_id peer, bool dialed, os::keyed_socket socket) {
  if (!has_disconnected(peer)) connection_to(peer).adopt(dialed, std::move(socket));
  next_epoll_ = {};
}

void tcp_transport::disconnect(process_id peer) {
  if (disconnected_.insert(peer).second) disconnect_order_.push_back(peer);
  if (disconnect_order_.size() > remembered_disconnects) {
    disconnected_.erase(disconnect_order_.front());
    disconnect_order_.pop_front();
  }
  const auto found = connections_.find(peer);
  if (found == connections_.end()) return;
  connection& last = *found->second;
  while (last.read()) continue;
  std::erase(hot_, &last);
  connections_.erase(peer);
}

bool tcp_transport::poll() {
  for (connection* each : shared_.coalescing) each->end_burst();
  shared_.coalescing.clear();
  if (++shared_.turn % polls_between_demotions == 0) demote_quiet_connections();
  bool happened = false;
  for (connection* each : hot_) {
    if (!each->read()) continue;
    ++each->activity;
    happened = true;
  }
  return poll_epoll() || happened;
}

bool tcp_transport::poll_epoll() {
  const clock::time_point now = clock::now();
  if (now < next_epoll_) return false;
  std::array<epoll_event, events_per_epoll> room;
  const auto events = shared_.sockets.ready(room);
  // If all connections are hot, epoll can only report room to write and the flush timer.
  const bool is_all_hot = hot_.size() == connections_.size();
  next_epoll_ = events.empty() ? now + time_between_epolls * (is_all_hot ? 8 : 1) : now;
  for (const epoll_event& event : events) {
    if (event.data.ptr != nullptr) serve(*static_cast<connection*>(event.data.ptr), event.events);
  }
  return !events.empty();
}

void tcp_transport::serve(connection& ready, std::uint32_t events) {
  if (events != EPOLLIN) ready.resume_writing();
  if (events == EPOLLOUT || !ready.read() || ready.is_hot()) return;
  if (++ready.activity < activity_that_is_hot || hot_.size() == max_hot) return;
  ready.set_hot(true);
  hot_.push_back(&ready);
}

void tcp_transport::demote_quiet_connections() {
  std::erase_if(hot_, [](connection* each) {
    if (std::exchange(each->activity, 0) == 0) each->set_hot(false);
    return !each->is_hot();
  });
}

bool tcp_transport::prepare_to_sleep() {
  for (connection* each : hot_) each->set_hot(false);
  hot_.clear();
  next_epoll_ = {};
  return true;
}

std::vector<std::pair<process_id, std::uint64_t>> tcp_transport::hold() {
  shared_.is_held = true;
  std::vector<std::pair<process_id, std::uint64_t>> sent;
  for (const auto& [peer, each] : connections_) {
    each->end_burst();
    sent.emplace_back(peer, each->bytes_written());
  }
  return sent;
}

bool tcp_transport::is_drained(std::uint64_t expected) const {
  for (const auto& [peer, each] : connections_) {
    if (each->is_holding()) return false;
    expected -= each->bytes_read();
  }
  return expected == 0;
}

void tcp_transport::release() {
  shared_.is_held = false;
  for (const auto& [peer, each] : connections_) each->update_state();
}

std::vector<int> tcp_transport::descriptors() const {
  std::vector<int> all{shared_.sockets.file(), shared_.flush_timer.get()};
  for (const auto& [peer, each] : connections_) std::ranges::copy(each->sockets(), std::back_inserter(all));
  return all;
}

void tcp_transport::reconnect() {
  shared_.sockets.reopen();
  open_flush_timer();
  hot_.clear();
  next_epoll_ = {};
  for (const auto& [peer, each] : connections_) each->reconnect();
}

}  // namespace troupe::tcp
