// What the coordinators of checkpoints and rollbacks share. Like them, it owns no socket and no file.
#pragma once

#include <set>

#include "actors/supervisor/job/job_membership.hpp"
#include "inspection/journal/entry.hpp"
#include "os/io/event_loop.hpp"

namespace troupe::supervisor {

/// Consecutive ranks of each program.
using saved_world = std::vector<inspection::entry_kind::program_run>;

/// A checkpoint that is whole.
struct checkpoint_record {
  protocol::attempt_number attempt = 0;  ///< 0 stands for the start of the job
  std::uint32_t number = 0;              ///< as users count
  std::vector<saved_world> worlds;
  std::vector<process_id> originals;  ///< by world and rank
  std::uint64_t input_read = 0;
  std::uint32_t last_serial = 0;  ///< of all processes that the images may know of
};

struct heal_request {
  bool takes_checkpoints = false;                     ///< --heal
  std::optional<std::chrono::milliseconds> interval;  ///< absent: it follows the cost
  std::size_t copies = 1;
  std::int64_t crash_limit = 1;
  /// What a checkpoint directory holds of an earlier run, and the highest number that was used in it.
  std::optional<checkpoint_record> resumed;
  protocol::attempt_number latest_attempt = 0;
};

/// One host's part of the undo log.
struct undo_step {
  std::string host;
  std::vector<protocol::required_file> required;
  std::vector<protocol::file_record> records;
};

/// The undo log and the checkpoint directory. Each call is done after those before it, and one that fails
/// ends the job.
class checkpoint_storage {
public:
  virtual void log(std::string host, protocol::files_changing changes, std::function<void()> then) = 0;
  /// Also drops what only earlier checkpoints need.
  virtual void commit(checkpoint_record whole, std::function<void()> then) = 0;
  /// Removes the images of that attempt and those before it, but for the committed ones.
  virtual void drop_abandoned(protocol::attempt_number latest_attempt) = 0;
  /// Removes all, so that no later run goes back.
  virtual void drop_all() = 0;
  /// Starts over, at the log's end.
  virtual void begin_undo() = 0;
  /// Gives nothing after the last.
  virtual void next_undo_step(std::function<void(std::optional<undo_step>)> then) = 0;

protected:
  ~checkpoint_storage() = default;
};

struct healing_state {
  struct effects {
    virtual void to_host(protocol::host_index host, protocol::to_node message) = 0;
    virtual void tell_user(const std::string& line) = 0;
    virtual void add_to_journal(inspection::entry_content what) = 0;
    virtual void after(std::chrono::milliseconds delay, std::function<void()> action) = 0;
    [[nodiscard]] virtual bool is_spawning() = 0;
    /// The first rank has started on that host, and has read that much of the job's input.
    virtual void feed_input(protocol::host_index host, std::uint64_t offset) = 0;
    /// No rollback goes back before that.
    virtual void forget_input(std::uint64_t before) = 0;
    /// A rollback may now go back to any place in the input.
    virtual void keep_more_input() {}
    /// The ranks may now be able to move, or have done so.
    virtual void review_drains() {}

  protected:
    ~effects() = default;
  };

  const heal_request& request;
  bool has_directory;
  job_membership& job;
  const std::vector<spawner::host_view>& hosts;
  checkpoint_storage& storage;
  effects& out;

  /// The only checkpoint is that on entry to troupe_heal, and `latest.number` counts the named ones.
  bool heals_body = false;
  std::size_t copies = request.copies;
  protocol::attempt_number latest_attempt = request.latest_attempt;
  checkpoint_record latest = request.resumed.value_or(checkpoint_record{});
  /// Without a directory: the hosts that have each image of `latest`.
  std::map<process_id, std::set<protocol::host_index>> holders;
  /// When the ranks were last where `latest` has them.
  os::instant left_at = std::chrono::steady_clock::now();
  /// The worlds that run now.
  std::map<protocol::world_index, saved_world> worlds;
  /// What the first rank had read before its present process started.
  std::uint64_t input_before = 0;
  /// Since `latest` was taken.
  std::int64_t crashes = 0, rollbacks = 0;

  void send(protocol::host_index host, protocol::checkpoint_order order) const {
    out.to_host(host, std::move(order));
  }
  auto saved_fields() {
    return std::tie(has_directory, heals_body, copies, latest_attempt, latest, holders, worlds, input_before,
                    crashes, rollbacks);
  }
  /// The live ones that are not being drained.
  [[nodiscard]] std::set<protocol::host_index> lasting_hosts() const {
    std::set<protocol::host_index> found = live_hosts();
    std::erase_if(found, [&](protocol::host_index host) { return hosts[host].is_draining; });
    return found;
  }
  [[nodiscard]] std::set<protocol::host_index> live_hosts() const {
    std::set<protocol::host_index> found;
    for (protocol::host_index host = 0; host < hosts.size(); ++host) {
      if (!hosts[host].loss && !hosts[host].is_awaited()) found.insert(host);
    }
    return found;
  }
};

inline double seconds_since(os::instant start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace troupe::supervisor
