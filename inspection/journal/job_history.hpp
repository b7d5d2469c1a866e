// What has become of a job's hosts and processes: a fold over its journal, the same for a job that runs and
// for one that is read from a file.
#pragma once

#include "inspection/journal/entry.hpp"

namespace troupe::inspection {

struct host_history {
  std::string name;
  std::optional<std::string> loss;
  bool is_drained = false;
};

enum class stage : std::uint8_t { starting, running, finalizing, finished, failed, terminated };

struct process_history {
  process_id id{};  ///< 0 in a stored journal
  std::uint32_t host = 0;
  std::int32_t pid = 0;
  stage reached = stage::starting;
  double reached_at = 0;
  std::optional<double> initialized_at;
  /// Why it died, or its exit status if that is not 0. While it lives, who has ordered it to be killed.
  std::string cause;
  call_stack crash;
  /// The rank of the first world that it stands in for.
  std::optional<std::int32_t> place;
  double placed_at = 0;
  /// In the first world: the latest process to stand in for it, and how many have.
  label stand_in;
  std::uint32_t replacements = 0;
  std::vector<entry_kind::restarted> restarts;  ///< the latest of each of its actors
  std::vector<entry_kind::gave_up> given_up;    ///< the latest

  [[nodiscard]] bool is_alive() const { return reached < stage::finished; }
};

struct world_history {
  std::int32_t number = 0, parent = 0;
  double started_at = 0;
  bool has_ended = false;
  std::vector<entry_kind::program_run> programs;
  std::vector<process_history> ranks;
};

/// What mpiexec --heal has done.
struct healing_history {
  std::optional<entry_kind::checkpointed> checkpoint;  ///< the latest
  double checkpoint_at = 0;
  std::optional<std::string> put_off_for;  ///< since then
  std::uint32_t rollbacks = 0;
  double lost_seconds = 0;  ///< of work, and in restores
};

struct job_history {
  journal_header job;
  double latest = 0;  ///< the time of the latest entry
  std::optional<std::string> stopped_for;
  std::optional<std::int32_t> status;
  std::vector<host_history> hosts;
  std::vector<world_history> worlds;  ///< by number
  std::uint64_t worlds_forgotten = 0;
  std::vector<entry_kind::restarted> restarts;  ///< of the job supervisor's services
  std::vector<entry> repairs;                   ///< the latest revocations, shrinks and rollbacks
  healing_history healing;

  /// Throws std::out_of_range for an entry about a world or a host that there is not.
  void apply(const entry& latest_entry);
  /// Keeps only `kept` of the spawned worlds that have ended. Those with a failure are dropped last.
  void forget_worlds(std::size_t kept);

  /// The latest of that name, since one that has left can be added again.
  [[nodiscard]] const host_history* find_host(const std::string& name) const;
  [[nodiscard]] const world_history* find_world(std::int32_t number) const;
  [[nodiscard]] const process_history* find(label who) const;
  [[nodiscard]] std::optional<label> find(process_id id) const;
  [[nodiscard]] subject subject_of(label who) const;
  /// The process that is now this rank of the first world: the rank itself, or its latest replacement.
  [[nodiscard]] label holder_of(std::int32_t place) const;
  /// The first world's programs, as mpiexec would be given them.
  [[nodiscard]] std::string command() const;

  /// Calls `visit(label, history)` in order.
  template <class Visitor>
  void for_each_process(Visitor visit) const {
    for (const world_history& world : worlds) {
      for (std::int32_t rank = 0; const process_history& history : world.ranks)
        visit(label{world.number, rank++}, history);
    }
  }
};

/// The members of a communicator that newly replace dead ranks, each with the rank that it replaces. There
/// are none unless the communicator restores the first world: it has the same size, and every survivor keeps
/// its rank.
std::vector<std::pair<label, std::int32_t>> find_replacements(const job_history& past,
                                                              const std::vector<process_id>& members);

}  // namespace troupe::inspection
