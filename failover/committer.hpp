// Stands between a detached job's supervisor and all that it tells: messages to hosts, and the job's files.
// Those wait here until the state that they follow from is in the log. One record is stored at a time, and
// the next has all that came meanwhile. Heartbeats pass at once.
//
// It owns no socket, no file and no clock.
#pragma once

#include <functional>

#include "failover/replicated_state.hpp"
#include "protocol/messages/tree_messages.hpp"

namespace troupe::failover {

class committer {
public:
  struct effects {
    /// Dropped if the host has no link.
    virtual void transmit(host_index host, protocol::to_node message) = 0;
    virtual void close_link(host_index host) = 0;
    /// Answered by `commit`, at a moment when the supervisor handles nothing else.
    virtual void ask_for_commit() = 0;
    virtual std::string save(section part) = 0;
    /// Answered by `on_stored`.
    virtual void store(log_record record) = 0;

  protected:
    ~effects() = default;
  };

  /// With the state of an earlier supervisor, whose hosts are to be called again.
  committer(effects& out, const log_record& earlier);

  void add_host(host_index host);
  /// Once that is stored, the host is told so, and its link is closed.
  void dismiss(host_index host);
  [[nodiscard]] std::vector<host_index> hosts() const;
  [[nodiscard]] bool has_resumed(host_index host) const;
  /// The first message on a new link to a host of the earlier supervisor.
  [[nodiscard]] std::uint64_t consumed_of(host_index host) const { return links_.at(host).stored_consumed; }

  /// Tells whether the message is for the supervisor. Throws protocol::malformed if the host has been told
  /// more than the log has.
  bool receive(host_index host, const protocol::to_job& message);
  void send(host_index host, protocol::to_node message);
  void write(job_file file, std::string_view text);
  void when_stored(std::function<void()> action);
  /// For a change that no message, other than one about an agreement or output, has caused or follows from.
  void note_change();
  /// Lets the hosts forget what was consumed without an answer.
  void on_beat();

  void commit();
  void on_stored();
  [[nodiscard]] bool idle() const { return !storing_ && !is_wanted_; }

private:
  struct link_state {
    std::uint64_t consumed = 0, stored_consumed = 0, confirmed = 0;
    /// Until the host has said how much it has: all that is stored, from `confirmed` on.
    std::optional<std::deque<protocol::to_node>> backlog;
  };

  /// What waits for one record.
  struct batch {
    std::vector<std::pair<host_index, protocol::to_node>> messages;
    std::vector<std::function<void()>> actions;
    std::map<host_index, std::uint64_t> consumed;
    std::set<host_index> dismissed;
  };

  void resume(host_index host, link_state& link, std::uint64_t received);
  void want_commit();

  effects& out_;
  std::map<host_index, link_state> links_;
  std::map<job_file, std::uint64_t> file_sizes_;
  std::set<host_index> changed_links_;
  std::map<job_file, std::string> unwritten_;
  batch next_;
  std::optional<batch> storing_;
  bool is_wanted_ = false, has_all_else_changed_ = true;
};

}  // namespace troupe::failover
