// What a rank tells the job supervisor only for the journal. Nothing waits for it.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "model/identity.hpp"

namespace troupe::protocol {

/// A shrink has left out some members. The first survivor says so.
struct shrunk {
  std::int32_t from, to;
};

/// After a failure, processes of several worlds have made a communicator. Its first member says so, since
/// some may be standing in for the dead.
struct regrouped {
  std::vector<process_id> members;
};

/// A supervisor of the native API has started one of its children again.
struct actor_restarted {
  std::string name;
  std::uint32_t restarts;
  std::string cause;
};

/// A supervisor of the native API has given up, or a pool has given up a task.
struct actor_gave_up {
  std::string name, cause;
};

using journal_note = std::variant<shrunk, regrouped, actor_restarted, actor_gave_up>;

}  // namespace troupe::protocol
