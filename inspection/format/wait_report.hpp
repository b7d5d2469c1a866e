// What a rank posts on its status board once it has been idle for a while: what it waits for.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/identity.hpp"

namespace troupe::inspection {

/// Stands for any position, or any tag.
inline constexpr std::int32_t wildcard = -1;

/// One thing that a wait is for.
struct need {
  enum class kind : std::uint8_t {
    unknown,  ///< it may complete without any other rank
    receive,
    send,
    collective,
    agreement,
    member,  ///< something that another member of a window must do
  };

  kind what = kind::unknown;
  context_id context{};
  std::int32_t position = wildcard, tag = wildcard;
  std::uint64_t number = 0;  ///< of the collective or the agreement, on its communicator
  std::string call;          ///< that began the collective
  /// The positions with which the collective has a transfer under way.
  std::vector<std::int32_t> partners;

  bool operator==(const need&) const = default;
};

/// One thread's wait.
struct wait_note {
  std::string call;  ///< empty for a thread of the library's own
  std::int32_t thread = 0;
  double seconds = 0;
  /// The thread calls MPI_Test or the like in a loop, and does nothing else.
  bool polls = false;
  bool any_will_do = false;
  std::vector<need> needs;
};

/// How far the rank has come on a communicator.
struct communicator_note {
  context_id context;
  std::uint64_t collectives, agreements;  ///< begun
  /// The calls that began the latest collectives, latest first. Only if the program has a handle for it.
  std::vector<std::string> calls;
};

/// A communicator that a need or a message refers to. All its members report the same, except for the name.
struct group_note {
  context_id context;
  std::string name;
  std::vector<process_id> members;
  std::int32_t boundary;
};

/// A message in the unexpected queue.
struct message_note {
  context_id context;
  process_id sender;
  std::int32_t tag;
  std::uint64_t bytes;
};

struct wait_report {
  /// The report is valid for as long as the activity counter on the rank's page has this value.
  std::uint64_t activity_count = 0;
  double made_at = 0;  ///< on the host's steady clock, in seconds
  /// Unless it is asleep, the rank posts its next report within this many seconds.
  double renewed_within = 0;
  double quiet_for = 0;
  /// Whether other threads may call MPI while one waits.
  bool is_threaded = false;
  /// The process has actors, and its only wait is theirs: for a message, with no timer set.
  bool are_actors_idle = false;
  std::vector<wait_note> waits;
  std::vector<need> in_flight;  ///< its collectives, awaited or not
  std::vector<communicator_note> communicators;
  std::vector<group_note> groups;
  std::vector<message_note> unreceived;
};

}  // namespace troupe::inspection
