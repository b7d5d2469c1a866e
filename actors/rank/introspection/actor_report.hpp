// Publishes the program's native actors on this process's status board, for `troupe tree`.
#pragma once

#include "inspection/format/actor_list.hpp"

namespace troupe {

namespace shm {
class status_board;
}

/// Null until the process has joined its job.
extern const shm::status_board* own_status_board;

/// Set while the thread that runs the actors waits for a message with no timer set, and nothing else under
/// way. Guarded by the rank's lock.
inline constinit bool are_actors_idle = false;

/// Replaces what the tree shows of this process's actors. Those at the end are left out if they do not fit,
/// which about a thousand do. It needs no lock and makes no system call, but only one thread at a time may
/// call it.
void publish_actors(inspection::actor_list all);

}  // namespace troupe
