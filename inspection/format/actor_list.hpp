// The users' actors of one process, as the inspected tree shows them, and what delays them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/identity.hpp"

namespace troupe::inspection {

struct actor_note {
  std::uint64_t id;      ///< unique in its process, and not 0
  std::uint64_t parent;  ///< the id of an earlier note, or 0 for a child of the rank
  std::string kind;      ///< "actor", "supervisor" or "pool"
  std::string name;
  std::string state;   ///< "running", "restarting", "finished" or "failed"
  std::string detail;  ///< such as "one for one"; may be empty
  /// If not 0, its name follows the detail, which is then "in" or "for". Only the job supervisor knows the
  /// name of every process.
  process_id other{};
  std::uint32_t restarts;
  std::string cause;  ///< of its latest death, if it had one
};

/// Something that may be keeping the actors' work from going on.
struct actor_delay {
  enum class kind : std::uint8_t {
    unknown_name,  ///< messages wait for an actor with the name `subject`
    long_task,     ///< the worker `owner` has been running the task `subject` for long
    failing_task,  ///< `count` workers of the pool `owner` were lost with the task `subject`
    lost_names,    ///< the supervisor `owner` has given up, and its `children` have lost their names
  };

  kind what;
  std::string subject, owner, cause;
  std::uint32_t count = 0;
  std::vector<std::string> children;
  /// When it began, on the host's steady clock. The node supervisor turns that into how long ago it began.
  double seconds = 0;
};

struct actor_list {
  std::vector<actor_note> actors;
  std::uint64_t omitted = 0;  ///< for lack of room
  std::vector<actor_delay> delays;
  /// Those that this process has given to actors that live. There may be more than these.
  std::vector<std::string> names;
};

}  // namespace troupe::inspection
