// A snapshot, indexed for asking who waits for whom.
#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "inspection/format/snapshot.hpp"

namespace troupe::inspection {

/// A wait counts only after this many seconds without activity. A message in flight would have arrived by
/// then.
inline constexpr double settling_time = 0.3;

struct process_view {
  label who;
  const process_history* history;
  const rank_state* probed = nullptr;
  /// It has been waiting for long enough to be reported.
  bool is_waiting = false;
  /// Only another process can make it go on.
  bool is_blocked = false;
  /// It has actors, and all of it waits for a message to one of them.
  bool is_idle = false;
  /// It has finalized or ended, long enough ago for its last messages to have come.
  bool is_gone = false;

  [[nodiscard]] const wait_report* report() const {
    return probed != nullptr && probed->waiting ? &probed->waiting->report : nullptr;
  }
  [[nodiscard]] bool is_stopped() const {
    return probed != nullptr && probed->kernel_state == scheduling::stopped;
  }
};

/// Which members have entered one collective or agreement.
struct participation {
  std::vector<const process_view*> absent;
  /// By the call with which they entered it, as far as that is known.
  std::map<std::string, std::vector<const process_view*>> present;
};

/// Identifies a collective or an agreement: its kind, its communicator and its sequence number.
using collective_id = std::tuple<need::kind, context_id, std::uint64_t>;
inline collective_id collective_id_of(const need& wanted) {
  return {wanted.what, wanted.context, wanted.number};
}
inline bool is_collective(const need& wanted) {
  return wanted.what == need::kind::collective || wanted.what == need::kind::agreement;
}

class snapshot_index {
public:
  explicit snapshot_index(const snapshot& found);
  snapshot_index(const snapshot_index&) = delete;

  [[nodiscard]] const std::vector<process_view>& processes() const { return processes_; }
  /// These return null for a process of another job, or one that the history no longer keeps.
  [[nodiscard]] const process_view* find(process_id id) const;
  [[nodiscard]] const process_view* member(context_id context, std::int32_t position) const;
  [[nodiscard]] const group_note* group(context_id context) const;
  /// The processes that an MPI_ANY_SOURCE receive of `receiver` can match.
  [[nodiscard]] std::span<const process_id> senders_to(const process_view& receiver,
                                                       const group_note& group) const;
  [[nodiscard]] const participation& participation_in(const need& wanted) const;

private:
  void classify(const snapshot& found);

  std::vector<process_view> processes_;
  std::unordered_map<process_id, std::size_t> indices_;
  std::unordered_map<context_id, const group_note*> groups_;
  mutable std::map<collective_id, participation> participations_;
};

}  // namespace troupe::inspection
