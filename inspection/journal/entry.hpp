// The entries of the journal that users read. They are stored, so a kind of entry or a field may be added,
// but never changed. That is why they are separate from the job supervisor's own events.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/identity.hpp"
#include "model/process_name.hpp"

namespace troupe::inspection {

using label = process_name;

/// Whom or what an entry is about. Each part may be absent.
struct subject {
  label who;
  std::string host;
  std::int32_t pid = 0;
};

/// Innermost frame first.
using call_stack = std::vector<std::string>;

/// The journal's first line.
struct journal_header {
  std::int32_t job = 0;  ///< the pid of its supervisor
  std::string release, host;
  double started = 0;  ///< in seconds since 1970
};

namespace entry_kind {

struct host_added {
  static constexpr auto tag = "host_added";
};
struct host_drained {
  static constexpr auto tag = "host_drained";
};
struct host_lost {
  static constexpr auto tag = "host_lost";
  std::string cause;
};

/// Consecutive ranks.
struct program_run {
  std::vector<std::string> command;
  std::int32_t ranks;
};
struct host_run {
  std::string host;
  std::int32_t ranks;
};
struct world_started {
  static constexpr auto tag = "world_started";
  std::vector<program_run> programs;
  std::vector<host_run> placement;
  std::int32_t parent_world;        ///< 0 for none
  std::vector<process_id> members;  ///< not stored
};
struct world_ended {
  static constexpr auto tag = "world_ended";
};

struct initialized {
  static constexpr auto tag = "initialized";
};
struct finalizing {
  static constexpr auto tag = "finalizing";
};
struct finished {
  static constexpr auto tag = "finished";
  std::int32_t status;
};
struct failed {
  static constexpr auto tag = "failed";
  std::int32_t status;
  std::string cause;
};
/// It was ended with its job or its world, through no fault of its own.
struct terminated {
  static constexpr auto tag = "terminated";
};
struct crashed {
  static constexpr auto tag = "crashed";
  call_stack stack;
};
struct aborted {
  static constexpr auto tag = "aborted";
  std::int32_t status;
  std::string cause;
};
/// The subject is a process or a host.
struct kill_ordered {
  static constexpr auto tag = "kill_ordered";
  std::string by;
};

struct revoked {
  static constexpr auto tag = "revoked";
  std::int32_t size;
};
struct shrunk {
  static constexpr auto tag = "shrunk";
  std::int32_t from, to;
};
/// The process stands in for this rank of the first world.
struct replaced {
  static constexpr auto tag = "replaced";
  std::int32_t place;
};
/// The subject's actor was restarted or, with no subject, one of the job supervisor's services.
struct restarted {
  static constexpr auto tag = "restarted";
  std::string name;
  std::uint32_t restarts;
  std::string cause;
};
/// The subject's supervisor has given up, or its pool has given up a task.
struct gave_up {
  static constexpr auto tag = "gave_up";
  std::string name, cause;
};

// Of mpiexec --heal.
struct checkpointed {
  static constexpr auto tag = "checkpointed";
  std::uint32_t checkpoint;
  std::uint64_t bytes;
  double stopped_seconds;  ///< for how long the ranks stood still
  double seconds;          ///< until it was whole
};
struct checkpoint_put_off {
  static constexpr auto tag = "checkpoint_put_off";
  std::string cause;
};
/// All worlds have ended, and the first starts again.
struct rolled_back {
  static constexpr auto tag = "rolled_back";
  std::uint32_t checkpoint;  ///< 0 for the start of the job
  double lost_seconds;       ///< of work
};
struct restored {
  static constexpr auto tag = "restored";
  double seconds;  ///< from the death until all ranks compute again
};

struct diagnosed {
  static constexpr auto tag = "diagnosed";
  std::vector<std::string> lines;
};
struct stopping {
  static constexpr auto tag = "stopping";
  std::string cause;
};
struct job_ended {
  static constexpr auto tag = "job_ended";
  std::int32_t status;
};

/// An entry of a kind that a later release has added.
struct unfamiliar {
  std::string event, text;
};

}  // namespace entry_kind

using entry_content =
    std::variant<entry_kind::host_added, entry_kind::host_drained, entry_kind::host_lost,
                 entry_kind::world_started, entry_kind::world_ended, entry_kind::initialized,
                 entry_kind::finalizing, entry_kind::finished, entry_kind::failed, entry_kind::terminated,
                 entry_kind::crashed, entry_kind::aborted, entry_kind::kill_ordered, entry_kind::revoked,
                 entry_kind::shrunk, entry_kind::replaced, entry_kind::restarted, entry_kind::diagnosed,
                 entry_kind::stopping, entry_kind::job_ended, entry_kind::checkpointed,
                 entry_kind::checkpoint_put_off, entry_kind::rolled_back, entry_kind::restored,
                 entry_kind::gave_up, entry_kind::unfamiliar>;

struct entry {
  std::uint64_t number = 0;  ///< from 1
  double time = 0;           ///< in seconds since the job started
  subject about;
  entry_content what;

  template <class... Kinds>
  [[nodiscard]] bool is() const {
    return (std::holds_alternative<Kinds>(what) || ...);
  }
  /// Whether a job in which nothing goes wrong has such entries.
  [[nodiscard]] bool is_routine() const;
  [[nodiscard]] std::string tag() const;
  /// One sentence, without its full stop.
  [[nodiscard]] std::string text() const;
};

}  // namespace troupe::inspection
