// What has happened in a job. `job_state` is a fold over these events, in their order. Agreements,
// revocations and spawns are kept apart from it. The users' journal is written from them, in its own format.
#pragma once

#include "protocol/messages/tree_messages.hpp"

namespace troupe::supervisor {

namespace events {

/// Hosts and worlds are numbered by the order of these two.
struct host_added {
  std::string name;
};
struct world_started {
  std::vector<process_id> members;
  std::vector<protocol::program> programs;
  std::vector<process_id> parents;
};

struct host_lost {
  /// One that is left out could not be started. One that is drained had no ranks left.
  enum class manner : std::uint8_t { failed, left_out, drained };

  protocol::host_index host;
  std::string cause;
  manner how = manner::failed;
};

using protocol::attached;
using protocol::ended;

struct finalizing {
  process_id process;
};

/// A process that has ended counts as a death. For one that never used MPI, this may come much later.
struct failed {
  process_id process;
  std::int32_t status;
};

/// A survivor has told its program of this death.
struct reported {
  process_id process;
};

struct tolerance_declared {};

struct aborted {
  std::vector<process_id> victims;
  std::int32_t status;
  bool ends_first_world;
  process_id by;
  std::optional<std::string> cause;  ///< absent if an earlier abort had doomed it
};

struct revoked {
  process_id by;
  std::int32_t size;
};

/// The spawn of this world has failed, so the ends of its processes are no deaths.
struct world_discarded {
  protocol::world_index world;
};

struct world_ended {
  protocol::world_index world;
};

/// All processes are being ended, to start again from a checkpoint. Their ends are no deaths, and the next
/// world is the first again.
struct rollback_started {};

/// All processes are being ended. Without a status, it is because of a death.
struct stopped {
  std::optional<std::int32_t> status;
  std::string reason;
};

}  // namespace events

/// Such as "exited with status 3 before MPI_Finalize".
inline std::string cause_of(const events::ended& news) {
  if (!news.status)
    return news.is_wrapped ? "ended before MPI_Finalize, behind a wrapper that goes on"
                           : "ended before MPI_Finalize";
  if (news.status->signal != 0) return news.status->describe();
  return news.status->describe() +
         (news.reached == protocol::progress::in_use ? " before MPI_Finalize" : " before MPI_Init");
}

using event =
    std::variant<events::host_added, events::host_lost, events::world_started, events::attached,
                 events::finalizing, events::ended, events::failed, events::reported,
                 events::tolerance_declared, events::aborted, events::revoked, events::world_discarded,
                 events::world_ended, events::rollback_started, events::stopped>;

}  // namespace troupe::supervisor
