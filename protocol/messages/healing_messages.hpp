// The protocol of troupe_heal. It stands on that of mpiexec --heal, with a single checkpoint:
//
//   heals        -> body_may_run   once all ranks have entered, and their images are stored
//   (a death)    -> body_may_run   to the ranks that are restored from those images
//   leaves_body  -> body_is_over   from now on a death is an ordinary failure
//
// The ranks take the named checkpoints among themselves. Their node supervisors only hold the memory.
#pragma once

#include <string>
#include <variant>

#include "protocol/wire/passed_fd.hpp"

namespace troupe::protocol {

/// The failures in a row that came with no progress between them.
struct failure_count {
  std::int32_t failures = 0;
  std::int32_t crashes = 0;  ///< among them
};

// -- From a rank to the job supervisor ----------------------------------------------------------------------

/// The rank has entered troupe_heal.
struct heals {
  std::int32_t copies, crash_limit;
  bool has_spares, may_shrink;
  std::string obstacle;  ///< to an image of this process, if it knows of one
};

struct checkpoint_taken {
  /// The first checkpoint after a crash may be a repetition that only looks new.
  enum class progress : std::uint8_t { none, doubtful, sure };

  std::uint64_t number;
  progress made;
};

/// The sender waits to be killed.
struct go_back {
  bool is_to_move;  ///< otherwise the body has revoked its communicator
};

struct leaves_body {
  enum class ending : std::uint8_t { finished, abandoned, work_lost };

  ending how;
};

using body_report = std::variant<heals, checkpoint_taken, go_back, leaves_body>;

// -- From the job supervisor to the ranks -------------------------------------------------------------------

struct body_may_run {
  std::uint64_t attempt;     ///< differs between the attempts of all jobs
  std::uint64_t checkpoint;  ///< the latest that the job supervisor has heard of
  failure_count count;
  bool has_gone_back, has_run_main_again;
  std::string refusal;  ///< if not empty, the body does not run, and this is the error
};

struct body_is_over {};

/// A host is being drained, so the ranks are to `go_back` right after their next checkpoint.
struct move_wanted {};

// -- Between a rank and its node supervisor -----------------------------------------------------------------

/// A link passes only a few descriptors with one message.
inline constexpr std::size_t most_parts_in_a_message = 32;

/// The memory files in which the rank has parts of checkpoints. They outlive it. With its last piece, this
/// list replaces the one before.
struct keep_parts {
  std::int32_t rank;
  bool is_first, is_last;
  std::vector<passed_fd> files;
};

/// Asks for those of an earlier process. An answer that is not full is the last.
struct take_parts {
  std::int32_t rank;
  std::uint64_t first;
};

/// Asks for a socket for `checkpoint_signal`s.
struct open_checkpoint_socket {};

}  // namespace troupe::protocol
