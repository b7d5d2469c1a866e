// The protocol of mpiexec --heal. The job supervisor leads each step, and waits for all hosts:
//
//   checkpoint   hold_ranks    -> ranks_held      no rank is in MPI, and none sends to another host
//                drain_ranks   -> ranks_drained   what was sent has arrived
//                capture_ranks -> ranks_captured  UCX is shut down, and each rank is stopped and forked
//                resume_ranks  -> images_stored   the ranks go on, while their forks are written out
//                copy_images   -> images_stored   from the hosts that hold the copies
//                keep_images                      the checkpoint is whole, and replaces the one before
//
//   rollback     clear_host    -> step_done       once all ranks are dead, so are their descendants
//                undo_changes  -> step_done       one entry of the undo log at a time, latest first
//                copy_images   -> images_stored   to the hosts that lack them
//                launch        -> ranks_restored
//                resume_ranks
//
// Each attempt at either has a new number, so an answer to one that was given up is recognised.
#pragma once

#include <algorithm>
#include <optional>

#include "model/aliases.hpp"
#include "protocol/messages/file_changes.hpp"

namespace troupe::protocol {

using attempt_number = std::uint64_t;
/// For each receiver: the bytes over TCP, plus the messages over UCX.
using traffic = std::vector<std::pair<process_id, std::uint64_t>>;

// -- Between a rank and its node supervisor -----------------------------------------------------------------
// These two travel on the rank's usual link, behind its contributions and the decisions on them. So every
// agreement is either decided for all members in their images, or for none.

struct rank_held {
  attempt_number attempt;
  traffic sent;
};
struct drain_network {
  attempt_number attempt;
  std::uint64_t expected;  ///< the `traffic` of all other hosts to this rank
};

/// The program uses ULFM or troupe_heal, so it is told of failures as if there were no --heal.
struct handles_failures {};

/// All else travels on a socket of its own, in one fixed size: a stopped thread may hold malloc's lock.
struct checkpoint_signal {
  enum class kind : std::uint64_t {
    // To the rank.
    hold,
    stop,
    fork,
    resume,
    use_spare,
    // From it.
    drained,
    library_descriptor,  ///< `value` is a descriptor that the rank opens anew after a restore
    stopped,             ///< `value` is the address of its `images::restart_point`
    forked,              ///< `value` is the fork's pid, or minus an errno
    busy,                ///< it awaits an answer from a supervisor
    has_child,
    thread_running,  ///< `value` is a thread that does not stop
    restored,
  };

  kind what;
  attempt_number attempt;
  std::int64_t value;
};

// -- Down the tree ------------------------------------------------------------------------------------------

struct hold_ranks {
  attempt_number attempt;
};
struct drain_ranks {
  attempt_number attempt;
  traffic expected;
};
struct capture_ranks {
  attempt_number attempt;
};
struct resume_ranks {
  attempt_number attempt;
  /// Every rank of the job was stopped at once, so changes to files from now on belong to this attempt.
  bool starts_epoch;
};
/// Images are named by their checkpoint and by the original id of their process.
struct copy_images {
  attempt_number attempt, checkpoint;
  std::uint32_t to_host;
  std::vector<process_id> originals;
};
/// The same, for all that the host holds of troupe_heal's named checkpoints.
struct copy_parts {
  attempt_number attempt;
  std::uint32_t to_host;
};
/// Drops the images of all other attempts so far, and gives up the work on them.
struct keep_images {
  attempt_number checkpoint, latest_attempt;
};
struct clear_host {
  attempt_number attempt;
};
struct undo_changes {
  attempt_number attempt;
  bool stands_in;  ///< for the host that made the changes
  std::vector<required_file> required;
  std::vector<file_record> records;
};
/// Answers `files_changing`.
struct changes_logged {};
/// The images of troupe_heal are never in a directory.
struct hold_images_locally {};
struct drop_spares {};

using checkpoint_order =
    std::variant<hold_ranks, drain_ranks, capture_ranks, resume_ranks, copy_images, keep_images, clear_host,
                 undo_changes, changes_logged, hold_images_locally, drop_spares, copy_parts>;

/// Goes with each launch. Without --heal it is empty.
struct launch_origin {
  attempt_number epoch = 0;
  /// The ranks are restored from that checkpoint. If 0, they start afresh.
  attempt_number checkpoint = 0;
  std::vector<process_alias> aliases;  ///< sorted by their current ids

  [[nodiscard]] process_id original_of(process_id current) const {
    const auto found = std::ranges::lower_bound(aliases, current, {}, &process_alias::current);
    return found != aliases.end() && found->current == current ? found->original : current;
  }
};

// -- Up the tree --------------------------------------------------------------------------------------------

struct ranks_held {
  attempt_number attempt;
  traffic sent;
};
struct ranks_drained {
  attempt_number attempt;
};
struct ranks_captured {
  attempt_number attempt;
  std::uint64_t input_read;  ///< by the first rank, since its process started
};
struct images_stored {
  attempt_number attempt;
  std::vector<process_id> originals;
  std::uint64_t bytes;
};
/// All that the host has been told to launch so far.
struct ranks_restored {
  attempt_number attempt;
  std::uint32_t count;
};
struct step_done {
  attempt_number attempt;
};
struct step_failed {
  attempt_number attempt;
  std::optional<process_id> process;  ///< the subject of `cause`, if it is not the host
  std::string cause;
  bool is_transient;
};
/// The system call that makes these changes waits for `changes_logged`. Without records, the host only asks
/// whether it still belongs to the job.
struct files_changing {
  attempt_number epoch;
  std::vector<file_record> records;
};

using checkpoint_report = std::variant<ranks_held, ranks_drained, ranks_captured, images_stored,
                                       ranks_restored, step_done, step_failed, files_changing>;

}  // namespace troupe::protocol
