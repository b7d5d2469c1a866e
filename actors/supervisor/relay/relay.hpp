// A node supervisor's part in the relay tree: it passes broadcasts down and batches messages up, and puts
// the job supervisor's messages back in their order. Without a parent it adds nothing.
//
// The tree is a short cut, never the only way: each host keeps its own link for heartbeats, so a relay's
// failure makes nobody else look dead. Messages are numbered, heartbeats confirm the numbers, and what is
// overdue is sent again over that link.
//
// A relay batches messages and does not combine them, which would need it to know who is dead below it. So
// each reaches the job supervisor once and in order, and no protocol can tell whether there is a tree.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "protocol/messages/tree_messages.hpp"

namespace troupe::supervisor {

class relay {
public:
  /// After a batch, the next one waits this long for more messages.
  static constexpr std::chrono::milliseconds batch_delay{1};

  struct driver {
    virtual ~driver() = default;
    /// Over the host's own link.
    virtual void transmit(protocol::to_job message) = 0;
    /// Drops the link to the parent, and calls the new one, if any. Answered by `feed` or `on_parent_lost`.
    virtual void call_parent(const protocol::parent_assignment& order) = 0;
    virtual void to_parent(protocol::to_parent message) = 0;
    virtual void to_child(protocol::host_index child, protocol::to_child message) = 0;
    /// Answered by `on_batch_timer`, when `batch_delay` has passed.
    virtual void start_batch_timer() = 0;
  };

  relay(protocol::host_index self, driver& out, std::function<void(protocol::to_node)> deliver)
      : self_(self), out_(out), deliver_(std::move(deliver)) {}

  void send(protocol::to_job message);
  void receive(protocol::to_node message);
  void beat();
  /// The number of the latest heartbeat.
  [[nodiscard]] std::uint64_t beats() const { return beats_; }
  [[nodiscard]] std::uint64_t broadcasts_delivered() const { return broadcasts_delivered_; }

  void on_parent(protocol::to_child message);
  void on_parent_lost();
  void on_child_linked(protocol::host_index child);
  void on_child(protocol::to_parent message);
  void on_child_lost(protocol::host_index child) { children_.erase(child); }
  void on_batch_timer();

private:
  void on_assignment(const protocol::parent_assignment& order);
  void call_parent();
  void tell_state();
  void take(protocol::broadcast_envelope news);
  void deliver_in_order();
  void confirm(const protocol::heartbeat& echo);
  void pass_up(std::vector<protocol::upstream_envelope> reports);
  void flush();
  void bypass_parent();

  protocol::host_index self_;
  driver& out_;
  std::function<void(protocol::to_node)> deliver_;
  std::uint64_t beats_ = 0;

  std::optional<protocol::parent_assignment> position_;
  std::set<protocol::host_index> children_;
  bool has_called_ = false, trusts_parent_ = false, is_said_to_be_fed_ = false;
  /// The latest broadcast that the parent has passed on, once it has answered.
  std::optional<std::uint64_t> fed_;

  std::uint64_t broadcasts_received_ = 0, broadcasts_delivered_ = 0, unicasts_delivered_ = 0;
  std::map<std::uint64_t, protocol::broadcast_envelope> broadcasts_;
  std::deque<protocol::unicast_envelope> unicasts_;

  /// Its own reports: how many there are, and were at the last two heartbeats.
  std::uint64_t reports_ = 0, reports_at_beat_ = 0, reports_overdue_ = 0;
  /// Those that went to the parent.
  std::deque<protocol::upstream_envelope> unconfirmed_;
  protocol::bundle outbox_;
  /// During the batch delay: how often it has been given messages.
  std::size_t arrivals_ = 0;
};

}  // namespace troupe::supervisor
