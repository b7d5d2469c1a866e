// The decisions of a supervisor: whom to start, stop and kill, in which order, and when to give up.
// It owns no clock and no actor. Its driver reports what happened, and then calls `advance`.
#pragma once

#include <troupe/actors/restart_rules.hpp>

#include <deque>
#include <optional>
#include <vector>

namespace troupe::native {

using instant = std::chrono::steady_clock::time_point;

class supervision_protocol {
public:
  /// None of these may call the protocol.
  class driver {
  public:
    /// To be answered by `on_started`, `on_ended`, or both in that order.
    virtual void start(std::size_t child) = 0;
    /// To be answered by `on_ended`.
    virtual void stop(std::size_t child) = 0;
    /// It counts as ended from now on.
    virtual void kill(std::size_t child) = 0;
    /// Once, when every child has had its first start.
    virtual void announce_ready() = 0;
    /// Once, when all have ended. The culprit is the child that broke the restart limit.
    virtual void finish(std::optional<std::size_t> culprit) = 0;

  protected:
    ~driver() = default;
  };

  enum class ending : std::uint8_t { normal, abnormal, lost_with_process };
  enum class stage : std::uint8_t { waiting, starting, running, stopping, done };

  /// Children that are lost within this time, as those of one host are, use up one restart between them.
  static constexpr std::chrono::milliseconds one_incident{100};

  supervision_protocol(const restart_rules& rules, const std::vector<child_rules>& children, driver& out);

  void on_started(std::size_t child);
  void on_ended(std::size_t child, ending how, instant now);
  void shut_down();

  /// Does what is due, and gives the time when more may be.
  instant advance(instant now);

  [[nodiscard]] stage stage_of(std::size_t child) const { return children_[child].now; }

private:
  struct child_state {
    child_rules rules;
    stage now = stage::waiting;
    bool is_condemned = false;
    /// When it may start, or must have stopped.
    instant due;
    instant started;
  };

  void lay_to_rest(child_state& child) const;
  bool may_restart(const child_state& child, ending how, instant now);
  [[nodiscard]] std::chrono::milliseconds backoff() const;
  void condemn_from(std::size_t first);
  std::optional<instant> stop_condemned(instant now);
  instant start_waiting(instant now);

  restart_rules rules_;
  driver& out_;
  std::vector<child_state> children_;
  std::deque<instant> restarts_;
  std::optional<instant> latest_loss_;
  std::optional<std::size_t> culprit_;
  bool is_ready_ = false, is_ending_ = false, is_over_ = false;
};

}  // namespace troupe::native
