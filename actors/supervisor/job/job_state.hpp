// Who exists and who is dead, and what mpiexec's exit status would be. It changes only by `apply`.
#pragma once

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "actors/supervisor/job/job_events.hpp"
#include "model/process_set.hpp"

namespace troupe::supervisor {

struct host_record {
  std::string name;
  bool lost = false;
  std::uint32_t last_serial = 0;
  std::size_t working = 0;  ///< processes that have neither ended nor entered MPI_Finalize
};

struct world_record {
  std::vector<process_id> members;
  std::size_t running, working;
  bool uses_mpi = false;
  bool discarded = false;
};

struct process_record {
  protocol::world_index world;
  std::int32_t rank;
  std::int32_t pid = 0;
  bool attached = false;
  bool finalizing = false;
  bool ended = false;
  std::optional<std::int32_t> abort_status;  ///< set once an abort has doomed it
};

class job_state {
public:
  void apply(const event& news);

  [[nodiscard]] const std::vector<host_record>& hosts() const { return hosts_; }
  /// Worlds and their processes are forgotten when the last member ends.
  [[nodiscard]] const std::map<protocol::world_index, world_record>& worlds() const { return worlds_; }
  [[nodiscard]] protocol::world_index worlds_started() const { return worlds_started_; }
  [[nodiscard]] const process_record& process(process_id id) const { return processes_.at(id); }

  [[nodiscard]] bool is_running(process_id id) const;
  [[nodiscard]] bool is_working(process_id id) const { return is_running(id) && !process(id).finalizing; }
  [[nodiscard]] bool has_failed(process_id id) const { return failed_.contains(id); }
  [[nodiscard]] bool is_unreported(process_id id) const { return unreported_.contains(id); }
  [[nodiscard]] std::vector<process_id> running() const;
  [[nodiscard]] bool tolerant() const { return tolerant_; }
  /// From a death that is healed until the first world starts again.
  [[nodiscard]] bool rolling_back() const { return rolling_back_; }
  [[nodiscard]] std::uint64_t rollbacks() const { return rollbacks_; }
  [[nodiscard]] protocol::world_index next_world() const { return rolling_back_ ? 0 : worlds_started_; }
  [[nodiscard]] bool stopping() const { return stopping_; }

  /// Fault rule 18.
  [[nodiscard]] int exit_status(protocol::fault_policy policy) const;

  auto saved_fields() {
    return std::tie(hosts_, worlds_, worlds_started_, processes_, failed_, unreported_, first_world_deaths_,
                    last_of_first_world_, tolerant_, stopping_, some_finalized_, rolling_back_, rollbacks_,
                    imposed_status_, first_death_, exit_errors_);
  }

private:
  void on(const events::host_added& news) { hosts_.push_back({news.name}); }
  void on(const events::host_lost& news) { hosts_.at(news.host).lost = true; }
  void on(const events::world_started& news);
  void on(const events::attached& news);
  void on(const events::finalizing& news);
  void on(const events::ended& news);
  void on(const events::failed& news);
  void on(const events::reported& news) { unreported_.erase(news.process); }
  void on(const events::tolerance_declared& /*news*/) { tolerant_ = true; }
  void on(const events::aborted& news);
  void on(const events::revoked& /*news*/) {}
  void on(const events::world_discarded& news);
  void on(const events::world_ended& news);
  void on(const events::rollback_started& news);
  void on(const events::stopped& news);
  void stop_working(process_id id);

  std::vector<host_record> hosts_;
  std::map<protocol::world_index, world_record> worlds_;
  protocol::world_index worlds_started_ = 0;
  std::unordered_map<process_id, process_record> processes_;
  process_set failed_, unreported_;
  std::size_t first_world_deaths_ = 0;
  /// The death that left the first world with no member that had not failed.
  std::optional<process_id> last_of_first_world_;
  bool tolerant_ = false, stopping_ = false, some_finalized_ = false, rolling_back_ = false;
  std::uint64_t rollbacks_ = 0;

  std::optional<std::int32_t> imposed_status_, first_death_;
  /// Non-zero statuses of processes that have not failed, in order.
  std::vector<std::pair<process_id, std::int32_t>> exit_errors_;
};

}  // namespace troupe::supervisor
