// What a host of a detached job does when its job supervisor is gone. It asks the other hosts whether they
// have lost it too. With half of them behind it, it starts a candidate, which tries to win the next epoch
// (see state_log.hpp). So the log alone keeps the job from splitting, and the votes make the larger side the
// one that goes on. A smaller side tries much later, and gets through only if nobody has dismissed it by
// then.
//
// It owns no socket and no clock.
#pragma once

#include <chrono>
#include <functional>
#include <set>

#include "protocol/messages/job_settings.hpp"

namespace troupe::failover {

using epoch_number = std::uint32_t;

struct candidacy {
  protocol::host_index host;
  epoch_number epoch;  ///< the latest that the host knows of
  bool may_lead;       ///< otherwise it only asks whether it is still a member
  /// For how long half of the hosts have not heard the supervisor. That much of its hosts' leases has run
  /// out.
  std::int64_t silence_ms;
  /// It has waited in vain for half of the hosts.
  bool is_last_resort = false;
  /// Of the hosts that it has counted. It may not have heard of the latest changes.
  std::uint64_t members_digest = 0;
};

std::uint64_t digest_of(const std::set<protocol::host_index>& hosts);

struct verdict {
  enum class kind : std::uint8_t { leads, waits, dismissed };

  kind what;
  epoch_number epoch = 0;  ///< the latest
};

class election {
public:
  struct effects {
    /// Calls back if that host's `supports` says yes.
    virtual void ask_for_support(protocol::host_index host, bool has_found_silence,
                                 std::function<void()> on_yes) = 0;
    /// Answered by `on_verdict`, unless the candidate fails.
    virtual void start_candidate(const candidacy& own) = 0;
    virtual void after(std::chrono::milliseconds delay, std::function<void()> action) = 0;

  protected:
    ~effects() = default;
  };

  election(protocol::host_index self, epoch_number epoch, effects& out)
      : self_(self), followed_(epoch), latest_(epoch), out_(out) {}

  void add_member(protocol::host_index host) { members_.insert(host); }
  void remove_member(protocol::host_index host) { members_.erase(host); }

  /// The host has voted or stood, or its link is closed. So it no longer sends to its supervisor, or believes
  /// it.
  [[nodiscard]] bool is_orphaned() const { return is_orphaned_; }
  /// Ends the election, unless the host is orphaned.
  void on_heard();
  void on_link_closed();
  /// Once in each heartbeat. Throws std::runtime_error if the host is to end.
  void on_beat(std::chrono::nanoseconds heartbeat);
  /// Likewise.
  void on_verdict(verdict news);
  /// A yes orphans this host too, so that the old supervisor cannot count on it.
  bool supports(bool has_found_silence);
  /// Tells whether the host is to follow a supervisor of that epoch.
  bool follow(epoch_number epoch);

private:
  void begin();
  void orphan();
  void canvass();
  void consider();
  /// Unless the host has a supervisor again by then.
  void after(std::chrono::nanoseconds delay, std::function<void()> action);

  protocol::host_index self_;
  epoch_number followed_, latest_;
  effects& out_;
  std::set<protocol::host_index> members_, supporters_;
  std::chrono::nanoseconds heartbeat_{};
  /// Tells the timers and answers of this election from those of earlier ones.
  std::uint64_t round_ = 0;
  bool is_under_way_ = false, is_orphaned_ = false, has_found_silence_ = false, is_its_turn_ = false,
       may_win_a_tie_ = false;
  /// Since the supervisor was heard, since `latest_` was first seen, and since a candidate was started.
  int silent_beats_ = 0, beats_in_epoch_ = 0, beats_since_candidate_ = 0;
  int beats_since_vote_ = 0;
  bool has_run_with_support_ = false;
};

}  // namespace troupe::failover
