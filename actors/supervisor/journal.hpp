// What has happened in a job. The job supervisor's state is a fold over these events, in their order.
#pragma once

#include "actors/protocol/tree_messages.hpp"

namespace troupe::supervisor {

namespace events {

/// Hosts and worlds are numbered by the order of these two.
struct host_added {
  std::string name;
};
struct world_started {
  std::vector<process_id> members;
};

struct host_lost {
  protocol::host_index host;
  std::string cause;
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
};

/// The spawn of this world has failed, so the ends of its processes are no deaths.
struct world_discarded {
  protocol::world_index world;
};

struct world_ended {
  protocol::world_index world;
};

/// All processes are being ended. Without a status, it is because of a death.
struct stopped {
  std::optional<std::int32_t> status;
};

}  // namespace events

using event = std::variant<events::host_added, events::host_lost, events::world_started, events::attached,
                           events::finalizing, events::ended, events::failed, events::reported,
                           events::tolerance_declared, events::aborted, events::world_discarded,
                           events::world_ended, events::stopped>;

}  // namespace troupe::supervisor
