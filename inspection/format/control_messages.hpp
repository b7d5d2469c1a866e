// The messages between the `troupe` command and a job supervisor. Each side first sends its version. The
// client then sends one request, which the supervisor answers only if the versions are equal.
#pragma once

#include <string_view>

#include "inspection/format/snapshot.hpp"

namespace troupe::inspection {

/// The prefix of the socket names of this user's jobs. The job's number follows, then a dash and its id.
std::string socket_prefix();

namespace requests {

/// Answered by a `snapshot`.
struct take_snapshot {
  bool at_hosts, with_stacks;
  std::uint64_t entries;  ///< how many of the latest
};
/// Answered by lists of entries, for as long as the job runs.
struct follow {};
/// The rest are answered by an `outcome`.
struct kill_rank {
  label who;
};
struct kill_host {
  std::string name;
};
struct take_checkpoint {
  bool stops;
};
struct change_host {
  bool drains;       ///< otherwise it is added
  std::string name;  ///< with its slots, if it is added
};
/// As if mpiexec had got it.
struct pass_signal {
  std::int32_t number;
};

}  // namespace requests

using request =
    std::variant<requests::take_snapshot, requests::follow, requests::kill_rank, requests::kill_host,
                 requests::take_checkpoint, requests::change_host, requests::pass_signal>;

struct outcome {
  std::string refusal;
  subject victim;
  std::optional<entry_kind::checkpointed> checkpoint;
};

}  // namespace troupe::inspection
